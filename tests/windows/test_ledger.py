"""Which access entries a command is given, and how long they stay. Wine takes an entry and forgets it, so
these read waldo's own record of them; test_enforcement.py has their effect."""

import json
from types import SimpleNamespace

import msgpack
import pytest

from support.windows import BIN, PROGRAMS


@pytest.fixture
def grant(machine, home, workspace):
    for name in ["Documents/letter", ".ssh/id", "AppData/Roaming/App/data", ".cargo/registry/index", "state/x"]:
        (home / name).parent.mkdir(parents=True)
        (home / name).write_text("made up")
    env = {"WALDO_HOME": home / "state"}

    def entries(name):
        listed = msgpack.unpackb((home / "state" / name).read_bytes())["entries"]
        return {entry["path"].removeprefix(machine.portable(home)): entry for entry in listed}

    def run(**needs):
        text = json.dumps(needs, default=machine.path)
        done = machine.run(PROGRAMS / "judge.exe", "grant", home, text, env=env, cwd=workspace, check=True)
        launch = json.loads(done.stdout)
        container, *capabilities = launch[1]["argv"]
        held = {path: e["access"] for path, e in entries("containers.during").items() if e["sid"] in capabilities}
        return SimpleNamespace(container=container, held=held, left=entries("containers"), caps=launch[0].get("caps"))

    yield run
    machine.run(BIN / "waldo-container.exe", "withdraw", env=env, check=True)
    assert not (home / "state/containers").exists()


def test_a_grant_is_lent_child_by_child_and_taken_back_while_toolchains_stay(grant):
    granted = grant(read=["~"])
    assert granted.held[""] == "list" and granted.held["/Documents"] == "read"
    assert not any(path.startswith(("/.ssh", "/AppData/Roaming/App")) for path in granted.held)
    assert "" not in granted.left and "/Documents" not in granted.left
    first, second = grant(), grant()
    assert first.held["/.cargo/registry"] == "read" and "/Documents" not in first.held
    assert first.left["/.cargo/registry"] == second.left["/.cargo/registry"]
    assert first.left["/work"]["sid"] == second.container and first.left["/work"]["access"] == "write"


def test_a_folder_that_was_moved_away_admits_none_who_use_its_old_name(grant, home, workspace):
    before = grant()
    for folder in [workspace, home / ".cargo/registry"]:
        folder.rename(home / f"old {folder.name}")
        folder.mkdir()
    after = grant()
    assert after.container != before.container
    assert after.left["/.cargo/registry"]["sid"] != before.left["/.cargo/registry"]["sid"]


def test_a_damaged_record_is_kept(grant, home):
    (home / "state/containers").write_bytes(b"\xc1 damaged")
    assert "/work" in grant().left and (home / "state/containers.damaged").read_bytes() == b"\xc1 damaged"
