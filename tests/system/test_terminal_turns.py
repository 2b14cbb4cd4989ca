"""Staying in control of a turn, and seeing all that it did, in a real terminal."""

import json
import re
import threading

import pytest

from support.harness import alive, call, wait_for
from support.model import Model
from support.terminal import Terminal, chat, idle, prompts, say

WAIT = "until [ -e go ]; do sleep 0.05; done"


def shell(command, **more):
    return call("shell", command=command, **more)


def test_enter_steers_and_tab_queues(waldo, workspace):
    with Model(shell(WAIT), "first", "second") as model, chat(waldo, model) as terminal:
        terminal.enter("go")
        terminal.expect("working")
        with chat(waldo, model, "--continue") as other:
            terminal.type("afterwards")
            terminal.expect("Enter steers · Tab queues")
            terminal.press("Tab")
            terminal.expect("next: afterwards")
            terminal.enter("use tabs")
            terminal.expect("› use tabs  for the next step")
            (workspace / "go").touch()
            for each in (terminal, other):
                shown = re.findall(r"✓|› \w+.*|first|second", each.expect("second"))
                assert shown == ["› go", "✓", "› use tabs", "first", "› afterwards", "second"]
    assert "use tabs" in prompts(model)[1] and "afterwards" not in model.requests[1].text
    assert prompts(model)[2] == "afterwards"


def test_a_message_during_the_last_reply_is_answered_after_it(waldo):
    release = threading.Event()
    with Model(lambda _: release.wait(30) and "first", "second") as model, chat(waldo, model) as terminal:
        terminal.enter("one")
        wait_for(lambda: model.requests)
        terminal.enter("two")
        terminal.expect("for the next step")
        release.set()
        assert "› one\n\nfirst\n\n› two\n\nsecond" in terminal.expect("second")
    assert "two" in prompts(model)[1]


def test_a_message_that_no_task_can_hear_is_the_next_prompt(waldo, workspace):
    with Model("answered") as model, chat(waldo, model) as terminal:
        terminal.enter(f"!{WAIT}")
        terminal.expect("working")
        terminal.enter("what now")
        terminal.expect("next: what now")
        (workspace / "go").touch()
        terminal.expect("answered")
    assert prompts(model) == ["what now"]


def test_up_takes_a_queued_message_back_and_only_looking_does_not_wait(waldo, workspace):
    with Model(shell(WAIT), "first", "second") as model, chat(waldo, model) as terminal:
        terminal.enter("go")
        terminal.expect("working")
        terminal.type("later\t")
        terminal.expect("next: later")
        terminal.press("Up")
        assert "next:" not in terminal.expect("› later")
        terminal.type(" still\t")
        terminal.expect("next: later still")
        terminal.enter("/new")
        terminal.expect("next: /new")
        terminal.enter("/cost")
        assert "a new conversation" not in terminal.expect("this turn")
        (workspace / "go").touch()
        terminal.expect(re.compile("second.*a new conversation", re.S))
    assert prompts(model)[2] == "later still"


def test_ctrl_b_makes_a_job_that_can_be_shown_and_stopped(waldo, workspace):
    step = shell("echo $$ >pid; seq 1001 1020; exec sleep 60")
    with Model(step, "moved on") as model, chat(waldo, model) as terminal:
        terminal.enter("go")
        terminal.expect(re.compile("1020.*Ctrl-B", re.S))
        terminal.press("C-b")
        terminal.expect("moved on")
        (job,) = re.findall(r"goes on as job (\d+)", terminal.expect("/help · 1 job ·"))
        pid = int((workspace / "pid").read_text())
        for keys, outcome in ((["Enter"], "1001\n1002"), (["Down", "Enter"], f"Job {job} has ended")):
            assert alive(pid)
            idle(terminal)
            terminal.enter("/jobs")
            terminal.expect(re.compile(f"▸ job {job}: echo .* running"))
            terminal.press("Enter")
            terminal.expect("Stop it")
            terminal.press(*keys)
            terminal.expect(outcome)
        terminal.expect("/help · scripted")
        assert not alive(pid)


def test_a_command_of_the_users_is_confined_shown_undoable_and_seen_by_the_model(waldo, workspace):
    with Model("answered") as model, chat(waldo, model) as terminal:
        text = say(terminal, "!seq 101 150; touch made", "takes back")
        assert re.findall(r"│ (\d+)", text) == [str(n) for n in range(101, 151)] and not model.requests
        terminal.enter("!touch ../outside")
        terminal.answer("deny")
        terminal.expect("✗ $ touch")
        say(terminal, "/undo --session", "Undid")
        say(terminal, "and?", "answered")
    assert "149" in model.requests[0].text
    assert not (workspace / "made").exists() and not (workspace.parent / "outside").exists()


def test_a_long_output_of_the_users_shows_its_start_and_its_real_end(waldo):
    with Model() as model, chat(waldo, model) as terminal:
        shown = re.findall(r"│ (\S+)", say(terminal, "!seq 100000", "│ 100000"))
    assert shown == [*map(str, range(1, 21)), "…", *map(str, range(99821, 100001))]


