"""No text says yes to a question, and what is typed at one reaches the model as the user's word."""

import itertools
import json
import time

import pytest

from support.harness import call, files_holding, wait_for
from support.model import Model
from support.terminal import Terminal

WORDS = ["stop", "wait", "y", "yes", "always", "2", "use 1 of the 3 copies"]


def outside_write(home, name="note"):
    (home / "other").mkdir(exist_ok=True)
    return call("shell", command=f"touch ~/other/{name}", needs={"write": ["~/other"], "why": "to test"})


def grants(waldo):
    return json.loads(waldo("grants", "--json").stdout)["grants"]


def chat(waldo, model, **env):
    terminal = Terminal(waldo, env=model.env() | env)
    terminal.expect("›")
    return terminal


def last_message(request):
    message = request.json["messages"][-1]
    return message["role"], message["content"]


def told(text):
    return "user", f"I said no to your request. Instead: {text}"


def waiting(waldo):
    return wait_for(lambda: json.loads(waldo("approve", "--json").stdout).get("questions"))[0]["id"]


@pytest.mark.parametrize(
    ("keys", "written", "remembered"),
    [
        ([], False, 0),
        (["Up"], False, 0),
        (["Tab", "Space", "Right"], False, 0),
        (["Down", "n"], False, 0),
        (["Down"], True, 0),
        (["Down"] * 5, True, 1),
    ],
)
def test_an_answer_is_chosen_with_the_arrows_and_starts_at_no(waldo, home, keys, written, remembered):
    with Terminal(waldo, "run", "go", env=waldo.script(outside_write(home), "over")) as terminal:
        assert "● No" in terminal.question()
        terminal.press(*keys, "Enter")
        assert terminal.wait() == 0
    assert (home / "other/note").exists() == written and len(grants(waldo)) == remembered


def test_typed_words_refuse_and_go_to_the_model(waldo, home):
    steps = [outside_write(home, n) for n in range(len(WORDS))]
    with Model(*steps, "over") as model, chat(waldo, model) as terminal:
        terminal.enter("go")
        for count, words in enumerate(WORDS, 1):
            terminal.question()
            terminal.enter(words)
            terminal.expect("┗ denied, and the model is told", count)
        assert "› use 1 of the 3 copies" in terminal.expect("\nover")
    assert [last_message(request) for request in model.requests[1:]] == [told(words) for words in WORDS]
    assert not list((home / "other").iterdir()) and not grants(waldo)


@pytest.mark.parametrize("term", ["tmux-256color", "dumb"])
@pytest.mark.parametrize("command", ["run", "approve"])
def test_other_commands_and_dumb_terminals_ask_the_same_way(waldo, home, command, term):
    with Model(outside_write(home, "a"), outside_write(home, "b"), "over") as model:
        line = "waldo run go"
        if command == "approve":
            each = "until waldo approve --json | grep -q {}; do sleep 0.05; done; waldo approve"
            line = f"waldo run -d go; {each.format('other/a')}; {each.format('other/b')}"
        with Terminal(waldo, shell=line, env=model.env() | {"TERM": term}) as terminal:
            terminal.question()
            terminal.enter("say why")
            terminal.expect("┗ denied")
            terminal.answer("once")
            wait_for(lambda: len(model.requests) == 3)
    assert last_message(model.requests[1]) == told("say why")
    assert [path.name for path in (home / "other").iterdir()] == ["b"]


def test_at_exec_words_refuse(waldo, workspace):
    with Terminal(waldo, "exec", "--sandbox", "host", "touch", "made") as terminal:
        assert "instead" not in terminal.question()
        terminal.enter("yes")
        assert terminal.wait() == 125
    assert not (workspace / "made").exists()


@pytest.mark.parametrize("bracketed", [True, False])
def test_a_paste_waits_for_enter_and_is_one_refusal(waldo, home, bracketed):
    with Model(outside_write(home), "over") as model, chat(waldo, model) as terminal:
        terminal.enter("go")
        terminal.question()
        terminal.paste("y\nalways\nthird") if bracketed else terminal.type("y\ralways\rthird")
        terminal.expect("third")
        terminal.question()
        assert waiting(waldo)
        terminal.press("Enter")
        terminal.expect("\nover")
    assert last_message(model.requests[1]) == told("y\nalways\nthird")


