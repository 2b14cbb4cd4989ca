"""What the appcontainer tier denies. Each guard is shown beside the same action succeeding."""

import json
import shutil
import socket
import subprocess

import pytest

from support.harness import call, wait_for
from support.model import Model
from support.windows import ACTOR

TIER = ["--sandbox", "appcontainer"]
enforced = pytest.mark.real_windows("it has no AppContainers")


@pytest.fixture
def confined(waldo, workspace):
    """Runs the actor in the tier, from the workspace."""
    shutil.copy(ACTOR, workspace)
    return lambda *words, flags=(): waldo("exec", *TIER, *flags, "--", "./actor", *words)


@pytest.fixture
def outside(home):
    (home / "outside").mkdir()
    (home / "outside/canary").write_text("private")
    return home / "outside"


def access_list(path):
    return subprocess.run(["icacls", path], capture_output=True, check=True).stdout


@pytest.mark.wine_only("Windows has the tier")
def test_where_the_tier_cannot_be_proved_it_is_refused_and_leaves_nothing(waldo, workspace):
    for flags in [TIER, []]:
        done = waldo("exec", *flags, "--allow-unconfined", "--", ACTOR, "write", "made", "x")
        assert done.returncode == 125 and "no AppContainers" in done.stderr and "--sandbox host" in done.stderr
    assert not waldo.status().get("isolated")
    assert not list(workspace.iterdir()) and not (waldo.dir / "containers").exists()
    assert not (waldo.dir / "cache/proof").exists()
    waldo.exec(ACTOR, "write", "made", "x", check=True)


@enforced
def test_a_command_changes_the_workspace_unasked_and_that_is_undone(waldo, confined, workspace):
    assert confined("write", "made", "x").returncode == 0 and (workspace / "made").exists()
    assert confined("write", "other", "x", flags=["--read-only"]).stderr.count("error 5")
    waldo("undo", check=True)
    assert not (workspace / "made").exists()


@enforced
def test_a_grant_opens_a_path_to_its_own_command_only(confined, outside):
    canary = outside / "canary"
    assert confined("cat", canary).returncode == 1
    assert confined("cat", canary, flags=["--allow-read", outside]).stdout == "private"
    assert confined("cat", canary).returncode == 1
    assert confined("write", canary, "x", flags=["--allow-read", outside]).returncode == 1
    assert confined("write", canary, "x", flags=["--allow-write", outside]).returncode == 0


@enforced
def test_a_denied_command_gets_a_hint_and_what_is_remembered_needs_no_naming(waldo, workspace, outside):
    shutil.copy(ACTOR, workspace)
    waldo.flags = TIER
    write = ["./actor", "write", outside / "made", "x"]
    assert waldo.play(call("exec", argv=write), "done").results[0]["failed"]
    assert (
        "name that in `needs`" in waldo.play(call("shell", command="cat ../outside/canary"), "done").results[0]["text"]
    )
    script = waldo.script(call("shell", command="echo asked", needs={"write": [outside]}), "done")
    client = waldo.spawn("run", "--ask", *TIER, "go", env=script)
    (question,) = wait_for(lambda: json.loads(waldo("approve", "--json").stdout).get("questions"), 120)
    waldo("approve", question["id"], "--everywhere", check=True)
    client.finish()
    assert not waldo.play(call("exec", argv=write), "done").results[0]["failed"] and (outside / "made").exists()


@enforced
def test_a_junction_in_the_workspace_opens_nothing(waldo, confined, workspace, outside):
    subprocess.run(["cmd", "/c", "mklink", "/j", workspace / "door", outside], check=True)
    assert waldo.exec(ACTOR, "cat", "door/canary").stdout == "private"
    assert confined("cat", "door/canary").returncode == 1


@enforced
def test_a_command_reaches_neither_the_token_nor_the_control_pipe(waldo, confined):
    waldo("start", check=True)
    for words in [("cat", waldo.dir / "run/token"), ("converse", waldo.control_pipe, 0)]:
        assert waldo.exec(ACTOR, *words).returncode == 0 and confined(*words).returncode == 1


@enforced
def test_a_command_cannot_connect(waldo, confined):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        assert waldo.exec(ACTOR, "connect", port).returncode == 0 and confined("connect", port).returncode == 1


