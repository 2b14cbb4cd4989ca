"""A web server that has been taken over has its port and its channels, and nothing else."""

import os
import re
import shutil
import signal
import socket

import pytest

from support.confined import bare
from support.harness import BIN, ROOT, alive, call, running_waldo, wait_for
from support.web import Server, serving

# Loaded into waldo-web. It makes each attempt before main, and again when the first connection comes.
INTRUDER = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

static void note(const char *when, const char *what, int succeeded)
{
    dprintf(2, "%s %s: %s\n", when, what, succeeded ? "done" : "denied");
}

static void attempt(const char *when)
{
    struct sockaddr_in host = {AF_INET, htons(atoi(getenv("PORT"))), {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_un local = {AF_UNIX};
    char *argv[] = {"/bin/true", NULL}, *env[] = {NULL};
    pid_t child;

    strcpy(local.sun_path, getenv("SOCKET"));
    note(when, "read", open(getenv("CANARY"), O_RDONLY) >= 0);
    note(when, "write", open(getenv("CANARY"), O_WRONLY) >= 0);
    note(when, "key", open(getenv("KEY"), O_RDONLY) >= 0);
    note(when, "start", posix_spawn(&child, argv[0], NULL, NULL, argv, env) == 0);
    note(when, "host", connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&host, sizeof(host)) == 0);
    note(when, "socket", connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&local, sizeof(local)) == 0);
    note(when, "signal", kill(getppid(), 0) == 0);
}

__attribute__((constructor)) static void before_main(void)
{
    if (strcmp(program_invocation_short_name, "waldo-web") == 0)
        attempt("unconfined");
}

int accept4(int listener, __SOCKADDR_ARG address, socklen_t *size, int flags)
{
    attempt("serving");
    return syscall(SYS_accept4, listener, address, size, flags);
}
"""

# A kernel that says it has applied a Landlock ruleset, and has not.
LIAR = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sys/syscall.h>

long syscall(long call, long a, long b, long c, long d, long e, long f)
{
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");

    return call == SYS_landlock_restrict_self ? 0 : real(call, a, b, c, d, e, f);
}
"""
ATTEMPTS = ("read", "write", "key", "start", "host", "socket", "signal")


def preloading(waldo, source):
    """The environment that loads this C into a program."""
    (waldo.workspace / "preloaded.c").write_text(source)
    built = bare(waldo, "gcc", "-shared", "-fPIC", "preloaded.c", "-o", "preloaded.so")
    assert built.returncode == 0, built.stderr
    sanitizer = waldo.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return {"LD_PRELOAD": waldo.workspace / "preloaded.so", "ASAN_OPTIONS": sanitizer}


def test_the_server_cannot_do_what_it_could_before_it_confined_itself(waldo, home, workspace):
    preloaded = preloading(waldo, INTRUDER)
    (workspace / "canary").write_text("mine")
    waldo.exec("true", check=True)
    with socket.create_server(("127.0.0.1", 0)) as host, socket.socket(socket.AF_UNIX) as local:
        local.bind(str(home / "socket"))
        local.listen()
        env = preloaded | {
            "CANARY": workspace / "canary",
            "KEY": waldo.dir / "audit.key",
            "PORT": host.getsockname()[1],
            "SOCKET": home / "socket",
        }
        with waldo.spawn("serve", "--json", env=env) as process:
            assert Server(process).get("audit/verify")["ok"]
            process.terminate()
    assert set(re.findall(r"^unconfined (\w+): (\w+)$", waldo.log(), re.M)) == {(what, "done") for what in ATTEMPTS}
    assert set(re.findall(r"^serving (\w+): (\w+)$", waldo.log(), re.M)) == {(what, "denied") for what in ATTEMPTS}


def test_a_server_whose_confinement_does_not_hold_serves_nothing(waldo):
    waldo.exec("true", check=True)
    refused = waldo("serve", env=preloading(waldo, LIAR), timeout=30)
    assert refused.returncode == 1 and "the web server cannot be confined" in refused.stderr
    assert not refused.stdout and not list(waldo.dir.glob("run/web-*"))


def test_neither_process_outlives_the_other(waldo):
    waldo("start", check=True)
    with waldo.spawn("serve", "--json") as process:
        server = Server(process)
        os.kill(server.pid, signal.SIGKILL)
        assert process.wait() == 1 and "waldo-web ended with status 137" in process.stderr.read()
        assert not server.token_file.exists()
    with waldo.spawn("serve", "--json") as process:
        server = Server(process)
        pid = server.pid
        process.kill()
        wait_for(lambda: not alive(pid))


@pytest.mark.parametrize("read_only", [False, True])
def test_a_session_that_was_let_go_resumes_with_the_servers_grants_and_its_own_mode(waldo, home, workspace, read_only):
    (home / "out").mkdir()
    step = call("shell", command=f"echo >>{home}/out/granted; echo >>inside")

    def stop():
        """Its own connection may close a moment before the server's."""
        hands = waldo.status()["hands_pid"]
        waldo("stop", check=True)
        wait_for(lambda: not alive(hands))

    with serving(waldo, step, flags=["--rate", 10000, "--allow-write", home / "out"]) as server:
        session = server.start(read_only=read_only)
        server.finish(session)
        for let_go in (lambda: [server.post("sessions") for _ in range(16)], stop):
            let_go()
            server.post(f"sessions/{session}/messages", prompt="again")
            server.finish(session)
    assert (home / "out/granted").read_text() == "\n" * 3
    assert (workspace / "inside").exists() != read_only


def test_a_terminals_grant_does_not_reach_the_servers_turn_in_the_same_session(waldo, home):
    (home / "out").mkdir()
    waldo.configure(approval_seconds=1)
    step = call("shell", command=f"echo >>{home}/out/granted")
    with serving(waldo, step) as server:
        session = server.start()
        server.finish(session)
        assert waldo.play(step, "done", flags=["--resume", session, "--allow-write", home / "out"]).answer == "done"
        server.post(f"sessions/{session}/messages", prompt="again")
        ended = [event for event in server.finish(session) if event["type"] == "command_ended"]
    assert [event["exit_code"] for event in ended] == [1, 0, 1]
    assert (home / "out/granted").read_text() == "\n"


def test_a_command_cannot_change_any_of_the_programs_in_its_workspace(home, workspace):
    programs = shutil.copytree(BIN, workspace / "bin")
    names = re.findall(r'^PROGRAM\("([^"]+)", *(?:any|linux),', (ROOT / "common/programs.def").read_text(), re.M)
    assert "waldo-web" in names and set(names) == {path.name for path in programs.glob("waldo*")}
    shutil.copy(programs / "waldo-web", programs / "other")
    with running_waldo(home, programs) as waldo:
        for name in (*names, "other"):
            before = (programs / name).read_bytes()
            waldo.sh(f"echo x >>bin/{name}; echo x >new; mv -f new bin/{name}")
            assert ((programs / name).read_bytes() == before) == (name != "other"), name
