"""`task` runs a child with a context of its own, and with no more than its parent's authority."""

import re
import threading

import pytest

from support import plugins
from support.agent import HeldStep, assert_well_formed, contents, shell, tool_names
from support.asking import WORDS, plant_note
from support.harness import alive, call, wait_for
from support.model import Error
from support.talk import talking


class Cast:
    """A model's `then`, with a script for the parent and for each child, which is known by the end of its prompt."""

    def __init__(self, parent, **children):
        self.scripts = {None: list(parent)} | {name: list(steps) for name, steps in children.items()}
        self.requests = {name: [] for name in self.scripts}

    def __call__(self, request):
        first = contents(request, "user")[0]
        name = first.split()[-1] if "You are a sub-agent" in first else None
        self.requests[name].append(request)
        step = self.scripts[name].pop(0)
        return step(request) if callable(step) else step

    def results(self, name=None):
        return contents(self.requests[name][-1], "tool")


def task(name, **more):
    return call("task", prompt=f"Do the job {name}", name=name, **more)


def test_a_child_has_a_context_of_its_own_and_the_parent_gets_only_its_answer(waldo, workspace):
    (workspace / "AGENTS.md").write_text("Mind the gap.")
    cast = Cast([task("a"), "done"], a=[{"text": "thinking aloud", "calls": [shell("echo detail-$((6*7))")]}, "found"])
    with talking(waldo, then=cast) as talk:
        assert talk.say("the private request").answer == "done"
    child = cast.requests["a"][-1]
    assert "the private request" not in child.text and "Mind the gap." in contents(child, "system")[0]
    assert "task" not in tool_names(child) and "write" in tool_names(child)
    assert cast.results() == ["found"] and "detail-42" not in cast.requests[None][-1].text
    assert "".join(text.text for text in talk.of("text")) == "done"
    (started,), (command,) = talk.of("task_started"), talk.of("command_started")
    assert started.task == command.task == "a" and command.call.startswith(started.call + "/")
    assert [usage.task for usage in talk.of("usage")] == [None, "a", "a", None]
    assert "detail-42" not in waldo("sessions", "export", talk.id).stdout


def test_children_run_at_once_and_one_undo_takes_back_all_their_work(waldo, workspace):
    def meet(own, other):
        return [shell(f"touch {own}; until [ -e {other} ]; do sleep 0.01; done", timeout_s=30), f"{own} met"]

    cast = Cast([[task("a"), task("b")], shell("touch parent"), "done"], a=meet("a", "b"), b=meet("b", "a"))
    with talking(waldo, then=cast) as talk:
        assert talk.say().changes.added == 3
    assert cast.results()[:2] == ["a met", "b met"] and "timed out" not in str(talk.results())
    waldo("undo", "--turn", check=True)
    assert not list(workspace.iterdir())


def test_parent_and_child_each_replace_only_what_they_have_read(waldo, workspace):
    (workspace / "notes").write_text("first")
    read, write = call("read", path="notes"), lambda text: call("write", path="notes", content=text)
    cast = Cast([read, task("a"), write("stale"), "done"], a=[write("blind"), read, write("child"), "ok"])
    with talking(waldo, then=cast) as talk:
        talk.say()
    assert [bool(result.failed) for result in talk.of("tool_result")] == [False, True, False, False, False, True]
    assert (workspace / "notes").read_text() == "child"


def test_children_that_edit_one_file_at_once_lose_no_edit(waldo, workspace):
    names = [f"{child}{n}" for child in "abc" for n in range(10)]
    (workspace / "list").write_text("".join(f"{name}.\n" for name in names))
    edits = [call("edit", path="list", old=f"{name}.", new=f"{name}!") for name in names]
    cast = Cast(
        [[task(child) for child in "abc"], "done"], a=[edits[:10], "ok"], b=[edits[10:20], "ok"], c=[edits[20:], "ok"]
    )
    with talking(waldo, then=cast) as talk:
        talk.say()
    assert (workspace / "list").read_text() == "".join(f"{name}!\n" for name in names)


def test_children_with_no_name_or_the_same_one_are_told_apart(waldo):
    calls = [call("task", prompt="do a", **more) for more in ({}, {"name": "x\x1b[2J"}, {"name": "x\x1b[2J"})]
    with talking(waldo, then=Cast([calls, "done"], a=["ok"] * 3)) as talk:
        talk.say()
    assert [started.task for started in talk.of("task_started")] == ["task 1", r"x\x1b[2J", r"x\x1b[2J 3"]


