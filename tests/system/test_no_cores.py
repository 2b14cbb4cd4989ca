"""None of waldo's programs dumps core, and a user's command keeps the user's limit."""

import errno
import os
import resource
import subprocess
from pathlib import Path

import pytest

from support.confined import bare, python, without
from support.harness import BIN, SANITIZED
from support.processes import descendants
from support.web import serving

# The launcher blocks every signal that can be sent.
PROGRAMS = sorted(set(BIN.glob("waldo*")) - {BIN / "waldo-launcher"})
HOST = ["--sandbox", "host", "--allow-unconfined"]

# Starts the program with nothing to read and no room to write, signals it once it waits, and tells how it ended.
# Under a warden a program also waits while it loads; one of waldo's has started once it ignores SIGPIPE.
CRASH = """
import resource, subprocess, time
resource.setrlimit(resource.RLIMIT_CORE, (resource.RLIM_INFINITY,) * 2)
_, full = os.pipe()
os.write(full, bytes(fcntl.fcntl(full, fcntl.F_GETPIPE_SZ)))
child = subprocess.Popen([sys.argv[1], "--no-such-option"], stdin=subprocess.PIPE, stdout=full, stderr=full)
def waits():
    status = dict(line.split(":\\t") for line in open(f"/proc/{child.pid}/status"))
    started = "waldo" not in status["Name"] or int(status["SigIgn"], 16) >> signal.SIGPIPE - 1 & 1
    return status["State"][0] == "Z" or status["State"][0] == "S" and started
while not waits():
    time.sleep(0.01)
os.kill(child.pid, number := signal.Signals[sys.argv[2]])
status = os.waitpid(child.pid, 0)[1]
assert os.waitstatus_to_exitcode(status) in (-number, 128 + number)
print("dumped" if os.WCOREDUMP(status) else "killed" if os.WIFSIGNALED(status) else "exited")
"""


@pytest.fixture
def cores_work(waldo):
    if SANITIZED:
        pytest.skip("the sanitizers take the fatal signals")
    if bare(waldo, *python(CRASH), "/bin/ls", "SIGSEGV").stdout != "dumped\n":
        pytest.skip("this machine lets no program dump core")


@pytest.mark.usefixtures("cores_work")
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.name)
def test_a_fatal_signal_leaves_no_core(waldo, program):
    assert bare(waldo, *python(CRASH), program, "SIGSEGV").stdout == "killed\n"


@pytest.mark.usefixtures("cores_work")
@pytest.mark.parametrize("signal", ["SIGSEGV", "SIGABRT", "SIGQUIT", "SIGSYS"])
def test_one_that_is_kept_dumpable_exits_before_the_kernel_could_dump_it(waldo, signal):
    """Landlock lets no confined command make a core file, but it would not stop a pipe."""
    for program in ("/bin/ls", BIN / "waldo-tool", BIN / "waldo-fetch"):
        crash = *python(CRASH), program, signal
        ends = (
            bare(waldo, *without("prctl", errno.EPERM, *crash)).stdout.strip(),
            waldo.exec(*crash, flags=["--allow-read", BIN]).stdout.strip(),
        )
        assert ends[0] == "dumped" and ends[1] != "exited" if program == "/bin/ls" else ends == ("exited", "exited")


def is_dumpable(pid):
    """The kernel shows such a process's files as its user's, and any other's as root's."""
    return Path(f"/proc/{pid}/status").stat().st_uid == os.getuid()


def test_no_running_process_of_waldos_is_dumpable(waldo):
    with serving(waldo) as server, waldo.spawn("exec", "sh", "-c", "echo $$; read _", stdin=subprocess.PIPE) as client:
        command, status = int(client.stdout.readline()), waldo.status()
        pids = {status["hands_pid"], *descendants(status["hands_pid"]), server.process.pid, client.pid}
        assert len(pids) >= 8 and [pid for pid in pids if is_dumpable(pid)] == [command]


@pytest.mark.parametrize("flags", [[], HOST], ids=["linux", "host"])
def test_a_command_has_the_users_core_limit(waldo, flags):
    hard = resource.getrlimit(resource.RLIMIT_CORE)[1]
    soft = 1 << 20 if hard == resource.RLIM_INFINITY else hard
    waldo("start", check=True, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (soft, hard)))
    shown = waldo.exec(*python("import resource; print(*resource.getrlimit(resource.RLIMIT_CORE))"), flags=flags)
    assert shown.stdout == f"{soft} {hard}\n"
