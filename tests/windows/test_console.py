"""The console, which Wine draws on a terminal of the test's own."""

import json
import re
import shlex
from types import SimpleNamespace

import pytest

from support.harness import call, wait_for
from support.terminal import Terminal
from support.windows import ACTOR, START_WINE

pytestmark = pytest.mark.wine_only("the console is driven through tmux")


@pytest.fixture
def console(waldo, machine):
    waldo("start", check=True)
    host = SimpleNamespace(home=waldo.dir, workspace=waldo.workspace, env=machine.environment(waldo.env))
    return lambda *args, env=None: Terminal(
        host,
        env=env and machine.environment(env),
        shell=shlex.join([*START_WINE, *machine.words([waldo.programs / "waldo.exe", *args])]),
    )


def test_a_question_is_answered_by_the_arrows_and_text_passes_as_unicode(console, workspace):
    with console("exec", "--sandbox", "host", "--", ACTOR, "cat") as terminal:
        terminal.answer("once")
        terminal.expect("allowed once")
        terminal.enter("żółć Мир")
        terminal.expect("żółć Мир", count=2)
        terminal.press("C-c")
        assert terminal.wait() == 130


def test_ctrl_c_ends_the_command(console, waldo, machine, workspace):
    with console("exec", *waldo.flags, "--", ACTOR, "hold", "a") as terminal:
        pid = wait_for(lambda: (workspace / "a.pid").exists() and (workspace / "a.pid").read_text(), 90)
        terminal.press("C-c")
        assert terminal.wait() == 130
    assert machine.run(ACTOR, "alive", pid).returncode == 1


def test_a_conversation_has_colour_and_ctrl_c_ends_only_its_turn(console, waldo, workspace):
    script = waldo.script(call("exec", argv=[ACTOR, "hold", "a"]), "finished")
    with console(*waldo.flags, env=script) as terminal:
        terminal.expect("›")
        assert re.search(r"\x1b\[[0-9;]*[39][1-6]m", terminal.text(colours=True))
        terminal.enter("go")
        wait_for((workspace / "a.pid").exists, 90)
        terminal.press("C-c")
        wait_for(lambda: not waldo.status().get("turns"), 90)
        wait_for(lambda: not waldo.status().get("commands"), 90)
        assert not terminal.status_file.exists()
        wait_for(lambda: terminal.status_file.exists() or terminal.press("C-d"), 90)
        assert terminal.wait() == 0


def test_ctrl_c_stops_the_web_server_cleanly(console, waldo):
    with console("serve", *waldo.flags, env=waldo.script("done")) as terminal:
        terminal.expect("The API is at")
        terminal.press("C-c")
        assert terminal.wait() == 0 and not list(waldo.dir.glob("run/web-*"))


def test_an_admin_command_takes_the_pin_and_keeps_its_streams_and_status(console, waldo):
    """Wine elevates without asking, so this is all of it but UAC."""
    waldo("pin", "set", input="271828\n", check=True)
    step = call("exec", argv=[ACTOR, "exit", "7", 'a "b" é'], needs={"why": "a test", "admin": True})
    client = waldo.spawn("run", "--json", "--ask", *waldo.flags, "go", env=waldo.script(step, "done"))
    (question,) = wait_for(lambda: json.loads(waldo("approve", "--json").stdout).get("questions"), 90)
    with console("approve", "--once", question["id"]) as terminal:
        terminal.expect("PIN:")
        terminal.enter("271828")
        assert terminal.wait() == 0
    events = [json.loads(line) for line in client.finish().stdout.splitlines()]
    assert [event["exit_code"] for event in events if event["type"] == "command_ended"] == [7]
    assert "leaving" in next(event["text"] for event in events if event["type"] == "tool_result")
