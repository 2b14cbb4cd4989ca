"""Starting at login, being quiet when idle, and telling the desktop."""

import contextlib
import json
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from support.harness import BIN, alive, call, running_waldo, wait_for


def program(path, script):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def odd_waldo(home):
    """Installed in a folder whose name each format must quote."""
    with running_waldo(home, shutil.copytree(BIN, home / 'my "100%" $tools')) as waldo:
        yield waldo


def service(waldo, *args, systemd, check=True):
    calls = waldo.home / "calls"
    fake = program(waldo.home / "fake/systemctl", f'echo "$*" >>{calls}; exit {0 if systemd else 1}')
    return waldo("service", *args, "--json", env={"PATH": f"{fake.parent}:/usr/bin:/bin"}, check=check)


def test_with_systemd_a_unit_is_enabled_that_systemd_accepts(odd_waldo, home):
    assert service(odd_waldo, "status", systemd=True, check=False).returncode == 1
    state = json.loads(service(odd_waldo, "install", systemd=True).stdout)
    unit = home / ".config/systemd/user/waldo.service"
    assert state == {"installed": True, "method": "systemd", "place": str(unit), "running": True}
    assert "--user --quiet enable --now waldo.service" in (home / "calls").read_text()
    assert r'my \"100%%\" $$tools/waldo" "start"' in unit.read_text()
    verify = ["systemd-analyze", "--user", "--man=no", "verify", unit]
    verified = subprocess.run(verify, env={**odd_waldo.env, "XDG_RUNTIME_DIR": str(home)}, capture_output=True)
    assert verified.returncode == 0 and b"waldo.service" not in verified.stderr, verified.stderr


def test_without_systemd_an_autostart_entry_really_starts_it(odd_waldo, home):
    entry = Path(json.loads(service(odd_waldo, "install", systemd=False).stdout)["place"])
    assert entry == home / ".config/autostart/waldo.desktop"
    subprocess.run(["desktop-file-validate", entry], check=True)
    odd_waldo("stop", check=True)
    subprocess.run(["gio", "launch", entry], env={"HOME": str(home), "PATH": "/usr/bin:/bin"}, check=True)
    assert wait_for(lambda: odd_waldo.status()["running"])


@pytest.mark.parametrize("systemd", [True, False])
def test_uninstall_stops_it_and_keeps_what_was_stored(waldo, systemd):
    session = waldo.play("hello").session
    entry = Path(json.loads(service(waldo, "install", systemd=systemd).stdout)["place"])
    state = json.loads(service(waldo, "uninstall", systemd=systemd).stdout)
    assert not (state["installed"] or state["running"] or entry.exists())
    assert session in waldo("sessions", "--json").stdout


def test_uninstall_does_not_end_a_task(waldo):
    service(waldo, "install", systemd=False)
    waldo("run", "--detach", "go", env=waldo.script(call("shell", command="sleep 60")), check=True)
    assert "waldo stop" in service(waldo, "uninstall", systemd=False, check=False).stderr
    assert waldo.status()["turns"] == 1


def test_an_idle_pair_never_wakes(waldo):
    waldo.play(call("shell", command="echo hi >f"), "done")
    pids = [pid for name, pid in waldo.status().items() if name.endswith("_pid")]

    def switches():
        counts = []
        for task in (task for pid in pids for task in Path(f"/proc/{pid}/task").iterdir()):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # a thread has ended
                counts += [line for line in (task / "status").read_text().splitlines() if "ctxt" in line]
        return counts

    def still_for(seconds):
        before = switches()
        time.sleep(seconds)
        return switches() == before

    assert wait_for(lambda: still_for(4))
    before = switches()
    waldo.status()
    assert switches() != before


def test_sigterm_ends_commands_and_closes_the_audit_log(waldo, workspace):
    with waldo.spawn("exec", "--", "sh", "-c", "echo $$; exec sleep 60") as command:
        pid = int(command.stdout.readline())
        hands = waldo.status()["hands_pid"]
        subprocess.run(["kill", str(hands)], check=True)
        wait_for(lambda: not alive(hands))
    assert not alive(pid)
    assert '"stopped"' in (waldo.dir / "audit.jsonl").read_text().splitlines()[-1]


def test_the_log_is_cut_once_it_is_large(waldo):
    waldo("start", check=True)
    with open(waldo.dir / "waldo.log", "a") as log:
        log.write("old\n" * 300_000)
    waldo.exec("true")
    wait_for(lambda: len(waldo.log()) < 1000)
    assert (waldo.dir / "waldo.log.old").stat().st_size >= 1_200_000


def test_only_a_detached_task_notifies_when_it_asks_and_when_it_ends(waldo, home):
    shown = home / "shown"
    shown.touch()
    waldo.configure(notify_program=program(home / "tools/notifier", f'echo "$1|$2" >>{shown}'))
    waldo.play("watched")
    steps = call("shell", command="true", needs={"write": [str(home / "tools")]}), "done"
    waldo("run", "--detach", "go", env=waldo.script(*steps), check=True)
    assert wait_for(shown.read_text) == "waldo in work needs an answer|Run: waldo approve\n"
    (question,) = json.loads(waldo("approve", "--json").stdout)["questions"]
    waldo("approve", question["id"], "--deny", check=True)
    wait_for(lambda: "waldo in work has finished|Run: waldo attach " in shown.read_text())
