"""A rewind takes back the conversation and the files, and loses neither."""

import contextlib
import json
import os
import signal
import sqlite3

import pytest

from support.agent import LongTask, assert_well_formed, contents, shell
from support.asking import plant_note
from support.client import connect, history
from support.harness import alive, call, wait_for
from support.model import Model
from support.talk import talking
from support.trees import churn_command, contents_of, differences, fingerprint, plant, sow


@pytest.fixture
def model():
    with Model(then="ok") as running:
        yield running


@pytest.fixture
def say(waldo, model):
    """Runs a turn in which the model does these steps."""

    def turn(prompt, *steps, session=None, flags=()):
        model.steps += steps
        task = model.run(waldo, prompt=prompt, flags=[*flags, *(["--resume", session] if session else [])])
        assert task.returncode == 0, task.stdout
        assert_well_formed(model.requests[-1])
        return task.session

    return turn


@pytest.fixture
def three(say, workspace):
    """A session of three turns, each of which changed files in another way."""
    plant(workspace, {"notes": "zero\n", "old/a": "a"})
    session = say("first", shell("echo one >> notes"))
    say("second", shell("rm -r old"), call("write", path="new", content="two"), session=session)
    say("third", shell("echo three >> notes; mv new moved"), session=session)
    return session


AFTER_ONE = {"notes": b"zero\none\n", "old/a": b"a"}
AFTER_THREE = {"notes": b"zero\none\nthree\n", "moved": b"two"}


def rewind(waldo, session, *flags, **options):
    return waldo("sessions", "rewind", session, *flags, **options)


def prompts_in(request):
    return [text.split("\n")[-1] for text in contents(request, "user")]


def sessions(waldo):
    return [session["id"] for session in json.loads(waldo("sessions", "--json").stdout).get("sessions", [])]


def branch_of(waldo, *known):
    (branch,) = set(sessions(waldo)) - set(known)
    return branch


def test_conversation_and_files_go_back_and_the_branch_can_be_resumed(waldo, workspace, model, say, three):
    rewind(waldo, three, "--turns", 2, check=True)
    branch = branch_of(waldo, three)
    assert contents_of(workspace) == AFTER_ONE
    assert say("instead", flags=["--continue"]) == three
    assert prompts_in(model.requests[-1]) == ["first", "instead"] and "rm -r old" not in model.requests[-1].text
    waldo("redo", check=True)
    assert contents_of(workspace) == AFTER_THREE
    say("fourth", session=branch)
    assert prompts_in(model.requests[-1]) == ["first", "second", "third", "fourth"]


def test_a_replay_has_only_the_turns_that_stand(waldo, three):
    rewind(waldo, three, check=True)
    with connect(waldo) as client:
        replays = [history(client, session) for session in (three, branch_of(waldo, three))]
    prompts = [[event.body.prompt for event in replay if event.type == "turn_started"] for replay in replays]
    assert prompts == [["first", "second"], ["first", "second", "third"]]
    assert replays[0][-1].type == "rewound" and replays[0][-1].body.prompt == "third"


@pytest.mark.parametrize(
    ("flag", "files", "prompts", "note"),
    [
        ("--conversation-only", AFTER_THREE, ["first"], "files keep the changes"),
        ("--files-only", AFTER_ONE, ["first", "second", "third"], "The user undid"),
        ("--dry-run", AFTER_THREE, ["first", "second", "third"], "next"),
    ],
)
def test_either_can_go_back_alone_and_the_model_is_told(
    waldo, workspace, model, say, three, flag, files, prompts, note
):
    rewind(waldo, three, "--turns", 2, flag, check=True)
    say("next", session=three)
    assert contents_of(workspace) == files and prompts_in(model.requests[-1]) == [*prompts, "next"]
    assert note in contents(model.requests[-1], "user")[-1]


