"""How a command starts and ends, and that nothing of it is left."""

import os
import resource
import shutil
import signal
import subprocess

import pytest

from support.agent import shell
from support.confined import Sleepers, bare, name_of, python, wardens
from support.harness import SANITIZED, alive, call, lengthening, wait_for
from support.model import Model
from support.processes import children


@pytest.mark.parametrize("status", [0, 1, 42, 255])
def test_the_exit_status_is_the_commands_own(waldo, status):
    assert waldo.sh(f"exit {status}").returncode == status


def test_death_by_a_signal_is_told_from_an_exit(waldo):
    task = waldo.play(call("shell", command="kill -USR1 $$"), call("shell", command="exit 138"), "done")
    killed, exited = (result["text"] for result in task.results)
    assert "signal" in killed and "signal" not in exited and "138" in exited
    assert waldo.sh("kill -USR1 $$").returncode == 128 + signal.SIGUSR1


def test_a_program_that_cannot_run_gives_the_shells_statuses(waldo, workspace):
    (workspace / "plain").write_text("echo run by a shell\n")
    missing = waldo.exec("no-such-program")
    assert missing.returncode == 127 and "no-such-program: command not found" in missing.stderr
    assert waldo.exec("./plain").returncode == 126
    (workspace / "plain").chmod(0o755)
    unmarked = waldo.exec("./plain")
    assert (unmarked.returncode, unmarked.stdout) == (126, "")


def test_a_command_inherits_no_descriptor_and_no_signal_state(waldo):
    assert waldo.exec("ls", "/proc/self/fd").stdout.split() == ["0", "1", "2", "3"]
    masks = waldo.exec("grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status").stdout.split()[1::2]
    assert [int(mask, 16) & (2**31 - 1) for mask in masks] == [0, 0]


def test_a_command_that_wants_a_terminal_or_a_pager_does_not_hang(waldo):
    script = (
        "git init -q . && git -c user.name=a -c user.email=b commit -q --allow-empty -m one && git -p log; : </dev/tty"
    )
    done = waldo.sh(script, timeout=30)
    assert "one" in done.stdout and "No such device" in done.stderr


def tree(sleepers):
    """Five sleepers: a plain child, an orphan, a daemon, one that is deaf to SIGTERM and one that is stopped."""
    sleep = sleepers.sleep
    return (
        f"{sleep} & ({sleep} &); setsid -f {sleep}; (trap '' TERM HUP; exec {sleep}) & "
        f"{sleep} & until grep -qx sleep /proc/$!/comm; do :; done; kill -STOP $!; wait"
    )


@pytest.fixture
def running(waldo):
    sleepers = Sleepers()
    with waldo.spawn("exec", "--", "bash", "-c", tree(sleepers)) as client:
        wait_for(lambda: len(sleepers.pids()) == 5)
        yield client, sleepers
        client.kill()
    for pid in sleepers.pids():
        os.kill(pid, signal.SIGKILL)


def test_a_timeout_ends_the_whole_tree(waldo):
    sleepers = Sleepers()
    for seconds in lengthening(1):
        with waldo.spawn("exec", "--timeout", seconds, "--", "bash", "-c", tree(sleepers)) as client:
            grown = wait_for(lambda: len(sleepers.pids()) == 5 or client.poll(), timeout=90) is True
            assert client.wait() == 124
        assert not sleepers.pids()
        if grown:
            break


def test_a_timeout_ends_a_process_that_keeps_forking_away(waldo, workspace):
    hopper = "out = os.open('beat', os.O_WRONLY | os.O_CREAT | os.O_APPEND)\nif os.fork(): signal.pause()\n"
    hopper += "for _ in range(10**5):\n if os.fork(): os._exit(0)\n os.setsid(); os.write(out, b'.')"
    (workspace / "beat").touch()
    for seconds in lengthening(1):
        assert waldo.exec(*python(hopper), flags=["--timeout", seconds]).returncode == 124
        if beats := (workspace / "beat").stat().st_size:
            break
    waldo.exec("sleep", "0.2")
    assert beats == (workspace / "beat").stat().st_size


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_tree_ends_with_its_client(running, how):
    client, sleepers = running
    client.send_signal(how)
    wait_for(lambda: not sleepers.pids())


@pytest.mark.parametrize(
    "victims", ["hands", "launcher", "warden", "launcher warden", "hands warden", "hands launcher"]
)
def test_no_process_strays_when_waldos_own_are_killed(waldo, running, victims):
    client, sleepers = running
    status = waldo.status()
    pids = {"hands": status["hands_pid"], "launcher": status["launcher_pid"], "warden": wardens(waldo)[-1]}
    for how in signal.SIGSTOP, signal.SIGKILL:
        for victim in victims.split():
            os.kill(pids[victim], how)
    assert client.wait() == 125
    wait_for(lambda: not sleepers.pids())
    if victims != "warden":
        wait_for(lambda: not any(map(alive, pids.values())))
    assert waldo.sh("echo again").stdout == "again\n"


def test_one_wardens_death_leaves_other_commands_alone(waldo, running):
    first = set(wardens(waldo))
    with waldo.spawn("exec", "--", "cat", stdin=subprocess.PIPE) as other:
        wait_for(lambda: set(wardens(waldo)) - first)
        for pid in first:
            os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not running[1].pids())
        assert other.communicate("still here")[0] == "still here"


def wardens_of_steps(waldo, *changes):
    """The warden of each command of one session. Before each, a change is made."""

    def step(change):
        return lambda _: (change(), shell("echo $PPID; touch made"))[1]

    with Model(*map(step, changes), "done") as model:
        task = model.run(waldo)
    assert not task.of("question")
    return [int(result["text"]) for result in task.results]


