"""PowerShell and Python. Under Wine, WALDO_TEST_INTERPRETERS names a folder with a Windows python.exe, and
pwsh.exe in its subfolder powershell, as conda-forge's win-64 packages lay them out."""

import os
from pathlib import Path

import pytest

from support.harness import ROOT, call, lengthening
from support.windows import ACTOR, WINE

FOLDER = os.environ.get("WALDO_TEST_INTERPRETERS")
pytestmark = pytest.mark.skipif(WINE and not FOLDER, reason="needs real Windows, or WALDO_TEST_INTERPRETERS")
TIERS = ["host", pytest.param("appcontainer", marks=pytest.mark.real_windows("it has no AppContainers"))]


@pytest.fixture(autouse=True)
def interpreters(waldo, machine):
    if WINE:
        waldo.env["PATH"] = ";".join(machine.words([Path(FOLDER), Path(FOLDER) / "powershell"]))
        waldo.env["WINEDLLOVERRIDES"] = machine.env["WINEDLLOVERRIDES"].replace("mscoree,", "")


@pytest.mark.parametrize("tier", TIERS)
def test_shell_runs_powershell_in_the_workspace_and_that_is_undone(waldo, workspace, tier):
    waldo.flags = ["--sandbox", tier, "--allow-unconfined"]
    (workspace / "sub [1]").mkdir()
    command = 'Write-Output "a ""b"" é $(1 + 2)"\nSet-Content -LiteralPath made.txt x # a comment\nexit 7'
    task = waldo.play(call("shell", command=command, cwd="sub [1]"), call("shell", command="No-Such-Thing"), "done")
    assert 'a "b" é 3' in task.results[0]["text"] and task.of("command_ended")[0]["exit_code"] == 7
    assert "No-Such-Thing" in task.results[1]["text"] and "PSDrive" not in task.results[1]["text"]
    assert "\x1b" not in task.results[1]["text"] and (workspace / "sub [1]/made.txt").exists()
    waldo("undo", check=True)
    assert not (workspace / "sub [1]/made.txt").exists()


@pytest.mark.parametrize("sees_above", [True, False])
def test_a_powershell_that_starts_elsewhere_is_brought_to_its_folder(waldo, machine, workspace, sees_above):
    """In an AppContainer it starts elsewhere, and sees no folder above the workspace."""
    lines = (ROOT / "hands/windows/data/prelude.ps1").read_text().splitlines()
    prelude = " ".join(line for line in lines if not line.startswith("#"))
    if not sees_above:
        prelude = prelude.replace("while (", "while ($false -and ")
    script = f"Set-Location $PSHOME; {prelude} Set-Content a x; & '{machine.path(ACTOR)}' write b x; $PWD.Drive.Name"
    drive = waldo.exec("pwsh", "-NoProfile", "-Command", script, check=True).stdout.strip()
    assert drive == (machine.path(workspace)[0] if sees_above else "work")
    assert sorted(path.name for path in workspace.iterdir()) == ["a", "b"]


@pytest.mark.parametrize("tier", TIERS)
def test_the_python_repl_keeps_its_state_through_an_error_and_is_undone(waldo, workspace, tier):
    waldo.flags = ["--sandbox", tier, "--allow-unconfined"]
    codes = ["x = 'é' * 2", "1 / 0", "print(x)", "open('made', 'w').close()"]
    task = waldo.play(*(call("repl", language="python", code=code) for code in codes), "done")
    assert "ZeroDivisionError" in task.results[1]["text"] and "éé" in task.results[2]["text"]
    assert (workspace / "made").exists()
    waldo("undo", check=True)
    assert not (workspace / "made").exists()


def test_the_python_repl_loads_libraries_while_it_listens_and_is_stopped_with_its_state(waldo):
    codes = ["import ctypes, subprocess; x = 41", "subprocess.call('cmd /c exit 3')", "while True: pass", "x + 1"]
    steps = [call("repl", language="python", code=code) for code in codes]
    for seconds in lengthening(3):
        task = waldo.play(*steps, "done", flags=["--set", f"repl_seconds={seconds}"])
        if not any(result["failed"] for result in task.results[:2]):
            break
    _, status, stopped, kept = (result["text"].strip() for result in task.results)
    assert status == "3" and "the state is kept" in stopped and kept == "42"