def test_the_users_own_work_and_another_sessions_stay(waldo, workspace, say, three):
    say("elsewhere", shell("echo other > theirs"))
    waldo.sh("echo exec > own", check=True)
    (workspace / "notes").write_text("by hand\nzero\none\nthree\n")
    rewind(waldo, three, "--turns", 2, check=True)
    assert contents_of(workspace) == AFTER_ONE | {
        "notes": b"by hand\nzero\none\n",
        "theirs": b"other\n",
        "own": b"exec\n",
    }


def test_a_conflict_leaves_both_as_they_are(waldo, workspace, model, say, three):
    (workspace / "moved").write_text("my own words")
    assert rewind(waldo, three, "--turns", 2).returncode == 1
    assert contents_of(workspace) == AFTER_THREE | {"moved": b"my own words"} and sessions(waldo) == [three]
    rewind(waldo, three, "--turns", 2, "--force", check=True)
    say("next", session=three)
    assert contents_of(workspace) == AFTER_ONE and prompts_in(model.requests[-1]) == ["first", "next"]


def test_it_goes_back_to_the_very_start_and_no_further(waldo, workspace, model, say, three):
    refused = rewind(waldo, three, "--turns", 4)
    assert refused.returncode and "has 3" in refused.stderr and contents_of(workspace) == AFTER_THREE
    rewind(waldo, three, "--turns", 3, check=True)
    waldo("stop")
    say("afresh", session=three)
    assert contents(model.requests[-1], "user") == ["afresh"] and contents_of(workspace)["notes"] == b"zero\n"


def test_a_branch_takes_back_its_own_turns_and_those_that_it_came_with(waldo, workspace, say, three):
    rewind(waldo, three, "--conversation-only", check=True)
    branch = branch_of(waldo, three)
    say("in the trunk", shell("echo t > trunk"), session=three)
    say("in the branch", shell("echo b > branch"), session=branch)
    rewind(waldo, branch, "--turns", 3, check=True)
    assert contents_of(workspace) == AFTER_ONE | {"trunk": b"t\n"}


def test_what_was_read_in_an_abandoned_turn_must_be_read_again_before_it_is_replaced(waldo, workspace, say):
    plant(workspace, {"notes": "mine"})
    read, write = call("read", path="notes"), call("write", path="notes", content="new")
    session = say("first")
    say("second", read, session=session)
    rewind(waldo, session, check=True)
    say("third", write, session=session)
    assert (workspace / "notes").read_text() == "mine"
    say("fourth", read, write, session=session)
    assert (workspace / "notes").read_text() == "new"


def test_going_on_is_part_of_the_prompt_before_it(waldo, workspace, model, say):
    session = say("first")
    say("second", shell("touch a"), session=session)
    model.steps.append(shell("touch b"))
    waldo("run", "--continue", env=model.env(), check=True)
    rewind(waldo, session, check=True)
    assert not contents_of(workspace)


def test_it_goes_back_past_a_summary(waldo, model, say):
    waldo.configure(context_tokens=8192)
    session = say("first", shell("echo early-$((6*7))"))
    model.then = script = LongTask(40, "yes the quick brown fox {step} | head -n 30")
    say("second", call("plan", steps=["count foxes"]), session=session)
    assert script.summaries
    rewind(waldo, session, check=True)
    say("third", "ok", session=session)
    assert "early-42" in model.requests[-1].text and "fox" not in model.requests[-1].text


def test_the_abandoned_turns_jobs_are_stopped_and_their_changes_taken_back(waldo, workspace):
    def server(name):
        return shell(f"echo $$ > $TMPDIR/{name}; touch {name}; echo up-{name} $$; sleep 600", background=True)

    with talking(waldo, server("early"), "ok", server("late"), "ok") as talk:
        for name in ("early", "late"):
            talk.say()
            talk.printed(f"up-{name}")
        early, late = (int(talk.log(job.id).split()[1]) for job in talk.jobs())
        rewind(waldo, talk.id, check=True)
        assert talk.until("rewound").turn == 2
        assert alive(early) and not alive(late) and list(contents_of(workspace)) == ["early"]


