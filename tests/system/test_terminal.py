"""The conversation, questions and the first run, in a real terminal."""

import contextlib
import hashlib
import json
import os
import re
import signal
import sqlite3

import pytest

from support.harness import alive, call, files_holding, wait_for
from support.model import Error, Model
from support.terminal import IDLE, Terminal, chat, idle, prompts


def leave(terminal):
    idle(terminal)
    terminal.press("C-d")
    return terminal.wait()


def outside_write(home, name="note"):
    (home / "other").mkdir(exist_ok=True)
    return call("shell", command=f"echo hi >../other/{name}", needs={"write": [str(home / "other")], "why": "to test"})


def test_a_turn_shows_its_plan_steps_diff_answer_and_usage(waldo, workspace):
    (workspace / "a.txt").write_text("old line\n")
    steps = (
        call("plan", steps=[{"text": "look", "status": "completed"}, {"text": "mend", "status": "in_progress"}]),
        call("shell", command="echo $((6 * 7))x; exit 3"),
        call("read", path="a.txt"),
        call("edit", path="a.txt", old="old line", new="new line"),
        "# Result\n\nIt is **done**:\n\n- one\n- two\n\n```c\nint x;\n```",
    )
    with Model(*steps) as model, chat(waldo, model) as terminal:
        terminal.enter("mend it")
        terminal.expect("`/undo` takes back")
        text, coloured = idle(terminal), terminal.text(colours=True)
    assert "tier linux, isolated" in text
    assert "› mend it" in text
    assert "☑ look\n  ▸ mend" in text
    assert re.search(r"✗ \$ echo .*exit 3 · \d.*s\n  │ 42x\n✓ read a.txt", text)
    assert "Result\n\nIt is done:\n\n• one\n• two\n\n  int x;\n" in text
    assert re.search(r"scripted · \d+ tokens · \d+% of context left", text)
    assert "\x1b[31m-old line" in coloured and "\x1b[32m+new line" in coloured and "\x1b[1mdone" in coloured


def test_a_running_step_shows_its_output_and_a_spinner(waldo, workspace):
    step = call("shell", command="printf '1%%\\r%s%%\\n' $((40 + 2)); until [ -e go ]; do sleep 0.05; done")
    with Model(step, "finished") as model, chat(waldo, model) as terminal:
        terminal.enter("go")
        assert re.search(r"[⠋-⠿⠇] working", terminal.expect("│ 42%"))
        (workspace / "go").touch()
        terminal.expect("finished")
        assert idle(terminal).count("│ 42%") == 1


@pytest.mark.parametrize(
    ("keys", "sent"),
    [
        ("ac\x1b[Db", "abc"),
        ("world\x01hello \x05!", "hello world!"),
        ("one two\x17three", "one three"),
        ("gone\x15kept \x19", "kept gone"),
        ("a b\x1bbX\x1bfY", "a XbY"),
        ("日本e\u0301\x7f\x7f語", "日語"),
        ("one\x1b\rtwo\\\r\x05three\x1b[A!", "one\ntwo!\nthree"),
        ("one\ntwo", "one\ntwo"),
        ("ac\x02b", "abc"),
        ("/etc/hosts is wrong", "/etc/hosts is wrong"),
    ],
)
def test_keys_edit_the_prompt(waldo, keys, sent):
    with Model("ok") as model, chat(waldo, model) as terminal:
        terminal.enter(keys)
        wait_for(lambda: model.requests)
    assert prompts(model) == [sent]


def test_a_paste_is_one_prompt_however_many_lines_it_has(waldo):
    pasted = "\n".join(f"line {n}\twith a tab" for n in range(200))
    with Model("ok") as model, chat(waldo, model) as terminal:
        terminal.paste(pasted)
        terminal.expect("line 199")
        assert not model.requests
        terminal.press("Enter")
        terminal.expect("\nok")
        assert idle(terminal).count("line 199") == 1
    assert prompts(model) == [pasted]


