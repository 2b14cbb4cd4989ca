"""The REST API and the WebSocket do what the terminal does."""

import json
import os
import re
import socket
import struct
import subprocess

import pytest
from websocket import ABNF

from support.harness import CACHE, ROOT, SANITIZED, alive, call, wait_for
from support.processes import peak_memory
from support.web import receive_until, serving

PIN = "271828"
UNSAYABLE = """
# No schema can say which times are valid.
[[operations]]
include-operation-id = "addSchedule"
checks.positive_data_acceptance.expected-statuses = ["2xx", "400", "404"]
"""


def close_code(websocket):
    while (frame := websocket.recv_frame()).opcode != ABNF.OPCODE_CLOSE:
        pass
    return struct.unpack_from("!H", frame.data)[0]


def test_a_task_is_run_shown_undone_and_redone(waldo, workspace):
    notes = workspace / "notes.txt"
    notes.write_text("old\n")
    with serving(waldo, call("shell", command="echo new >notes.txt")) as server:
        session = server.start("rewrite the notes")
        events = server.finish(session)
        assert (events[0]["prompt"], events[-1]["answer"]) == ("rewrite the notes", "done")
        assert [listed["title"] for listed in server.get("sessions")["sessions"]] == ["rewrite the notes"]

        [step] = server.get("history")["steps"]
        number = step["info"]["step"]
        assert [file["path"] for file in step["files"]] == [str(notes)]
        assert server.get(f"diff?step={number}")["patch"] == waldo("diff", number).stdout
        assert not server.post("undo", dry_run=True)["applied"] and notes.read_text() == "new\n"
        assert server.post("undo", step=float(number))["applied"] and notes.read_text() == "old\n"
        assert server.post("redo")["applied"] and notes.read_text() == "new\n"

        records = server.get(f"audit?session={session}")["records"]
        assert records == list(map(json.loads, waldo("audit", "--json", "--session", session).stdout.splitlines()))
        assert "result" in [record["type"] for record in records]
        assert server.get("audit/verify")["ok"]
        log = waldo.dir / "audit.jsonl"
        log.write_text(log.read_text().replace("echo new", "echo wen"))
        assert not server.get("audit/verify")["ok"]


def test_undo_over_later_work_is_a_conflict_until_forced(waldo, workspace):
    waldo.sh("echo step >file", check=True)
    (workspace / "file").write_text("my own work\n")
    with serving(waldo) as server:
        assert server.request("POST", "/v1/undo").refusal == (409, "conflict")
        assert (workspace / "file").read_text() == "my own work\n"
        assert server.post("undo", force=True)["applied"] and not (workspace / "file").exists()


def test_skipping_all_that_there_is_to_undo_is_a_conflict(waldo, workspace):
    waldo.sh("echo step >file", check=True)
    (workspace / "file").write_text("my own work\n")
    with serving(waldo) as server:
        refused = server.request("POST", "/v1/undo", {"skip_conflicts": True})
        assert refused.refusal == (409, "conflict") and "skip_conflicts" not in refused.text
        assert [step["info"]["undone"] for step in server.get("history")["steps"]] == [False]


def test_undo_redo_and_diff_can_keep_to_a_session_of_this_workspace(waldo, home, workspace):
    (home / "elsewhere").mkdir()
    foreign = waldo.play(call("shell", command="touch far"), "done", cwd=home / "elsewhere").session
    with serving(waldo, call("shell", command="echo a >mine")) as server:
        server.finish(session := server.start())
        waldo.sh("echo b >theirs", check=True)
        assert "mine" in server.get(f"diff?session={session}")["patch"]
        assert server.request("POST", "/v1/undo", {"session": session, "step": 2}).status >= 400
        undo = server.post("undo", session=session)["changes"]["step"]
        assert os.listdir(workspace) == ["theirs"]
        assert server.request("POST", "/v1/undo", {"step": undo}).status >= 400
        waldo("undo", check=True)
        assert server.post("redo", session=session)["kind"] == "redo" and os.listdir(workspace) == ["mine"]
        assert server.request("POST", "/v1/undo", {"session": foreign}).refusal == (404, "not_found")
    assert (home / "elsewhere/far").exists()


def test_a_workspace_whose_name_is_not_utf8_has_its_history(waldo, workspace):
    odd = workspace / os.fsdecode(b"caf\xe9")
    odd.mkdir()
    with serving(waldo, call("write", path="a", content="x"), cwd=odd) as server:
        server.finish(server.start())
        assert server.post("undo")["applied"] and not (odd / "a").exists()


