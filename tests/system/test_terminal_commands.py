"""The /commands that pick, report and rewind, in a real terminal."""

import json
import os
import re

import pytest

from support.harness import alive, call, wait_for
from support.model import Model
from support.terminal import Terminal, chat, idle, prompts, say


def pick(terminal, title, typed):
    terminal.expect(title)
    terminal.enter(typed)


@pytest.mark.parametrize("term", ["tmux-256color", "dumb"])
def test_resume_picks_a_conversation_by_a_few_words(waldo, term):
    with Model("alpha", "beta", "gamma") as model:
        for prompt in ("feed the walrus \x1b]0;title\x07", "paint the fence"):
            waldo("run", prompt, env=model.env(), check=True)
        with Terminal(waldo, env=model.env() | {"TERM": term}) as terminal:
            terminal.expect("›")
            terminal.enter("/resume")
            terminal.expect(re.compile("paint the fence.*\n.*feed the walrus"))
            terminal.enter("WAL feed")
            terminal.expect("alpha")
            terminal.enter("again")
            terminal.expect("gamma")
            raw = terminal.raw()
    assert "walrus" in model.requests[2].text and "fence" not in model.requests[2].text
    assert (b"\x1b" if term == "dumb" else b"\x1b]0;") not in raw[raw.index(b"waldo 0") :]


def test_model_offers_those_used_lately_and_takes_any_name(waldo):
    with Model(then="answered") as model:
        waldo("run", "--model", "earlier", "first", env=model.env(), check=True)
        with chat(waldo, model) as terminal:
            terminal.enter("/model")
            terminal.expect(re.compile("▸ scripted +in use\n  earlier +used lately"))
            terminal.press("Down", "Enter")
            terminal.expect("is now earlier")
            say(terminal, "two", "answered")
            terminal.enter("/model")
            pick(terminal, "Which model?", "brand-new")
            terminal.expect("is now brand-new")
            say(terminal, "three", "answered", 2)
    assert [request.json["model"] for request in model.requests] == ["earlier", "earlier", "brand-new"]


def test_looking_around_leaves_no_conversation_behind(waldo):
    with Model() as model, chat(waldo, model) as terminal:
        for line, outcome in (("/help", "Ctrl-G"), ("/jobs", "no jobs"), ("/rewind", "no earlier prompt")):
            say(terminal, line, outcome)
        terminal.press("C-d")
        assert terminal.wait() == 0
    assert not json.loads(waldo("sessions", "--json").stdout).get("sessions")


def test_clear_starts_afresh_on_a_clean_screen(waldo):
    with Model("alpha", "beta") as model, chat(waldo, model) as terminal:
        say(terminal, "remember walrus", "alpha")
        say(terminal, "/clear", "a new conversation")
        assert terminal.screen().startswith("waldo ") and "walrus" not in terminal.screen()
        say(terminal, "fresh", "beta")
    assert "walrus" not in model.requests[1].text