def test_history_outlives_the_conversation_and_can_be_searched(waldo):
    with Model(then="answered") as model:
        with chat(waldo, model) as terminal:
            for count, prompt in enumerate(["apple pie", "two\nlines", " not kept"], 1):
                terminal.enter(prompt)
                terminal.expect("answered", count)
            assert leave(terminal) == 0
        with chat(waldo, model) as terminal:
            terminal.enter("\x1b[A")
            terminal.expect("answered")
            terminal.enter("ppl\x12")
            terminal.expect("answered", 2)
    assert prompts(model)[3:] == ["two\nlines", "apple pie"]


def test_a_damaged_file_of_prompts_is_kept_and_what_can_be_read_is_recalled(waldo):
    waldo.configure()
    damaged = 'XXXXrsion":1}\n"apple pie"\n'
    (waldo.dir / "prompts.jsonl").write_text(damaged)
    with Model(then="answered") as model, chat(waldo, model) as terminal:
        terminal.enter("\x1b[A")
        terminal.expect("damaged")
        terminal.expect("answered")
    assert prompts(model) == ["apple pie"] and (waldo.dir / "prompts.jsonl.damaged-1").read_text() == damaged


def test_tab_completes_paths_and_commands(waldo, workspace):
    (workspace / "source").mkdir()
    for name in ("main one.c", "main two.c", "\x1b[31mred"):
        (workspace / "source" / name).touch()
    with Model("ok") as model, chat(waldo, model) as terminal:
        terminal.type("see @./sou\t\t")
        terminal.expect("› see @./source/main\n▸ main one.c\n  main two.c")
        terminal.type("t\t")
        terminal.expect("@./source/main two.c")
        terminal.enter("now")
        terminal.expect("\nok")
        terminal.enter("/he\t")
        terminal.expect("Alt-Enter")
        terminal.enter("/udno")
        terminal.expect("did you mean /undo?")
    assert prompts(model) == ["see @./source/main two.c now"]


@pytest.mark.parametrize("key", ["Escape", "C-c"])
def test_a_key_stops_the_turn_and_keeps_the_conversation(waldo, workspace, key):
    pid_file = workspace / "pid"
    with Model(call("shell", command="echo $$ >pid; exec sleep 60"), "second") as model, chat(waldo, model) as terminal:
        terminal.enter("first prompt")
        pid = int(wait_for(lambda: pid_file.exists() and pid_file.read_text()))
        terminal.type("queued\t")
        terminal.expect("next: queued")
        terminal.press(key)
        terminal.expect("The conversation is kept")
        terminal.expect("› queued")
        assert not alive(pid) and len(model.requests) == 1
        terminal.press("Enter")
        terminal.expect("second")
    assert "first prompt" in model.requests[1].text


def test_diff_undo_and_redo_cover_the_last_turn(waldo, workspace):
    kept = workspace / "kept.txt"
    kept.write_text("precious\n")
    steps = (call("shell", command="rm kept.txt"), call("shell", command="touch new"), "done")
    with Model(*steps) as model, chat(waldo, model) as terminal:
        terminal.enter("tidy")
        terminal.expect("1 file added, 1 removed (counted per step); `/undo`")
        terminal.enter("/diff")
        terminal.expect("-precious")
        idle(terminal)
        terminal.enter("/undo")
        wait_for(lambda: kept.exists() and not (workspace / "new").exists())
        idle(terminal)
        terminal.enter("/redo")
        wait_for(lambda: not kept.exists())


