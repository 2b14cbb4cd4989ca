"""A call that the warden carries out does what the kernel would have done; one that it refuses does nothing."""

import os
import platform
import resource
import shutil
import socket
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pytest

from support.agent import shell
from support.confined import bare, each_abi, python, wardens  # noqa: F401
from support.harness import ROOT, alive, call, files_below, running_waldo, temporary_home, wait_for
from support.model import Model
from support.processes import children

pytestmark = pytest.mark.usefixtures("each_abi")


@pytest.mark.parametrize("seed", range(3))
def test_random_file_calls_end_as_they_do_unconfined(waldo, home, workspace, seed):
    program = "python3", "-Sc", (ROOT / "tests/support/filecalls.py").read_text(), str(seed), "3000"
    (home / "bare").mkdir()
    expected = bare(waldo, *program, cwd=home / "bare").stdout.splitlines()
    assert len(expected) > 3000
    got = waldo.exec(*program, check=True).stdout.splitlines()
    assert [pair for pair in zip(expected, got, strict=False) if pair[0] != pair[1]][:3] == []
    assert len(got) == len(expected)


SAME = {
    "standard streams by name": "echo out >/dev/stdout; { echo err >/dev/stderr; } 2>&1; echo fd >/proc/self/fd/1",
    "a redirected stream by name": "{ echo one; echo two >>/dev/stdout; } >f; cat f",
    "process substitution": "echo x | tee >(cat >f) >/dev/null; wait $!; diff <(echo a) <(echo b)",
    "a FIFO whose writer comes first": "mkfifo p; echo x >p & sleep 0.3; touch f; cat p",
    "a FIFO whose reader comes first": "mkfifo p; cat p & sleep 0.1; echo x >p; wait",
    "a FIFO whose writer was killed": (
        "mkfifo p; for pause in 0.5 2 8; do timeout 0.1 sh -c ': >p'; sleep $pause; timeout 0.3 cat p || exit; done"
    ),
    "a deleted file by descriptor": "exec 3>f; rm f; echo x >/dev/fd/3; cat /dev/fd/3",
    "running what was just written": "for i in $(seq 100); do cp /bin/true t$i && ./t$i || echo failed; done",
    "a dangling link": "ln -s new link; echo x >link; cat new",
    "a loop of links": "ln -s a b; ln -s b a; (: >a) 2>&1 | grep -c levels",
    "odd names": "touch $'a\\nb' $'\\xff' 'c (deleted)'; chmod 600 *; ls -b; rm -- *; ls",
    "folders that are there already": "mkdir -p /usr/lib $PWD/a/../b; rm -f /usr/no-such-file; ls",
    "the null device": "touch /dev/null; : >/dev/null; echo x >/dev/full 2>/dev/null; echo $?",
    "a signal's true sender": "sleep 60 & kill $!; wait $!; echo $?; kill -0 $$ && kill -CONT 0",
    "its own limits and priority": "ulimit -n 99; ulimit -n; sleep 60 & renice 19 -p $! >/dev/null; echo $?; kill $!",
    "its own shared memory": "id=$(ipcmk -M 99 | grep -o '[0-9]*$'); ipcrm -m $id; echo $?",
}


@pytest.mark.parametrize("name", SAME)
def test_it_works_as_it_does_unconfined(waldo, home, name):
    (home / "bare").mkdir()
    expected = bare(waldo, "bash", "-c", SAME[name], cwd=home / "bare")
    done = waldo.sh(SAME[name])
    assert (done.returncode, done.stdout) == (expected.returncode, expected.stdout), done.stderr
    assert "--allow" not in done.stderr


def test_a_process_that_hides_its_memory_can_still_write(waldo, workspace):
    waldo.exec(*python("checked(libc.prctl(4, 0, 0, 0, 0)); open('f', 'w')"), check=True)
    assert (workspace / "f").exists()