def test_a_session_in_a_turn_is_not_rewound(waldo, workspace):
    with talking(waldo, shell("touch a"), "ok", shell("touch b; sleep 600")) as talk:
        talk.say()
        talk.begin()
        wait_for((workspace / "b").exists)
        assert "in a turn" in rewind(waldo, talk.id, "--turns", 2).stderr and talk.outcome("rewind", turn=1) == "busy"
        assert (workspace / "a").exists() and sessions(waldo) == [talk.id]


def test_a_rewind_that_fails_leaves_no_branch(waldo):
    with talking(waldo, "ok") as talk:
        talk.say()
        assert talk.outcome("rewind", turn=7) == "not_found" and sessions(waldo) == [talk.id]


@pytest.mark.parametrize("seed", range(3))
def test_any_turns_are_taken_back_exactly(waldo, workspace, say, seed):
    sow(workspace, seed)
    trees, session = [], None
    for turn in range(5):
        trees.append(fingerprint(workspace))
        steps = [call("exec", argv=churn_command(f"{seed}.{turn}.{step}", 10)) for step in range(2)]
        session = say(f"turn {turn}", *steps, session=session)
    for back, tree in ((1, 4), (2, 2), (2, 0)):
        rewind(waldo, session, "--turns", back, check=True)
        assert not differences(workspace, trees[tree], renewed=True)


def test_a_late_grant_leaves_a_job_in_its_own_turn(waldo, home, workspace):
    job = f"echo up $$; until [ -e go ]; do sleep 0.01; done; cat {plant_note(home)}; sleep 600"
    with talking(waldo, shell(job, background=True), "ok", "ok") as talk:
        talk.say("start the server")
        talk.printed("up")
        pid = int(talk.log(talk.jobs()[0].id).split()[1])
        talk.say("something else")
        (workspace / "go").touch()
        talk.client.ask("answer", id=talk.until("question").id, choice="once")
        talk.printed("plums")
        waldo("sessions", "rewind", talk.id, check=True)
        assert alive(pid)


def test_a_branch_has_the_end_of_a_long_output_and_shows_the_gap(waldo):
    with talking(waldo, shell("seq 100000"), "ok") as talk:
        talk.say()
        (command,) = (started.command for started in talk.of("command_started"))
        assert "[...]" not in talk.log(command)
        talk.id = talk.ask("rewind", turn=1).branch
        assert talk.log(command).endswith("\n100000\n") and "[...]" in talk.log(command)


def test_a_transient_session_is_not_stored_as_a_branch(waldo):
    with talking(waldo, "ok", transient=True) as talk:
        talk.say()
        assert talk.outcome("rewind", turn=1) == "invalid" and not sessions(waldo)


@pytest.mark.parametrize("purged", [False, True])
def test_files_are_said_to_be_back_only_if_the_journal_still_had_them(waldo, workspace, model, say, purged):
    session = say("first")
    say("second", shell("echo x > made"), session=session)
    if purged:
        waldo("history", "purge", check=True)
        waldo.sh("touch later", check=True)
    done = rewind(waldo, session)
    say("third", session=session)
    assert (workspace / "made").exists() == bool(done.returncode) == ("no longer has" in done.stderr) == purged
    assert ("took back the later changes" in model.requests[-1].text) != purged


def test_after_a_rewind_the_model_still_knows_what_the_user_undid(waldo):
    with talking(waldo, shell("touch a"), then="ok") as talk:
        talk.say("make a")
        waldo("undo", check=True)
        talk.say("second")
        assert "The user undid" in talk.model.requests[-1].text
        waldo("sessions", "rewind", talk.id, check=True)
        talk.say("instead")
    assert "The user undid" in talk.model.requests[-1].text


