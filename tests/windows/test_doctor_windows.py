"""The trial of the appcontainer tier, its rollback, and the first run's offer."""

import json
import shlex
from types import SimpleNamespace

import pytest

from support.harness import wait_for
from support.terminal import Terminal
from support.windows import ACTOR, BIN, START_WINE

REFUSES = pytest.mark.wine_only("Windows passes the trial")
WRITE = ["exec", "--allow-unconfined", "--", ACTOR, "write", "made.txt", "new"]


def trial(waldo):
    done = waldo("doctor", "--windows-appcontainer", "--json")
    report = json.loads(done.stdout)
    assert done.returncode == (0 if report["ok"] else 1)
    return {check["name"]: check for check in report["checks"]}


def named(checks, status):
    return {name for name, check in checks.items() if check["status"] == status}


def config(waldo):
    path = waldo.dir / "config.ini"
    return path.read_text() if path.exists() else ""


@REFUSES
def test_the_doctor_finds_by_trying_that_wine_enforces_nothing(waldo):
    checks = trial(waldo)
    assert named(checks, "ok") == {"settings", "service", "pipes", "token"}
    assert named(checks, "warning") == {"amsi", "firewall"}
    assert named(checks, "failed") == {"tier", "profile", "container", "stranger", "brain", "command", "session"}
    assert "a stranger could open" in checks["stranger"]["detail"]
    assert all(checks[name]["remedy"] for name in named(checks, "failed") | named(checks, "warning"))


@REFUSES
def test_a_failed_trial_turns_the_tier_off_and_keeps_the_other_settings(waldo):
    waldo.dir.mkdir(exist_ok=True)
    (waldo.dir / "config.ini").write_text("# mine\nsandbox = AppContainer\nmodel = kept\n")
    done = waldo("doctor", "--windows-appcontainer")
    assert done.returncode == 1 and "tier is off" in done.stderr and "config set sandbox host" in done.stderr
    assert config(waldo) == "# mine\nmodel = kept\n"
    assert not (waldo.dir / "containers").exists() and not (waldo.dir / "run/token").exists()


@pytest.mark.real_windows("it has no AppContainers")
def test_the_trial_passes_and_turns_nothing_on_by_itself(waldo):
    checks = trial(waldo)
    assert set(checks) - named(checks, "ok") <= {"amsi", "firewall", "devices"}, checks
    assert "S-1-15-2-" in checks["profile"]["detail"] and "S-1-15-2-" in checks["workspace"]["detail"]
    assert "sandbox" not in config(waldo)


def test_with_host_chosen_no_appcontainer_is_made_but_the_doctor_still_tries_one(waldo):
    waldo.configure(sandbox="host")
    refused = waldo("exec", "--sandbox", "appcontainer", "--", ACTOR, "args")
    assert refused.returncode == 125 and "sandbox = host" in refused.stderr
    assert not (waldo.dir / "containers").exists()
    assert "sandbox = host" not in trial(waldo)["tier"]["detail"]
    assert config(waldo).strip() == "sandbox = host" and not (waldo.dir / "trial").exists()


def test_what_the_doctor_tries_in_an_appcontainer_succeeds_outside_one(machine):
    for check in ["loopback", "devices"]:
        machine.run(BIN / "waldo-container.exe", check, check=True)


def at_a_terminal(waldo, answer):
    """The exit status of a command that writes a file, and all that was shown."""
    machine = waldo.machine
    host = SimpleNamespace(home=waldo.dir, workspace=waldo.workspace, env=machine.environment(waldo.env))
    with Terminal(
        host, shell=shlex.join([*START_WINE, *machine.words([waldo.programs / "waldo.exe", *WRITE])])
    ) as terminal:
        if answer:
            terminal.until(lambda text: "Use the host tier?" in text, 120)
            terminal.press(answer, "Enter")
        wait_for(terminal.status_file.exists, 120)
        return terminal.wait(), terminal.text()


@REFUSES
def test_the_first_run_offers_host_and_runs_nothing_unless_it_is_taken(waldo, workspace):
    status, shown = at_a_terminal(waldo, "yes")
    assert status == 125 and "stranger" in shown and "ISOLATES NOTHING" in shown, shown
    assert config(waldo) == "" and not (workspace / "made.txt").exists()
    status, shown = at_a_terminal(waldo, "Down")
    assert status == 0 and "sandbox = host" in config(waldo) and (workspace / "made.txt").exists(), shown
    status, shown = at_a_terminal(waldo, None)
    assert status == 0 and "stranger" not in shown, shown


def test_with_no_tier_chosen_and_no_terminal_nothing_runs(waldo, workspace):
    done = waldo(*WRITE)
    assert done.returncode == 125 and "sandbox" in done.stderr
    assert config(waldo) == "" and not (workspace / "made.txt").exists()
