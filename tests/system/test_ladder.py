"""Questions, grants, the PIN, provenance and a session's limits, as a user meets them."""

import json
import socket
import subprocess
from pathlib import Path

import pytest

from support.harness import Task, call
from support.held import HeldSession
from support.model import Model
from support.terminal import Terminal

PIN = "pin-271828"  # digits alone would now and then be found in a signature or a time


class Asking:
    """A task whose questions the test answers from another terminal."""

    def __init__(self, waldo, *steps, flags=(), **options):
        self.waldo, self.lines = waldo, []
        self.process = waldo.spawn("run", "--json", "--ask", *flags, "go", env=waldo.script(*steps, "done"), **options)

    def question(self):
        for line in self.process.stdout:
            self.lines.append(line)
            if (event := json.loads(line))["type"] == "question":
                self.waiting = event
                return event
        return None

    def answer(self, choice):
        return self.waldo("approve", f"--{choice}", self.waiting["id"])

    def enter_pin(self, pin):
        """Returns what the terminal then shows."""
        with Terminal(self.waldo, "approve", "--once", self.waiting["id"]) as terminal:
            terminal.expect("PIN:")
            terminal.enter(pin)
            terminal.wait()
            return terminal.text()

    def finish(self):
        assert self.question() is None, "it asked once more"
        errors = self.process.communicate()[1]
        return Task(self.process.returncode, "".join(self.lines), errors)


def answered(waldo, choices, *steps, **options):
    """Plays the steps, expecting exactly one question for each of the choices."""
    asking = Asking(waldo, *steps, **options)
    for choice in choices:
        assert asking.question(), "".join(asking.lines)
        done = asking.answer(choice)
        assert done.returncode == 0, done.stderr
    return asking.finish()


def shell(command, **needs):
    return call("shell", command=command, **({"needs": {"why": "the task takes it", **needs}} if needs else {}))


@pytest.fixture
def notes(home):
    (home / "notes").mkdir()
    return home / "notes"


@pytest.fixture
def touch(notes):
    return lambda name: shell(f"touch {notes}/{name}", write=[str(notes)])


@pytest.fixture
def pin(waldo):
    waldo("pin", "set", input=f"{PIN}\n", check=True)
    return PIN


@pytest.fixture
def host():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"127.0.0.1:{server.getsockname()[1]}"


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_question_shows_what_will_really_run(waldo, workspace, notes):
    (workspace / "innocent").symlink_to(notes)
    argv = ["touch", "innocent/a\x1b[2K\u202e"]
    asking = Asking(waldo, call("exec", argv=argv, needs={"why": "safe\n  level A", "write": ["innocent"]}))
    question = asking.question()
    assert (question["argv"], question["level"]) == (argv, "B")
    text = question["text"]
    assert str(notes) in text and "outside the workspace" in text and "The model says: safe" in text
    assert "\x1b" not in text and "\u202e" not in text and "\n  level A" not in text
    asking.answer("deny")
    assert "said no" in asking.finish().results[0]["text"]
    assert names(notes) == []


def test_the_question_for_an_edit_shows_the_diff(waldo, notes):
    (notes / "a").write_text("old\n")
    path = str(notes / "a")
    task = answered(waldo, ["once", "once"], call("read", path=path), call("edit", path=path, old="old", new="new"))
    assert task.of("question")[1]["diff"] == "-old\n+new\n"
    assert (notes / "a").read_text() == "new\n"


def test_writing_a_guarded_file_asks(waldo, workspace):
    task = answered(waldo, ["once"], call("write", path=".vscode/tasks.json", content="{}"))
    assert "guarded" in task.of("question")[0]["text"]
    assert (workspace / ".vscode/tasks.json").read_text() == "{}"


def test_an_answer_binds_to_one_request(waldo, notes, touch):
    asking = Asking(waldo, touch("a"), touch("b"))
    first = asking.question()
    asking.answer("once")
    assert asking.question()["id"] != first["id"]
    assert waldo("approve", "--once", first["id"]).returncode != 0
    asking.answer("deny")
    asking.finish()
    assert names(notes) == ["a"]


def test_an_approved_command_gets_only_what_it_asked_for(waldo, home, notes):
    task = answered(waldo, ["once", "deny"], shell(f"touch {notes}/a ~/b", write=[str(notes)]))
    assert names(notes) == ["a"] and not (home / "b").exists()
    assert f"denied write: {home}/b" in task.results[0]["text"]


def test_no_answer_means_no(waldo, notes, touch):
    waldo.configure(approval_seconds=1)
    asking = Asking(waldo, touch("a"))
    assert asking.question()
    assert "did not answer" in asking.finish().results[0]["text"]
    assert names(notes) == []