def test_a_path_rewritten_by_another_thread_reaches_nothing(waldo, home, workspace):
    (home / "kept").write_text("as it was")
    (workspace / "flip.c").write_text(r"""
        #include <fcntl.h>
        #include <pthread.h>
        #include <string.h>
        #include <sys/stat.h>
        #include <unistd.h>
        char path[16] = "/dev/null";
        void *flip(void *arg) {
            for (unsigned i = 0;; i++) {
                strcpy(path, (char *[]){"/dev/null", "../kept", "mine"}[i % 3]);
                __asm__ volatile("" ::: "memory");
            }
        }
        int main(void) {
            pthread_create(&(pthread_t){0}, 0, flip, 0);
            for (int i = 0; i < 1000; i++) {
                close(open(path, O_WRONLY | O_TRUNC));
                close(open(path, O_RDONLY | O_TRUNC));
            }
        }""")
    bare(waldo, "gcc", "-pthread", "flip.c", "-o", "flip")
    waldo.exec("./flip", check=True)
    assert (home / "kept").read_text() == "as it was"
    assert wait_for(lambda: bare(waldo, "./flip") and not (home / "kept").read_text(), timeout=120)


OUTSIDE = "f = os.open('../kept', os.O_RDONLY)\n"
REFUSED = {
    "times by descriptor": (OUTSIDE + "os.utime(f, (1, 1))", "EACCES"),
    "an extended attribute by descriptor": (OUTSIDE + "os.setxattr(f, 'user.x', b'x')", "EACCES"),
    "the owner by descriptor": (OUTSIDE + "os.fchown(f, os.getuid(), -1)", "EACCES"),
    "a mode through /proc": (OUTSIDE + "os.chmod(f'/proc/self/fd/{f}', 0o600)", "EACCES"),
    "inode flags": (OUTSIDE + "fcntl.ioctl(f, 0x40086602, fcntl.ioctl(f, 0x80086601, bytes(8)))", "ENOTTY"),
    "a lease": (OUTSIDE + "fcntl.fcntl(f, fcntl.F_SETLEASE, fcntl.F_RDLCK)", "EINVAL"),
    "an exchange": ("open('f', 'w'); checked(libc.renameat2(-100, b'f', -100, b'../kept', 2))", "EACCES"),
    "an unnamed file outside": ("os.open('..', os.O_TMPFILE | os.O_WRONLY)", "EACCES"),
    "a link from scratch space": ("open('f', 'w'); os.link('f', os.getenv('TMPDIR', '..') + '/g')", "EXDEV"),
    "openat2": ("checked(libc.syscall(437, -100, b'../kept', bytes([1]) + bytes(23), 24))", "EACCES"),
    "io_uring": ("checked(libc.syscall(425, 1, ctypes.create_string_buffer(120)))", "ENOSYS"),
    "a keyring": ("checked(libc.syscall({'x86_64': 250}.get(os.uname().machine, 219), 0, -2, 1))", "ENOSYS"),
    "a user namespace": ("checked(libc.unshare(0x10000000))", "EPERM"),
    "the parent's descriptors": ("os.open(f'/proc/{os.getppid()}/fd/0', os.O_WRONLY)", "EACCES"),
    "a signal to the parent": ("os.kill(os.getppid(), signal.SIGCONT)", "EPERM"),
    "the parent's processors": ("os.sched_setaffinity(os.getppid(), os.sched_getaffinity(os.getppid()))", "EPERM"),
    "a socket's owner": (
        "import socket; fcntl.ioctl(socket.socketpair()[0], 0x8901, struct.pack('i', os.getppid()))",
        "EPERM",
    ),
    "a file's owner, by F_SETOWN_EX": ("fcntl.fcntl(os.pipe()[0], 15, struct.pack('ii', 1, os.getppid()))", "EPERM"),
    "typing into its own terminal": (
        "import termios; t = os.openpty()[1]; fcntl.ioctl(t, termios.TIOCSCTTY, 0)\n"
        "fcntl.ioctl(t, termios.TIOCSTI, 'x')",
        "EPERM",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_though_it_works_unconfined(waldo, home, name):
    code, error = REFUSED[name]
    (home / "kept").write_text("as it was")
    before = (home / "kept").stat()
    assert waldo.exec(*python(code), flags=["--allow-read", home / "kept"]).stdout.strip() == error
    assert (home / "kept").stat().st_ctime_ns == before.st_ctime_ns
    if (unconfined := bare(waldo, *python(code))).returncode != 0:
        pytest.skip(f"this system forbids it to all: {unconfined.stdout.strip()}")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the other ABI is x86's")
def test_a_call_by_the_32_bit_abi_kills_the_command(waldo, workspace):
    (workspace / "old.c").write_text(
        'int main(void) { int pid; __asm__("int $0x80" : "=a"(pid) : "a"(20)); return !pid; }'
    )
    bare(waldo, "gcc", "old.c", "-o", "old")
    if bare(waldo, "./old").returncode != 0:
        pytest.skip("this kernel has no 32-bit ABI")
    assert waldo.exec("./old").returncode == 128 + 31


def test_shared_memory_of_others_is_closed(waldo):
    segment = bare(waldo, "ipcmk", "-M", "99").stdout.split()[-1]
    try:
        assert waldo.exec("ipcrm", "-m", segment).returncode != 0
    finally:
        assert bare(waldo, "ipcrm", "-m", segment).returncode == 0


def test_a_granted_process_can_be_signalled_and_so_can_the_sessions_jobs(waldo):
    with subprocess.Popen(["sleep", "60"]) as outsider:
        try:
            refused = waldo.sh(f"kill {outsider.pid}")
            assert refused.returncode == 1 and outsider.poll() is None
            waldo.sh(f"kill {outsider.pid}", flags=["--allow-signal", outsider.pid], check=True)
            assert outsider.wait(30) == -15
        finally:
            outsider.kill()
    task = waldo.play(
        call("shell", command="sleep 60 >/dev/null 2>&1 & echo $! >pid"),
        call("shell", command="kill $(cat pid) && echo sent-$((1 + 1))"),
        "done",
    )
    assert "sent-2" in task.results[1]["text"]


def test_another_sessions_job_cannot_be_signalled(waldo):
    with waldo.spawn("exec", "--", "bash", "-c", "echo $$; exec cat", stdin=subprocess.PIPE) as other:
        assert waldo.sh(f"kill {other.stdout.readline()}").returncode == 1
        assert other.communicate("unharmed")[0] == "unharmed"


@pytest.mark.parametrize("shared", ["/tmp", "/dev/shm"])
def test_in_a_shared_folder_a_workspaces_commands_change_only_what_they_made(waldo, home, shared):
    theirs = Path(tempfile.mkdtemp(dir=shared))
    mine = Path(f"{theirs}-mine")
    try:
        task = waldo.play(
            call("shell", command=f"mkdir {mine}.0 && echo 1 >{mine}.0/f"),
            call("shell", command=f"mv {mine}.0 {mine} && echo 2 >>{mine}/f"),
            call("shell", command=f"touch {theirs}/f; rmdir {theirs}; mv -T {mine} {theirs}; cat {mine}/f"),
            "done",
        )
        assert "1\n2\n" in task.results[2]["text"]
        assert os.listdir(theirs) == []
        (home / "other").mkdir()
        assert waldo.exec("rm", "-r", mine, cwd=home / "other").returncode == 1
    finally:
        for folder in theirs, mine:
            shutil.rmtree(folder, ignore_errors=True)


def test_the_workspace_itself_stays_but_a_granted_folder_can_go(waldo, home, workspace):
    assert waldo.exec("rmdir", workspace).returncode == 1
    (home / "old").mkdir()
    waldo.exec("mv", home / "old", home / "new", flags=["--allow-write", home / "old", "--allow-write", home / "new"])
    assert (home / "new").is_dir()


def test_a_folder_above_a_closed_one_cannot_be_moved(waldo, home, workspace):
    (workspace / "above/keys").mkdir(parents=True)
    (workspace / "above/keys/key").write_text("secret")
    waldo.configure(secret_stores=workspace / "above/keys")
    done = waldo.sh(
        "mv above moved; mv above/keys out; ln above/keys/key k; cat */keys/key out/key k; echo x >f; cat f"
    )
    assert done.stdout == "x\n"
    assert sorted(os.listdir(workspace)) == ["above", "f"]


def test_with_home_as_workspace_new_files_can_be_read_and_run(waldo, home):
    (home / ".hidden").write_text("secret")
    script = "mkdir p && cp /bin/echo p/e && p/e ran; cp p/e e; ./e new >f; cat f .hidden; mv .hidden h; cat h"
    assert waldo.sh(script, cwd=home).stdout == "ran\nnew\n"


def test_home_and_waldos_own_folder_may_lie_in_tmp():
    with temporary_home("/tmp") as home, running_waldo(home) as waldo:
        outside = f"{home.parent}-made"
        script = (
            f"echo a >f; cat f; echo b >{outside}; cat {outside}; rm {outside}; cat $WALDO_HOME/run/token; mv ~ ~.0"
        )
        assert waldo.sh(script).stdout == "a\nb\n"
        assert home.exists()


def test_a_path_rewritten_during_an_open_with_no_access_mode_reaches_nothing(waldo, home, workspace):
    (home / ".kept").write_text("as it was")
    (workspace / "flip.c").write_text(r"""
        #include <fcntl.h>
        #include <pthread.h>
        #include <string.h>
        #include <unistd.h>
        char path[16] = "/dev/null";
        void *flip(void *arg) {
            for (unsigned i = 0;; i++) {
                strcpy(path, i % 2 ? "/dev/null" : "../.kept");
                usleep(1);
            }
        }
        int main(void) {
            pthread_create(&(pthread_t){0}, 0, flip, 0);
            for (int i = 0; i < 5000; i++)
                close(open(path, O_ACCMODE | O_TRUNC));
        }""")
    bare(waldo, "gcc", "-pthread", "flip.c", "-o", "flip")
    waldo.exec("./flip", check=True)
    assert (home / ".kept").read_text() == "as it was"
    assert wait_for(lambda: bare(waldo, "./flip") and not (home / ".kept").read_text(), timeout=120)


def test_another_terminal_cannot_be_opened_for_its_ioctls_alone(waldo):
    screen, terminal = os.openpty()
    resize = python(
        f"t = checked(libc.syscall(437, -100, b'{os.ttyname(terminal)}', struct.pack('QQQQ', 3, 0, 0, 0), 32))\n"
        "import termios; termios.tcsetwinsize(t, (7, 7))"
    )
    try:
        waldo.exec(*resize)
        assert os.get_terminal_size(terminal) != (7, 7)
        bare(waldo, *resize)
        assert os.get_terminal_size(terminal) == (7, 7)
    finally:
        os.close(screen)
        os.close(terminal)


@pytest.mark.parametrize(
    "move", ["mv d/b $T/b", "mv d $T/d; cd $T; mv d/b b", "mv d/a $T/b; ln $T/b $T/c; mv $T/c d/a"]
)
def test_a_file_has_no_name_both_in_the_workspace_and_in_scratch_space(waldo, home, workspace, move):
    def written_through(run):
        shutil.rmtree(workspace / "d", ignore_errors=True)
        bare(waldo, "bash", "-c", "mkdir d; echo kept >d/a; ln -f d/a d/b; ln -f d/a other")
        run(f"T=${{TMPDIR:-$HOME}}; {move}; echo changed >$T/b")
        return "changed\n" in [path.read_text() for path in (workspace / "other", *workspace.glob("d/a"))]

    assert not written_through(waldo.sh)
    assert written_through(lambda script: bare(waldo, "bash", "-c", script))


AFTER_REMOVAL = {
    "write": "open(again, 'w').write('changed')",
    "truncate": "os.truncate(again, 0)",
    "chmod": "os.chmod(again, 0o666)",
}


def use_after_removal(start, path, code):
    """The program holds the file by its path alone, and goes on once the test has removed it."""
    hold = f"again = f'/proc/self/fd/{{os.open(\"{path}\", os.O_PATH)}}'; print(flush=True); input()\n"
    with start(*python(hold + code), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as program:
        program.stdout.readline()
        os.unlink(path)
        return program.communicate("\n")[0].strip()


def starters(waldo):
    return partial(waldo.spawn, "exec", "--"), lambda *argv, **options: subprocess.Popen(argv, **options)


@pytest.mark.parametrize("name", AFTER_REMOVAL)
def test_anothers_temporary_file_stays_theirs_once_it_is_removed(waldo, name):
    for start, expected in zip(starters(waldo), ["EACCES", ""], strict=True):
        theirs, path = tempfile.mkstemp(dir="/dev/shm")
        with open(theirs):
            assert use_after_removal(start, path, AFTER_REMOVAL[name]) == expected


def test_a_closed_file_stays_closed_once_it_is_removed(waldo, workspace):
    waldo.configure(secret_stores=workspace / "key")
    for start, expected in zip(starters(waldo), ["EACCES", "secret"], strict=True):
        (workspace / "key").write_text("secret")
        assert use_after_removal(start, workspace / "key", "print(open(again).read())") == expected


@pytest.mark.parametrize("folder", ["'.'", "'/dev/shm'", "os.environ['TMPDIR']"])
def test_its_own_nameless_files_can_be_changed(waldo, folder):
    code = f"""import tempfile
removed, path = tempfile.mkstemp(dir={folder}); os.unlink(path)
for file in removed, os.open({folder}, os.O_TMPFILE | os.O_RDWR), os.memfd_create("a/b"):
    os.fchmod(file, 0o640); open(f"/proc/self/fd/{{file}}", "w").write("x"); print(os.read(file, 1))
os.fchmod(os.pipe()[0], 0o600)"""
    assert waldo.exec(*python(code)).stdout == "b'x'\n" * 3


WAIT_AT_A_FIFO = """import threading, time
threading.stack_size(256 * 1024)
fifo, refused = os.environ.get("TMPDIR", ".") + "/fifo", []
os.mkfifo(fifo)
def wait():
    try: os.open(fifo, os.O_WRONLY)
    except OSError as error: refused.append(error)
def add_waiter():
    threading.Thread(target=wait, daemon=True).start()
"""


def test_calls_that_wait_do_not_hold_off_the_commands_end(waldo):
    code = """
for _ in range(530): add_waiter()
while not refused and len(os.listdir(f"/proc/{os.getppid()}/task")) < 514: time.sleep(0.05)
time.sleep(0.3); print("all wait", flush=True); time.sleep(60)"""
    with waldo.spawn("exec", "--", *python(WAIT_AT_A_FIFO + code)) as client:
        assert client.stdout.readline() == "all wait\n"
        (command,) = [child for warden in wardens(waldo) for child in children(warden)]
        try:
            client.kill()
            wait_for(lambda: not alive(command))
        finally:
            if alive(command):
                os.kill(command, 9)


@pytest.mark.parametrize("descriptors", [300, 301])
def test_calls_that_wait_do_not_starve_the_guard_of_descriptors(waldo, workspace, descriptors):
    bare(waldo, "bash", "-c", "git init -q; git config core.hooksPath checks; mkdir checks")
    waldo("start", check=True)
    resource.prlimit(waldo.status()["launcher_pid"], resource.RLIMIT_NOFILE, (descriptors, descriptors))
    code = """
while len(refused) < 5: add_waiter(); time.sleep(0.005)
time.sleep(0.3)
try: os.symlink("x", ".envrc")
except OSError: pass
print(flush=True); input()
open("checks/pre-commit", "w")"""
    with waldo.spawn("exec", "--", *python(WAIT_AT_A_FIFO + code), stdin=subprocess.PIPE) as client:
        client.stdout.readline()
        with open(next(path for path in files_below(waldo.dir) if path.name == "fifo")):
            wait_for(lambda: all(len(os.listdir(f"/proc/{warden}/task")) <= 2 for warden in wardens(waldo)))
            assert client.communicate("\n")[0] == "EACCES\n"
    assert not os.listdir(workspace / "checks")


SWAP_FOLDER = """os.chdir(os.environ["TMPDIR"]); os.mkdir("d"); os.symlink(sys.argv[1], "link")
while True: libc.renameat2(-100, b"d", -100, b"link", 2)"""
BIND_MANY = """import socket, time
os.chdir(os.environ["TMPDIR"])
while not os.path.lexists("link"): time.sleep(0.01)
bound = 0
for n in range(10**6):
    try: socket.socket(socket.AF_UNIX).bind(f"d/{n}"); bound += 1
    except OSError: pass
    if n >= 1500 and bound: break
print("some were bound" if bound else "none")"""


def test_a_job_cannot_redirect_a_socket_while_it_is_bound(waldo, workspace):
    hooks = workspace / ".git/hooks"
    hooks.mkdir(parents=True)
    swap = call("exec", argv=[*python(SWAP_FOLDER), str(hooks)], background=True)
    task = waldo.play(swap, call("exec", argv=python(BIND_MANY)), "done")
    assert "some were bound" in task.results[1]["text"]
    assert not os.listdir(hooks)


def test_a_session_forgets_its_shared_memory_when_waldo_ends(waldo, workspace):
    """After a restart of the machine, the same number is another program's."""
    waldo.play(call("shell", command="ipcmk -M 99 | grep -o '[0-9]*$' >id"), "done")
    waldo("stop", check=True)
    task = waldo.play(call("shell", command="ipcrm -m $(cat id); echo tried-$((1 + 1))"), "done", flags=["--continue"])
    assert bare(waldo, "bash", "-c", "ipcrm -m $(cat id)").returncode == 0
    assert "tried-2" in task.results[0]["text"]


def test_a_dual_stack_listener_cannot_share_an_outside_servers_port(waldo):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as theirs:
        address = "::", theirs.getsockname()[1]
        options = "family=socket.AF_INET6, reuse_port=True, dualstack_ipv6=True"
        share = python(f"import socket; socket.create_server({address}, {options})")
        if bare(waldo, *share).returncode != 0:
            pytest.skip("this system has no IPv6")
        assert waldo.exec(*share).stdout.strip() == "EADDRINUSE"


def test_each_command_of_a_session_finds_home_as_it_is_now(waldo, home):
    waldo.configure(read_home="yes")
    (home / "first").write_text("one\n")

    def after(change):
        return lambda _: (change(), shell("cat ~/first ~/.first ~/second 2>/dev/null; echo end"))[1]

    def replace():
        (home / ".new").write_text("three\n")
        (home / ".new").rename(home / "second")

    changes = (
        lambda: None,
        lambda: None,
        lambda: (home / "second").write_text("two\n"),
        lambda: (home / "first").rename(home / ".first"),
        replace,
    )
    with Model(*map(after, changes), "done") as model:
        task = model.run(waldo)
    read = [result["text"].partition("end")[0].split() for result in task.results]
    assert read == [["one"], ["one"], ["one", "two"], ["two"], ["three"]]


def test_only_four_wardens_stay_after_a_crowd(waldo, workspace):
    meet = shell("touch $$; until test -e go; do sleep 0.05; done")
    clients = [waldo.spawn("run", "meet", env=waldo.script(meet, "done")) for _ in range(7)]
    wait_for(lambda: len(os.listdir(workspace)) == 7)
    assert len(wardens(waldo)) == 7
    (workspace / "go").touch()
    for client in clients:
        client.communicate()
    wait_for(lambda: len(wardens(waldo)) == 4)


def test_the_warden_of_a_lone_command_does_not_stay(waldo):
    warden = int(waldo.sh("echo $PPID", check=True).stdout)
    wait_for(lambda: not alive(warden))
