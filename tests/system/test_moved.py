"""Steps, conversations and grants stay with a folder when it moves, and go to no other."""

import json
import shutil

import pytest

from support.agent import shell
from support.client import connect, open_session
from support.held import HeldSession
from support.model import Model
from support.terminal import Terminal
from support.trees import plant
from support.web import serving


@pytest.fixture
def shop(home):
    plant(home, {"code/shop/a.py": "0\n", "code/shop/src/b.py": "0\n", "notes/.keep": ""})
    return home / "code/shop"


def text(folder):
    return (folder / "a.py").read_text()


def listed(waldo, kind, folder):
    return json.loads(waldo(kind, "--json", "--here", cwd=folder, check=True).stdout)[kind]


def touch(target, name):
    return shell(f"touch {target}/{name}", needs={"why": "to test", "write": [str(target)]})


def grant(waldo, folder, target):
    """Always, in that workspace. Returns the session."""
    env = waldo.script(touch(target, "asked"), "done")
    with waldo.spawn("run", "--json", "--ask", "go", env=env, cwd=folder) as task:
        for event in map(json.loads, task.stdout):
            if event["type"] == "question":
                waldo("approve", event["id"], "--always", check=True)
    assert task.returncode == 0
    return event["session"]


def is_granted(waldo, folder, target):
    return waldo.play(touch(target, "unasked"), "done", cwd=folder).returncode == 0


def has_nothing(waldo, folder, target):
    return (
        "Undid" not in waldo("undo", cwd=folder).stdout
        and "no session" in waldo.play("done", flags=["--continue"], cwd=folder).stderr
        and not is_granted(waldo, folder, target)
    )


@pytest.mark.parametrize("old, new", [("code/shop", "code/store"), ("code/shop", "store"), ("code", "projects")])
def test_steps_follow_a_move_and_the_move_back(waldo, home, shop, old, new):
    moved = home / new / shop.relative_to(home / old)
    waldo.sh("echo 1 > a.py; rm -r src", cwd=shop, check=True)
    waldo.sh("echo 2 > code/shop/a.py", cwd=home, check=True)
    waldo.sh("echo mine > unrelated", cwd=home, check=True)
    (home / old).rename(home / new)
    assert "--- a/a.py\n+++ b/a.py\n" in waldo("diff", 1, cwd=moved, check=True).stdout
    waldo("undo", cwd=moved, check=True)
    assert text(moved) == "1\n"
    waldo.sh("echo 3 > a.py", cwd=moved, check=True)
    (home / new).rename(home / old)
    for expected in "1\n", "0\n":
        waldo("undo", cwd=shop, check=True)
        assert text(shop) == expected
    assert (shop / "src/b.py").exists() and (home / "unrelated").exists() and not (home / new).exists()


def test_steps_follow_a_move_that_leaves_a_link_behind(waldo, home, shop):
    waldo.sh("echo 1 > a.py", cwd=shop, check=True)
    (home / "code").rename(home / "projects")
    (home / "code").symlink_to("projects")
    waldo("undo", cwd=home / "projects/shop", check=True)
    assert text(home / "projects/shop") == "0\n"


def test_a_conversation_and_its_grants_follow_and_the_model_is_told(waldo, home, shop):
    (home / "code/lib").mkdir()
    session = grant(waldo, shop, home / "code/lib")
    waldo.sh('mkdir -p "$XDG_CACHE_HOME"; echo kept > "$XDG_CACHE_HOME/mark"', cwd=shop, check=True)
    (home / "code").rename(home / "projects")
    shop, lib = home / "projects/shop", home / "projects/lib"
    with Model(shell("touch resumed"), "done") as model:
        assert model.run(waldo, flags=["--resume", session]).returncode == 0
    assert f"The workspace has moved to {shop}." in model.requests[0].text
    assert (shop / "resumed").exists()
    assert waldo.play("done", flags=["--continue"], cwd=shop).session == session
    assert [each["workspace"] for each in listed(waldo, "sessions", shop)] == [str(shop)]
    assert [each["target"] for each in listed(waldo, "grants", shop)] == [str(lib)]
    assert is_granted(waldo, shop, lib)
    assert waldo.sh('cat "$XDG_CACHE_HOME/mark"', cwd=shop).stdout == "kept\n"


