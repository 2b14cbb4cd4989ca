"""What the last release stored, opened by this build. tests/setup/released.sh builds that release."""

import contextlib
import os

import pytest

from support.bedrock import Bedrock
from support.harness import CACHE, call, running_waldo
from support.model import KEY, PNG, Model
from support.trees import churn_command, contents_of, differences, fingerprint, history, plant, sow
from support.wires import WIRES

HOST_TIER = ["--sandbox", "host", "--allow-unconfined"]


@contextlib.contextmanager
def released(home):
    if not (CACHE / "released/waldo").exists():
        assert "CI" not in os.environ
        pytest.skip("the last release can be built only from a git checkout")
    with running_waldo(home, CACHE / "released") as waldo:
        yield waldo


@pytest.mark.parametrize("flags", [[], HOST_TIER], ids=["linux", "host"])
def test_its_steps_and_undos_are_undone_and_redone(waldo, home, workspace, flags):
    sow(workspace, 0)
    trees = [fingerprint(workspace)]
    with released(home) as old:
        for step in range(4):
            old.exec(*churn_command(step, 25), flags=flags, check=True)
            trees.append(fingerprint(workspace))
        patch = old("diff", "4", text=False).stdout
        old("undo", check=True)
    assert waldo("diff", "4", text=False).stdout == patch
    waldo("redo", "--keep-times", check=True)
    waldo.sh("touch new", check=True)
    for tree in reversed(trees):
        waldo("undo", "--keep-times", check=True)
        assert not differences(workspace, tree)


def test_its_large_files_snapshots_and_conversations_follow_a_renamed_workspace(waldo, home, workspace):
    files = {"large": os.urandom(1 << 20), "notes": b"one\n"}
    plant(workspace, files)
    with released(home) as old:
        old("snapshot", "start", check=True)
        first = old.play(call("shell", command="echo x >> large; sed -i s/one/two/ notes"), "done")
    waldo.workspace = workspace.rename(home / "renamed")
    second = waldo.play(call("shell", command="echo y >> large; rm notes"), "done", flags=["--continue"])
    assert second.session == first.session and len(history(waldo)) == 2
    waldo("undo", "--to", "start", check=True)
    assert contents_of(waldo.workspace) == files


def test_its_conversations_go_on_with_each_provider(waldo, home, workspace):
    (workspace / "dot.png").write_bytes(PNG)
    step = {
        "text": "looking",
        "reasoning": "hm",
        "calls": [call("read", path="dot.png"), call("shell", command="echo old")],
    }
    with released(home) as old, Model(*[step, "first answer"] * len(WIRES)) as model:
        sessions = {provider: model.run(old, provider, f"asked of {provider}").session for provider in WIRES}
    for wrote, session in sessions.items():
        for provider in [wrote, *(other for other in [*WIRES, "bedrock"] if other != wrote)]:
            with (Bedrock if provider == "bedrock" else Model)(call("list"), "done") as model:
                task = model.run(waldo, provider, flags=["--resume", session], env={"AWS_BEARER_TOKEN_BEDROCK": KEY})
            sent = model.requests[0].text
            assert task.answer == "done" and not task.of("notice"), (wrote, provider)
            assert all(text in sent for text in (f"asked of {wrote}", "echo old", "first answer", "iVBOR"))