def test_a_warden_serves_only_its_own_session_and_only_while_the_rights_are_the_same(waldo, home):
    def nothing():
        pass

    def remove_journal():
        [journal] = waldo.dir.glob("journals/[0-9a-f]*")
        shutil.rmtree(journal)

    waldo.configure(read_home="yes")
    served = wardens_of_steps(waldo, nothing, nothing, (home / "new").touch, nothing, remove_journal)
    assert [served.index(each) for each in served] == [0, 0, 2, 2, 4]
    assert wardens_of_steps(waldo, nothing)[0] not in served


def test_a_killed_idle_warden_costs_no_command(waldo):
    def kill_all():
        idle = [pid for pid in children(waldo.status()["launcher_pid"]) if name_of(pid) == "waldo-warden"]
        for pid in idle:
            os.kill(pid, signal.SIGKILL)
        # A warden is a zombie once its first thread has ended, but its socket is open until the last has.
        wait_for(lambda: not any(os.path.exists(f"/proc/{pid}") for pid in idle))

    assert len(set(wardens_of_steps(waldo, kill_all, kill_all))) == 2


def test_what_a_command_leaves_running_is_still_served(waldo, workspace):
    daemon = "setsid -f sh -c 'until test -e go; do sleep 0.01; done; echo late > late' >/dev/null 2>&1"
    task = waldo.play(
        call("shell", command=daemon),
        call("shell", command="touch go; until test -s late; do sleep 0.01; done; cat late", timeout_s=30),
        "done",
    )
    assert "late" in task.results[1]["text"]


THREADS = "import threading, time\nthreading.stack_size(2**16)\n"
THREADS += "for _ in range(int(open('/proc/loadavg').read().split()[3].split('/')[1]) + 500):\n"
THREADS += " threading.Thread(target=time.sleep, args=[60], daemon=True).start()"


@pytest.mark.parametrize(
    ("setting", "code", "stopped"),
    [
        ({"max_memory": "64M"}, "bytearray(2**27)", "MemoryError"),
        ({"max_file_size": "1M"}, "open('big', 'wb').write(bytes(2**21))", "EFBIG"),
        ({"max_file_size": "1M"}, "open('big', 'w'); os.truncate('big', 2**21)", "EFBIG"),
        ({"max_processes": 20}, THREADS, "can't start new thread"),
    ],
    ids=["memory", "file size", "file size by truncate", "processes"],
)
def test_a_limit_holds(waldo, setting, code, stopped):
    if SANITIZED and "max_memory" in setting:
        pytest.skip("until it execs, the child holds the sanitizer's shadow memory")
    assert waldo.exec(*python(code)).returncode == 0
    waldo.configure(**setting)
    assert stopped in waldo.exec(*python(code)).stdout


def test_the_cpu_limit_holds(waldo):
    waldo.configure(max_cpu_seconds=1)
    assert waldo.sh("while :; do :; done").returncode == 128 + signal.SIGXCPU


def test_a_command_can_make_terminals_of_its_own(waldo):
    code = """
import pty, time
master, terminal = pty.openpty()
os.write(os.open(os.ttyname(terminal), os.O_RDWR | os.O_NOCTTY), b"by name")
print(os.read(master, 99).decode())
pid, master = pty.fork()
if pid == 0:
    os.write(os.open("/dev/tty", os.O_WRONLY), b"controlling")
    time.sleep(60)
print(os.read(master, 99).decode())
os.kill(pid, 9)"""
    assert waldo.exec(*python(code)).stdout == "by name\ncontrolling\n"


def test_ps_top_and_a_debugger_work(waldo):
    assert str(os.getpid()) in waldo.exec("ps", "-eo", "pid").stdout.split()
    assert str(os.getpid()) in waldo.exec("top", "-bn1").stdout.split()
    assert "mkdir" in waldo.exec("strace", "-e", "%file", "mkdir", "traced", check=True).stderr


def test_nothing_runs_without_landlock(waldo, workspace):
    waldo.env["WALDO_LANDLOCK_ABI"] = "1"
    refused = waldo.exec("touch", "made")
    assert refused.returncode == 125 and "Landlock" in refused.stderr and "--sandbox host" in refused.stderr
    assert not (workspace / "made").exists()
    waldo.exec("touch", "made", flags=["--sandbox", "host", "--allow-unconfined"], check=True)
    assert (workspace / "made").exists()


def test_inside_another_waldo_nothing_runs_and_the_error_says_why(waldo, workspace):
    inner = f'export WALDO_HOME=$TMPDIR/w; {waldo.programs}/waldo exec -- touch made; echo "status $?"'
    done = waldo.sh(inner, flags=["--allow-read", waldo.programs])
    assert "status 125" in done.stdout and "another waldo" in done.stderr
    assert not (workspace / "made").exists()


def test_commands_get_the_users_umask(waldo):
    assert waldo.sh("umask").stdout == bare(waldo, "bash", "-c", "umask").stdout


def test_hands_takes_the_descriptors_that_it_may_and_commands_keep_the_users_limit(waldo):
    subprocess.run(["sh", "-c", "ulimit -Sn 300; waldo start"], env=waldo.env, check=True, capture_output=True)
    soft, hard = resource.prlimit(waldo.status()["hands_pid"], resource.RLIMIT_NOFILE)
    assert soft == hard > 300
    assert waldo.sh("ulimit -Sn").stdout == "300\n"


def test_a_command_reads_the_clients_own_pipe_and_leaves_the_rest(waldo):
    script = "printf 'a\\nb\\n' | { waldo exec -q -- sh -c 'read line; echo got $line'; cat; }"
    done = subprocess.run(["sh", "-c", script], env=waldo.env, cwd=waldo.workspace, capture_output=True, text=True)
    assert done.stdout == "got a\nb\n"