def test_a_long_diff_is_cut_and_says_so(waldo):
    waldo.sh("for n in 1 2 3 4 5 6 7 8; do seq 100000 >$n; done", check=True)
    with serving(waldo) as server:
        diff = server.get("diff")
        assert diff["cut"] and len(diff["patch"]) == 4 << 20
        assert len(server.get("history")["steps"]) == 1


def test_sessions_come_and_go(waldo, home):
    elsewhere = home / "elsewhere"
    elsewhere.mkdir()
    foreign = waldo.play("hello", cwd=elsewhere).session
    with serving(waldo) as server:
        unstarted, used = server.post("sessions")["id"], server.start()
        server.finish(used)
        assert {session["id"] for session in server.get("sessions")["sessions"]} == {unstarted, used}
        for session in (unstarted, used):
            server.expect("DELETE", f"sessions/{session}")
        for session in (unstarted, used, foreign):
            assert server.request("GET", f"/v1/sessions/{session}").refusal == (404, "not_found")
            assert server.request("POST", f"/v1/sessions/{session}/messages", {"prompt": "hi"}).status == 404


def test_only_so_many_sessions_are_kept_open(waldo):
    with serving(waldo) as server:
        first = server.start()
        server.finish(first)
        for _ in range(20):
            server.post("sessions")
        wait_for(lambda: server.get("status")["sessions"] == 16)
        assert server.post(f"sessions/{first}/messages", prompt="again")["turn"] == 2


@pytest.mark.parametrize(("opening", "kind"), [({"read_only": True}, "prompt"), ({}, "plan")])
def test_a_read_only_session_and_a_plan_change_nothing(waldo, workspace, opening, kind):
    with serving(waldo, call("shell", command="touch made")) as server:
        session = server.post("sessions", **opening)["id"]
        server.post(f"sessions/{session}/messages", prompt="go", kind=kind)
        server.finish(session)
        assert not (workspace / "made").exists()
        server.finish(server.start())
        assert (workspace / "made").exists()


def test_a_turn_is_busy_until_it_is_cancelled(waldo):
    with serving(waldo, call("shell", command="sleep 600")) as server:
        session = server.start()
        assert server.request("POST", f"/v1/sessions/{session}/messages", {"prompt": "more"}).refusal == (409, "busy")
        assert server.request("DELETE", f"/v1/sessions/{session}").refusal == (409, "busy")
        server.post(f"sessions/{session}/cancel")
        assert server.finish(session)[-1]["ending"] == "cancelled"


@pytest.mark.parametrize("choice", ["once", "deny"])
def test_a_question_waits_for_its_answer(waldo, home, choice):
    (home / "outside").mkdir()
    needs = {"why": "to keep a copy", "write": [str(home / "outside")]}
    with serving(waldo, call("shell", command="touch ../outside/made", needs=needs)) as server:
        session = server.start()
        question = server.question()
        assert (question["session"], question["level"]) == (session, "B")
        server.post(f"approvals/{question['id']}", choice=choice)
        server.finish(session)
        assert (home / "outside/made").exists() == (choice == "once")
        assert server.request("POST", f"/v1/approvals/{question['id']}", {"choice": "once"}).status == 404


def test_level_c_takes_the_pin(waldo, workspace):
    waldo("pin", "set", input=f"{PIN}\n", check=True)
    with serving(waldo, call("shell", command="touch made", needs={"why": "test", "unconfined": True})) as server:
        session = server.start()
        path = f"approvals/{server.question()['id']}"
        assert server.request("POST", f"/v1/{path}", {"choice": "once", "pin": "000000"}).refusal == (403, "denied")
        assert not (workspace / "made").exists()
        wait_for(lambda: server.request("POST", f"/v1/{path}", {"choice": "once", "pin": PIN}).status == 200)
        server.finish(session)
        assert (workspace / "made").exists()


def test_events_are_live_and_resume_from_a_number(waldo):
    with serving(waldo, call("shell", command="echo hello")) as server:
        session = server.post("sessions")["id"]
        with server.socket(f"session={session}") as websocket:
            server.post(f"sessions/{session}/messages", prompt="go")
            events = receive_until(websocket, "turn_ended")
        assert events == server.finish(session)
        assert server.get(f"sessions/{session}/messages?after=3")["events"] == events[3:]
        assert server.get(f"events?session={session}&after=3")["events"] == events[3:]
        with server.socket(f"session={session}&after=3") as websocket:
            assert receive_until(websocket, "turn_ended") == events[3:]
            websocket.send(json.dumps({"type": "subscribe", "session": session, "after": 1}))
            assert receive_until(websocket, "turn_ended") == events[1:]


