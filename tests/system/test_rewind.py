"""A rewind takes back the conversation and the files, and loses neither."""

import json

import pytest

from support.agent import LongTask, assert_well_formed, contents, shell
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
    return [session["id"] for session in json.loads(waldo("sessions", "--json").stdout)["sessions"]]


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
