"""Background jobs and interpreters."""

import re
import shutil

import pytest

from support.agent import notices, shell, texts, with_job
from support.harness import alive, call, wait_for
from support.held import HeldSession
from support.model import Model


def job(**arguments):
    return with_job(lambda number: call("job", id=number, **arguments))


def python(code):
    return call("repl", language="python", code=code)


def javascript(code):
    return call("repl", language="javascript", code=code)


def test_a_job_takes_input_and_reports_its_end(waldo):
    with Model(shell("read x; echo got $x; exit 4", background=True), job(input="it\n"), "done") as model:
        started, ended = texts(model.run(waldo))
    assert "running as job" in started and ended.startswith("got it\n")


def test_a_job_can_have_a_terminal(waldo):
    with Model(shell("[ -t 0 ] && echo is-a-terminal", terminal=True), job(), "done") as model:
        assert "is-a-terminal" in "".join(texts(model.run(waldo)))


def test_a_killed_job_is_gone(waldo):
    with Model(shell("echo $$; exec sleep 60", background=True), job(), job(kill=True), job(), "done") as model:
        task = model.run(waldo)
    assert [result["failed"] for result in task.results] == [False, False, False, True]
    assert "no such job" in texts(task)[3] and not alive(int(texts(task)[1].split()[0]))


def test_no_job_outlives_its_session(waldo):
    with Model(shell("echo $$; exec sleep 60", background=True), job(), "done") as model:
        pid = int(texts(model.run(waldo))[1].split()[0])
    wait_for(lambda: not alive(pid))


def test_polling_a_job_that_makes_progress_is_no_loop(waldo):
    with Model(shell("while read x; do echo .; done", background=True), *[job(input="\n")] * 6, "done") as model:
        task = model.run(waldo)
    assert len(set(texts(task)[1:])) == 1 and task.answer == "done" and not notices(task, "loop")


def test_waiting_for_a_silent_job_is_no_loop(waldo):
    # The poll of another job keeps each wait at its shortest.
    wait = with_job(lambda number: [call("job", id=number), call("job", id=999)])
    with Model(shell("sleep 600", background=True), wait, wait, wait, "done") as model:
        task = model.run(waldo)
    assert sum("no new output" in text for text in texts(task)) == 3
    assert task.answer == "done" and not notices(task, "loop")


def test_the_line_of_a_step_says_that_it_goes_on_as_a_job(waldo):
    code = call("repl", language="python", code="6 * 7")
    with Model(shell("sleep 600", background=True), shell("true"), code, "done") as model:
        shown = waldo("run", "do the task", env=model.env("openai")).stderr
    assert re.findall(r"\$ (.*)  goes on as job \d", shown) == ["sleep 600"]
    assert "repl 6 * 7\n" in shown


def test_a_job_that_a_task_leaves_unfinished_is_named(waldo):
    with Model(shell("sleep 600", background=True), shell("read x", background=True), job(input="\n"), "done") as model:
        task = model.run(waldo)
    assert "killed when the session ends" in texts(task)[0]
    assert re.findall("left a job.*: (.*)", task.stderr) == ["bash -c 'sleep 600'"]


def test_python_keeps_its_state_through_errors(waldo):
    steps = [
        python("import pickle\nclass Point: x = 20\nprint('é')"),
        python("def f():\n    return 1 / 0\nf()"),
        python("def ("),
        python("input()"),
        python("import sys; sys.exit(3)"),
        python("import os; os.system('echo child >&2'); pickle.loads(pickle.dumps(Point())).x + 22"),
    ]
    task = waldo.play(*steps, "done")
    assert [result["failed"] for result in task.results] == [False, True, True, True, True, False]
    made, divided, unparsed, asked, _, value = texts(task)
    assert made == "é\n" and value == "child\n42\n" and "SyntaxError" in unparsed and "EOFError" in asked
    assert "return 1 / 0" in divided and "<string>" not in divided


def test_javascript_keeps_its_state_and_awaits(waldo):
    steps = [
        javascript("const x = await new Promise((r) => setTimeout(r, 10, 20)); console.error('é')"),
        javascript("null.y"),
        javascript("const y = 1"),
        javascript("const y = 22; ({ sum: x + y, big: 1n, sep: require('path').sep })"),
        javascript("import path from 'node:path'"),
        javascript("(await load('node:path')).sep + '\u2028'.length"),
    ]
    made, thrown, quiet, value, advised, imported = texts(waldo.play(*steps, "done"))
    assert made == "é\n" and "TypeError" in thrown and "node:" not in thrown and quiet == "[no output]\n"
    assert value == "{ sum: 42, big: 1n, sep: '/' }\n" and "await load(name)" in advised and imported == "'/1'\n"


@pytest.mark.parametrize(
    ("run", "crash", "probe"), [(python, "import os; os._exit(9)", "x"), (javascript, "process.exit(9)", "x")]
)
def test_an_interpreter_that_crashes_is_restarted_with_notice(waldo, run, crash, probe):
    _, crashed, after = texts(waldo.play(run("x = 1"), run(crash), run(probe), "done"))
    assert "exit code 9" in crashed and "state is lost" in crashed
    assert "was restarted" in after and "not defined" in after


@pytest.mark.parametrize(
    ("run", "endless", "kept"),
    [
        (python, "while True: pass", True),
        (python, "import time; time.sleep(60)", True),
        (javascript, "await new Promise(() => {})", True),
        (javascript, "for (;;);", False),
    ],
)
def test_code_is_limited_in_time(waldo, run, endless, kept):
    with HeldSession(waldo) as session:
        session.call(run("x = 41"))
        session.ask("session_set", settings=["repl_seconds=1"])
        assert "timed out after 1 s" in session.call(run(endless))
        session.ask("session_set", settings=["repl_seconds=60"])
        after = session.call(run("x + 1"))
    assert after == "42\n" if kept else "was restarted" in after


@pytest.mark.parametrize(("limit", "expected"), [("200M", "MemoryError"), ("4G", "300000000")])
def test_code_is_limited_in_memory(waldo, limit, expected):
    waldo.configure(repl_memory=limit)
    assert expected in texts(waldo.play(python("len(bytes(300_000_000))"), "done"))[0]


def test_a_flood_of_output_is_shortened_and_the_interpreter_goes_on(waldo):
    flood, after = texts(waldo.play(python("for n in range(200000): print(n)"), python("n"), "done"))
    assert len(flood) < 20_000 and re.search(r"\n199999\n\[stdout had", flood) and after == "199999\n"


def test_an_interpreter_is_confined_and_each_call_is_undone_alone(waldo, workspace, home):
    steps = [python(f"open({str(path)!r}, 'w').close()") for path in ("first", "second", home / "outside")]
    denied = texts(waldo.play(*steps, "done"))[2]
    assert "the sandbox denied write" in denied and "asking again will not help" in denied
    waldo("undo", check=True)
    assert [path.name for path in workspace.iterdir()] == ["first"] and not (home / "outside").exists()


def test_a_missing_interpreter_is_named(waldo, workspace):
    (workspace / "bash").symlink_to(shutil.which("bash"))
    assert "`node` is not installed" in texts(waldo.play(javascript("1"), "done", env={"PATH": workspace}))[0]


def test_python_imports_from_the_workspace_and_is_not_broken_by_its_names(waldo, workspace):
    for name in ("token", "ast", "json", "signal"):
        (workspace / f"{name}.py").write_text("raise SystemExit(1)")
    (workspace / "mine.py").write_text("answer = 42")
    assert texts(waldo.play(python("import mine; mine.answer"), "done")) == ["42\n"]