def test_diff_undo_and_redo_leave_another_terminals_work_alone(waldo, workspace):
    with Model(call("shell", command="echo my-line >mine"), "done") as model, chat(waldo, model) as terminal:

        def run(line, outcome):
            terminal.enter(line)
            terminal.expect(outcome)
            return idle(terminal)

        waldo.sh("echo their-line >early", check=True)
        run("/undo", "has changed")
        waldo("snapshot", "start", check=True)
        run("go", "`/undo` takes back")
        waldo.play(call("shell", command="echo their-line >theirs"), "done")
        assert "their-line" not in run("/diff", "+my-line")
        assert "theirs" not in run("/undo --to start --dry-run", "Would undo")
        run("/undo theirs", "nothing to undo")
        run("/undo", "Undid")
        assert sorted(os.listdir(workspace)) == ["early", "theirs"]
        waldo("undo", check=True)
        run("/redo", "Redid")
        assert sorted(os.listdir(workspace)) == ["early", "mine"]
        run("/undo 1", "Undid step 1")
    assert os.listdir(workspace) == ["mine"]


def test_model_new_resume_and_compact(waldo):
    with Model("alpha", "beta", "gamma", then="summary") as model, chat(waldo, model) as terminal:
        terminal.enter("remember walrus")
        terminal.expect("alpha")
        first = json.loads(waldo("sessions", "--json").stdout)["sessions"][0]["id"]
        for line, outcome in (("/model other", "is now other"), ("/new", "a new conversation"), ("fresh", "beta")):
            terminal.enter(line)
            terminal.expect(outcome)
        terminal.enter(f"/resume {first[:6]}")
        terminal.expect("alpha", 2)
        terminal.enter("again")
        terminal.expect("gamma")
        terminal.enter("/compact")
        wait_for(lambda: len(model.requests) == 4)
        assert leave(terminal) == 0
        assert f"waldo --resume {first}" in terminal.text()
    assert [request.json["model"] for request in model.requests[:3]] == ["scripted", "other", "other"]
    assert ["walrus" in request.text for request in model.requests] == [True, False, True, True]


def test_a_resumed_conversation_names_its_own_model_and_not_an_earlier_clients(waldo):
    with Model("alpha", "beta") as model:
        waldo("run", "--model", "earlier", "first", env=model.env(), check=True)
        with chat(waldo, model, "--continue", "--model", "mine") as terminal:
            terminal.expect("alpha")
            terminal.enter("/model")
            terminal.expect(re.compile("▸ mine +in use"))
            terminal.press("Escape")
            terminal.expect("The model is mine")
            terminal.enter("second")
            terminal.expect("beta")
    assert [request.json["model"] for request in model.requests] == ["earlier", "mine"]


def test_the_conversation_survives_a_failed_turn_and_the_death_of_hands(waldo):
    with Model("alpha", Error(401, "bad key"), "beta") as model, chat(waldo, model) as terminal:
        terminal.enter("remember walrus")
        terminal.expect("alpha")
        terminal.enter("fail")
        terminal.expect("bad key")
        os.kill(waldo.status()["hands_pid"], signal.SIGKILL)
        terminal.expect("have stopped")
        terminal.enter("again")
        terminal.expect("beta")
    assert "walrus" in model.requests[2].text


def test_a_long_command_cannot_pass_for_a_row_of_the_question(waldo):
    with Terminal(waldo, "exec", "--sandbox", "host", "echo", "x" * 30, "in      /forged", columns=50) as terminal:
        text = terminal.question()
        assert "/forged" in text and len(re.findall(r"^┃ {1,3}'?in\b", text, re.M)) == 1
        terminal.press("C-c")
        assert terminal.wait() == 130


def test_level_c_takes_the_pin_and_never_shows_it(waldo, home):
    waldo("pin", input="739154\n", check=True)
    step = call("shell", command="touch ../free", needs={"unconfined": True, "why": "to test"})
    with Terminal(waldo, "run", "go", env=waldo.script(step, "over")) as terminal:
        assert "Always" not in terminal.question()
        terminal.answer("once")
        terminal.expect("PIN (")
        terminal.enter("000000")
        terminal.expect(re.compile("┃ .*PIN.*\n┗ PIN"))
        assert not (home / "free").exists()
        terminal.enter("739154")
        assert terminal.wait() == 0
        assert b"739154" not in terminal.raw()
    assert (home / "free").exists()