def test_a_steps_whole_output_opens_in_the_pager_made_safe(waldo, home, workspace):
    (workspace / "a.txt").write_text("".join(f"line {n}\n" for n in range(100)))
    steps = call("read", path="a.txt"), shell(r"seq 50000; printf '\033]0;title\007end\342\200\256\n'"), "done"
    with Model(*steps) as model, chat(waldo, model, env={"PAGER": "cat >>~/paged", "NO_COLOR": "1"}) as terminal:
        assert "… Ctrl-O or /output shows all" in say(terminal, "go", "\ndone")
        terminal.press("C-o")
        wait_for(lambda: (home / "paged").exists() and "end\\u202e\n" in (home / "paged").read_text())
        assert (home / "paged").read_text().split("\n")[1:] == [*map(str, range(1, 50001)), "end\\u202e", ""]
        idle(terminal)
        terminal.enter("/output")
        terminal.expect("Open which step?")
        terminal.enter("read")
        wait_for(lambda: "line 99" in (home / "paged").read_text())
        idle(terminal)
    assert not list(waldo.dir.glob("draft-*"))


def test_a_diff_has_context_and_line_numbers_and_opens_whole(waldo, workspace):
    (workspace / "a.txt").write_text("".join(f"line {n}\n" for n in range(1, 31)))
    steps = (
        call("read", path="a.txt"),
        call("edit", path="a.txt", old="line 20\n", new="twenty\n"),
        call("write", path="b.txt", content="".join(f"row {n}\n" for n in range(1, 101))),
        "done",
    )
    with Model(*steps) as model, chat(waldo, model) as terminal:
        text = say(terminal, "go", "takes back")
        assert "│   19  line 19\n  │   20 -line 20\n  │   20 +twenty\n  │   21  line 21" in text
        assert "row 100" not in text
        terminal.press("C-o")
        terminal.expect(" 100 +row 100")
        say(terminal, "/diff", "  20 -line 20\n  20 +twenty")
    assert "@@ -17,7 +17,7 @@" in waldo("diff", "--turn").stdout


def three_agents(request):
    """Each sub-agent runs two commands, which take turns with the others'."""
    messages = request.json["messages"]
    name = re.search(r"look into (\w+)", messages[1]["content"])
    done = sum(message["role"] == "tool" for message in messages)
    if not name:
        tasks = [call("task", prompt=f"look into {each}", name=each, read_only=True) for each in ("ant", "bee", "cat")]
        return {"text": "all done", "usage": {"input": 1000}} if done else tasks
    if done < 2:
        return shell(f"echo {name[1]}{done}" + (f"; {WAIT}" if done else ""))
    return {"text": f"**{name[1]}** is fine", "usage": {"input": 90000}}


@pytest.mark.parametrize("columns", [80, 40])
def test_sub_agents_steps_and_answers_stand_under_their_names(waldo, workspace, columns):
    def block(name, mark, then):
        return re.compile(rf"^{mark} {name} \(read.*\n  ✓ \$ echo {name}0.*\n  {mark} \$ echo {name}1.*\n{then}", re.M)

    with Model(then=three_agents) as model, chat(waldo, model, columns=columns) as terminal:
        terminal.enter("go")
        for name in ("ant", "bee", "cat"):
            terminal.expect(block(name, "[⠇-⠿]", f"    │ {name}1"))
        (workspace / "go").touch()
        terminal.expect("all done")
        text = say(terminal, "/cost", "sub-agents")
    assert all(block(name, "✓", f"  │ {name} is fine").search(text) for name in ("ant", "bee", "cat"))
    assert re.search(r"conversation +27\d\.\dk", text) and re.search(r"9\d% (of context )?left", text)


def test_a_sub_agents_question_names_it(waldo, home):
    (home / "other").mkdir()
    step = shell("touch ~/other/note", needs={"write": ["~/other"], "why": "to test"})
    with Model(call("task", prompt="do it", name="ant"), step, "made", "over") as model, chat(waldo, model) as terminal:
        terminal.enter("go")
        assert "┃   task    ant" in terminal.question()
        terminal.answer("once")
        assert "  ✓ $ touch ~/other/note" in terminal.expect("\nover")


def test_a_log_names_the_sub_agent_of_each_step(waldo, workspace):
    (workspace / "go").touch()
    with Model(then=three_agents) as model:
        done = waldo("run", "go", env=model.env(), check=True)
    assert done.stdout == "all done\n" and "✓ bee: $ echo bee0" in done.stderr and "│ bee is fine" in done.stderr


@pytest.mark.parametrize(("typed", "shown"), [("/output\r", "Open which step?"), ("see @a", "▸ a.txt")])
def test_a_question_waits_for_an_open_list(waldo, home, workspace, typed, shown):
    (workspace / "a.txt").touch()
    (home / "other").mkdir()
    steps = shell(WAIT), shell("touch ~/other/note", needs={"write": ["~/other"], "why": "to test"}), "over"
    with Model(*steps) as model, chat(waldo, model) as terminal:
        terminal.enter("go")
        terminal.expect("Ctrl-B")
        terminal.type(typed)
        terminal.expect(shown)
        (workspace / "go").touch()
        assert "● No" not in terminal.expect("A command waits")
        terminal.press("Down", "Enter")
        assert "● No" in terminal.question() and json.loads(waldo("approve", "--json").stdout)["questions"]
        terminal.answer("once")
        wait_for((home / "other/note").exists)


def test_a_replay_shows_each_prompt_as_it_was_typed(waldo):
    with Model("planned") as model:
        with chat(waldo, model) as terminal:
            say(terminal, "!echo hi", "│ hi")
            say(terminal, "/plan think", "planned")
        with Terminal(waldo, "--continue", env=model.env()) as terminal:
            assert re.findall("› .+", terminal.expect("planned")) == ["› !echo hi", "› /plan think"]