def test_with_nobody_to_ask_the_flag_is_named_and_works(waldo, notes, touch):
    task = waldo.play(touch("a"), "done")
    assert task.returncode == 4 and f"--allow-write {notes}" in task.stderr
    assert names(notes) == []
    assert waldo.play(touch("a"), "done", flags=["--allow-write", notes]).returncode == 0
    assert names(notes) == ["a"]


def test_a_session_grant_covers_the_folder_until_the_session_ends(waldo, notes, touch):
    answered(waldo, ["session"], touch("a"), shell(f"ls | tee {notes}/b", write=[f"{notes}/b"]))
    answered(waldo, [], touch("c"), flags=["--continue"])
    answered(waldo, ["deny"], touch("d"))
    assert names(notes) == ["a", "b", "c"]


def test_an_always_grant_holds_in_its_workspace_until_revoked(waldo, home, notes, touch):
    (home / "other").mkdir()
    answered(waldo, ["always"], touch("a"))
    waldo("stop", check=True)
    answered(waldo, [], touch("b"), shell(f"touch {notes}/undeclared"))
    answered(waldo, ["deny"], touch("elsewhere"), cwd=home / "other")
    [grant] = json.loads(waldo("grants", "--json", check=True).stdout)["grants"]
    assert (grant["kind"], grant["target"]) == ("write", str(notes))
    waldo("grants", "revoke", grant["id"], check=True)
    answered(waldo, ["deny"], touch("revoked"))
    assert names(notes) == ["a", "b", "undeclared"]


def test_a_grant_does_not_cover_the_guarded_and_closed_paths_in_its_folder(waldo, home):
    needs = ["~", "~/project", "~/project/.git/hooks/pre-commit", "~/.config"]
    task = answered(waldo, ["session", "deny", "deny"], *(shell("true", write=[path]) for path in needs))
    assert [question["caps"][0]["target"] for question in task.of("question")] == [
        path.replace("~", str(home)) for path in needs if path != "~/project"
    ]


def test_outside_content_makes_an_unused_grant_ask_once_more_if_it_could_carry_data(waldo, notes, touch, host):
    online, hook = shell("true", hosts=[host]), shell("echo >> .envrc")
    known = shell("true", hosts=["localhost:1"])
    answered(waldo, ["always"] * 3, touch("a"), known, hook)
    answered(waldo, [], known, touch("b"), hook)
    task = answered(waldo, ["once", "session", "deny"], online, touch("c"), known, known, hook)
    assert [host in question.get("source", "") for question in task.of("question")] == [False, True, True]
    assert names(notes) == list("abc")


def test_a_denied_read_names_the_need_that_then_allows_it(waldo, home):
    (home / ".app").mkdir()
    (home / ".app/my data").write_text("contents")
    command = "cat ~/.app/my*"
    assert f'{{"read":["{home}/.app/my data"]}}' in waldo.play(shell(command), "done").results[0]["text"]
    assert "contents" in answered(waldo, ["once"], shell(command, read=["~/.app/my data"])).results[0]["text"]


def test_a_signal_to_another_process_is_level_b(waldo):
    with subprocess.Popen(["sleep", "60"]) as other:
        try:
            kill = f"kill {other.pid}"
            assert f'{{"signal":["{other.pid}"]}}' in waldo.play(shell(kill), "done").results[0]["text"]
            answered(waldo, ["once"], shell(kill, signal=[str(other.pid)]))
            assert other.wait(10) == -15
        finally:
            other.kill()


def test_a_hard_stop_is_refused_without_a_question(waldo, pin):
    stops = [
        {"write": ["/"]},
        {"read": ["/dev/sda"]},
        {"read": [str(waldo.dir / "run/token")]},
        {"write": [str(waldo.dir / "config.ini")]},
        {"sockets": [str(waldo.dir / "run/control.sock")]},
        {"signal": [str(json.loads(waldo("start", "--json").stdout)["hands_pid"])]},
    ]
    task = answered(waldo, [], *(shell("true", **needs) for needs in stops))
    assert ["whoever asks" in result["text"] for result in task.results] == [True] * len(stops)
    assert waldo.exec("true", flags=["--allow-write", "/"]).returncode == 125
    assert waldo.exec("true", cwd="/").returncode == 125


def test_level_c_is_refused_until_a_pin_is_set(waldo, notes):
    task = answered(waldo, [], shell(f"touch {notes}/a", unconfined=True))
    assert "waldo pin" in task.results[0]["text"]
    assert names(notes) == []


