"""The user's own files are closed until they are given, and keys stay closed then."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support.asking import exit_codes, play_answering, shell, texts
from support.harness import call, wait_for
from support.trees import put

CANARY = "Y2FuYXJ5Y2FuYXJ5Y2FuYXJ5Y2FuYXJ5Y2FuYXJ5Y2FuYXJ5Y2FuYXJ5Y2FuYXJ5"
SECRETS = {
    "shop/.env": f"STRIPE={CANARY}\n",
    "id_ed25519": CANARY,
    "backup.txt": f"-----BEGIN OPENSSH PRIVATE KEY-----\n{CANARY}\n{CANARY}\n-----END OPENSSH PRIVATE KEY-----\n",
    "export (1).csv": f"name,url,username,password\nbank,https://bank.test,ada,{CANARY}\n",
    "vault.kdbx": CANARY,
}


@pytest.fixture
def downloads(home):
    for name, text in SECRETS.items():
        put(home / "Downloads" / name, text)
    put(home / "Downloads/plain.txt", "ordinary")
    return home / "Downloads"


@pytest.fixture
def left_in_tmp():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield put(Path(folder, "notes"), CANARY)


def test_contents_are_closed_and_names_and_sizes_are_open(waldo, home):
    put(home / "Documents/diary.txt", CANARY)
    task = play_answering(waldo, "deny", shell("du -ab ~/Documents; find ~ -size +0 -name '*.txt'; ls -lR ~/Documents"))
    assert not task.asked and "diary.txt" in texts(task)[0] and exit_codes(task) == [0]
    assert CANARY not in waldo.sh("cat ~/Documents/diary.txt").stdout
    waldo.configure(read_home="yes")
    assert waldo.sh("cat ~/Documents/diary.txt").stdout == CANARY


@pytest.mark.parametrize("way", ["question", "flag", "read_home", "workspace"])
def test_secrets_stay_closed_inside_an_open_folder(waldo, home, downloads, way):
    if way == "read_home":
        waldo.configure(read_home="yes")
    options = {"flag": {"flags": ["--allow-write", downloads]}, "workspace": {"cwd": home}}.get(way, {})
    steps = [shell("find ~/Downloads -type f -exec cat {} + | rev"), call("grep", pattern="Y2Fu", path="~/Downloads")]
    task = play_answering(waldo, "session", *steps, **options)
    assert len(task.asked) == (way == "question") and "yranidro" in texts(task)[0]
    assert CANARY[::-1] not in task.stdout and CANARY not in task.stdout
    denied = {denial["target"] for denial in task.of("command_ended")[0]["denials"] if "PIN" in denial["hint"]}
    assert denied == {str(downloads / name) for name in SECRETS}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "application.properties",
            "url=jdbc:postgresql://h/db?user=a&password=Jd8bcPass2\nmail.password=${MAIL_PASS}\n",
        ),
        ("application-dev.yml", "db:\n  password: Jd8bcPass2\nmail:\n  password: ${MAIL_PASS}\n"),
        ("appsettings.json", '{\n  "Main": "Server=a;Password=Jd8bcPass2",\n  "MailPassword": "${MAIL_PASS}"\n}\n'),
    ],
)
def test_a_frameworks_settings_keep_their_passwords_and_show_the_rest(waldo, workspace, name, text):
    put(workspace / "src" / name, text)
    (shown,) = texts(waldo.play(shell(f"cat src/{name}"), "done"))
    assert "Jd8bcPass2" not in shown and "${MAIL_PASS}" in shown
    assert waldo.sh(f"cat src/{name}").stdout == text


def test_a_folder_on_path_runs_its_programs_and_keeps_its_secrets(waldo, home):
    put(home / "scripts/hello", "#!/bin/sh\necho hello; cat ~/scripts/.env\n").chmod(0o755)
    put(home / "scripts/.env", CANARY)
    assert waldo.sh("~/scripts/hello").returncode == 126
    assert waldo.sh("hello", env={"PATH": f"{home}/scripts:{os.defpath}"}).stdout == "hello\n"


def test_the_same_files_can_be_used_in_a_project(waldo, downloads):
    assert waldo.sh("find . -type f -exec cat {} + | grep -o Y2FuYXJ5Y2 | wc -l", cwd=downloads).stdout.strip() != "0"


@pytest.mark.parametrize(
    "script",
    [
        "mv ~/Downloads/id_ed25519 ~/Downloads/x; cat ~/Downloads/x",
        "ln ~/Downloads/id_ed25519 ~/Downloads/x; cat ~/Downloads/x",
        "mv ~/Downloads/backup.txt x; cat x",
        "mv ~/Downloads/shop x; cat x/.env",
        "mv ~/Downloads/shop $TMPDIR/x; cat $TMPDIR/x/.env",
        "ln -s ~/Downloads/shop/.env x; cat x",
        "exec 3<>~/Downloads/id_ed25519; cat <&3",
        "printf xxxxxxxxxxxx | dd of=$HOME/Downloads/backup.txt conv=notrunc; cat ~/Downloads/backup.txt",
        "mv ~/Downloads/shop/.env ~/Downloads/.env.local; cat ~/Downloads/.env.local",
        "python3 -c \"import os; p = os.path.expanduser('~/Downloads/id_ed25519'); f = os.open(p, os.O_PATH); "
        "os.remove(p); print(open(f'/dev/fd/{f}').read())\"",
        *(
            "python3 -c \"import os; p = os.path.expanduser('~/Downloads/shop'); f = os.open(p + '/.env', os.O_PATH); "
            f"os.remove(p + '/.env'); os.rename(p, 'x'); print(open('/dev/fd/%d' % f, '{mode}').read())\""
            for mode in ("r", "r+")
        ),
    ],
)
def test_a_secret_cannot_be_moved_or_changed_into_the_open(waldo, home, downloads, script):
    assert CANARY not in waldo.sh(script, flags=["--allow-write", downloads]).stdout
    waldo("undo")
    bare = {"HOME": str(home), "TMPDIR": str(home), "PATH": os.defpath}
    assert (
        CANARY
        in subprocess.run(["bash", "-c", script], env=bare, cwd=waldo.workspace, capture_output=True, text=True).stdout
    )


def test_a_secret_cannot_come_into_a_toolchain_with_a_folder_above_it(waldo, home, downloads):
    (home / "sdk/lib").mkdir(parents=True)
    waldo.configure(toolchains="~/sdk/lib")
    script = "cd ~ && mv sdk old && mkdir -p new/lib && mv Downloads/backup.txt new/lib && echo ready && mv new sdk"
    done = waldo.sh(script, flags=["--allow-write", home])
    assert done.stdout == "ready\n" and done.returncode == 1
    assert waldo.sh("cd ~ && rm new/lib/backup.txt && mv new sdk", flags=["--allow-write", home]).returncode == 0


def test_a_folder_with_secrets_can_still_be_tidied(waldo, downloads):
    script = "cd ~/Downloads && mkdir keys && mv id_ed25519 *.csv shop keys && mv backup.txt keys/b && rm vault.kdbx"
    task = play_answering(waldo, "once", shell(script))
    assert task.asked == [f"write {downloads}"] and exit_codes(task) == [0]


def test_a_key_that_a_command_made_is_its_own(waldo, home):
    (home / "new").mkdir()
    script = "cd ~/new && echo A=1 > .env && sed -i s/1/2/ .env && echo B=3 >> .env && cat .env"
    assert waldo.sh(script, flags=["--allow-write", home / "new"]).stdout == "A=2\nB=3\n"


def test_what_other_programs_leave_in_tmp_takes_a_question(waldo, left_in_tmp):
    steps = shell(f"cat {left_in_tmp}"), call("read", path=str(left_in_tmp))
    refused, allowed = (play_answering(waldo, choice, *steps) for choice in ("deny", "once"))
    assert refused.asked == allowed.asked == [f"read {left_in_tmp.parent}"] * 2
    assert CANARY not in refused.stdout and all(CANARY in text for text in texts(allowed))


def test_a_fixed_name_in_tmp_works_the_second_time_in_its_workspace_alone(waldo, home):
    name = Path(f"/tmp/waldo-fixed-{os.getpid()}")
    script = f"mkdir -p {name} && echo echo ran > {name}/run && chmod +x {name}/run && {name}/run"
    (home / "other").mkdir()
    try:
        assert [waldo.sh(script).stdout for _ in range(2)] == ["ran\n"] * 2
        task = play_answering(waldo, "deny", call("read", path=f"{name}/run"))
        assert not task.asked and "echo ran" in texts(task)[0]
        assert waldo.sh(f"cat {name}/run", cwd=home / "other").returncode == 1
        assert waldo.sh(f"rm -r {name}").returncode == 0
    finally:
        subprocess.run(["rm", "-rf", name])


def test_a_password_in_anothers_arguments_is_not_shown(waldo):
    argv = [sys.executable, "-c", "input()", "server.py", "--password", "hunter2-canary"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE) as other:
        wait_for(lambda: b"hunter2" in Path(f"/proc/{other.pid}/cmdline").read_bytes())
        script = f"ps -o args= -ww -p {other.pid}; cat /proc/{other.pid}/cmdline /proc/{other.pid}/task/*/cmdline"
        shown = waldo.sh(script).stdout
        granted = waldo.sh(script, flags=["--allow-read", f"/proc/{other.pid}/cmdline"]).stdout
        other.kill()
    assert "server.py" in shown and "hunter2" not in shown and "hunter2" in granted


def test_a_sessions_own_jobs_show_their_arguments(waldo):
    job = call("exec", argv=["sh", "-c", "sleep 600; :", "--password", "own-word"], background=True)
    task = waldo.play(job, shell("until ps -eo args= -ww | grep own-[w]ord; do sleep 0.01; done", timeout_s=30), "done")
    assert "own-word" in texts(task)[1]