def test_an_open_conversation_goes_along_at_its_next_turn(waldo, home, shop):
    waldo("start", check=True)
    with connect(waldo) as client:
        session = open_session(client, waldo, waldo.script(shell("touch made"), "done"), workspace=str(shop))
        events = client.start("subscribe", session=session)
        shop.rename(home / "store")
        shop.mkdir()
        client.ask("turn", session=session, kind="prompt", prompt="go")
        events.until("turn_ended")
    assert (home / "store/made").exists() and not (shop / "made").exists()


@pytest.mark.parametrize("aside", ["code/old", "archive/2019/shop"])
def test_a_new_folder_at_the_old_path_gets_nothing(waldo, home, shop, aside):
    grant(waldo, shop, home / "notes")
    waldo.sh("rm a.py", cwd=shop, check=True)
    (home / aside).parent.mkdir(parents=True, exist_ok=True)
    shop.rename(home / aside)
    shop.mkdir()
    assert has_nothing(waldo, shop, home / "notes")
    waldo.sh("touch new", cwd=shop, check=True)
    waldo("stop", check=True)
    waldo("undo", cwd=home / aside, check=True)
    assert text(home / aside) == "0\n" and [path.name for path in shop.iterdir()] == ["new"]
    assert is_granted(waldo, home / aside, home / "notes")


def test_a_restored_copy_stands_in_until_the_original_turns_up(waldo, home, shop):
    session = grant(waldo, shop, home / "notes")
    waldo.sh("echo 1 > a.py", cwd=shop, check=True)
    original = home / ".hidden/shop"
    original.parent.mkdir()
    shop.rename(original)
    shutil.copytree(original, shop)
    assert is_granted(waldo, shop, home / "notes") and waldo("undo", "-n", cwd=shop).returncode == 0
    waldo.sh("touch later", cwd=shop, check=True)
    waldo("undo", 2, cwd=original, check=True)
    assert (text(original), text(shop)) == ("0\n", "1\n")
    assert [each["id"] for each in listed(waldo, "sessions", original)] == [session]
    assert "later" not in waldo("history", cwd=original).stdout and not is_granted(waldo, shop, home / "notes")
    waldo("undo", cwd=shop, check=True)
    assert not (shop / "later").exists()


def test_a_command_gains_no_grant_by_swapping_folders(waldo, home, shop):
    grant(waldo, shop, home / "notes")
    thief = home / "code/thief"
    thief.mkdir()
    swap = shell(f"cd {home}/code && mv shop t && mv thief shop && mv t thief")
    task = waldo.play(swap, touch(home / "notes", "stolen"), "done", flags=["--allow-write", home / "code"], cwd=thief)
    assert text(thief) == "0\n" and task.returncode == 4 and not (home / "notes/stolen").exists()
    assert not is_granted(waldo, shop, home / "notes") and is_granted(waldo, thief, home / "notes")


def test_a_step_that_moved_a_workspace_is_undone_with_those_before_it(waldo, home, shop):
    waldo.sh("touch mark", cwd=home, check=True)
    waldo("snapshot", "mark", cwd=home, check=True)
    waldo.sh("echo 1 > a.py", cwd=shop, check=True)
    waldo.sh("mv code/shop store", cwd=home, check=True)
    waldo.sh("echo 2 > a.py", cwd=home / "store", check=True)
    assert "code/shop -> store/" in waldo("history", cwd=home).stdout
    waldo("undo", "--to", "mark", cwd=home, check=True)
    assert text(shop) == "0\n" and not (home / "store").exists()