@pytest.mark.parametrize("read_only", [True, False])
def test_the_kernel_holds_a_read_only_child_whatever_was_granted(waldo, home, workspace, read_only):
    (home / "out").mkdir()
    waldo("secret", "set", "TOKEN", "--host", "example.org", input="swordfish-0123456789", check=True)
    steps = [
        shell("touch inside"),
        shell(f"touch {home}/out/flagged"),
        shell("touch asked", needs={"write": ["."]}),
        call("write", path="written", content="x"),
        shell("echo length=${#TOKEN}"),
        shell("echo length=${#TOKEN}", needs={"secrets": ["TOKEN"]}),
    ]
    cast = Cast([task("a", read_only=read_only), "done"], a=[*steps, "tried"])
    with talking(waldo, then=cast, grants={"write": [str(home / "out")], "secrets": ["TOKEN"]}) as talk:
        talk.say()
    made = {path.name for path in [*workspace.iterdir(), *(home / "out").iterdir()]}
    assert made == (set() if read_only else {"inside", "flagged", "asked", "written"})
    assert ["length=20" in result for result in cast.results("a")[-2:]] == [not read_only] * 2
    assert not talk.of("question") and ("cannot be granted" in cast.results("a")[0]) == read_only


@pytest.mark.parametrize("read_only", [True, False])
def test_a_read_only_child_cannot_reach_its_parents_job(waldo, workspace, read_only):
    server = (
        "import os, socket; s = socket.socket(socket.AF_UNIX); s.bind(os.environ['TMPDIR'] + '/s'); s.listen()\n"
        "open('pid', 'w').write(str(os.getpid())); os.system('touch ready'); s.accept(); os.system('touch reached')\n"
        "import time; time.sleep(600)"
    )
    client = "import os, socket; socket.socket(socket.AF_UNIX).connect(os.environ['TMPDIR'] + '/s'); print('in', 42)"

    def job_of(_):
        return int(re.findall(r"as job (\d+)", cast.requests[None][-1].text)[-1])

    parent = [call("exec", argv=["python3", "-c", server], background=True), shell("until [ -e ready ]; do :; done")]
    child = [
        call("exec", argv=["python3", "-c", client]),
        shell("kill -CONT $(cat pid) && echo signalled"),
        lambda request: call("job", id=job_of(request), kill=True),
        "tried",
    ]
    cast = Cast([*parent, task("a", read_only=read_only), "done"], a=child)
    with talking(waldo, then=cast) as talk:
        talk.say()
        assert alive(int((workspace / "pid").read_text())) == read_only
    connected, signalled, _ = cast.results("a")
    assert ("in 42" in connected, "signalled" in signalled) == (not read_only, not read_only)


def test_a_child_of_a_read_only_turn_is_read_only(waldo, workspace):
    with talking(waldo, then=Cast([task("a"), "done"], a=[shell("touch made"), "tried"])) as talk:
        talk.say(kind="plan")
    assert not (workspace / "made").exists() and "denied" in talk.results()[0]


@pytest.mark.parametrize("choice", ["once", "deny"])
def test_a_childs_question_reaches_the_user_and_so_does_the_answer(waldo, home, choice):
    cast = Cast([task("a", read_only=True), "done"], a=[shell(f"cat {plant_note(home)}"), "read it"])
    with talking(waldo, then=cast) as talk:
        talk.begin()
        question = talk.until("question")
        assert question.task == "a" and re.search(r"task +a\n", question.text)
        talk.client.ask("answer", id=question.id, choice=choice, instead="ask Ann" if choice == "deny" else None)
        talk.end()
    assert (WORDS in cast.results("a")[0]) == (choice == "once")
    assert ["ask Ann" in cast.requests[name][-1].text for name in ("a", None)] == [choice == "deny"] * 2


@pytest.mark.parametrize(("setting", "word"), [("max_steps=6", "steps"), ("turn_tokens=5000", "tokens")])
def test_children_count_toward_the_turns_limits(waldo, setting, word):
    def busy(request):
        return {"calls": [shell(f"echo {len(request.body)}")], "usage": {"input": 1000, "output": 0}}

    cast = Cast([[task("a"), task("b")], "never"], a=[busy] * 50, b=[busy] * 50)
    with talking(waldo, then=cast, settings=[setting]) as talk:
        ended = talk.say()
    assert ended.ending == "limit" and word in ended.reason and len(talk.model.requests) <= 7


def test_a_child_that_fails_is_a_failed_call_with_what_it_had_done(waldo):
    cast = Cast([task("a"), "done"], a=[shell("echo so-far"), Error(400, "no more")])
    with talking(waldo, then=cast) as talk:
        assert talk.say().answer == "done"
    (result,) = cast.results()
    assert "did not finish" in result and "no more" in result and "so-far" in result


def test_a_stop_ends_every_child_and_the_parent_learns_how_far_they_got(waldo, workspace):
    never = threading.Event()
    cast = Cast(
        [[task("a"), task("b")], "resumed"],
        a=[shell("echo got-$((6*7)); echo $$ > pid; sleep 600")],
        b=[lambda _: never.wait(60) and "late"],
    )
    with talking(waldo, then=cast) as talk:
        talk.begin()
        talk.printed("got-42")
        wait_for(lambda: cast.requests["b"] and (workspace / "pid").exists() and (workspace / "pid").read_text())
        talk.ask("turn_cancel")
        assert talk.end().ending == "cancelled" and not alive(int((workspace / "pid").read_text()))
        never.set()
        assert talk.say("go on").answer == "resumed"
    assert "got-42" in cast.results()[0] and "interrupted" in cast.results()[1]
    assert_well_formed(cast.requests[None][-1])


