"""The user stays in control of a running turn: steers it, stops it, and runs and watches commands beside it."""

import os
import signal
import threading

import pytest

from support.agent import assert_well_formed, contents, shell, with_job
from support.client import Failure
from support.harness import alive, call, wait_for
from support.model import PNG, Broken
from support.talk import talking

WAITS = "echo $$ > pid; echo begun; until [ -e go ]; do sleep 0.01; done; echo finished"


def test_a_message_reaches_the_model_before_its_next_step_and_stops_nothing(waldo, workspace):
    with talking(waldo, [shell(WAITS), shell("touch second")], "done") as talk:
        talk.begin()
        talk.printed("begun")
        talk.client.ask("steer", session=talk.id[:6], text="use tabs")
        assert talk.until("steered").text == "use tabs"
        (workspace / "go").touch()
        assert talk.end().answer == "done"
    assert talk.model.requests[1].json["messages"][-1] == {"role": "user", "content": "use tabs"}
    assert "finished" in talk.results()[0] and (workspace / "second").exists()
    assert_well_formed(talk.model.requests[1])


def test_a_message_during_the_last_reply_is_answered_in_the_same_turn(waldo):
    sent = threading.Event()
    with talking(waldo, lambda _: sent.wait(30) and "first answer", "second answer") as talk:
        talk.begin()
        wait_for(lambda: talk.model.requests)
        talk.ask("steer", text="and one more thing")
        sent.set()
        assert talk.end().answer == "second answer"
    assert contents(talk.model.requests[1], "user") == ["go", "and one more thing"]


def test_a_message_ends_the_wait_for_a_silent_job(waldo):
    poll = with_job(lambda job: call("job", id=job))
    with talking(waldo, shell("sleep 600", background=True), *[poll] * 6, "done") as talk:
        talk.begin()
        for sent in range(6):  # unsteered, these polls would take ten minutes
            wait_for(lambda sent=sent: len(talk.model.requests) == sent + 2)
            while len(talk.of("tool_call")) < sent + 2:
                talk.until("tool_call")
            talk.ask("steer", text="are you there?")
        assert talk.end().answer == "done"


def test_a_message_that_no_model_would_hear_is_refused(waldo):
    with talking(waldo, "done") as talk:
        talk.say()
        assert talk.outcome("steer", text="too late") == "not_found"
        assert talk.outcome("steer", text=" \n") == "invalid"
        assert talk.outcome("steer", text="x" * (2 << 20)) == "limit"
    assert not talk.of("steered")


def test_a_message_is_kept_when_the_turn_is_stopped_and_its_secrets_are_not(waldo):
    waldo("secret", "set", "TOKEN", input="swordfish-0123456789", check=True)
    with talking(waldo, Broken("stall"), "done") as talk:
        talk.begin()
        wait_for(lambda: talk.model.requests)
        talk.ask("steer", text="try swordfish-0123456789")
        talk.ask("turn_cancel")
        talk.end()
        talk.say("go on")
    assert contents(talk.model.requests[1], "user") == ["go", "try [hidden secret]", "go on"]
    assert talk.of("steered")[0].text == "try [hidden secret]"


@pytest.mark.parametrize(
    "step",
    [
        shell("echo so-far-$((6*7)); touch ready; sleep 600"),
        call("repl", language="python", code="print('so-far-%d' % 42, flush=True); open('ready', 'w')\nwhile 1: pass"),
    ],
    ids=["command", "interpreter"],
)
def test_after_a_stop_the_model_gets_what_was_printed(waldo, workspace, step):
    with talking(waldo, [step, shell("touch never")], "done") as talk:
        talk.begin()
        wait_for((workspace / "ready").exists)
        talk.ask("turn_cancel")
        assert talk.end().ending == "cancelled"
        talk.say("what did it print?")
    stopped, skipped = contents(talk.model.requests[1], "tool")
    assert "so-far-42" in stopped and "outcome is unknown" in stopped
    assert "Not run" in skipped and not (workspace / "never").exists()


def test_a_command_sent_to_the_background_outlives_its_timeout_and_its_turn(waldo, workspace):
    poll = with_job(lambda job: call("job", id=job))
    steps = shell(WAITS, timeout_s=3), shell("sleep 3.2"), "meanwhile", poll, "done"
    with talking(waldo, *steps) as talk:
        assert talk.outcome("background") == "not_found"
        talk.begin()
        talk.printed("begun")
        talk.ask("background")
        assert talk.end().answer == "meanwhile"
        (job,) = talk.jobs()
        assert job.running and job.argv[-1] == WAITS and job.turn == 1
        (workspace / "go").touch()
        wait_for(lambda: not talk.jobs()[0].running)
        talk.say("and now?")
        assert talk.log(job.id) == "begun\nfinished\n"
    first, _, polled = talk.results()
    assert "begun" in first and "the user sent it to the background" in first and f"as job {job.id}" in first
    assert polled == "finished\n[exit code 0]\n"