def test_a_reader_that_stalls_holds_nothing_up_and_loses_nothing(waldo):
    steps = [call("shell", command=f"yes {n} | head -c 60000") for n in range(40)]
    waldo.configure(context_tokens=10_000_000, unattended_tokens=0)
    with serving(waldo, *steps) as server:
        session = server.post("sessions")["id"]
        before = peak_memory(server.pid)
        small = [(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)]
        with server.socket(f"session={session}", sockopt=small, skip_utf8_validation=True) as stalled:
            for _ in range(4):
                server.post(f"sessions/{session}/messages", prompt="go")
                wait_for(lambda: not server.get(f"sessions/{session}")["running"], 120)
            assert SANITIZED or peak_memory(server.pid) - before < 4 << 20
            events = [event for _ in range(4) for event in receive_until(stalled, "turn_ended")]
        assert [event["ending"] for event in events if event["type"] == "turn_ended"] == ["done"] * 4
        assert sum(len(event["data"]) for event in events if event["type"] == "command_output") == 4 * 40 * 60000
        assert [event["seq"] for event in events] == list(range(1, len(events) + 1))

        first = server.get(f"sessions/{session}/messages")
        assert first["cut"] and first["events"] == events[: len(first["events"])]


def test_a_bad_message_gets_an_error_and_the_socket_goes_on(waldo):
    with serving(waldo) as server, server.socket() as websocket:
        for message, code in [
            ("{", "invalid"),
            ('{"type": "exec", "session": "ab"}', "invalid"),
            ('{"type": "subscribe", "session": "ab"}', "not_found"),
        ]:
            websocket.send(message)
            assert receive_until(websocket, "error")[0]["error"]["code"] == code
        websocket.ping("there?")
        assert websocket.recv_frame().data == b"there?"
        websocket.send_close()
        assert close_code(websocket) == 1000


@pytest.mark.parametrize(
    ("frame", "code"),
    [
        (ABNF.create_frame("x" * 5000, ABNF.OPCODE_TEXT).format(), 1009),
        (ABNF.create_frame(b"\xff", ABNF.OPCODE_TEXT).format(), 1007),
        (ABNF.create_frame(b"{}", ABNF.OPCODE_BINARY).format(), 1003),
        (b"\x81\x02{}", 1002),
    ],
    ids=["long", "not UTF-8", "binary", "unmasked"],
)
def test_a_bad_frame_closes_the_socket(waldo, frame, code):
    with serving(waldo) as server, server.socket() as websocket:
        websocket.sock.sendall(frame)
        assert close_code(websocket) == code
        assert websocket.sock.recv(1) == b""


def test_the_server_outlives_the_pair_and_a_task_outlives_the_server(waldo, workspace):
    with serving(waldo, call("shell", command="until [ -e go ]; do sleep 0.05; done; touch made")) as server:
        before = server.get("status")["hands_pid"]
        with server.socket() as websocket:
            waldo("stop", check=True)
            assert close_code(websocket) == 1011
        wait_for(lambda: not alive(before))  # a process that ends closes its connections one by one
        assert server.get("status")["hands_pid"] != before
        session = server.start()
        with server.socket(f"session={session}") as websocket:
            receive_until(websocket, "command_started")
            server.process.terminate()
            assert close_code(websocket) == 1001
        server.process.wait()
    assert not server.token_file.exists()
    (workspace / "go").touch()
    wait_for((workspace / "made").exists)


def test_the_description_has_every_route_and_no_other(waldo):
    table = (ROOT / "web/routes.def").read_text()
    with serving(waldo) as server:
        paths = server.get("openapi.json")["paths"]
    described = {(method.upper(), path) for path in paths for method in paths[path] if method != "parameters"}
    assert described == set(re.findall(r'^ROUTE\((\w+), +"(/v1/[^"]*)"', table, re.MULTILINE))


def test_schemathesis_finds_nothing(waldo, home):
    waldo.sh("echo one >file", check=True)
    with serving(waldo, call("shell", command="echo more >>file")) as server:
        server.finish(server.start())
        (home / "schemathesis.toml").write_text(UNSAYABLE)
        options = "--checks all --seed 1 --max-examples 15 --generation-database none --no-color"
        options += " --suppress-health-check too_slow --request-timeout 120"
        done = subprocess.run(
            [CACHE / "web/bin/schemathesis", "run", f"{server.url}/v1/openapi.json", *options.split()]
            + ["--header", f"Authorization: Bearer {server.token}"],
            cwd=home,
            capture_output=True,
            text=True,
        )
    print(done.stdout, done.stderr)
    assert done.returncode == 0
