"""`waldo wrap`: a program's terminal, its steps, its questions and its profile."""

import json
import os
import re
import signal
import time

import pytest

from support.asking import WORDS, answer_next, plant_note, questions
from support.harness import files_holding, wait_for
from support.model import KEY
from support.terminal import Terminal
from support.trees import contents_of, fingerprint, history, plant, put
from support.wrapped import PROMPT, install, labels, python, stand_in, state, wrapped_shell

MODES = "alternate_on", "cursor_flag", "mouse_any_flag", "keypad_cursor_flag", "wrap_flag", "scroll_region_upper"
USUAL = ["0", "1", "0", "0", "1", "0"]
SWITCH_ON = r"\e[?1049h\e[?25l\e[?1003;1006h\e[?1h\e[?7l\e[3;9r"


def wrap(waldo, *argv, flags=(), **options):
    return waldo("wrap", *flags, "--", *argv, **options)


def test_a_shell_has_job_control_and_its_own_exit_status(waldo):
    with wrapped_shell(waldo) as t:
        t.enter("sh -c 'echo be$((1))gun; exec sleep 500'")
        t.expect("be1gun")
        t.press("C-z")
        t.expect("Stopped")
        t.enter("bg; kill %1; wait; echo job-$((2))")
        t.expect("job-2")
        t.enter("sh -c 'echo be$((2))gun; exec sleep 500'")
        t.expect("be2gun")
        t.press("C-c")
        t.enter("echo status $?; exit 7")
        t.expect("status 130")
        assert t.wait() == 7


def test_the_size_follows_the_window(waldo):
    with wrapped_shell(waldo, columns=90, rows=25) as t:
        t.enter("stty size")
        t.expect("25 90")
        t.resize(70, 20)
        t.enter('until [ "$(stty size)" = "20 70" ]; do sleep 0.05; done; echo new-$((1))')
        t.expect("new-1")


def test_keys_pastes_and_the_mouse_arrive_as_they_were_sent_and_colours_show(waldo, workspace):
    code = r"""
tty.setraw(0)
os.write(1, "\x1b[?2004h\x1b[?1000;1006h\x1b[38;5;196mrød\x1b[0m ready".encode())
got = b""
while not got.endswith(b"q"):
    got += os.read(0, 100)
open("got", "wb").write(got)"""
    with Terminal(waldo, "wrap", "--", *python(waldo, code)) as t:
        t.expect("ready")
        assert "\x1b[38;5;196mrød" in t.text(colours=True)
        assert state(t, "mouse_standard_flag", "mouse_sgr_flag") == ["1", "1"]
        t.press("C-c", "C-s", "Up")
        t.paste("one\ntwo")
        t.type("\x1b[<0;3;4Mq")
        assert t.wait() == 0
    assert (workspace / "got").read_bytes() == b"\x03\x13\x1b[A\x1b[200~one\rtwo\x1b[201~\x1b[<0;3;4Mq"