@pytest.mark.parametrize("allowed", [True, False])
def test_a_sentence_that_a_question_cuts_in_two_stays_whole(waldo, home, workspace, allowed):
    pause = call("shell", command="until [ -e typed ]; do sleep 0.02; done")
    with Model(pause, outside_write(home), "over", "again") as model, chat(waldo, model) as terminal:
        terminal.enter("go")
        terminal.type("leave the ba")
        terminal.expect("leave the ba")
        (workspace / "typed").touch()
        terminal.question()
        terminal.type("ckups alone")
        terminal.answer("once" if allowed else "deny")
        terminal.expect("\nover")
        terminal.enter("!")
        terminal.expect("\nagain")
    assert (home / "other/note").exists() == allowed
    assert (last_message(model.requests[2]) == told("leave the backups alone")) != allowed
    assert last_message(model.requests[3]) == ("user", "leave the backups alone!" if allowed else "!")


def presses_on_through_a_question(terminal):
    """For a second after it shows. False if the machine made the typist pause, after which keys count."""
    began, shown = time.monotonic(), None
    terminal.enter("go")
    while not shown or time.monotonic() < shown + 1:
        before, began = began, time.monotonic()
        screen = terminal.tmux("send-keys", "Down", "Enter", ";", "capture-pane", "-p")
        if time.monotonic() - before > 0.3:
            return False
        shown = shown or ("Level B" in screen and time.monotonic())
    return True


def test_keys_that_were_on_their_way_cannot_answer(waldo, home):
    for attempt in itertools.count():
        with Model(outside_write(home, attempt), "over") as model, chat(waldo, model) as terminal:
            if presses_on_through_a_question(terminal):
                assert "● No" in terminal.question() and not (home / f"other/{attempt}").exists()
                terminal.answer("once")
                wait_for((home / f"other/{attempt}").exists)
                break


def test_a_pin_that_is_typed_too_early_is_not_sent_to_the_model(waldo, home):
    waldo("pin", input="739154\n", check=True)
    step = call("shell", command="touch ../free", needs={"unconfined": True, "why": "to test"})
    with Model(step, "over") as model, Terminal(waldo, "run", "go", env=model.env()) as terminal:
        terminal.question()
        terminal.enter("y739154")
        terminal.expect("may be your PIN")
        terminal.enter("stop")
        assert terminal.wait() == 0
    assert last_message(model.requests[1]) == told("stop") and not (home / "free").exists()


def test_the_words_reach_no_audit_record_and_the_rest_of_the_reply_does_not_run(waldo, home, workspace):
    known = "sk-known-0123456789abcdef"
    calls = [outside_write(home), call("write", path="next", content="x")]
    with Model(calls, calls, "over") as model:
        waldo("run", "--detach", "go", env=model.env() | {"SOME_API_KEY": known}, check=True)
        question = waiting(waldo)
        assert waldo("approve", question, "--once", "--instead", "no").returncode == 2
        assert "64 KiB" in waldo("approve", question, "--instead", "x" * 65537).stderr
        waldo("approve", question, "--instead", f"log in with hunter2-walrus or {known}", check=True)
        question = waiting(waldo)
        assert not (workspace / "next").exists()
        waldo("approve", question, "--once", check=True)
        wait_for((workspace / "next").exists)
    assert last_message(model.requests[1]) == told("log in with hunter2-walrus or [hidden secret]")
    assert "Not run: the user" in model.requests[1].text
    audit = (waldo.dir / "audit.jsonl").read_text()
    assert "the user said no" in audit and "walrus" not in audit + waldo.log()
    assert not files_holding(waldo.dir, known)


def test_the_words_reach_the_model_from_the_question_of_a_full_journal(waldo, workspace):
    waldo.configure(journal_size="1M")
    (workspace / "big").write_bytes(bytes(range(256)) * 16384)
    with Model(call("shell", command="echo gone >big"), "over") as model:
        waldo("run", "--detach", "go", env=model.env(), check=True)
        waldo("approve", waiting(waldo), "--instead", "copy it first", check=True)
        wait_for(lambda: len(model.requests) == 2)
    assert last_message(model.requests[1]) == told("copy it first") and (workspace / "big").stat().st_size == 1 << 22