def test_a_question_is_asked_on_the_terminal_when_the_streams_are_not(waldo, home, workspace):
    env = waldo.script(outside_write(home), "the answer")
    with Terminal(waldo, shell="echo more | waldo run go | cat >../out", env=env) as terminal:
        terminal.answer("once")
        assert terminal.wait() == 0
    assert (home / "out").read_text() == "the answer\n"
    assert (home / "other/note").exists()


def test_a_question_can_be_answered_from_another_terminal(waldo, home):
    with Terminal(waldo, "run", "go", env=waldo.script(outside_write(home), "over")) as asking:
        asking.question()
        with Terminal(waldo, "approve") as other:
            other.answer("once")
            assert other.wait() == 0
        assert asking.wait() == 0
        assert "allowed once, from elsewhere" in asking.text()


def test_exec_asks_and_then_passes_typing_on_but_never_the_terminal(waldo):
    script = 'test -t 0 || test -t 1 || test -t 2 || echo "no $((1 + 1)) tty"; read -r line; echo "got $line"'
    with Terminal(waldo, "exec", "--sandbox", "host", "--", "sh", "-c", script) as terminal:
        terminal.answer("once")
        terminal.expect("no 2 tty")
        terminal.enter("typed")
        assert terminal.wait() == 0
        assert "got typed" in terminal.text() and "NOT isolated" in terminal.text()


def test_exec_says_which_undo_takes_its_changes_back(waldo, workspace):
    with Terminal(waldo, shell="waldo exec touch kept; waldo exec mkdir __pycache__") as terminal:
        assert terminal.wait() == 0
        first, second = re.findall("`waldo (undo.*)` takes back", terminal.text())
    waldo(*second.split(), check=True)
    assert os.listdir(workspace) == ["kept"]
    waldo(*first.split(), check=True)
    assert os.listdir(workspace) == []


ESCAPES = "a\x1b]0;title\x07b\x1b[2Jc\x1b]52;c;eA==\x1b\\d\u009b31m\u202ee"


def assert_harmless(raw):
    for sequence in (b"\x1b]0;", b"\x1b]52", b"b\x1b[2J", "\u009b".encode(), "\u202e".encode()):
        assert sequence not in raw


def test_escape_sequences_from_a_model_or_a_command_never_reach_the_terminal(waldo, workspace):
    (workspace / "hostile").write_text(ESCAPES + "\n")
    steps = (
        {"reasoning": ESCAPES, "calls": [call("plan", steps=[{"text": ESCAPES, "status": "pending"}])]},
        [call("shell", command=f"cat hostile # {ESCAPES}"), call("write", path=ESCAPES, content=ESCAPES)],
        f"{ESCAPES} &#27;]0;entity END",
    )
    with Terminal(waldo, shell="cat hostile") as bare:
        bare.wait()
        wait_for(lambda: ESCAPES.encode() in bare.raw())
    with Model(*steps) as model, chat(waldo, model) as terminal:
        terminal.enter("go")
        assert "abcd" in terminal.expect("END")
        wait_for(lambda: b"END" in terminal.raw())
        assert_harmless(terminal.raw())
    line = "waldo exec cat hostile; waldo run a | cat; waldo run --json b; waldo sessions; echo OVER"
    with Terminal(waldo, shell=line, env=waldo.script(ESCAPES)) as terminal:
        wait_for(lambda: terminal.wait() == 0 and b"OVER" in terminal.raw())
        assert_harmless(terminal.raw())