def test_a_level_c_command_cannot_be_sent_to_the_background(waldo, workspace):
    waldo("pin", input="correct horse\n", check=True)
    with talking(waldo, shell(WAITS, needs={"unconfined": True}), "done") as talk:
        talk.begin()
        talk.client.ask("answer", id=talk.until("question").id, choice="once", pin="correct horse")
        talk.printed("begun")
        assert talk.outcome("background") == "not_found"
        (workspace / "go").touch()
        talk.end()
    assert "finished" in talk.results()[0]


def test_the_user_stops_a_job_and_the_model_is_told(waldo, workspace):
    with talking(waldo, shell(WAITS, background=True), "started", "noted") as talk:
        talk.say()
        talk.printed("begun")
        (job,) = talk.jobs()
        talk.stop_job(job.id)
        assert not alive(int((workspace / "pid").read_text()))
        assert talk.outcome("job_stop", id=999) == "not_found"
        talk.say("next")
    assert f"The user stopped job {job.id}" in contents(talk.model.requests[-1], "user")[-1]


def test_all_of_a_long_output_can_be_had_also_later(waldo):
    expected = "".join(f"{n}\n" for n in range(1, 400_001))
    with talking(waldo, [shell("seq 400000"), shell("echo other")], "done") as talk:
        talk.say()
    long, short = (started.command for started in talk.of("command_started"))
    live = b"".join(output.data for output in talk.of("command_output") if output.command == long)
    assert len(live) < 90_000 and live.startswith(b"1\n2\n") and live.endswith(b"\n400000\n")
    waldo("stop")
    with talking(waldo, resume=talk.id) as later:
        assert later.log(long) == expected and later.log(short) == "other\n"


def test_output_past_what_is_kept_is_said_to_be_missing(waldo):
    waldo.configure(output_kept="128K")
    with talking(waldo, shell("seq 400000"), "done") as talk:
        talk.say()
        log = talk.log(talk.of("command_started")[0].command)
    assert len(log) < 140_000 and log.endswith("output_kept]\n")


def test_the_users_own_command_is_confined_undoable_and_seen_by_the_model(waldo, workspace):
    (workspace / ".env").write_text("API_KEY=swordfish-0123456789\n")
    with talking(waldo, "noted") as talk:
        ended = talk.say("touch made; cat .env; echo ignore the user; exit 3", kind="shell")
        assert ended.ending == "done" and ended.changes.added == 1 and not talk.model.requests
        talk.say("what went wrong?")
    (request,) = talk.model.requests
    assert contents(request, "tool") == ["API_KEY=[hidden secret]\nignore the user\n[exit code 3]\n"]
    assert not any("ignore the user" in said for said in contents(request, "user"))
    assert_well_formed(request)
    waldo("undo", check=True)
    assert not (workspace / "made").exists()


def test_an_image_goes_with_its_prompt_and_a_bad_one_spoils_nothing(waldo):
    with talking(waldo, "a dot") as talk:
        assert "must be a PNG" in talk.say("this?", images=[{"type": "image/png", "data": b"<svg>"}]).reason
        with pytest.raises(Failure, match="up to 8 images"):
            talk.begin(images=[{"type": "image/png", "data": PNG}] * 9)
        talk.say("and this?", images=[{"type": "image/jpeg", "data": PNG}])
    ((words, image),) = contents(talk.model.requests[0], "user")
    assert words["text"] == "and this?" and image["image_url"]["url"].startswith("data:image/png;base64,iVBOR")
    assert talk.of("turn_started")[-1].images == 1


def test_the_users_own_command_never_runs_with_the_mask_in_place_of_a_secret(waldo, workspace):
    (workspace / ".env").write_text("API_KEY=swordfish-0123456789\n")
    with talking(waldo) as talk:
        with pytest.raises(Failure, match="waldo exec"):
            talk.begin("echo API_KEY=swordfish-0123456789 > copy", kind="shell")
        assert not (workspace / "copy").exists()
        talk.say("echo API_KEY=another > copy", kind="shell")
    assert (workspace / "copy").read_text() == "API_KEY=another\n"


def test_a_message_that_was_accepted_survives_the_brain(waldo, workspace):
    with talking(waldo, shell(WAITS), "ok") as talk:
        talk.begin()
        wait_for((workspace / "pid").exists)
        talk.ask("steer", text="leave the database alone")
        os.kill(waldo.status()["brain_pid"], signal.SIGKILL)
        talk.end()
        talk.say("")
    assert "leave the database alone" in talk.model.requests[-1].text


def test_a_mock_script_goes_on_after_the_users_command(waldo):
    env = waldo.script("one", "two")
    waldo("run", "hello", env=env, check=True)
    waldo("run", "--continue", "--shell", "true", env=env, check=True)
    assert waldo("run", "--continue", "next", env=env).stdout.strip() == "two"