@pytest.mark.parametrize(
    "way", ["exit", "killed", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGRTMIN", "SIGILL", "stop", "question"]
)
def test_the_terminal_is_restored_on_every_way_out(waldo, home, way):
    note = plant_note(home)
    program = rf'printf "{SWITCH_ON}"; stty raw -echo; echo ready; read -rn1; eval "$0"'
    action = {"exit": "exit 3", "killed": "kill -9 $$", "question": f"cat {note}"}.get(way, "true")
    line = f"stty -g >~/before; sh -c 'echo $$ >~/pid; exec \"$@\"' sh waldo wrap -- bash -c '{program}' '{action}'"
    with Terminal(waldo, shell=f"{line}; status=$?; stty -g >~/after; (exit $status)") as t:
        t.expect("ready")
        assert state(t, *MODES) == ["1", "0", "1", "1", "0", "2"]
        if way in ("exit", "killed", "question"):
            t.type("x")
        if way == "question":
            t.question()
        if way == "stop":
            waldo("stop", check=True)
        elif way not in ("exit", "killed"):
            os.kill(int((home / "pid").read_text()), getattr(signal, way, signal.SIGTERM))
        assert t.wait() == {"exit": 3, "killed": 137, "stop": 125}.get(way, 130)
        t.until(lambda _: state(t, *MODES) == USUAL)
    assert (home / "after").read_text() == (home / "before").read_text()


def test_a_program_that_suspends_itself_goes_on(waldo):
    code = """
tty.setraw(0)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCONT])
print("ready", flush=True)
os.read(0, 1)
os.kill(0, signal.SIGTSTP)
signal.sigwait([signal.SIGCONT])"""
    with Terminal(waldo, "wrap", "--", *python(waldo, code)) as t:
        t.expect("ready")
        t.press("C-z")
        assert t.wait() == 0


def test_each_command_is_a_step_that_another_terminal_can_undo(waldo, workspace):
    plant(workspace, {"src/a": "b\na\n", "src/deep/b": "b\n", "keep": "z\ny\n"})
    with wrapped_shell(waldo) as t:
        t.enter("sort keep >sorted")
        wait_for(lambda: labels(waldo) == ["sort keep"])
        before = fingerprint(workspace)
        t.enter("rm -r src")
        wait_for(lambda: labels(waldo) == ["sort keep", "rm -r src"])
        assert "src/deep/b" in waldo("diff").stdout
        waldo("undo", "--keep-times", check=True)
        assert fingerprint(workspace) == before
        t.enter("exit")
        assert t.wait() == 0
        t.expect(
            re.compile(r"1 file added, 2 removed \(counted per step\); `waldo undo --session \w+` takes back all of it")
        )


def test_the_last_line_undoes_the_whole_run(waldo, workspace):
    plant(workspace, {"src/a": "a\n", "b": "b\n"})
    before = fingerprint(workspace)
    done = wrap(waldo, "bash", "-c", "rm -r src; echo new >b; mkdir c; cat; exit 5", input="piped\n")
    assert (done.returncode, done.stdout) == (5, "piped\n")
    assert labels(waldo)[::2] == ["rm -r src", "mkdir c"] and len(labels(waldo)) == 3
    waldo(*re.search("`waldo (undo.*?)`", done.stderr)[1].split(), "--keep-times", check=True)
    assert fingerprint(workspace) == before


def test_a_pause_parts_the_programs_own_changes(waldo, workspace):
    with wrapped_shell(waldo) as t:
        for count, name in enumerate("ab", 1):
            t.enter(f"echo text >{name}")
            wait_for(lambda count=count: len(labels(waldo)) == count)
        waldo("undo", check=True)
    assert os.listdir(workspace) == ["a"]


def test_a_long_command_keeps_what_it_writes_after_a_pause(waldo, workspace):
    with wrapped_shell(waldo) as t:
        t.enter("head -n 1 >out")
        wait_for((workspace / "out").exists)
        time.sleep(1)
        t.enter("late")
        wait_for(lambda: labels(waldo) == ["head -n 1"])
        assert "+late" in waldo("diff").stdout
        waldo("undo", check=True)
        assert not (workspace / "out").exists()


@pytest.mark.parametrize(
    "line",
    [
        "{ sleep 1; echo results; } >out",
        "bash -c 'sleep 1; echo results' >out",
        "sh -c 'sleep 1; echo results' >out & sleep 0.3; touch other; wait",
        "sh -c 'exec >out; (sleep 1.5; echo results) &'",
    ],
)
def test_a_late_write_is_no_part_of_the_next_command(waldo, workspace, line):
    plant(workspace, {"x": "", "out": ""})
    with wrapped_shell(waldo) as t:
        t.enter(line)
        wait_for(lambda: (workspace / "out").read_text() and all(step.get("ended") for step in history(waldo)))
        put(workspace / "out", "results\nmine\n")
        t.enter("rm x")
        wait_for(lambda: "rm x" in labels(waldo))
        waldo("undo", check=True)
        assert (workspace / "x").exists() and (workspace / "out").read_text() == "results\nmine\n"


def test_a_servers_log_is_no_part_of_other_commands(waldo, workspace):
    put(workspace / "x")
    with wrapped_shell(waldo) as t:
        t.enter("sh -c 'while sleep 0.05; do echo line; done' >log & sleep 0.3; rm x")
        wait_for(lambda: labels(waldo) == ["rm x"])
        waldo("undo", check=True)
        assert (workspace / "x").exists() and "line" in (workspace / "log").read_text()


def test_a_command_can_be_undone_while_an_earlier_writer_of_its_file_runs(waldo, workspace):
    with wrapped_shell(waldo) as t:
        t.enter("sh -c 'echo one >a; sleep 500' & sleep 0.3; sh -c 'echo two >a'")
        wait_for(lambda: "sh -c echo two >a" in labels(waldo))
        waldo("undo", check=True)
        assert (workspace / "a").read_text() == "one\n"


@pytest.mark.parametrize(
    "pause, line",
    [
        (11, "git commit -am2; true"),
        (1, "git commit -am2 & sleep 0.5; touch b; wait"),
        (1, "exec git commit -am2"),
        (1, "sh -c 'git commit -am2 & sleep 0.5'; sleep 2"),
    ],
)
def test_a_commit_is_undone_whole(waldo, user, workspace, pause, line):
    user("git init -q; echo 1 >a; git add a; git commit -qm1; echo 2 >a")
    user("git config user.name me; git config user.email me@example.org")
    user(f"cd .git/hooks; printf '#!/bin/sh\\nsleep {pause}' >pre-commit; chmod +x pre-commit")
    before = contents_of(workspace / ".git")
    wrap(waldo, "bash", "-c", line, check=True)
    assert contents_of(workspace / ".git") != before
    waldo("undo", check=True)
    assert contents_of(workspace / ".git") == before


def test_the_programs_own_transaction_is_undone_whole(waldo, workspace):
    code = """
import sqlite3, subprocess
db = sqlite3.connect("db")
db.execute("create table t (a)")
db.execute("insert into t values (1)")
subprocess.run(["touch", "other"])
time.sleep(11)
db.commit()"""
    wrap(waldo, *python(waldo, code), check=True)
    waldo("undo", check=True)
    assert sorted(os.listdir(workspace)) == ["other", "program.py"]


@pytest.mark.parametrize("launcher", [["./start"], ["sh", "start"]])
def test_a_launcher_is_not_taken_for_the_agents_command(waldo, workspace, launcher):
    stand_in(waldo, "codex")
    script = """#!/bin/sh\ncodex 'rm a; sh -c "rm b; rm c"; true'\ntrue\n"""
    plant(workspace, {"a": "", "b": "", "c": "", "start": script})
    (workspace / "start").chmod(0o755)
    wrap(waldo, *launcher, flags=["--profile", "codex"], check=True)
    assert labels(waldo) == ["rm a", "sh -c rm b; rm c"]


def test_what_a_command_starts_belongs_to_its_step(waldo):
    wrap(waldo, "bash", "-c", "sh -c 'touch a; mkdir b; cp a b'; true", check=True)
    assert labels(waldo) == ["sh -c touch a; mkdir b; cp a b"]


@pytest.mark.parametrize("start", ["sh -c", "eval"])
def test_commands_side_by_side_get_a_step_each(waldo, start):
    loop = f"{start} 'for i in $(seq 200); do echo >$name$i; done'"
    wrap(waldo, "bash", "-c", f"name=a {loop} & name=b {loop} & wait", check=True)
    assert [step["added"] for step in history(waldo)] == [200, 200]


def test_a_crowd_of_commands_can_be_undone(waldo, workspace):
    done = wrap(waldo, "bash", "-c", "for i in $(seq 40); do sh -c 'echo >$0; sleep 1; echo >>$0' $i & done; wait")
    assert len(os.listdir(workspace)) == 40
    waldo(*re.search("`waldo (undo.*?)`", done.stderr)[1].split(), check=True)
    assert os.listdir(workspace) == []


def test_steps_are_audited_with_secrets_masked_and_keystrokes_are_not(waldo, workspace):
    secret, typed = "sk-wrapped-0123456789abcdefghij", "typed-password-4711"
    with wrapped_shell(waldo, "--keep-env", "SOME_API_KEY", env={"SOME_API_KEY": secret}) as t:
        t.enter("""read -rs; sh -c 'touch made' "$SOME_API_KEY"; echo "${#REPLY} ${#SOME_API_KEY}"; exit""")
        t.enter(typed)
        t.expect(f"{len(typed)} {len(secret)}")
        assert t.wait() == 0
    assert labels(waldo) == ["sh -c touch made [hidden secret]"]
    assert "sh -c touch made [hidden secret]" in waldo("audit", "--json").stdout
    assert files_holding(waldo.dir, secret) == files_holding(waldo.dir, typed) == []


def test_the_screen_comes_back_after_a_question(waldo, home):
    note = plant_note(home)
    with wrapped_shell(waldo) as t:
        t.enter(f"printf 'half a \\e[31mline'; cat {note}")
        t.question()
        assert "half a" not in t.screen()
        t.answer("once")
        t.expect(f"half a line{WORDS}")
        assert f"\x1b[31mline{WORDS}" in t.text(colours=True)
        assert "Level B" not in t.text()


def test_ctrl_c_refuses_a_question_and_the_program_goes_on(waldo, home):
    with Terminal(waldo, "wrap", "--", "bash", "-c", f"cat {plant_note(home)}; exit 9") as t:
        t.question()
        t.press("C-c")
        assert t.wait() == 9
        t.expect("the user said no")


def test_the_host_tier_asks_first_and_has_one_step(waldo):
    with Terminal(waldo, "wrap", "--sandbox", "host", "--", "sh", "-c", "touch a; touch b; test -t 0") as t:
        t.answer("once")
        assert t.wait() == 0
    assert len(labels(waldo)) == 1


def test_a_full_screen_program_is_made_to_draw_again(waldo, home):
    code = rf"""
def draw(*_):
    os.write(1, b"\x1b[H\x1b[2Jdrawn at %d" % os.get_terminal_size().columns)
signal.signal(signal.SIGWINCH, draw)
os.write(1, b"\x1b[?1049h\x1b[?1003h")
draw()
open("{plant_note(home)}")
while True:
    time.sleep(0.05)"""
    with Terminal(waldo, "wrap", "--", *python(waldo, code), columns=100) as t:
        t.question()
        answer_next(waldo, "once")
        t.until(lambda _: t.screen() == "drawn at 100")
        assert state(t, "alternate_on", "mouse_any_flag") == ["1", "1"]


def test_a_program_asks_again_once_the_user_is_back_but_not_for_what_they_refused(waldo, home):
    notes = [plant_note(home, f"notes{number}") for number in range(4)]
    with wrapped_shell(waldo) as t:
        t.enter(f"cat {' '.join(map(str, notes))}")
        for _ in range(3):
            answer_next(waldo, "deny")
        t.expect("Permission denied", 4)
        t.expect(PROMPT, 2)
        t.enter(f"cat {notes[0]} {notes[3]}")
        assert wait_for(lambda: questions(waldo))[0]["caps"][0]["target"] == str(notes[3].parent)
        t.answer("once")
        t.expect(WORDS)


def test_a_profile_opens_the_agents_own_folder_login_and_key_and_no_others(waldo, home):
    stand_in(waldo, "codex")
    plant(home, {".codex/auth.json": "own-login\n", ".gemini/oauth_creds.json": "other-login\n"})
    env = {"OPENAI_API_KEY": KEY, "GEMINI_API_KEY": "other-key-0123456789"}
    script = "cat ~/.codex/auth.json ~/.gemini/oauth_creds.json; echo $OPENAI_API_KEY $GEMINI_API_KEY"
    done = wrap(waldo, "codex", script, env=env)
    assert done.stdout == f"own-login\n{KEY}\n"
    assert all(word in done.stderr for word in ("write  ~/.codex", "api.openai.com", "keys   OPENAI_API_KEY"))
    assert wrap(waldo, "codex", script, env=env, flags=["--profile", "none"]).stdout == "\n"
    assert waldo.sh(script, flags=["--allow-write", home / ".codex"]).stdout == "\n"


@pytest.mark.parametrize("moved", [False, True])
def test_an_agents_state_is_no_step_and_undo_leaves_it(waldo, home, workspace, moved):
    stand_in(waldo, "codex")
    put(workspace / "a")
    folder = home / ("elsewhere" if moved else ".codex")
    script = f"echo one >{folder}/log; rm a; echo two >>{folder}/log; : >{folder}/sessions"
    wrap(waldo, "codex", script, env={"CODEX_HOME": folder if moved else None}, check=True)
    assert labels(waldo) == ["rm a"]
    waldo("undo", check=True)
    assert (workspace / "a").exists() and (folder / "sessions").exists()
    assert (folder / "log").read_text() == "one\ntwo\n"


@pytest.mark.parametrize(
    "line", ["rm -r sessions", "mv sessions $TMPDIR", "cp /dev/null sessions/old", "mv -f history.jsonl sessions/old"]
)
def test_what_a_command_does_to_the_agents_state_is_undone(waldo, home, line):
    stand_in(waldo, "codex")
    plant(home / ".codex", {"sessions/old": "a long talk\n", "history.jsonl": "{}\n"})
    before = contents_of(home / ".codex")
    wrap(waldo, "codex", f"cd ~/.codex; {line}; echo since >log", check=True)
    assert not before.items() <= contents_of(home / ".codex").items()
    waldo("undo", check=True)
    assert contents_of(home / ".codex") == before | {"log": b"since\n"}


def test_a_login_that_a_command_removes_stays_out_of_the_journal(waldo, home):
    stand_in(waldo, "codex")
    plant(home / ".codex", {"auth.json": KEY, "history.jsonl": "a long talk"})
    wrap(waldo, "codex", "rm ~/.codex/auth.json ~/.codex/history.jsonl", check=True)
    assert files_holding(waldo.dir, "a long talk") and not files_holding(waldo.dir, KEY)


@pytest.mark.parametrize(
    "agent, trees", [("codex", ".codex/worktrees"), ("opencode", ".local/share/opencode/worktree")]
)
def test_what_the_agent_writes_in_its_worktrees_is_undone(waldo, home, agent, trees):
    stand_in(waldo, agent)
    put(home / trees / "other/draft", "mine\n")
    wrap(waldo, agent, f"echo its >~/{trees}/other/draft", check=True)
    waldo("undo", check=True)
    assert (home / trees / "other/draft").read_text() == "mine\n"


def test_an_agent_can_renew_its_login(waldo, home):
    stand_in(waldo, "codex")
    script = "cd ~/.codex; echo first >auth.json; echo second >new.tmp; mv new.tmp auth.json; echo third >>auth.json"
    wrap(waldo, "codex", script, check=True)
    assert (home / ".codex/auth.json").read_text() == "second\nthird\n" and labels(waldo) == []


@pytest.mark.parametrize(
    "agent, folder, trees", [("codex", ".codex", "worktrees"), ("opencode", ".local/share/opencode", "worktree")]
)
def test_a_login_reaches_neither_the_journal_nor_the_audit_log(waldo, home, agent, folder, trees):
    stand_in(waldo, agent)
    old, new = "old-token-0123456789abcdef", "new-token-0123456789abcdef"
    login, project = home / folder / "auth.json", home / folder / trees / "one"
    put(login, json.dumps({"host": {"type": "oauth", "access": old}, "tokens": {"access_token": old}}))
    put(project / "task", f"sh -c 'touch made' {old}; echo {new} >{login}")
    wrap(waldo, agent, ". ./task", flags=["--allow-write", login], cwd=project, check=True)
    assert login.read_text() == f"{new}\n"
    assert "sh -c touch made [hidden secret]" in waldo("history", cwd=project).stdout.replace("'", "")
    assert files_holding(waldo.dir, old) == files_holding(waldo.dir, new) == []


@pytest.mark.parametrize("through_link", [False, True])
def test_an_agents_folder_cannot_take_a_projects_files_out_of_undo(waldo, home, workspace, through_link):
    stand_in(waldo, "codex")
    put(workspace / "src/log/a")
    if through_link:
        (home / ".codex").symlink_to(workspace / "src")
    env = {"CODEX_HOME": None if through_link else workspace / "src"}
    done = wrap(waldo, "codex", "rm src/log/a", env=env)
    assert "lies in the project" in done.stderr and (workspace / "src/log/a").exists()
    wrap(waldo, "codex", "rm src/log/a", env=env, flags=["--profile", "none"], check=True)
    assert labels(waldo) == ["rm src/log/a"]


def test_a_link_that_is_named_like_a_login_closes_no_folder(waldo, home, workspace):
    put(workspace / "src/a", "open\n")
    (home / ".codex").mkdir()
    (home / ".codex/auth.json").symlink_to(workspace / "src")
    assert waldo.sh("cat src/a").stdout == "open\n"


def test_a_denial_is_listed_once_however_many_steps_met_it(waldo, home):
    note = plant_note(home)
    done = wrap(waldo, "bash", "-c", f"for name in a b c; do touch $name; cat {note}; done")
    assert done.stderr.count("Permission denied") == 3 and done.stderr.count("waldo: denied") == 1


def test_a_workspace_in_an_agents_folder_keeps_its_undo(waldo, home):
    stand_in(waldo, "codex")
    put(home / ".codex/worktrees/one/a")
    wrap(waldo, "codex", "rm a", cwd=home / ".codex/worktrees/one", check=True)
    waldo("undo", cwd=home / ".codex/worktrees/one", check=True)
    assert (home / ".codex/worktrees/one/a").exists()


def test_an_agent_runs_from_where_npm_put_it(waldo, home):
    packages = home / ".private/lib/node_modules"
    plant(packages, {"agent/bin": f"#!/bin/sh\ncat {packages}/other/data\n", "other/data": "beside\n"})
    (packages / "agent/bin").chmod(0o755)
    install(waldo, "gemini", link_to=packages / "agent/bin")
    assert wrap(waldo, "gemini").stdout == "beside\n"
    assert wrap(waldo, "gemini", flags=["--profile", "none"]).stdout == ""


def test_claude_gets_a_copy_of_the_file_that_lists_its_servers(waldo, home):
    stand_in(waldo, "claude")
    put(home / ".claude.json", json.dumps({"theme": "dark"}))
    done = wrap(waldo, "claude", "cd $CLAUDE_CONFIG_DIR; cat .claude.json; echo >.claude.json; echo >~/.claude.json")
    assert json.loads(done.stdout) == json.loads((home / ".claude.json").read_text()) == {"theme": "dark"}
    assert (home / ".claude/.claude.json").read_text() == "\n"


@pytest.mark.parametrize("how", ["link", "variable"])
def test_that_copy_goes_to_no_other_place(waldo, home, how):
    stand_in(waldo, "claude")
    plant(home, {".claude.json": "{}", "dotfiles/kept": ""})
    if how == "link":
        (home / ".claude").symlink_to(home / "dotfiles")
    wrap(
        waldo, "claude", "true", env={"CLAUDE_CONFIG_DIR": home / "dotfiles" if how == "variable" else None}, check=True
    )
    assert os.listdir(home / "dotfiles") == ["kept"]


def test_an_unknown_profile_is_misuse(waldo):
    done = wrap(waldo, "true", flags=["--profile", "nobody"])
    assert done.returncode == 2 and "--profile takes claude" in done.stderr
