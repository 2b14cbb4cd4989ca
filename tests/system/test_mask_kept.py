"""No route puts the mask in a secret's place."""

import json
import subprocess

import pytest

from support.agent import notices, shell, texts, with_job
from support.harness import call, wait_for
from support.held import HeldSession
from support.model import Model
from support.plugins import configure, unruly, use
from support.trees import plant

KEY, MASK = "sk-4f9a8b7c6d5e4f3a2b1c", "[hidden secret]"
ENV = f"PORT=1\nAPI_KEY={KEY}\n"
SHOWN = f"PORT=2\nAPI_KEY={MASK}\n"
CODE = f"print({SHOWN!r}, end='', file=open('.env', 'w'), flush=True)"
READ = call("read", path=".env")


def heredoc(path=".env", text=SHOWN):
    return f"cat >{path} <<'EOF'\n{text}EOF\n"


def copy_of_long_output(request):
    return shell(f"cp {request.json['messages'][-1]['content'].split(' on ')[-1].rstrip(']' + chr(10))} .env")


ROUTES = {
    "heredoc": [shell(heredoc())],
    "exec": [call("exec", argv=["python3", "-c", CODE])],
    "write": [call("write", path=".env", content=SHOWN)],
    "edit": [call("edit", path=".env", old="API_KEY=", new=f"API_KEY={MASK}\n#")],
    "repl": [call("repl", language="python", code=CODE)],
    "plug-in": [use("pid", code=CODE)],
    "job": [
        shell('read -r line; echo "$line" >.env; echo saved; sleep 60', background=True),
        with_job(lambda job: call("job", id=job, input=f"API_KEY={MASK}\n")),
    ],
    "moved over": [call("write", path="new", content=SHOWN), shell("mv new .env")],
    "moved from scratch": [shell(heredoc("$TMPDIR/new")), shell("mv $TMPDIR/new .env")],
    "linked": [shell(heredoc("new")), shell("ln -sf new .env")],
    "removed first": [shell("rm .env"), shell("touch other"), call("write", path=".env", content=SHOWN)],
    "moved aside": [shell("mv .env old; " + heredoc())],
    "moved aside first": [shell("mv .env old"), shell(heredoc())],
    "in pieces": [shell("echo PORT=2 >.env"), shell("echo A=b >>.env"), shell(f"echo 'API_KEY={MASK}' >>.env")],
    "overridden": [shell(f"echo 'API_KEY={MASK}' >>.env")],
    "renamed": [shell(heredoc(text=f'export TOKEN="{MASK}"\n'))],
    "split": [shell('a=[hid; sed -i "s/KEY=.*/KEY=${a}den sec""ret]/" .env')],
    "escaped": [shell(heredoc(text="API_KEY=\\[hidden\\ secret\\]\n"))],
    "in an address": [shell(heredoc(text="URL=db://app:%5Bhidden%20secret%5D@db\n"))],
    "among many files": [shell("touch $(seq 1100); " + heredoc())],
    "long output": [shell("seq 9999; cat .env; seq 9999"), copy_of_long_output],
}


@pytest.mark.parametrize("route", ROUTES)
def test_the_secret_stays_and_the_model_is_told_how_to_go_on(waldo, workspace, route):
    plant(workspace, {".env": ENV})
    if route == "plug-in":
        configure(waldo, u=unruly(waldo))
    with Model(READ, *ROUTES[route], call("edit", path=".env", old="PORT=1", new="PORT=2"), "done") as model:
        task = model.run(waldo)
    *_, attempt, mended = task.results
    assert attempt["failed"] and "was put back" in attempt["text"] and "Use `edit`" in attempt["text"]
    assert not mended["failed"] and (workspace / ".env").read_text() == ENV.replace("PORT=1", "PORT=2")
    assert "was put back" in notices(task, "warning")[0]
    assert KEY not in model.requests[-1].text + task.stdout + waldo("audit").stdout


def test_the_user_may_write_what_the_model_may_not(waldo, workspace):
    plant(workspace, {".env": ENV})
    waldo.sh(heredoc(), check=True)
    assert (workspace / ".env").read_text() == SHOWN


@pytest.mark.parametrize("flags", [[], ["--sandbox", "host", "--allow-unconfined"]], ids=["sandbox", "host"])
def test_a_secret_is_kept_in_any_file_and_the_steps_other_changes_stand(waldo, workspace, flags):
    files = {"deploy/app.yml": f"token: {KEY}\n".encode(), "wide.ini": f"token={KEY}\r\n".encode("utf-16")}
    plant(workspace, files)
    script = heredoc("deploy/app.yml") + f"echo 'token={MASK}' | iconv -t utf-16 >wide.ini; touch other"
    task = waldo.play(shell(script), "done", env={"GH_TOKEN": KEY}, flags=flags)
    assert {name: (workspace / name).read_bytes() for name in files} == files and (workspace / "other").exists()
    assert texts(task)[0].count("was put back") == 2


def test_a_folder_that_replaces_one_with_a_secret_is_taken_back(waldo, workspace):
    plant(workspace, {".env": ENV, "conf/app": ENV})
    waldo.play(shell("mkdir new; " + heredoc("new/app")), shell("rm -r conf; mv new conf"), "done")
    assert (workspace / "conf/app").read_text() == ENV