def test_status_and_cost(waldo):
    steps = [
        {"text": text, "usage": {"input": n, "cached": n // 2, "output": 7}} for text, n in (("a1", 200), ("b2", 400))
    ]
    with Model(*steps) as model, chat(waldo, model, "--read-only") as terminal:
        say(terminal, "one", "a1")
        say(terminal, "two", "b2")
        costs = say(terminal, "/cost", "CACHED")
        assert re.search(r"last turn +400 +200 +7 +unknown\nconversation +600 +300 +14", costs)
        text = say(terminal, "/status", "grants")
    session = json.loads(waldo("sessions", "--json").stdout)["sessions"][0]["id"]
    for row in (
        "model +scripted",
        "folder +~/work",
        f"session +{session}",
        r"context +99% left; 407",
        "flags +--read-only",
    ):
        assert re.search(row, text)


def test_permissions_lists_what_stands_here_and_revokes_it(waldo, home):
    (home / "other").mkdir()
    step = call("shell", command="touch ~/other/note", needs={"write": ["~/other"], "why": "to test"})
    with Model(step, "one", step, "two", step) as model, chat(waldo, model, "--allow-host", "localhost:9") as terminal:
        terminal.enter("go")
        terminal.answer("always")
        terminal.expect("\none")
        terminal.enter("/permissions")
        text = terminal.expect("▸ Keep them all")
        assert "--allow-host localhost:9" in text and "write ~/other: always, in this workspace" in text
        terminal.press("Enter")
        idle(terminal)
        say(terminal, "unasked", "\ntwo")
        terminal.enter("/permissions")
        pick(terminal, "Revoke a grant?", "other")
        terminal.expect("Revoked: write ~/other")
        terminal.enter("asked")
        terminal.question()


def two_turns(terminal):
    say(terminal, "make one", "takes back")
    say(terminal, "make two", "takes back", 2)


def making(*more):
    return Model(
        call("shell", command="echo 1 >one"), "alpha", call("shell", command="echo 2 >two; rm one"), "beta", *more
    )


def test_rewind_stops_a_job_and_redo_brings_the_files_back(waldo, workspace):
    step = call("shell", command="echo $$ >pid; exec sleep 60", background=True)
    with Model(step, "started") as model, chat(waldo, model) as terminal:
        say(terminal, "serve", "\nstarted")
        pid = int(wait_for(lambda: (workspace / "pid").exists() and (workspace / "pid").read_text()))
        terminal.enter("/rewind")
        pick(terminal, "which prompt?", "")
        terminal.expect("It stops job")
        pick(terminal, "Take back what?", "")
        terminal.expect("› serve", 2)
        assert not alive(pid) and not os.listdir(workspace)
        say(terminal, "\x15/redo", "Redid")
    assert os.listdir(workspace) == ["pid"]


@pytest.mark.parametrize(
    ("way", "files", "forgotten"),
    [
        ("and files", ["one"], True),
        ("conversation only", ["two"], True),
        ("files only", ["one"], False),
        ("nothing", ["two"], False),
    ],
)
def test_rewind_shows_what_would_change_and_takes_back_what_is_chosen(waldo, workspace, way, files, forgotten):
    with making("gamma") as model, chat(waldo, model) as terminal:
        two_turns(terminal)
        terminal.enter("/rewind")
        terminal.expect(re.compile("▸ make two.*\n  make one"))
        terminal.press("Enter")
        text = terminal.expect("Take back what?")
        assert re.search("added +one", text) and re.search("removed +two", text) and os.listdir(workspace) == ["two"]
        terminal.enter(way)
        terminal.until(lambda text: "Take back what?" not in text and ("/help" in text))
        terminal.expect("› make two", 1 + forgotten)
        say(terminal, "!" if not forgotten else " again", "gamma")
    assert os.listdir(workspace) == files and ("beta" not in model.requests[-1].text) == forgotten
    assert prompts(model)[-1].endswith("make two again") == forgotten


def test_esc_esc_rewinds_for_every_client_and_the_branch_can_be_resumed(waldo, workspace):
    with making("gamma") as model, chat(waldo, model) as terminal:
        two_turns(terminal)
        with chat(waldo, model, "--continue") as other:
            other.expect("beta")
            terminal.press("Escape", "Escape")
            pick(terminal, "which prompt?", "one")
            pick(terminal, "Take back what?", "")
            (branch,) = re.findall(r"`(/resume \w+)`", other.expect("back to before “make one”"))
        terminal.expect("› make one", 2)
        assert not os.listdir(workspace)
        terminal.press("C-c")
        say(terminal, branch, "beta", 2)
        say(terminal, "/redo", "Redid")
        assert os.listdir(workspace) == ["two"]
        say(terminal, "go on", "gamma")
    assert "beta" in model.requests[-1].text


@pytest.mark.parametrize(("way", "left"), [("conversation only", ["two"]), ("", ["one", "two"]), ("force", ["one"])])
def test_rewind_overwrites_the_users_own_work_only_by_force(waldo, workspace, way, left):
    with making() as model, chat(waldo, model) as terminal:
        two_turns(terminal)
        (workspace / "two").write_text("mine\n")
        terminal.enter("/rewind")
        pick(terminal, "which prompt?", "")
        terminal.expect("Changed since by something else:\n  two")
        pick(terminal, "Take back what?", way)
        terminal.expect("› make two", 2)
    assert sorted(os.listdir(workspace)) == left


def test_a_command_does_not_swallow_the_words_after_it(waldo):
    with Model("alpha", "beta") as model, chat(waldo, model) as terminal:
        say(terminal, "one", "alpha")
        say(terminal, "/clear and then more", "takes nothing after it")
        say(terminal, "two", "beta")
    assert "alpha" in model.requests[-1].text


def test_model_tells_a_provider_from_a_name(waldo):
    with Model(then="answered") as model, chat(waldo, model) as terminal:
        say(terminal, "/model grok large", 'did you mean "groq"?')
        say(terminal, "one", "answered")
        say(terminal, "/model mistral", "use /model mistral NAME")
        say(terminal, "two", "answered", 2)
    assert [request.json["model"] for request in model.requests] == ["scripted", "mistral"]


@pytest.mark.parametrize("key", [None, "sk-mine-0123456789"])
def test_model_offers_no_local_model_at_a_service_that_you_have_no_key_for(waldo, key):
    with Model(then="answered") as model:
        waldo("run", "--model", "homemade", "first", env=model.env(), check=True)
        with chat(waldo, model, env=model.env("ollama") | {"OPENAI_API_KEY": key}) as terminal:
            terminal.enter("/model")
            assert ("homemade" in terminal.expect("Esc cancels")) == bool(key)