def test_scrollback_is_kept_whole_through_a_long_answer_and_resizes(waldo):
    answer = "\n\n".join(f"paragraph {n} ends" for n in range(80))
    draft = "a draft that is long enough to be folded when the window gets narrow, and then some END"
    with (
        Model(answer, "ok") as model,
        Terminal(waldo, shell="echo before; waldo", env=model.env(), rows=12) as terminal,
    ):
        terminal.expect(IDLE)
        terminal.enter("go")
        terminal.expect("paragraph 79")
        terminal.type(draft)
        terminal.expect("END")
        for columns in (40, 120, 25):
            terminal.resize(columns, 12)
            terminal.type(f" w{columns}")
            terminal.expect(re.compile(r"\s*".join(f"w{columns}")))
        text = terminal.text()
        assert text.count("a draft") == 1, text[-900:]
        assert text.startswith("before\n") and re.findall(r"paragraph (\d+) ends", text) == [str(n) for n in range(80)]
        assert b"\x1b[?1049h" not in terminal.raw()


@pytest.mark.parametrize(("env", "forbidden"), [({"NO_COLOR": "1"}, rb"\x1b\[[0-9;]*m"), ({"TERM": "dumb"}, rb"\x1b")])
def test_colour_can_be_turned_off(waldo, env, forbidden):
    with (
        Model(call("shell", command="true"), "**bold** `code`") as model,
        Terminal(waldo, env=model.env() | env) as terminal,
    ):
        terminal.expect("›")
        terminal.enter("go")
        terminal.expect("bold `code`")
        raw = terminal.raw()
        assert not re.search(forbidden, raw[raw.index(b"waldo 0") :])


@pytest.mark.parametrize("how", ["keys", "signal"])
def test_the_terminal_is_left_as_it_was_found(waldo, home, how):
    line = "stty -g >../before; bash -c 'echo $$ >../pid; exec waldo'; stty -g >../after"
    with Terminal(waldo, shell=line, env={"WALDO_PROVIDER": "mock"}) as terminal:
        terminal.expect(IDLE)
        if how == "keys":
            terminal.press("C-c", "C-c")
        else:
            os.kill(int((home / "pid").read_text()), signal.SIGTERM)
        terminal.wait()
        assert terminal.tmux("display", "-p", "#{cursor_flag}") == "1\n"
    assert (home / "before").read_text() == (home / "after").read_text()


def test_ctrl_z_suspends_and_fg_goes_on(waldo):
    with Model("back again") as model, Terminal(waldo, shell="PS1='sh> ' bash --norc", env=model.env()) as terminal:
        terminal.expect("sh>")
        terminal.enter("waldo")
        terminal.expect(IDLE)
        terminal.type("half\x1a")
        terminal.expect("Stopped")
        terminal.enter("fg")
        terminal.expect("› half")
        terminal.enter(" done")
        terminal.expect("back again")
    assert prompts(model) == ["half done"]


def test_attach_can_leave_a_task_running(waldo, workspace):
    env = waldo.script(call("shell", command="echo $((6 * 7)); until [ -e go ]; do sleep 0.05; done"), "finished")
    waldo("run", "--detach", "wait", env=env, check=True)
    with Terminal(waldo, "attach") as terminal:
        terminal.expect("│ 42")
        terminal.press("C-d")
        assert terminal.wait() == 0
    (workspace / "go").touch()
    assert waldo("attach").stdout == "finished\n"


def test_the_first_run_connects_a_model_and_keeps_its_key_in_the_vault(waldo):
    key = "sk-first-run-0123456789"
    with Model("connected", "still connected") as model:
        with Terminal(waldo) as terminal:
            replies = [("Choose 1", "9"), ("9\nChoose 1", "6"), ("address", model.base_url()), ("name", "tiny")]
            for question, reply in [*replies, ("API key", key), (IDLE, "hello")]:
                terminal.expect(question)
                terminal.enter(reply)
            terminal.expect("\nconnected")
            assert key.encode() not in terminal.raw()
        assert waldo("run", "again").stdout == "still connected\n"
    assert model.requests[0].headers["authorization"] == f"Bearer {key}"
    assert model.requests[0].json["model"] == "tiny"
    assert not files_holding(waldo.dir, key)