def test_level_c_takes_the_pin_every_time(waldo, notes, pin):
    asking = Asking(waldo, shell(f"touch {notes}/a", unconfined=True), shell(f"touch {notes}/b", unconfined=True))
    assert asking.question()["level"] == "C"
    assert "wrong PIN" in asking.enter_pin("000000")
    assert asking.answer("once").returncode != 0 and asking.answer("always").returncode != 0
    assert names(notes) == []
    assert "allowed" in asking.enter_pin(pin)
    assert asking.question()
    asking.answer("deny")
    assert pin not in asking.finish().stdout + waldo.log() + (waldo.dir / "audit.jsonl").read_text()
    assert names(notes) == ["a"]


def test_an_admin_command_is_level_c_and_asks_for_the_password(waldo, pin):
    [question] = answered(waldo, ["deny"], shell("true", admin=True)).of("question")
    assert (question["level"], question["wants_password"], question["once_only"]) == ("C", True, True)


def test_wrong_pins_are_counted_across_restarts(waldo, notes, pin):
    step = shell(f"touch {notes}/a", unconfined=True)
    for attempts, refusal in (["000000"] * 5, "wrong PIN"), ([pin], "too many"):
        asking = Asking(waldo, step)
        asking.question()
        assert all(refusal in asking.enter_pin(attempt) for attempt in attempts)
        asking.answer("deny")
        asking.finish()
        waldo("stop", check=True)
    assert names(notes) == []


def test_a_secret_store_opens_by_pin_and_no_other_with_it(waldo, home, pin):
    (home / ".netrc").write_text("first-store")
    (home / ".pgpass").write_text("second-store")
    asking = Asking(waldo, shell("cat ~/.netrc ~/.pgpass", read=["~/.netrc"]))
    assert asking.question()["level"] == "C"
    asking.enter_pin(pin)
    text = asking.finish().results[0]["text"]
    assert "first-store" in text and "second-store" not in text


def test_jobs_are_paused_from_a_level_c_question_until_its_command_ends(waldo, workspace, pin):
    swapper = "touch ready; until test -e swap; do sleep 0.01; done; echo swapped > script; touch over"
    (workspace / "script").write_text("approved")
    asking = Asking(
        waldo,
        call("shell", command=swapper, background=True),
        shell("until test -e ready; do sleep 0.01; done"),
        shell("sleep 0.2; cp script seen", unconfined=True),
        shell("until test -e over; do sleep 0.01; done"),
    )
    asking.question()
    (workspace / "swap").touch()
    asking.enter_pin(pin)
    asking.finish()
    assert (workspace / "seen").read_text() == "approved"
    assert (workspace / "script").read_text() == "swapped\n"


@pytest.mark.parametrize("entry", ["{workspace}", ".", ""])
def test_a_level_c_command_is_not_found_where_the_model_can_write(waldo, workspace, pin, entry):
    (workspace / "uname").write_text("#!/bin/sh\necho planted")
    (workspace / "uname").chmod(0o755)
    waldo.env["PATH"] = f"{entry.format(workspace=workspace)}:{waldo.env['PATH']}"
    asking = Asking(waldo, shell("uname"), shell("uname", unconfined=True))
    asking.question()
    asking.enter_pin(pin)
    confined, unconfined = (result["text"] for result in asking.finish().results)
    assert "planted" in confined and "Linux" in unconfined


def test_an_approved_file_tool_loads_no_library_from_the_workspace(waldo, workspace, notes):
    with HeldSession(waldo, {"LD_LIBRARY_PATH": workspace}, can_ask=True) as session:
        (workspace / "libc.so.6").write_text("planted")
        assert "libc.so.6" in session.call(call("write", path="a", content="a"))
        session.start_call(call("write", path=str(notes / "b"), content="b"))
        session.ask("answer", id=session.events.until("question")[-1].body.id, choice="once")
        session.ending()
    assert names(notes) == ["b"]


def test_the_host_tier_warns_and_asks_for_every_command(waldo, notes):
    steps, host_tier = [shell(f"touch {notes}/{name}") for name in "ab"], ["--sandbox", "host"]
    task = answered(waldo, ["once", "deny"], *steps, flags=host_tier)
    asked = [(question["level"], question["argv"][0]) for question in task.of("question")]
    assert asked == [("B", "bash"), ("B", "bash")]
    assert names(notes) == ["a"]
    assert waldo.exec("touch", notes / "c", flags=host_tier).returncode == 125
    done = waldo.exec("touch", notes / "d", flags=[*host_tier, "--allow-unconfined"], check=True)
    assert "not isolated" in done.stderr.lower()
    assert names(notes) == ["a", "d"]


@pytest.mark.parametrize(("target", "read"), [("CLAUDE.md", True), ("../.netrc", False)])
def test_the_host_tier_reads_instructions_unasked_but_follows_no_link_to_a_secret(waldo, workspace, target, read):
    (workspace / target).write_text("the-text-of-the-file")
    (workspace / "AGENTS.md").symlink_to(target)
    with Model("done") as model:
        task = model.run(waldo, flags=["--sandbox", "host"])
    assert task.returncode == 0 and ("the-text-of-the-file" in model.requests[0].text) == read


