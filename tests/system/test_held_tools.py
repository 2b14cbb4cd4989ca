"""The model's tools when a call is held: what it is told, and the clocks that stand still."""

import json
import time

import pytest

from support.agent import contents, notices, shell, texts, with_job
from support.asking import WORDS, answer_next, plant_note, play_answering, questions
from support.harness import call, lengthening, wait_for
from support.model import Model
from support.plugins import configure, unruly, use

FIRST_SILENCE = 3  # seconds after which a poll of a silent job returns


@pytest.fixture(autouse=True)
def note(home):
    return plant_note(home)


def reading(kind, waldo, note):
    """A call that copies the note into the workspace, and goes on if it cannot."""
    code = f"import os; os.system('cat {note} >copy 2>/dev/null')"
    if kind == "plug-in":
        configure(waldo, u=unruly(waldo))
        return use("pid", code=code)
    if kind == "javascript":
        code = f"await fs.promises.readFile('{note}').then((text) => fs.writeFileSync('copy', text), () => {{}})"
    return call("repl", language=kind, code=code)


def copied(waldo):
    return (waldo.workspace / "copy").exists() and WORDS in (waldo.workspace / "copy").read_text()


def slowly(seconds):
    return lambda _: time.sleep(seconds + 0.3) or "once"


@pytest.mark.parametrize("kind", ["python", "javascript", "plug-in"])
def test_a_refusal_is_told_to_the_model_and_the_user_though_the_call_succeeds(waldo, note, kind):
    task = play_answering(waldo, "deny", reading(kind, waldo, note))
    assert not task.results[0]["failed"] and not copied(waldo)
    assert f"the sandbox denied read: {note}" in texts(task)[0] and "`needs`" not in texts(task)[0]
    assert any(f"read {note}" in text for text in notices(task, "warning"))


@pytest.mark.parametrize(
    ("kind", "setting"), [("python", "repl_seconds"), ("javascript", "repl_seconds"), ("plug-in", "plugin_seconds")]
)
def test_a_calls_clock_stands_still_while_the_user_is_asked(waldo, note, kind, setting):
    for seconds in lengthening(1):
        flags = ["--set", f"{setting}={seconds}"]
        task = play_answering(waldo, slowly(seconds), reading(kind, waldo, note), flags=flags)
        if not task.results[0]["failed"]:
            break
    assert copied(waldo) and f"the user allowed read: {note.parent}" in texts(task)[0]


def test_a_plug_ins_start_is_not_timed_while_the_user_is_asked(waldo, note):
    unruly(waldo)
    script = f"cat {note} >copy; exec python3 mcp_server.py normal"
    configure(waldo, u={"command": "sh", "args": ["-c", script], "cwd": "."})
    for seconds in lengthening(1):
        task = play_answering(waldo, slowly(seconds), use("pid"), flags=["--set", f"plugin_start_seconds={seconds}"])
        if not task.results[0]["failed"]:
            break
    assert copied(waldo)


def test_an_interpreters_question_shows_the_code_and_not_the_driver(waldo, note):
    (question,) = play_answering(waldo, "deny", reading("python", waldo, note)).of("question")
    assert question["argv"] == ["python3"] and f"os.system('cat {note}" in question["text"]


def test_the_clock_runs_again_after_the_answer(waldo, note):
    code = f"open('{note}').close()\nwhile True: pass"
    task = play_answering(waldo, "once", call("repl", language="python", code=code), flags=["--set", "repl_seconds=1"])
    assert "timed out after 1 s" in texts(task)[0]


def test_a_poll_waits_for_the_answer_to_its_jobs_question(waldo, note):
    def poll(job):
        wait_for(lambda: questions(waldo))
        return call("job", id=job)

    with Model(shell(f"cat {note}", background=True), with_job(poll), "done") as model:
        with waldo.spawn("run", "--ask", "go", env=model.env()) as run:
            wait_for(lambda: len(model.requests) == 2 and questions(waldo))
            time.sleep(FIRST_SILENCE + 0.5)
            assert len(model.requests) == 2
            answer_next(waldo, "once")
            assert run.wait() == 0
    assert f"the user allowed read: {note.parent}" in model.requests[2].text


def test_list_asks_nothing_and_a_folder_is_asked_for_once(waldo, note):
    (note.parent / "b.txt").write_text("pears\n")
    steps = call("list", path="~/notes"), call("read", path=str(note)), call("grep", pattern="pears", path="~/notes")
    task = play_answering(waldo, "session", *steps)
    (question,) = task.of("question")
    assert question["argv"][0] == "read" and question["caps"][0]["target"] == str(note.parent)
    listed, read, found = texts(task)
    assert "b.txt" in listed and WORDS in read and "pears" in found


def test_grep_names_the_closed_files_that_it_passed_over(waldo, note):
    (note.parent / ".env").write_text("PLUMS_PASSWORD=plums-of-hunter2\n")
    task = waldo.play(call("grep", pattern="plums", path="~/notes"), "done", flags=["--allow-read", note.parent])
    assert not task.results[0]["failed"] and WORDS in texts(task)[0] and "hunter2" not in texts(task)[0]
    assert f"the sandbox denied read: {note.parent / '.env'}" in texts(task)[0]


@pytest.mark.parametrize("choice", ["once", "deny"])
def test_a_refused_write_holds_back_the_next_call_though_it_exits_0(waldo, workspace, note, choice):
    (workspace / "d").touch()
    play_answering(waldo, choice, [shell("cp d ~/notes/ | cat"), shell("rm d")])
    assert (note.parent / "d").exists() == (choice == "once") != (workspace / "d").exists()


def test_the_model_is_told_of_grants_when_they_change_and_the_prefix_stays(waldo, note):
    def turn(*flags):
        waldo("run", *flags, "go", env=model.env(), check=True)
        return contents(model.requests[-1], "user")[-1]

    with Model(*["done"] * 5) as model:
        assert turn() == "go"
        session = json.loads(waldo("sessions", "--json").stdout)["sessions"][0]["id"]
        play_answering(waldo, "always", shell(f"cat {note}"))
        assert turn("--resume", session) == f"[Grants that stand: read {note.parent}.]\ngo"
        assert turn("--resume", session) == "go"
        waldo("grants", "revoke", json.loads(waldo("grants", "--json").stdout)["grants"][0]["id"], check=True)
        assert turn("--resume", session) == "[Grants that stand: none.]\ngo"
    first, *_, last = (request.json["messages"] for request in model.requests)
    assert last[: len(first)] == first and "just run the command" in first[0]["content"]
