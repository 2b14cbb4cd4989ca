"""What the API has beyond one folder's sessions: other workspaces, search, a turn's files, schedules and pushes."""

import contextlib
import json
import os
import sqlite3
from urllib.parse import quote

import pytest
from websocket import WebSocketTimeoutException

from support.asking import plant_note, shell
from support.harness import wait_for
from support.web import Server, serving


def within(folder):
    return f"workspace={quote(str(folder))}"


@pytest.fixture
def shop(waldo, home):
    (shop := home / "the shop").mkdir()
    waldo.play("opened", prompt="open the shop", cwd=shop)
    return shop


def test_a_workspace_is_reached_only_by_its_name_and_only_if_it_has_a_session(waldo, home, workspace, shop):
    with serving(waldo) as server:
        served, other = server.get("workspaces")["workspaces"]
        assert (served, other["path"]) == ({"path": str(workspace), "sessions": []}, str(shop))
        path = f"/v1/sessions/{other['sessions'][0]['id']}"
        assert server.request("GET", f"{path}?{within(shop)}").status == 200
        assert server.request("GET", f"{path}?{within(workspace)}").refusal == (404, "not_found")
        for folder in home, shop / "below", f"{shop}/../work/..", "the shop", "", "\ufffd":
            assert server.request("POST", f"/v1/sessions?{within(folder)}").refusal == (404, "not_found"), folder
        unstarted = server.post(f"sessions?{within(shop)}")["id"]
        assert server.request("GET", f"/v1/sessions/{unstarted}").refusal == (404, "not_found")
        assert server.get(f"sessions/{unstarted}?{within(shop)}")["workspace"] == str(shop)


@pytest.mark.parametrize("setting", [None, "read_home=yes", " Read-Home = yes"])
def test_what_the_servers_flags_open_stays_in_the_served_folder(waldo, home, workspace, shop, setting):
    note = plant_note(home)
    flags = ("--set", setting) if setting else ("--allow-read", note.parent)
    with serving(waldo, shell(f"cp {note} copy"), flags=flags) as server:
        server.finish(server.start())
        assert (workspace / "copy").exists()
        session = server.post(f"sessions?{within(shop)}")["id"]
        server.post(f"sessions/{session}/messages?{within(shop)}", prompt="go")
        assert server.question()["session"] == session and not (shop / "copy").exists()


def test_the_host_tier_stays_in_the_served_folder(waldo, shop):
    with waldo.spawn("serve", "--json", "--sandbox", "host", env=waldo.script("done")) as process:
        server = Server(process)
        assert [server.post(f"sessions?{query}")["isolated"] for query in ("", within(shop))] == [False, True]
        process.terminate()


def test_a_conversation_is_listed_found_and_opened_behind_thousands_of_newer_ones(waldo, workspace, shop):
    old = waldo.play("an old answer").session
    waldo("stop", check=True)
    with contextlib.closing(sqlite3.connect(waldo.dir / "hands.db")) as db, db:
        copy = "INSERT INTO sessions (id, workspace, turns, updated) SELECT ?, workspace, 1, updated + 1 FROM sessions"
        db.executemany(f"{copy} WHERE id = ?", [(f"{n:012x}", old) for n in range(2000)])
    with serving(waldo) as server:
        listed = [(each["path"], len(each["sessions"])) for each in server.get("workspaces?limit=5")["workspaces"]]
        assert listed == [(str(workspace), 5), (str(shop), 1)]
        assert [hit["session"]["id"] for hit in server.get("search?text=old+answer")["hits"]] == [old]
        assert server.get(f"sessions/{old}")["turns"] == 1


def test_search_is_literal_and_finds_prompts_replies_and_commands(waldo, shop):
    session = waldo.play(shell("echo 'a.c (x)' $((6 * 7))"), "So a.c (X) it is.", prompt="see A.C (x)").session
    waldo.play("abc x", prompt="abc x")
    with serving(waldo) as server:
        found = server.get(f"search?text={quote('a.c (x)')}")
        assert [(hit["before"][-4:], hit["match"]) for hit in found["hits"]] == [
            ("see ", "A.C (x)"),
            ("ho '", "a.c (x)"),
            ("So ", "a.c (X)"),
        ]
        assert {hit["session"]["id"] for hit in found["hits"]} == {session} and not found["cut"]
        assert [hit["session"]["workspace"] for hit in server.get("search?text=opened")["hits"]] == [str(shop)]


def test_a_search_hit_is_cut_between_characters(waldo):
    waldo.play("語" * 200 + "needle" + "語" * 200)
    with serving(waldo) as server:
        [hit] = server.get("search?text=NEEDLE")["hits"]
        assert set(hit["before"] + hit["after"]) == {"語"} and 20 < len(hit["before"]) < 30