@pytest.mark.parametrize("used_first", [False, True])
def test_a_folder_from_another_disk_is_adopted(waldo, home, shop, used_first):
    session = grant(waldo, shop, home / "notes")
    waldo.sh("echo 1 > a.py", cwd=shop, check=True)
    waldo.sh("echo mine > unrelated", cwd=home, check=True)
    copy = shutil.copytree(shop, home / "disk/shop")
    assert "still there" in waldo("adopt", shop, cwd=copy).stderr
    shutil.rmtree(shop)
    refused = waldo("undo", cwd=copy)
    assert refused.returncode == 1 and f"`waldo adopt {shop}`" in refused.stderr
    assert "no workspace" in waldo("adopt", home / "never", cwd=copy).stderr
    if used_first:
        waldo.sh("touch first", cwd=copy, check=True)
    waldo("adopt", shop, cwd=copy, check=True)
    for _ in range(1 + used_first):
        waldo("undo", cwd=copy, check=True)
    assert text(copy) == "0\n" and not (copy / "first").exists() and (home / "unrelated").exists()
    assert waldo.play("done", flags=["--continue"], cwd=copy).session == session
    assert is_granted(waldo, copy, home / "notes")


@pytest.mark.parametrize("script", ["echo 1 > a.py", "rm a.py", "echo 1 > a.py; rm src/b.py"])
def test_a_journal_that_holds_no_identity_follows_by_its_records(waldo, home, shop, script):
    grant(waldo, shop, home / "notes")
    waldo.sh(script, cwd=shop, check=True)
    waldo("stop", check=True)
    (waldo.dir / "places").unlink()
    shop.rename(home / "store")
    shop.mkdir()
    assert has_nothing(waldo, shop, home / "notes")
    waldo("undo", cwd=home / "store", check=True)
    assert text(home / "store") == "0\n" and is_granted(waldo, home / "store", home / "notes")


def test_an_open_terminal_keeps_to_its_folder_and_not_to_the_path(waldo, home, shop):
    with Terminal(waldo, cwd=shop, env=waldo.script(shell("echo 1 >>a.py"), "appended")) as terminal:
        terminal.enter("first")
        terminal.expect("takes back all")
        moved = shop.rename(home / "store")
        shop.mkdir()
        terminal.enter("/history")
        terminal.expect("changed a.py")
        terminal.enter("/new")
        terminal.enter("second")
        terminal.expect("takes back all", 2)
    assert text(moved) == "0\n1\n1\n" and not any(shop.iterdir())


def test_a_running_server_keeps_to_its_folder_and_not_to_the_path(waldo, home, shop):
    waldo.sh("echo 1 >a.py", cwd=shop, check=True)
    with serving(waldo, cwd=shop) as server:
        moved = shop.rename(home / "store")
        shop.mkdir()
        assert server.post("sessions")["workspace"] == server.get("status")["workspace"] == str(moved)
        assert server.post("undo")["applied"] and text(moved) == "0\n"


@pytest.mark.parametrize("moved", [True, False], ids=["moved", "made anew"])
def test_a_turn_runs_nothing_in_a_folder_that_took_its_moved_workspaces_path(waldo, home, shop, moved):
    def replace(_):
        shop.rename(home / "store") if moved else shutil.rmtree(shop)
        plant(shop, {"a.py": "another project\n"})
        return shell("echo 1 >a.py")

    with Model(shell("true"), replace, "done") as model:
        task = model.run(waldo, cwd=shop)
    assert text(shop) == ("another project\n" if moved else "1\n")
    assert (f"has moved to {home}/store" in task.results[-1]["text"]) == moved


def test_another_agents_session_goes_along_at_its_next_call(waldo, home, shop):
    with HeldSession(waldo, workspace=str(shop)) as session:
        moved = shop.rename(home / "store")
        shop.mkdir()
        session.call(shell("touch made"))
    assert (moved / "made").exists() and not (shop / "made").exists()