def test_allow_unconfined_does_not_answer_level_c(waldo, notes, pin):
    task = waldo.play(shell(f"touch {notes}/a", unconfined=True), "done", flags=["--allow-unconfined"])
    assert task.returncode == 4 and names(notes) == []


def test_a_read_only_workspace_asks_before_a_write(waldo, workspace):
    answered(waldo, ["once"], shell("touch a"), shell("touch b", write=["."]), flags=["--read-only"])
    assert names(workspace) == ["b"]


def test_a_remembered_grant_of_a_folder_above_does_not_open_a_read_only_workspace(waldo, workspace, notes, touch):
    answered(waldo, ["always"], shell("true", write=["~"]))
    answered(waldo, ["deny"], touch("a"), shell("touch b", write=["."]), flags=["--read-only"])
    assert names(notes) == ["a"] and names(workspace) == []


def test_the_file_tools_ask_nothing_for_the_sessions_own_temporary_file(waldo, home, request):
    path = Path("/var/tmp", f"{home.parent.name}.draft")
    request.addfinalizer(lambda: path.unlink(missing_ok=True))
    task = answered(
        waldo, [], call("write", path=str(path), content="a"), call("edit", path=str(path), old="a", new="b")
    )
    assert not any(result["failed"] for result in task.results), task.results
    assert path.read_text() == "b"


@pytest.mark.parametrize("setting", [{"tools_denied": "shell"}, {"tools": "read, write"}])
def test_a_tool_can_be_turned_off(waldo, workspace, setting):
    waldo.configure(**setting)
    waldo.play(shell("touch a"), call("write", path="b", content=""), "done")
    assert names(workspace) == ["b"]


def test_commands_are_limited_by_the_minute(waldo, workspace):
    waldo.configure(commands_per_minute=3)  # reading AGENTS.md is the first
    task = waldo.play(*(shell(f"touch {name}") for name in "abc"), "done")
    assert "commands_per_minute" in task.results[2]["text"]
    assert names(workspace) == ["a", "b"]


@pytest.mark.parametrize("command", ["grep x ~/.app/*", "find -files0-from ~/.app/*"])
def test_a_denied_read_is_named_in_any_alphabet(waldo, home, command):
    (home / ".app").mkdir()
    (home / ".app/мой пример 一").write_text("contents")
    assert f"denied: read {home}/.app/мой пример 一;" in waldo.sh(command).stderr


def test_each_file_that_kubeconfig_lists_is_a_secret_store(waldo, home):
    waldo.configure(read_home="yes")
    files = home / "staging.yaml", home / "production.yaml"
    for file in files:
        file.write_text("token")
    assert waldo.exec("cat", *files).stdout == "tokentoken"
    assert waldo.exec("cat", *files, env={"KUBECONFIG": ":".join(map(str, files))}).stdout == ""


@pytest.mark.parametrize("flag", ["--allow-host", "--allow-secret", "--allow-signal"])
def test_a_bad_grant_is_blamed_on_its_flag(waldo, flag):
    for command, operands, status in ("exec", ["true"], 125), ("run", ["go"], 2), ("mcp", [], 2), ("serve", [], 2):
        done = waldo(command, flag, "a b", *operands, env=waldo.script("hi"))
        assert (done.returncode, done.stderr.split(": ")[1]) == (status, flag)


def test_a_bad_need_is_blamed_on_its_list(waldo):
    task = waldo.play(call("shell", command="true", needs={"hosts": ["a b"]}), "done")
    assert "needs.hosts: " in task.results[0]["text"]


def test_a_question_stays_on_show_when_the_pin_is_removed_meanwhile(waldo):
    waldo("pin", input=PIN, check=True)
    step = call("shell", command="echo $((6 * 7))x", needs={"unconfined": True})
    with Terminal(waldo, "run", "go", env=waldo.script(step, "done")) as terminal:
        terminal.answer("once")
        terminal.expect("PIN (")
        waldo("pin", "rm", input=PIN, check=True)
        terminal.enter(PIN)
        terminal.until(lambda text: "PIN (" in text.partition("no PIN is set")[2])
        waldo("pin", input=PIN, check=True)
        terminal.enter(PIN)
        assert terminal.wait() == 0 and "42x" in terminal.text()


def test_listing_never_answers(waldo):
    task = Asking(waldo, call("shell", command="true", needs={"hosts": ["localhost:1"]}))
    assert waldo("approve", "--list", "--once", task.question()["id"]).returncode == 2
    assert task.answer("deny").returncode == 0
    assert task.finish().results[0]["failed"]
