"""The other kinds of turn, what lasts from one turn to the next, and what is left of a session."""

import json
import os
import signal
from itertools import pairwise
from statistics import median

from support.agent import assert_well_formed, contents, shell
from support.harness import SANITIZED, alive, call, files_holding, wait_for
from support.held import HeldSession
from support.model import Error, Model
from support.processes import own_kib


def python(code):
    return call("repl", language="python", code=code)


def test_tools_can_be_listed_and_called_with_no_model(waldo):
    with HeldSession(waldo) as session:
        assert session.tools()[:2] == ["shell", "exec"]
        assert session.call(shell("echo hi")) == "hi\n"
        failed = session.turn("call", json.dumps(shell("exit 3")))
        assert failed["ending"] == "failed" and "exit code 3" in failed["answer"]
        assert "`command` is required" in session.call({"name": "shell"})
        assert "must be a JSON object" in session.turn("call", "[")["reason"]
    assert json.loads(waldo("sessions", "export", session.id).stdout)["messages"] == []


def test_a_check_reaches_the_model_and_leaves_no_trace(waldo):
    with Model("OK", Error(401), "answer") as model, HeldSession(waldo, model.env()) as session:
        assert [session.turn("check")["ending"] for _ in range(2)] == ["done", "failed"]
        session.turn("prompt", "hello")
    assert "tools" not in model.requests[0].json and contents(model.requests[2], "user") == ["hello"]


def test_compacting_on_request_keeps_the_task_and_the_export_keeps_everything(waldo):
    steps = shell("echo a-detail"), "done", "THE GIST", "again"
    with Model(*steps) as model, HeldSession(waldo, model.env()) as session:
        assert session.turn("compact")["ending"] == "done" and not model.requests
        session.turn("prompt", "the task")
        assert session.turn("compact")["answer"] == "THE GIST"
        session.turn("prompt", "more")
    summarising, after = model.requests[2:]
    assert "a-detail" in summarising.text and "a-detail" not in after.text
    assert "the task" in after.text and "THE GIST" in after.text
    assert_well_formed(after)
    exported = json.loads(waldo("sessions", "export", session.id).stdout)["messages"]
    assert [message["text"] for message in exported] == ["the task", "", "a-detail\n", "done", "more", "again"]


def test_a_deleted_conversation_is_gone_from_the_disk(waldo):
    kept, doomed = waldo.play("to-be-kept"), waldo.play("to-be-forgotten")
    assert files_holding(waldo.dir / "brain", "to-be-forgotten")
    waldo("sessions", "delete", doomed.session, check=True)
    assert not files_holding(waldo.dir / "brain", "to-be-forgotten")
    assert "to-be-kept" in waldo("sessions", "export", kept.session).stdout


def test_an_interpreter_lasts_through_turns_and_the_brains_death(waldo):
    with HeldSession(waldo) as session:
        session.call(python("x = 41"))
        os.kill(brain := waldo.status()["brain_pid"], signal.SIGKILL)
        wait_for(lambda: waldo.status()["brain_pid"] not in (0, brain))
        assert session.call(python("x + 1")) == "42\n"


def test_interrupted_code_does_not_run_on(waldo, workspace):
    with HeldSession(waldo) as session:
        pid = int(session.call(python("import os, time; os.getpid()")))
        session.start_call(python("os.mkdir('begun'); time.sleep(600)"))
        wait_for((workspace / "begun").exists)
        assert session.cancel()["ending"] == "cancelled"
        wait_for(lambda: not alive(pid))
        assert session.call(python("6 * 7")).endswith("was restarted; nothing from earlier calls is defined]\n42\n")


def test_a_session_that_is_over_takes_no_memory(waldo):
    """Each would leave a megabyte. The heap may also jump by several now and then, as a backlog happens to fall."""
    sizes = []
    for _ in range(20):
        assert waldo.play("word " * 200_000, env={"WALDO_CONTEXT_TOKENS": 1_000_000}).returncode == 0
        sizes.append(own_kib(waldo.status()["brain_pid"]))
    assert SANITIZED or median(b - a for a, b in pairwise(sizes[3:])) < 500, sizes


def test_a_setting_that_is_changed_again_takes_no_memory_and_a_list_adds_up(waldo):
    with HeldSession(waldo) as session:
        sizes = []
        session.ask("session_set", settings=["tools_denied=shell"])
        for number in range(60):
            session.ask("session_set", settings=[f"model={number:0100000}"])
            sizes.append(own_kib(session.client.welcome.pid))
        session.ask("session_set", settings=["tools_denied=exec"])
        assert session.tools()[0] == "job"
    assert SANITIZED or sizes[-1] - sizes[9] < 2500, sizes


def test_a_conversation_larger_than_a_frame_is_exported_whole(waldo):
    waldo.configure(context_tokens=8192, model_summaries="no")
    steps = [call("plan", steps=[str(n)], unknown="x" * 3_000_000) for n in range(6)]
    with Model(*steps, "done") as model:
        session = model.run(waldo).session
    exported = json.loads(waldo("sessions", "export", session).stdout)["messages"]
    assert [len(message["calls"][0]["arguments"]) // 1_000_000 for message in exported[1:-1:2]] == [3] * 6