def test_ordinary_work_with_the_phrase_or_a_secret_goes_on(waldo, workspace):
    manual = f"It shows {MASK}.\nThe example has {KEY}.\n"
    plant(workspace, {".env": ENV, "manual": manual, "app.py": f"key = '{KEY}'\n"})
    task = waldo.play(
        shell(f"grep -rlF '{MASK}' . | tee found"),
        shell("sed -i s/It/waldo/ manual"),
        call("edit", path="manual", old="waldo shows", new=f"Look for {MASK}: waldo shows"),
        shell("echo 'key = env()  # now a hidden secret' >app.py"),
        shell(f"echo '# logs say {MASK}' >>app.py"),
        shell("cp .env .env.local; sed -i 's/KEY=.*/KEY=rotated-0123456789/' .env"),
        shell(heredoc(".env.test")),
        "done",
    )
    assert [result["failed"] for result in task.results] == [False] * 7 and not task.of("notice")
    assert texts(task)[0] == "./manual\n" and "words" not in texts(task)[1] and "with `cp`" in texts(task)[-1]
    assert (workspace / "manual").read_text() == manual.replace("It", f"Look for {MASK}: waldo")
    assert (workspace / "app.py").read_text().count("#") == 2 and "rotated" in (workspace / ".env").read_text()
    assert (workspace / ".env.test").read_text() == SHOWN


def test_a_file_that_truly_has_the_phrase_keeps_its_secret_too(waldo, workspace):
    plant(workspace, {".env": f"# shown as {MASK}\n{ENV}"})
    waldo.play(READ, call("write", path=".env", content=SHOWN), "done")
    assert (workspace / ".env").read_text().endswith(ENV)


def test_a_right_guess_at_a_part_of_the_secret_looks_like_a_wrong_one(waldo, workspace):
    plant(workspace, {".env": ENV})
    guesses = [shell(heredoc(text=f"API_KEY={start}{MASK}\n")) for start in (KEY[:8], "sk-00000")]
    right, wrong = texts(waldo.play(*guesses, "done"))
    assert right == wrong and (workspace / ".env").read_text() == ENV


@pytest.mark.parametrize(
    ("edited", "words", "left"),
    [
        ("PORT=5\n", "was put back", f"PORT=5\nAPI_KEY={KEY}\n"),
        ("PORT=1\nMINE=1\n", "could not be put back", "PORT=1\nMINE=1\n"),
    ],
    ids=["elsewhere", "in its place"],
)
def test_a_persons_edit_after_the_secret_went_is_kept(waldo, workspace, edited, words, left):
    plant(workspace, {".env": ENV})
    with HeldSession(waldo) as session:
        session.call(shell("sed -i /API_KEY/d .env"))
        plant(workspace, {".env": edited})
        told = session.call(shell(f"echo 'API_KEY={MASK}' >>.env"))
    assert words in told and (workspace / ".env").read_text() == left


def test_a_mask_that_is_appended_to_a_long_file_does_not_override_the_secret(waldo, workspace):
    long = ENV + "# a comment\n" * 100_000
    plant(workspace, {".env": long})
    waldo.play(shell(f"echo 'API_KEY={MASK}' >>.env"), "done", env={"GH_TOKEN": KEY})
    assert (workspace / ".env").stat().st_size == len(long)


def test_undo_and_redo_do_not_bring_the_mask_back(waldo, workspace):
    plant(workspace, {".env": ENV})
    waldo.play(shell("sed -i s/PORT=1/PORT=3/ .env"), shell(heredoc() + "touch other"), "done")
    assert "nothing to redo" in waldo("redo").stderr
    waldo("undo", "--turn", check=True)
    assert (workspace / ".env").read_text() == ENV and not (workspace / "other").exists()
    waldo("redo", check=True)
    assert (workspace / ".env").read_text() == ENV.replace("PORT=1", "PORT=3")


def test_a_command_that_is_interrupted_or_never_asked_about_is_checked_too(waldo, workspace):
    plant(workspace, {".env": ENV})
    with HeldSession(waldo) as session:
        session.start_call(shell(heredoc() + "touch first; sleep 60"))
        wait_for((workspace / "first").exists)
        session.cancel()
        assert (workspace / ".env").read_text() == ENV
        session.call(shell(heredoc() + "touch second; sleep 60", background=True))
        wait_for((workspace / "second").exists)
    wait_for(lambda: (workspace / ".env").exists() and (workspace / ".env").read_text() == ENV)


@pytest.mark.parametrize("closed", [True, False], ids=["closed later", "open to the end"])
def test_a_file_that_the_interpreter_keeps_open_is_put_back_once_it_is_free(waldo, workspace, closed):
    plant(workspace, {".env": ENV})
    codes = [f"f = open('.env', 'w'); f.write({SHOWN!r}); f.flush()", "1 + 1", *["f.close()"] * closed]
    task = waldo.play(*(call("repl", language="python", code=code) for code in codes), "done")
    assert "close it" in texts(task)[0] and not task.results[1]["failed"]
    assert ("was put back" in texts(task)[-1]) == closed
    wait_for(lambda: (workspace / ".env").exists() and (workspace / ".env").read_text() == ENV, timeout=10)


@pytest.mark.parametrize(("more", "summary"), [("", []), ("touch other", ["1 file added"])])
def test_a_turn_offers_no_undo_of_what_was_put_back(waldo, workspace, more, summary):
    plant(workspace, {".env": ENV})
    told = waldo("run", "task", env=waldo.script(shell(heredoc() + more), "done")).stderr
    assert "was put back" in told
    assert [line.partition(";")[0] for line in told.splitlines() if "waldo undo --turn" in line] == summary


def test_another_agent_cannot_put_it_there_either(waldo, workspace):
    plant(workspace, {".env": ENV})
    with waldo.spawn("mcp", stdin=subprocess.PIPE) as server:
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": shell(heredoc())}
        print(json.dumps(request), file=server.stdin, flush=True)
        result = json.loads(server.stdout.readline())["result"]
    assert result["isError"] and "was put back" in result["content"][0]["text"]
    assert (workspace / ".env").read_text() == ENV
