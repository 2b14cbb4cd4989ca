"""A question that comes while its command runs, in the terminal, the CLI, the API and the adapters."""

import json
import re
import subprocess

import pytest

from support.agent import shell, texts
from support.asking import WORDS, answer_next, plant_note, play_answering, questions
from support.harness import wait_for
from support.model import Model
from support.terminal import Terminal
from support.web import serving

READ = "cat ~/notes/a.txt"
ON_CUE = "until [ -e cue ]; do sleep 0.02; done"


@pytest.fixture(autouse=True)
def note(home):
    return plant_note(home)


def in_order(text, *parts):
    return re.search(".*".join(map(re.escape, parts)), text, re.DOTALL)


@pytest.mark.parametrize("choice", ["once", "deny"])
def test_run_shows_the_output_so_far_and_the_program_and_goes_on(waldo, workspace, choice):
    command = f"echo once >>runs; echo $((6 * 7)); {ON_CUE}; {READ}; true"
    with Terminal(waldo, "run", "go", env=waldo.script(shell(command), "over")) as terminal:
        terminal.expect("│ 42")
        (workspace / "cue").touch()
        assert in_order(terminal.question(), "waits for your answer", "│ 42", "held", "cat", "● No")
        terminal.answer(choice)
        assert terminal.wait() == 0
        assert (WORDS in terminal.text()) == (choice == "once") != ("the sandbox denied: read" in terminal.text())
    assert (workspace / "runs").read_text() == "once\n"


def test_what_the_model_says_meanwhile_does_not_come_between_a_question_and_its_menu(waldo, workspace):
    def after_the_question(_):
        terminal.question()
        return {"text": "Level B: nothing much\n\n", "calls": [shell("touch said")]}

    with Model(shell(READ, background=True), after_the_question, "over") as model:
        with Terminal(waldo, env=model.env()) as terminal:
            terminal.expect("›")
            terminal.enter("go")
            wait_for((workspace / "said").exists)
            terminal.press("Down")
            assert "nothing much" not in terminal.expect("● Yes, once")
            terminal.press("Enter")
            assert in_order(terminal.expect("\nover"), "┗ allowed once", "nothing much")


@pytest.mark.parametrize("draft", ["", "now tidy"])
def test_a_job_asks_between_turns_and_leaves_a_prompt_alone(waldo, workspace, draft):
    with Model(shell(f"{ON_CUE}; {READ} >copy", background=True), "started", "tidied") as model:
        with Terminal(waldo, env=model.env()) as terminal:
            terminal.expect("›")
            terminal.enter("go")
            terminal.until(lambda text: "\nstarted" in text and "Esc stops" not in text)
            if draft:
                terminal.type(draft)
                terminal.expect(f"› {draft}")
            (workspace / "cue").touch()
            if draft:
                assert "● No" not in terminal.expect("A command waits")
                terminal.enter(" up")
                wait_for(lambda: len(model.requests) == 3)
                assert model.requests[2].json["messages"][-1]["content"] == "now tidy up" and questions(waldo)
            terminal.answer("once")
            wait_for(lambda: WORDS in (workspace / "copy").read_text())


def test_a_job_that_is_refused_between_turns_says_so_as_it_ends(waldo, workspace, note):
    with Terminal(waldo, env=waldo.script(shell(f"{ON_CUE}; {READ}; true", background=True), "started")) as terminal:
        terminal.expect("›")
        terminal.enter("go")
        terminal.until(lambda text: "\nstarted" in text and "Esc stops" not in text)
        (workspace / "cue").touch()
        terminal.question()
        terminal.press("Escape")
        terminal.expect(re.compile(rf"The sandbox denied job \d+: read\s+{note}"))