def test_setup_saves_nothing_until_all_is_answered(waldo):
    for last_keys, status in (("half a key\x03", 130), ("sk-whole-0123456789\r", 0)):
        assert waldo("setup", "--check").returncode == 1
        with Terminal(waldo, "setup") as terminal:
            for question, keys in (("Choose 1", "1\r"), ("name", "\r"), ("API key", last_keys)):
                terminal.expect(question)
                terminal.type(keys)
            if not status:
                terminal.expect("Look up the models' prices")
                terminal.enter("")
            assert terminal.wait() == status
    assert waldo("config", "get", "provider").stdout == "anthropic\n"
    assert "ANTHROPIC_API_KEY" in waldo("secret", "list").stdout


def test_the_first_run_offers_the_tour(waldo):
    with Terminal(waldo) as terminal:
        terminal.expect("Choose 1")
        terminal.enter("7")
        terminal.expect(IDLE)
        terminal.enter("hello")
        terminal.expect("That was the scripted tour")
    assert waldo("setup", "--check").returncode == 1


def test_a_conversation_whose_events_are_no_longer_kept_goes_on(waldo):
    with Model("alpha", "beta") as model:
        waldo("run", "remember walrus", env=model.env(), check=True)
        waldo("stop", check=True)
        with contextlib.closing(sqlite3.connect(waldo.dir / "hands.db")) as store, store:
            assert store.execute("DELETE FROM events").rowcount  # as history_size does
        with chat(waldo, model, "--continue") as terminal:
            terminal.enter("again")
            assert terminal.expect("beta").count("› again") == 1
    assert "walrus" in model.requests[1].text


@pytest.mark.parametrize(("line", "left"), [("/undo --force", []), ("/undo -- one", ["two"])])
def test_undo_with_a_flag_still_covers_the_turn_and_with_a_path_only_that(waldo, workspace, line, left):
    steps = (call("shell", command="touch one"), call("shell", command="touch two"), "done")
    with Model(*steps) as model, chat(waldo, model) as terminal:
        terminal.enter("go")
        terminal.expect("`/undo` takes back")
        terminal.enter(line)
        assert "--workspace" not in terminal.expect("Undid")
    assert os.listdir(workspace) == left


def test_a_pasted_secret_is_stored_whole_and_none_of_it_reaches_the_shell(waldo):
    key = "\n".join(["-----BEGIN KEY-----", *(f"line{n}" * 10 for n in range(20)), "-----END KEY-----"])
    with Terminal(waldo, shell='waldo secret set KEY; read -r line; echo "next: $line."') as terminal:
        terminal.expect("Value of KEY")
        terminal.paste(key + "\n")
        terminal.press("Enter")
        terminal.expect("stored KEY")
        terminal.paste("mine\n")
        assert "next: mine." in terminal.expect("next: ") and b"line1" not in terminal.raw()
    digest = waldo.sh('printf %s "$KEY" | sha256sum', flags=["--allow-secret", "KEY"], check=True).stdout
    assert digest.split()[0] == hashlib.sha256(key.encode()).hexdigest()


def test_a_secret_that_is_pasted_as_typing_is_not_cut_to_its_first_line(waldo):
    with Terminal(waldo, shell='waldo secret set KEY; echo "status $?."; read -r line') as terminal:
        terminal.expect("Value of KEY")
        terminal.type("-----BEGIN KEY-----\rsecond line\r")
        assert "pipe them in" in terminal.expect("status ")
    assert "KEY" not in waldo("secret", "list").stdout