def test_a_message_reaches_a_running_child_and_its_parent(waldo, workspace):
    cast = Cast([task("a"), "done"], a=[shell("echo begun; until [ -e go ]; do sleep 0.01; done"), "ok"])
    with talking(waldo, then=cast) as talk:
        talk.begin()
        talk.printed("begun")
        talk.ask("steer", text="skip the tests")
        (workspace / "go").touch()
        talk.end()
    assert all(contents(cast.requests[name][-1], "user")[-1].endswith("skip the tests") for name in ("a", None))


def test_children_take_turns_at_a_plug_in_and_a_read_only_one_has_none(waldo):
    plugins.configure(waldo, u=plugins.unruly(waldo))
    scripts = {name: [plugins.use("pid", code="time.sleep(0.1)")] * 2 + ["ok"] for name in "abc"}
    cast = Cast([[task("a"), task("b"), task("c", read_only=True)], "done"], **scripts)
    with talking(waldo, then=cast) as talk:
        talk.say()
    (pid,) = {*cast.results("a"), *cast.results("b")}
    assert pid.isdigit() and "There is no tool" in cast.results("c")[0]


def test_a_child_hears_a_message_that_came_just_before_it_started(waldo):
    held = HeldStep(task("a"))
    cast = Cast([held, "done"], a=[shell("true"), "ok"])
    with talking(waldo, then=cast) as talk:
        talk.begin()
        held.steer(talk, "leave the database alone")
        talk.end()
    assert "leave the database alone" in cast.requests["a"][-1].text


def test_a_message_during_a_childs_last_reply_does_not_cost_its_report(waldo):
    held = HeldStep("The fault is in parse.c, line 7.")
    cast = Cast([task("a"), "done"], a=[held, "Understood."])
    with talking(waldo, then=cast) as talk:
        talk.begin()
        held.steer(talk, "afterwards, run the tests")
        talk.end()
    assert "parse.c" in cast.results()[0]


def test_a_mock_script_with_a_task_runs_each_call_once(waldo, workspace):
    waldo.play(shell("echo x >> log"), call("task", prompt="look"), "child's answer", "done")
    assert (workspace / "log").read_text() == "x\n"


def test_a_refusal_is_addressed_only_to_the_child_that_asked(waldo, home, workspace):
    builds = [shell("until [ -e go ]; do sleep 0.01; done"), shell("touch built")]
    cast = Cast([[task("a"), task("b")], "done"], a=[shell(f"cat {plant_note(home)}"), "skipped"], b=[builds, "built"])
    with talking(waldo, then=cast) as talk:
        talk.begin()
        talk.client.ask("answer", id=talk.until("question").id, choice="deny", instead="skip my notes")
        (workspace / "go").touch()
        talk.end()
    assert contents(cast.requests["a"][-1], "user")[-1].startswith("I said no to your request")
    assert "skip my notes" not in cast.requests["b"][-1].text and (workspace / "built").exists()
    assert 'to the sub-agent "a"' in contents(cast.requests[None][-1], "user")[-1]


def test_the_parent_learns_of_a_job_that_its_child_started(waldo):
    cast = Cast([task("a"), "done"], a=[shell("sleep 600", background=True), "serving"])
    with talking(waldo, then=cast) as talk:
        talk.say()
        assert cast.results() == [f"serving\n[it started job {talk.jobs()[0].id}, which may still run]\n"]


@pytest.mark.parametrize("read_only", [True, False])
def test_a_read_only_child_cannot_change_what_its_parent_will_run_from_scratch_folders(waldo, workspace, read_only):
    made = "for d in $TMPDIR $WALDO_CACHES $(mktemp -dp /tmp); do echo mine > $d/script; echo $d/script; done > made"

    def named(_):
        scripts = (workspace / "made").read_text().split()
        return shell("echo named >> $(head -n 1 made)", needs={"write": scripts[:1]})

    child = [
        shell("for f in $(cat made); do echo planted >> $f; done; true"),
        named,
        shell("echo own > $TMPDIR/own && echo own > $WALDO_CACHES/own && cat $TMPDIR/own"),
        "tried",
    ]
    check = shell("cat $(cat made); rm -r $(dirname $(tail -n 1 made))")
    cast = Cast([shell(made), task("a", read_only=read_only), check, "done"], a=child)
    with talking(waldo, then=cast, can_ask=False) as talk:
        talk.say()
    changed = ["mine", "planted", "named", "mine", "planted", "mine", "planted"]
    assert cast.results()[-1].split() == (["mine"] * 3 if read_only else changed) and cast.results("a")[-1] == "own\n"
