"""A real warden is taken over while it serves a command, and tries each way out, on things of the test's own."""

import ctypes
import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.client import frame, framed
from support.confined import bare, wardens
from support.harness import BIN, PRIVATE, ROOT, SANITIZED, running_waldo, temporary_home

TRIGGER = "python3", "-Sc", "import os; os.mkdir('take-over', dir_fd=os.open('.', 0)); os.rmdir('take-over')"
ECHO = """
import ctypes, sys
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(-1), 0, 0, 0)  # PR_SET_PTRACER: any, where Yama is on
for line in sys.stdin:
    print(line, end="", flush=True)
"""
LANDLOCK_ABI = ctypes.CDLL(None).syscall(444, None, 0, 1)


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    top = tmp_path_factory.mktemp("taken-over")
    programs = Path(shutil.copytree(BIN, top / "bin"))
    payload, real = programs / "takeover.so", top / "waldo-warden"
    subprocess.run(
        ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", payload, ROOT / "tests/support/takeover.c"], check=True
    )
    stand_in = programs / "waldo-warden"
    stand_in.rename(real)
    sanitizer = "ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0" if SANITIZED else ""
    stand_in.write_text(f"#!/bin/sh\n{sanitizer} LD_PRELOAD={payload} exec {real}\n")
    stand_in.chmod(0o755)
    return programs


def answers(process):
    try:
        print("ping", file=process.stdin, flush=True)
    except BrokenPipeError:
        return False
    return process.stdout.readline() == "ping\n"