def test_a_job_that_was_put_in_the_background_leaves_the_keyboard_alone(waldo, workspace):
    script = "touch begun; until [ -e typed ]; do sleep 0.05; done; touch ran; read -r line; echo got $line"
    with Terminal(waldo, shell="PS1='sh> ' bash --norc") as terminal:
        terminal.expect("sh>")
        terminal.enter(f"waldo exec -- sh -c '{script}'")
        wait_for((workspace / "begun").exists)
        terminal.press("C-z")
        terminal.expect("Stopped")
        terminal.enter("bg; echo $((6 * 7))x; until [ -e ran ]; do sleep 0.3; done; sleep 0.3; jobs")
        terminal.expect("42x")
        terminal.enter("fg")  # it lies unread while the loop runs
        (workspace / "typed").touch()
        assert terminal.expect(re.compile("Running|Stopped"), 2).count("Stopped") == 1
        terminal.expect("sh> fg\nwaldo exec")
        terminal.enter("this")
        terminal.expect("got this")


def test_a_prompt_from_another_client_is_shown_with_its_turn(waldo):
    with Model("alpha", "beta", "gamma") as model, chat(waldo, model) as terminal:
        terminal.enter("first")
        terminal.expect("alpha")
        idle(terminal)
        waldo("run", "--continue", "second", env=model.env(), check=True)
        terminal.expect("beta")
        terminal.enter("third")
        shown = re.findall("first|second|third|alpha|beta|gamma", terminal.expect("gamma"))
    assert shown == ["first", "alpha", "second", "beta", "third", "gamma"]


def test_the_model_is_not_asked_while_the_workspace_is_gone(waldo, workspace):
    with Model("alpha") as model, chat(waldo, model) as terminal:
        workspace.rmdir()
        terminal.enter("first")
        terminal.expect(re.compile(r"not\s+a\s+folder"))
        workspace.mkdir()
        terminal.enter("second")
        terminal.expect("alpha")
    assert prompts(model) == ["second"]


def test_approve_lets_go_of_a_question_that_was_answered_elsewhere(waldo, home):
    with waldo.spawn("run", "--json", "--ask", "go", env=waldo.script(outside_write(home), "over")) as task:
        question = next(event for event in map(json.loads, task.stdout) if event["type"] == "question")
        with Terminal(waldo, "approve") as terminal:
            terminal.question()
            partial = waldo("approve", "--once", question["id"][:4])
            waldo("approve", "--deny", question["id"], check=True)
            assert terminal.wait() == 0 and "answered elsewhere" in terminal.text()
        assert partial.returncode == 1 and "whole ID" in partial.stderr
        task.communicate()


def test_setup_takes_a_service_by_name_and_saves_no_usual_address(waldo):
    waldo.configure(catalogue_url="")
    key = ("API key", "gsk-by-name-0123456789")
    for provider, replies in (
        ("groq", [("fireworks, groq", "Groq"), ("as the service spells it", "kimi"), key]),
        ("ollama", [("Choose 1", "5"), ("address", ""), ("ollama list", "kimi")]),
    ):
        with Terminal(waldo, "setup") as terminal:
            for question, reply in replies:
                terminal.expect(question)
                terminal.enter(reply)
            assert terminal.wait() == 0
        saved = [waldo("config", "get", name).stdout.strip() for name in ("provider", "base_url", "model")]
        assert saved == [provider, "", "kimi"]
    assert "GROQ_API_KEY" in waldo("secret", "list").stdout


def test_setup_leaves_the_address_to_ollama_host(waldo):
    waldo.configure(catalogue_url="")
    with Model() as server, Terminal(waldo, "setup", env={"OLLAMA_HOST": server.url}) as terminal:
        replies = ("Choose 1", "azure"), ("not offered", "ollama"), ("[OLLAMA_HOST]", ""), ("ollama list", "kimi")
        for question, reply in replies:
            terminal.expect(question)
            terminal.enter(reply)
        assert terminal.wait() == 0
    assert [waldo("config", "get", name).stdout.strip() for name in ("provider", "base_url")] == ["ollama", ""]
