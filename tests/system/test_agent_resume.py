"""A conversation goes on after an interruption or a crash, and no call runs twice."""

import os
import signal
import sqlite3

import pytest

from support.agent import assert_well_formed, contents, reason, shell
from support.harness import alive, call, wait_for
from support.model import Broken, Model

SLOW = shell("echo ran >> count; echo $$ > pid.new; mv pid.new pid; exec sleep 60")


def interrupt(waldo, client, victim):
    if victim == "ctrl-c":
        client.send_signal(signal.SIGINT)
    else:
        os.kill(client.pid if victim == "client" else waldo.status()[f"{victim}_pid"], signal.SIGKILL)
    client.communicate(timeout=30)


def resume(waldo, model):
    """Hands may still be ending the last turn."""
    return wait_for(lambda: (task := model.run(waldo, prompt="go on", flags=["--continue"])).returncode == 0 and task)


@pytest.mark.parametrize("victim", ["ctrl-c", "client", "brain", "hands"])
def test_a_call_whose_outcome_is_unknown_is_reported_and_not_run_again(waldo, workspace, victim):
    calls = [call("write", path="before", content="x"), SLOW, call("write", path="after", content="x")]
    with Model(calls, "resumed") as model:
        client = waldo.spawn("run", "the task", env=model.env())
        wait_for((workspace / "pid").exists)
        interrupt(waldo, client, victim)
        wait_for(lambda: not alive(int((workspace / "pid").read_text())))
        assert resume(waldo, model).answer == "resumed"
    before, slow, after = contents(model.requests[1], "tool")
    assert "created" in before and "outcome is unknown" in slow and "created" not in after
    assert (workspace / "count").read_text() == "ran\n" and not (workspace / "after").exists()
    assert "the task" in contents(model.requests[1], "user")[0]
    assert_well_formed(model.requests[1])


@pytest.mark.parametrize("victim", ["ctrl-c", "brain"])
def test_a_prompt_survives_an_interruption_of_the_reply(waldo, victim):
    with Model(Broken("stall"), "resumed") as model:
        client = waldo.spawn("run", "the task", env=model.env())
        wait_for(lambda: model.requests)
        interrupt(waldo, client, victim)
        wait_for(lambda: model.abandoned)
        resume(waldo, model)
    assert "the task" in model.requests[1].text and not contents(model.requests[1], "assistant")


def test_a_conversation_outlives_the_service(waldo):
    with Model(shell("echo remember-me"), "noted", "again") as model:
        first = model.run(waldo, prompt="é 漢\tone")
        waldo("stop")
        model.run(waldo, prompt="two", flags=["--resume", first.session])
    earlier = model.requests[1].json["messages"]
    assert model.requests[2].json["messages"] == [
        *earlier,
        {"role": "assistant", "content": "noted"},
        {"role": "user", "content": "two"},
    ]


def test_a_damaged_conversation_is_reported_and_others_go_on(waldo):
    waldo.play("one")
    waldo("stop")
    with sqlite3.connect(next(waldo.dir.rglob("conversations.db"))) as store:
        store.execute("UPDATE messages SET json = '{' WHERE number = 2")
    store.close()
    task = waldo.play("two", flags=["--continue"])
    assert task.returncode == 1 and "message 2 is damaged" in reason(task)
    assert waldo.play("three").answer == "three"