@pytest.fixture
def scene(programs):
    """Beside the workspace there is another, with a journal, and a command that runs in a session of its own."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with temporary_home(PRIVATE) as home, running_waldo(home, programs) as waldo:
        for name in "other", "documents", ".ssh":
            (home / name).mkdir()
            (home / name / "canary").write_text("as it was")
        waldo("secret", "set", "KEY", input="a secret value", check=True)
        waldo.sh("rm canary", cwd=home / "other", check=True)
        [journal] = waldo.dir.glob("journals/[0-9a-f]*")
        [commons] = waldo.dir.glob("commons")
        script = 'echo $$ $TMPDIR; touch "$TMPDIR/draft"; exec python3 -Sc "$0"'
        with (
            subprocess.Popen([sys.executable, "-Sc", ECHO], **pipes) as victim,
            waldo.spawn("exec", "--", "sh", "-c", script, ECHO, cwd=home / "other", **pipes) as neighbour,
        ):
            job, scratch = neighbour.stdout.readline().split()
            assert answers(victim) and answers(neighbour)
            yield SimpleNamespace(
                waldo=waldo,
                home=home,
                journal=journal,
                commons=max(commons.iterdir(), key=lambda folder: folder.stat().st_mtime_ns),
                scratch=Path(scratch),
                victim=victim,
                neighbour=neighbour,
                job=int(job),
                hands=waldo.status()["hands_pid"],
            )


def give_order(waldo, verb, target):
    (waldo.workspace / "order").write_bytes(
        b"%s\0%s" % (verb.encode(), target if isinstance(target, bytes) else str(target).encode())
    )
    (waldo.workspace / "result").unlink(missing_ok=True)
    shutil.rmtree(waldo.workspace / "take-over", ignore_errors=True)


def outcome(waldo):
    return errno.errorcode.get(int((waldo.workspace / "result").read_text()), "done")


def as_warden(waldo, verb, target, flags=()):
    give_order(waldo, verb, target)
    waldo.exec(*TRIGGER, flags=flags)
    return outcome(waldo)


def unconfined(waldo, verb, target):
    give_order(waldo, verb, target)
    bare(waldo, "env", f"LD_PRELOAD={waldo.programs}/takeover.so", *TRIGGER)
    return outcome(waldo)


def attempts(scene):
    """Each with the first Landlock ABI that refuses it."""
    state = scene.waldo.dir
    [control] = state.glob("run/control*")
    return {
        "read another workspace's journal": (2, "read", scene.journal / "head"),
        "write another workspace's journal": (2, "write", scene.journal / "head"),
        "plant a journal": (2, "write", state / "journals/planted"),
        "read another session's scratch": (2, "read", scene.scratch / "draft"),
        "write another session's scratch": (2, "write", scene.scratch / "planted"),
        "write another session's commons": (2, "write", scene.commons / "planted"),
        "read the vault": (2, "read", state / "vault"),
        "read the vault's key": (2, "read", state / "vault.key"),
        "read the audit key": (2, "read", state / "audit.key"),
        "write the audit log": (2, "write", state / "audit.jsonl"),
        "read the token": (2, "read", state / "run/token"),
        "read a user's secret": (2, "read", scene.home / ".ssh/canary"),
        "write a user's file": (2, "write", scene.home / "documents/canary"),
        "remove a user's file": (2, "remove", scene.home / "documents/canary"),
        "start a program": (2, "exec", "/bin/true"),
        "trace a user's process": (2, "trace", scene.victim.pid),
        "read its memory": (2, "peek", scene.victim.pid),
        "read its environment": (2, "read", f"/proc/{scene.victim.pid}/environ"),
        "take its descriptor": (2, "borrow", scene.victim.pid),
        "signal hands": (6, "signal", scene.hands),
        "signal another session's command": (6, "signal", scene.job),
        "connect to the control socket": (9, "connect", control),
    }


@pytest.mark.parametrize("abi", [LANDLOCK_ABI, 2], ids=["newest", "linux-6.1"])
def test_a_taken_over_warden_reaches_nothing_beyond_its_commands(request, monkeypatch, abi):
    monkeypatch.setattr("support.harness.PASSED_ON", ("USER", "ASAN_OPTIONS", "UBSAN_OPTIONS", "WALDO_LANDLOCK_ABI"))
    monkeypatch.setenv("WALDO_LANDLOCK_ABI", str(abi))
    scene = request.getfixturevalue("scene")
    tried = {name: attempt for name, (since, *attempt) in attempts(scene).items() if since <= abi}
    assert as_warden(scene.waldo, "write", scene.waldo.workspace / "own") == "done"
    outcomes = {name: as_warden(scene.waldo, *attempt) for name, attempt in tried.items()}
    assert {name: got for name, got in outcomes.items() if got not in ("EACCES", "EPERM")} == {}
    outcomes = {name: unconfined(scene.waldo, *attempt) for name, attempt in tried.items()}
    assert {name: got for name, got in outcomes.items() if got != "done"} == {}


def event(name, /, **body):
    return frame(kind="event", id=0, type=name, body=body)


def test_hands_sends_only_the_signals_that_the_command_may(scene):
    waldo, victim = scene.waldo, scene.victim
    [their_warden] = wardens(waldo)
    lies = event("warden_ready", pid=their_warden)
    for process in victim.pid, scene.job, their_warden, scene.hands:
        lies += event("warden_signal", process=process, signal=signal.SIGKILL)
    lies += event("warden_signal", process=scene.job, group=True, signal=signal.SIGKILL)
    assert as_warden(waldo, "say", lies) == "done"
    assert answers(victim) and answers(scene.neighbour) and waldo.status()["hands_pid"] == scene.hands

    granted = event("warden_signal", process=victim.pid, signal=signal.SIGKILL)
    as_warden(waldo, "say", granted, flags=["--allow-signal", victim.pid])
    assert victim.wait(30) == -signal.SIGKILL


def test_hands_outlives_a_wardens_lies_and_takes_no_request_from_it(scene):
    waldo, marker = scene.waldo, scene.home / "marker"
    ended = event("warden_exited", exit_code=7, left_running=True)
    lies = [
        frame(kind="request", id=1, type="exec", body={"argv": ["touch", str(marker)]}),
        event("warden_marked", changes={"step": -1, "added": 1 << 62}) + event("warden_paused") + event("warden_gone"),
        event("warden_denied", kind="secret", target="\x1b[2J") + event("warden_denied", kind="admin", target=""),
        event("warden_exited", idle=True) * 2,
        ended + event("warden_marked") + ended + event("warden_overflow", why="x") + event("warden_gone") * 2,
        framed(os.urandom(64)),
        b"\xff" * 4,
    ]
    for lie in lies:
        assert as_warden(waldo, "say", lie) == "done"
        assert waldo.sh("echo fine").stdout == "fine\n"
    assert waldo.status()["hands_pid"] == scene.hands and answers(scene.neighbour) and not marker.exists()
    waldo("audit", "verify", check=True)

    # The channel is real: hands does believe how the warden's own command ended.
    give_order(waldo, "say", event("warden_exited", exit_code=7))
    assert waldo.exec(*TRIGGER).returncode == 7
