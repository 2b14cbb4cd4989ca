"""Admin commands. A test may not become root, so a stand-in takes sudo's place."""

import json
import subprocess

import pytest

from support.confined import Sleepers
from support.harness import Task, call, lengthening
from support.terminal import Terminal

PIN, PASSWORD = "271828", "open sesame"
SUDO = """#!/bin/sh
test "$1 $2" = "-S -k" || exit 99
{check}
while test "$1" != --; do shift; done
shift
exec "$@"
"""
ASKS = f"read -r given; test \"$given\" = '{PASSWORD}' || {{ read -r again; echo 'Sorry, try again.' >&2; exit 1; }}"


def start_with_sudo(waldo, check):
    """The stand-in covers the real one for this pair alone, in a mount namespace."""
    sudo = waldo.home / "sudo"
    sudo.write_text(SUDO.format(check=check))
    sudo.chmod(0o755)
    covered = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", sudo, "/usr/bin/sudo"]
    if subprocess.run([*covered, "true"]).returncode != 0:
        pytest.skip("it takes user namespaces and an installed sudo")
    subprocess.run([*covered, waldo.programs / "waldo", "start"], env=waldo.env, check=True)
    waldo("pin", "set", input=f"{PIN}\n", check=True)


def run_as_admin(waldo, command, password=PASSWORD, **arguments):
    step = call("shell", command=command, needs={"why": "a test", "admin": True}, **arguments)
    with waldo.spawn("run", "--json", "--ask", "go", env=waldo.script(step, "done")) as task:
        question = next(event for event in map(json.loads, task.stdout) if event["type"] == "question")
        with Terminal(waldo, "approve", "--once", question["id"]) as terminal:
            terminal.expect("PIN:")
            terminal.enter(PIN)
            terminal.expect("for sudo:")
            terminal.enter(password)
            terminal.wait()
        return Task(0, task.stdout.read(), "").results[0]["text"]


@pytest.mark.parametrize("check", [ASKS, ""], ids=["sudo reads the password", "sudo needs none"])
def test_the_command_never_sees_the_password(waldo, workspace, check):
    start_with_sudo(waldo, check)
    result = run_as_admin(waldo, "{ echo ran; cat; env; cat /proc/$PPID/cmdline; } >seen; exit 7")
    seen = (workspace / "seen").read_text()
    assert seen.startswith("ran\n") and "7" in result
    assert PASSWORD not in seen + waldo.log() + (waldo.dir / "audit.jsonl").read_text()


def test_a_wrong_password_runs_nothing_and_does_not_hang(waldo, workspace):
    start_with_sudo(waldo, ASKS)
    assert "Sorry" in run_as_admin(waldo, "touch made", password="wrong")
    assert not (workspace / "made").exists()


def test_a_timeout_ends_an_admin_commands_tree(waldo, workspace):
    start_with_sudo(waldo, ASKS)
    sleepers = Sleepers()
    for seconds in lengthening(1):
        run_as_admin(waldo, f"setsid -f {sleepers.sleep}; touch began; {sleepers.sleep}", timeout_s=seconds)
        if (workspace / "began").exists():
            break
    assert not sleepers.pids()