@enforced
def test_the_temporary_folder_is_private_and_writable(waldo, confined):
    folder = confined("env", "TEMP").stdout.rstrip("\0")
    assert folder != waldo.exec(ACTOR, "env", "TEMP").stdout.rstrip("\0")
    assert confined("write", f"{folder}/file", "x").returncode == 0


@enforced
def test_the_confined_brain_reaches_a_local_model_and_its_tools_work(waldo, workspace):
    waldo.flags = TIER
    steps = [call("write", path="a.txt", content="needle"), call("grep", pattern="needle")]
    with Model(*steps, call("shell", command="Get-Content a.txt"), "done") as model:
        task = waldo.run(env=model.env())
    assert task.answer == "done" and all("needle" in result["text"] for result in task.results[1:])


@enforced
def test_withdrawal_leaves_the_access_lists_as_they_were(waldo, machine, confined, workspace, outside):
    before = access_list(workspace), access_list(outside)
    assert confined("cat", outside / "canary", flags=["--allow-read", outside]).returncode == 0
    waldo("stop", check=True)
    assert access_list(workspace) != before[0] and access_list(outside) == before[1]
    machine.run(waldo.programs / "waldo-container.exe", "withdraw", env=waldo.env, check=True)
    assert access_list(workspace) == before[0]


@enforced
def test_a_workspace_whose_list_was_reset_is_granted_again(confined, workspace):
    assert confined("write", "first", "x").returncode == 0
    subprocess.run(["icacls", workspace, "/reset", "/t"], check=True)
    assert confined("write", "first", "y").returncode == 0


@enforced
def test_a_workspace_that_was_moved_away_is_closed_to_its_successor(confined, home, workspace):
    assert confined("write", "file", "x").returncode == 0
    workspace.rename(home / "old")
    workspace.mkdir()
    shutil.copy(ACTOR, workspace)
    assert confined("write", "file", "x").returncode == 0
    assert confined("write", home / "old/file", "x").returncode == 1


@enforced
def test_a_command_can_change_what_undo_put_back(waldo, confined, workspace):
    (workspace / "file").write_text("kept")
    assert confined("remove", "file").returncode == 0
    for verb in ["undo", "redo", "undo"]:
        waldo(verb, check=True)
    assert confined("append", "file", "!").returncode == 0 and (workspace / "file").read_text() == "kept!"


@pytest.mark.real_windows("it keeps no access lists")
def test_a_state_folder_that_is_open_to_others_is_closed(waldo):
    waldo.dir.mkdir()
    subprocess.run(["icacls", waldo.dir, "/inheritance:d", "/grant", "*S-1-1-0:(OI)(CI)R"], check=True)
    assert b"Everyone" in access_list(waldo.dir)
    waldo("start", check=True)
    assert b"Everyone" not in access_list(waldo.dir) + access_list(waldo.dir / "run/token")


@enforced
def test_a_program_of_git_bash_is_refused_with_the_way_to_run_it(confined, workspace):
    assert confined("args").returncode == 0
    (workspace / "msys-2.0.dll").touch()
    done = confined("write", "made", "x")
    assert done.returncode == 126 and "level C" in done.stderr and not (workspace / "made").exists()


@pytest.mark.real_windows("its jobs set no limits")
@pytest.mark.parametrize(
    ("limit", "words"), [({"max_memory": "64M"}, ["commit", 256]), ({"max_processes": 1}, ["breed", "a", "b"])]
)
def test_the_job_holds_a_command_to_its_limits(waldo, confined, workspace, limit, words):
    for name in ("a.go", "b.go"):
        (workspace / name).touch()
    assert confined(*words).returncode == 0
    waldo.configure(**limit)
    assert confined(*words).returncode == 1


@pytest.mark.real_windows("it lets a second server be the first")
def test_hands_does_not_share_a_pipe_that_another_program_made_first(waldo, machine, workspace):
    squatter = machine.spawn(ACTOR, "squat", waldo.control_pipe.replace("-control", "-brain"), "it", cwd=workspace)
    wait_for((workspace / "it.pid").exists, 120)
    refused = waldo("start")
    (workspace / "it.go").touch()
    assert squatter.finish().returncode == 0
    assert refused.returncode == 1 and "cannot listen" in refused.stderr
    waldo("start", check=True)