def test_a_turns_changes_are_its_own_and_a_long_patch_hides_no_file(waldo, workspace):
    with serving(waldo) as server:
        session = server.post("sessions")["id"]
        for command in "echo 1 >first", "seq 200000 >big; echo 2 >small; echo 2 >>first", "echo 3 >third":
            server.post(f"sessions/{session}/messages", prompt=command, kind="shell")
            server.finish(session)

        def changes():
            listed = server.get(f"sessions/{session}/turns/2/changes")["changes"]
            return {os.path.basename(file["path"]): file.get("cut") or file["patch"][-6:] for file in listed}

        assert changes() == {"big": True, "first": " 1\n+2\n", "small": "@@\n+2\n"}
        server.post("undo", session=session, turn=2, paths=[str(workspace / "first")])
        assert (workspace / "first").read_text() == "1\n" and changes().keys() == {"big", "small"}
        for body in {"turn": 2}, {"turn": 2, "session": session, "paths": []}:
            assert server.request("POST", "/v1/undo", body).refusal == (400, "invalid")
        server.post("undo", session=session, turn=2)
        assert sorted(os.listdir(workspace)) == ["first", "third"] and not changes()


def test_a_turns_changes_are_those_that_no_undo_has_taken_back(waldo, workspace):
    job = shell("touch job; sleep 600", background=True)
    with serving(waldo, shell("echo 1 | tee one two three"), shell("echo 1 >four"), job) as server:
        server.finish(session := server.start())
        wait_for((workspace / "job").exists)

        def listed():
            changes = server.get(f"sessions/{session}/turns/1/changes")["changes"]
            return {os.path.basename(file["path"]) for file in changes} - {"job"}

        waldo("undo", "one", check=True)
        assert listed() == {"two", "three", "four"}
        server.post("undo", session=session, turn=1, paths=[str(workspace / "two")])
        assert listed() == {"three", "four"}
        (workspace / "three").write_text("my own work\n")
        server.post("undo", session=session, turn=1, skip_conflicts=True)
        assert listed() == {"three"}
        server.post("undo", session=session, turn=1, force=True)
        assert not listed() and os.listdir(workspace) == ["job"]


def test_an_undo_of_a_path_that_the_turn_did_not_touch_is_refused(waldo, workspace):
    """As is a name that is not UTF-8, once it has been through JSON."""
    with serving(waldo, shell("touch plain $'caf\\xe9'")) as server:
        server.finish(session := server.start())
        odd, plain = (file["path"] for file in server.get(f"sessions/{session}/turns/1/changes")["changes"])
        refused = server.request("POST", "/v1/undo", {"session": session, "turn": 1, "paths": [odd]})
        assert refused.refusal == (404, "not_found") and len(server.get("history")["steps"]) == 1
        assert server.post("undo", session=session, turn=1, paths=[plain])["applied"]
        assert os.listdir(workspace) == [os.fsdecode(b"caf\xe9")]


def test_a_watcher_is_told_of_changes_and_of_no_reading(waldo):
    with serving(waldo) as server, server.socket("watch=true") as socket:

        def told(seconds):
            socket.settimeout(seconds)
            try:
                return json.loads(socket.recv()) == {"type": "changed"}
            except WebSocketTimeoutException:
                return False

        assert told(60)
        wait_for(lambda: not told(0.5))
        for path in "workspaces", "history", "approvals", "grants", "inbox", "schedules", "search?text=a":
            server.get(path)
        assert not told(0.5)
        waldo.exec("true", check=True)
        assert told(60)


def test_a_schedule_has_the_terms_of_its_workspace_and_shows_no_secret(waldo, home, shop):
    env = waldo.script("ok") | {"COLOUR": "a-private-value"}
    with serving(waldo, flags=("--allow-read", plant_note(home)), env=env) as server:
        here = server.post("schedules", trigger="every", when="1h", prompt="here")["schedule"]
        there = server.post(f"schedules?{within(shop)}", trigger="watch", prompt="there")["schedule"]
        assert (len(here["terms"]["grants"]["read"]), there["terms"]["grants"]["read"]) == (1, [])
        assert there["when"] == there["terms"]["workspace"] == str(shop)
        assert "a-private-value" not in json.dumps([here, server.get("schedules")])
        for body in {"trigger": "watch", "when": str(home)}, {"trigger": "at"}, {"trigger": "cron", "when": "x"}:
            assert server.request("POST", "/v1/schedules", {"prompt": "p", **body}).refusal == (400, "invalid")
        wait_for(lambda: server.get("status")["sessions"] == 0)