def test_after_a_rewind_the_model_is_told_of_the_branch_that_is_checked_out(waldo, user):
    user("git init -qb main; git commit -qm one --allow-empty")
    with talking(waldo, then="ok") as talk:
        talk.say("first")
        user("git checkout -qb topic")
        talk.say("second")
        user("git checkout -q main")
        talk.say("third")
        waldo("sessions", "rewind", talk.id, check=True)
        talk.say("instead")
    assert "main" in [text for text in contents(talk.model.requests[-1], "user") if "[Now:" in text][-1]


def sessions_in(store):
    with contextlib.closing(sqlite3.connect(f"file:{store}?mode=ro", uri=True)) as db:
        return [row[0] for row in db.execute("SELECT DISTINCT session FROM messages")]


def test_a_cut_that_hands_did_not_live_to_record_loses_nothing(waldo):
    with talking(waldo, then="ok") as talk:
        talk.say("first")
        pids = waldo.status()
        os.kill(pids["brain_pid"], signal.SIGSTOP)
        talk.client.start("rewind", session=talk.id, turn=1)
        wait_for(lambda: len(sessions(waldo)) == 2)
        os.kill(pids["hands_pid"], signal.SIGSTOP)
        os.kill(pids["brain_pid"], signal.SIGCONT)
        store = next(waldo.dir.rglob("conversations.db"))
        wait_for(lambda: sessions_in(store) not in ([], [talk.id]))
        os.kill(pids["hands_pid"], signal.SIGKILL)
        wait_for(lambda: not alive(pids["brain_pid"]))
        again = talk.model.run(waldo, flags=["--resume", talk.id])
    assert again.returncode == 0, again.stdout


@pytest.mark.parametrize("prompts", [[], ["third"]])
def test_a_branch_of_a_branch_takes_back_a_turn_that_only_went_on(waldo, workspace, model, say, prompts):
    def set_aside(session):
        known = sessions(waldo)
        rewind(waldo, session, "--conversation-only", check=True)
        return branch_of(waldo, *known)

    branch = set_aside(say("first", shell("touch a")))
    model.steps.append(shell("touch b"))
    waldo("run", "--resume", branch, env=model.env(), check=True)
    for prompt in prompts:
        say(prompt, shell("touch c"), session=branch)
    rewind(waldo, set_aside(branch), "--turns", 2 + len(prompts), check=True)
    assert not contents_of(workspace)


def test_a_commit_goes_back_too_and_the_users_files_are_listed_before_gits(waldo, user, say):
    user("git init -q; git commit -qm one --allow-empty")
    session = say(
        "commit", shell("mkdir src; for n in $(seq 9); do echo $n > src/$n; done; git add .; git commit -qm two")
    )
    listed = [
        line.split()[1] for line in rewind(waldo, session, check=True).stdout.split("\n") if line.startswith("  ")
    ]
    assert listed[:9] == [f"src/{n}" for n in range(1, 10)] and listed[9].startswith(".git/")
    assert user("git log --format=%s; git status -s") == "one\n"


def test_the_user_is_told_of_notes_that_stay(waldo, say):
    session = say("first", call("remember", text="kept"))
    say("second", session=session)
    assert ["waldo memory" in rewind(waldo, session, check=True).stderr for _ in range(2)] == [False, True]


def test_a_branch_owns_the_steps_that_it_came_with_and_no_later_ones(waldo, workspace, model, say, three):
    rewind(waldo, three, check=True)
    branch = branch_of(waldo, three)
    say("in the trunk", shell("echo t > trunk"), session=three)
    waldo("redo", "--in", branch, check=True)
    assert contents_of(workspace) == AFTER_THREE | {"trunk": b"t\n"}
    assert "+three" in waldo("diff", "--turn", "--in", branch, check=True).stdout
    waldo("undo", "--turn", "--in", branch[:6], check=True)
    say("and now?", session=branch)
    assert contents_of(workspace) == {"notes": b"zero\none\n", "new": b"two", "trunk": b"t\n"}
    assert "The user undid" in contents(model.requests[-1], "user")[-1]
