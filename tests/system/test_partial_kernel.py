"""A service takes all the confinement that the kernel has, and does not run where that fails."""

import errno
import json
import subprocess

import pytest

from support.confined import without
from support.processes import status_field

HOST = ["--sandbox", "host", "--allow-unconfined"]
FILES = {"read a user's file", "write a user's file", "list the root folder"}


def start_without(waldo, call, error):
    subprocess.run(without(call, error, "waldo", "start"), env=waldo.env, capture_output=True, timeout=120)


def still_able(waldo, process):
    report = json.loads(waldo("doctor", "--json", env=waldo.script("hello")).stdout)
    (check,) = (check for check in report["checks"] if check["name"] == process)
    return {attempt["what"] for attempt in check["tried"] if not attempt["denied"]}


def assert_only_the_host_tier_works(waldo):
    assert waldo.exec("true").returncode == 125
    assert waldo.play("hello", flags=HOST).answer == "hello"
    waldo.exec("touch", "made", flags=HOST, check=True)
    waldo("undo", check=True)
    assert not (waldo.workspace / "made").exists()


def test_without_landlock_seccomp_still_holds(waldo):
    start_without(waldo, "landlock_create_ruleset", errno.ENOSYS)
    assert_only_the_host_tier_works(waldo)
    assert still_able(waldo, "brain") == still_able(waldo, "gate") == FILES
    assert "brain: not confined: this process can still list the root folder" in waldo.log()


def test_without_seccomp_landlock_still_holds(waldo):
    start_without(waldo, "seccomp", errno.ENOSYS)
    assert_only_the_host_tier_works(waldo)
    for process in ("brain", "gate"):
        able = still_able(waldo, process)
        assert "start a program" in able and not able & FILES


def test_a_landlock_too_old_for_commands_still_holds_the_services(waldo):
    waldo.env["WALDO_LANDLOCK_ABI"] = "1"
    assert_only_the_host_tier_works(waldo)
    assert still_able(waldo, "brain") == still_able(waldo, "gate") == set()
    assert status_field(waldo.status()["brain_pid"], "Seccomp") == 2


@pytest.mark.parametrize("error", [errno.E2BIG, 0], ids=["refused", "ignored"])
def test_no_service_goes_on_where_landlock_is_there_and_fails(waldo, error):
    waldo.exec("touch", "made", check=True)
    waldo("stop", check=True)
    start_without(waldo, "landlock_restrict_self", error)
    status = waldo.status()
    assert not status["isolated"] and not status.get("brain_pid")
    refused = waldo("undo")
    assert refused.returncode != 0 and (waldo.workspace / "made").exists()
    assert ("entering a Landlock domain" if error else "can still list the root folder") in refused.stderr
    assert "gate: " in waldo.log()
