"""A session's commands can find their own servers, and make sockets in TMPDIR."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support.asking import play_answering, shell, texts
from support.confined import each_abi  # noqa: F401
from support.harness import call, running_waldo, wait_for

SERVER = """
import os, signal, socket, sys
server = socket.create_server(("127.0.0.1", 0))
open("new", "w").write(f"pid={os.getpid()} port={server.getsockname()[1]}")
os.rename("new", "server")
signal.pause()"""

AWAIT_SERVER = "until [ -e server ]; do sleep 0.01; done; . ./server"
FIND = f"""{AWAIT_SERVER}
[ "$(lsof -t -i :$port)" = $pid ] && echo lsof-finds
ss -ltnp "sport = $port" | grep -q "pid=$pid," && echo ss-finds
echo looked"""


def finders(text):
    assert "looked" in text
    return re.findall(r"(\w+)-finds", text)


def job(**more):
    return call("exec", argv=["python3", "-c", SERVER], background=True, **more)


@pytest.mark.usefixtures("each_abi")
@pytest.mark.parametrize(
    "start", [job(), shell(f"setsid python3 -c '{SERVER}' >/dev/null 2>&1 &")], ids=["job", "daemon"]
)
def test_lsof_and_ss_find_the_sessions_server(waldo, start):
    assert finders(texts(waldo.play(start, shell(FIND), "done"))[1]) == ["lsof", "ss"]


def test_lsof_may_be_the_command_itself(waldo):
    task = waldo.play(job(), shell(AWAIT_SERVER), call("exec", argv=["lsof", "-nP", "-iTCP"]), "done")
    assert re.search(r"python3 .* \(LISTEN\)", texts(task)[2])


def test_they_do_not_find_a_job_that_holds_a_secret(waldo):
    waldo("secret", "set", "TOKEN", input="some long value", check=True)
    task = waldo.play(job(needs={"secrets": ["TOKEN"]}), shell(FIND), "done", flags=["--allow-secret", "TOKEN"])
    assert finders(texts(task)[1]) == []


@pytest.mark.parametrize("whose", ["another session's", "the user's"])
def test_they_do_not_find_an_outside_server(waldo, workspace, whose):
    argv = ["python3", "-c", SERVER]
    with waldo.spawn("exec", "--", *argv) if "session" in whose else subprocess.Popen(argv, cwd=workspace) as server:
        try:
            wait_for((workspace / "server").exists)
            assert finders(waldo.sh(FIND).stdout) == []
            free = subprocess.run(["bash", "-c", FIND], cwd=workspace, env=waldo.env, capture_output=True, text=True)
            assert finders(free.stdout) == ["lsof", "ss"]
        finally:
            server.kill()


def test_only_a_jobs_sockets_are_shown_and_the_program_that_looks_runs_as_usual(waldo):
    look = """
import os, signal, sys
folder = f"/proc/{sys.argv[1]}/fd"
def link(number):
    try:
        return os.readlink(f"{folder}/{number}").split(":")[0]
    except PermissionError:
        return "closed"
signal.signal(signal.SIGUSR1, lambda *_: print("signalled", end=" "))
print(*sorted({link(number) for number in os.listdir(folder)}), end=" ")
signal.raise_signal(signal.SIGUSR1)
print(link(3))"""
    task = waldo.play(job(), shell(f"{AWAIT_SERVER}; ln -s /usr/bin/python3 lsof; ./lsof -c '{look}' $pid"), "done")
    assert "closed socket signalled socket" in texts(task)[1]


def test_a_refused_debugger_is_told_a_way_that_works(waldo):
    task = waldo.play(job(), shell(f"{AWAIT_SERVER}; strace -p $pid"), shell("strace -f -e exit_group true"), "done")
    assert "`strace -f PROGRAM`" in texts(task)[1] and "exit_group(0)" in texts(task)[2]


SOCKETS = """
import multiprocessing, os, socket
with multiprocessing.Manager() as manager:
    folder = os.environ["TMPDIR"] + "/.org.chromium.Chromium.XXXXXX"
    os.mkdir(folder)
    socket.socket(socket.AF_UNIX).bind(folder + "/SingletonSocket")
    print(manager.list("ab"))"""


@pytest.fixture
def far(home):
    """A waldo whose home alone is too long for a socket's path."""
    (deep := home / ("x" * 120)).joinpath("work").mkdir(parents=True)
    with running_waldo(deep) as running:
        yield running


def test_sockets_fit_in_tmpdir_however_long_home_is(far):
    done = far.sh(f"python3 -c '{SOCKETS}' && ssh-agent ssh-add -l; tmux -S $TMPDIR/t new -d 'sleep 9' \\; ls -F up")
    assert done.stdout == "['a', 'b']\nThe agent has no identities.\nup\n", done.stderr


def test_the_short_tmpdir_is_the_sessions_alone_and_keeps_its_name(far):
    first = far.play(shell("echo kept >$TMPDIR/note; rm ${TMPDIR%/tmp}; ls $TMPDIR/note"), "done")
    note = Path(re.search(r"/tmp/\S+/note", texts(first)[0])[0])
    assert "kept" in texts(far.play(shell(f"cat {note}"), "done", flags=["--continue"]))[0]
    assert "kept" not in far.exec("cat", note).stdout
    far("stop", check=True)
    assert not os.path.lexists(note.parent.parent)


def test_a_name_that_is_taken_is_not_used(far):
    link = Path(re.search(r"/tmp/\S+", texts(far.play(shell("echo ${TMPDIR%/tmp}"), "done"))[0])[0])
    far("stop", check=True)
    link.symlink_to(far.workspace)
    used = texts(far.play(shell("touch $TMPDIR/a && echo $TMPDIR"), "done", flags=["--continue"]))[0]
    assert "/tmp/waldo-" in used and str(link) not in used


def test_tmux_keeps_apart_from_the_users(waldo):
    where = waldo.sh("tmux new -d 'sleep 9' \\; display -p '#{socket_path}'", check=True).stdout
    assert where.startswith(str(waldo.dir))


def test_all_of_it_works_after_a_late_grant(far):
    (letter := far.home / "documents/letter").parent.mkdir()
    letter.write_text("granted ")
    udp = "from socket import *; s = socket(type=SOCK_DGRAM); s.bind(('', 0))\n"
    udp += "s.sendto(b'x', s.getsockname()); print(s.recv(1))"
    script = f"cat {letter}; python3 -c '{SOCKETS}'; python3 -c \"{udp}\"; {FIND}"
    task = play_answering(far, "once", job(), shell(script))
    assert "granted ['a', 'b']\nb'x'\nlsof-finds\nss-finds" in texts(task)[1] and len(task.asked) == 1