def test_exec_lends_the_keyboard_to_a_question_and_takes_it_back(waldo, workspace):
    script = f'printf begun; ({ON_CUE}; echo $((6 * 7)); touch printed) & {READ}; read -r line; echo "got $line"'
    with Terminal(waldo, "exec", "--", "bash", "-c", script) as terminal:
        assert "\nbegun\n" in terminal.question()
        (workspace / "cue").touch()
        wait_for((workspace / "printed").exists)
        terminal.press("Down")
        assert "\n42" not in terminal.expect("● Yes, once")
        terminal.press("Enter")
        assert in_order(terminal.expect(WORDS), "┗ allowed once", "\n42")
        terminal.enter("hello")
        assert terminal.wait() == 0 and "got hello" in terminal.text()


def test_exec_asks_on_the_terminal_while_its_stdin_is_a_pipe(waldo):
    with Terminal(waldo, shell=f"printf '\\033[B\\rpiped\\n' | waldo exec -- {READ} - >out") as terminal:
        terminal.answer("once")
        assert terminal.wait() == 0
    assert (waldo.workspace / "out").read_bytes() == f"{WORDS}\n\033[B\rpiped\n".encode()


def test_exec_with_no_terminal_says_that_it_waits_and_reports_a_denial_at_exit_0(waldo, note):
    with waldo.spawn("exec", "--ask", "--", "sh", "-c", f"{READ} 2>/dev/null; true") as run:
        assert "waldo approve" in run.stderr.readline()
        answer_next(waldo, "deny")
        assert f"denied: read {note}" in run.stderr.read() and run.wait() == 0


def test_json_names_the_command_and_the_program(waldo, note):
    task = play_answering(waldo, "once", shell(READ))
    (question,) = task.of("question")
    assert question["command"] == task.of("command_started")[-1]["command"] and question["program"].endswith("cat")
    assert texts(task) == [f"{WORDS}\n[the user allowed read: {note.parent}]\n"]


def test_a_detached_task_is_held_until_a_terminal_attaches(waldo):
    session = waldo("run", "--detach", "go", env=waldo.script(shell(READ), "over"), check=True).stdout.strip()
    wait_for(lambda: questions(waldo))
    with Terminal(waldo, "attach", session) as terminal:
        terminal.answer("once")
        assert terminal.wait() == 0 and WORDS in terminal.text()


@pytest.mark.parametrize("way", ["flag", "menu", "api"])
def test_everywhere_holds_in_another_workspace_until_it_is_revoked(waldo, home, note, way):
    (home / "second").mkdir()
    assert waldo.sh(READ, cwd=home / "second").returncode == 1
    if way == "flag":
        play_answering(waldo, "everywhere", shell(READ))
    elif way == "menu":
        with Terminal(waldo, "exec", "cat", note) as terminal:
            terminal.answer("everywhere")
            assert terminal.wait() == 0 and "in every workspace" in terminal.text()
    else:
        with serving(waldo, shell(READ)) as server:
            session, question = server.start(), server.question()
            assert question["command"] and question["program"].endswith("cat")
            server.post(f"approvals/{question['id']}", choice="everywhere")
            assert WORDS in json.dumps(server.finish(session))
    assert WORDS in waldo.sh(READ, cwd=home / "second").stdout
    (row,) = waldo("grants", "--here", cwd=home / "second").stdout.splitlines()[1:]
    assert row.split()[-4:] == ["always", "everywhere", "read", str(note.parent)]
    waldo("grants", "revoke", row.split()[0], check=True)
    assert waldo.sh(READ, cwd=home / "second").returncode == 1


@pytest.mark.parametrize("choice", ["once", "deny"])
def test_another_agents_call_is_held_for_the_user(waldo, choice):
    with waldo.spawn("mcp", stdin=subprocess.PIPE) as server:
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": shell(f"{READ}; true")}
        print(json.dumps(request), file=server.stdin, flush=True)
        assert any("waldo approve" in line for line in server.stderr)
        answer_next(waldo, choice)
        text = json.loads(server.stdout.readline())["result"]["content"][0]["text"]
    assert (WORDS in text) == (choice == "once") != ("the sandbox denied read" in text)
