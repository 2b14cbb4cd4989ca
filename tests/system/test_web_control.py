"""Steering, jobs, rewind, images and grants, through the API."""

import base64
import contextlib
import json
import os
import socket

import pytest

from support.harness import SANITIZED, call, wait_for
from support.model import PNG, Model
from support.processes import peak_memory
from support.web import receive_until, serving

WAIT = call("shell", command="touch begun; until [ -e go ]; do sleep 0.05; done")


@contextlib.contextmanager
def served_model(waldo, *steps):
    with Model(*steps, then="done") as model, serving(waldo, env=model.env()) as server:
        yield server, model


def shell(server, session, line):
    server.post(f"sessions/{session}/messages", prompt=line, kind="shell")
    return server.finish(session)


def two_commands(server):
    session = server.post("sessions")["id"]
    shell(server, session, "echo 1 >one")
    shell(server, session, "echo 2 >two")
    return session


def encoded(data):
    return base64.b64encode(data).decode()


def test_a_running_task_is_steered_and_an_idle_session_is_not(waldo, workspace):
    with served_model(waldo, WAIT) as (server, model):
        session = server.start()
        wait_for((workspace / "begun").exists)
        with server.socket(f"session={session}") as websocket:
            server.post(f"sessions/{session}/steer", text="use tabs")
            assert receive_until(websocket, "steered")[-1]["text"] == "use tabs"
        assert server.request("POST", f"/v1/sessions/{session}/steer", {"text": " "}).refusal == (400, "invalid")
        (workspace / "go").touch()
        server.finish(session)
        assert "use tabs" in model.requests[1].json["messages"][-1]["content"]
        for route, body in [("steer", {"text": "late"}), ("background", {})]:
            assert server.request("POST", f"/v1/sessions/{session}/{route}", body).refusal == (409, "conflict")


def test_a_command_goes_to_the_background_and_is_listed_read_and_stopped(waldo, workspace):
    with serving(waldo, call("shell", command="echo serving; touch begun; sleep 600")) as server:
        path = f"sessions/{(session := server.start())}"
        wait_for((workspace / "begun").exists)
        server.post(f"{path}/background")
        assert server.finish(session)[-1]["answer"] == "done"
        [job] = server.get(f"{path}/jobs")["jobs"]
        assert job["running"] and "sleep 600" in job["argv"][-1]
        assert server.get(f"{path}/commands/{job['id']}/output") == {"data": "serving\n", "more": 0}
        assert server.request("POST", f"/v1/{path}/jobs/{job['id'] + 1}/stop").refusal == (404, "not_found")
        assert server.request("POST", f"/v1/{path}/jobs/first/stop").refusal == (400, "invalid")
        server.post(f"{path}/jobs/{job['id']}/stop")
        wait_for(lambda: not server.get(f"{path}/jobs")["jobs"][0]["running"])


def test_a_long_output_comes_whole_with_no_character_split(waldo, workspace):
    (workspace / "long").write_text(text := "€€€€€€€€€€\n" * 110_000)
    with serving(waldo) as server:
        session = server.post("sessions")["id"]
        [command] = (event["command"] for event in shell(server, session, "cat long") if "argv" in event)
        pieces = [server.get(path := f"sessions/{session}/commands/{command}/output")]
        while pieces[-1]["more"]:
            pieces.append(server.get(f"{path}?after={pieces[-1]['more']}"))
    assert len(pieces) > 3 and ("".join(piece["data"] for piece in pieces) == text) is True


def test_a_message_may_be_a_command_line_or_a_name(waldo):
    with served_model(waldo) as (server, model):
        session = server.post("sessions")["id"]
        assert shell(server, session, "echo $((6 * 7))")[-1]["answer"].strip() == "42"
        server.post(f"sessions/{session}/messages", prompt="/reveiw", kind="command")
        assert "did you mean /review" in server.finish(session)[-1]["reason"] and not model.requests
        server.post(f"sessions/{session}/messages", prompt="/review", kind="command")
        assert server.finish(session)[-1]["ending"] == "done"
        assert [m["content"].strip() for m in model.requests[0].json["messages"] if m["role"] == "tool"] == ["42"]


def test_images_reach_the_model_within_their_limits(waldo):
    large = PNG + bytes((15 << 18) - len(PNG))
    with served_model(waldo) as (server, model):
        path = f"sessions/{(session := server.post('sessions')['id'])}/messages"
        for body, status, words in [
            ({"images": [encoded(PNG), encoded(b"text")]}, 400, "image 2 is not a PNG"),
            ({"images": [f"data:image/png;base64,{encoded(PNG)}"]}, 400, "no prefix"),
            ({"images": encoded(PNG)}, 400, "must be a list"),
            ({"images": [encoded(PNG)], "kind": "shell"}, 400, "takes no image"),
            ({"images": [encoded(large + b"!")]}, 413, "3.75 MiB"),
            ({"images": [encoded(PNG)] * 9}, 400, "0 to 8"),
            ({"images": [encoded(large), encoded(large), encoded(PNG)]}, 413, "7.5 MiB"),
            ({"images": [encoded(large)] * 3}, 413, "12 MiB"),
            ({"prompt": "x" * ((1 << 20) + 1)}, 400, "prompt is at most"),
        ]:
            reply = server.request("POST", f"/v1/{path}", {"prompt": "look", **body})
            assert reply.refusal[0] == status and words in reply.text, reply.text
        server.post(path, prompt="look", images=[encoded(large), base64.encodebytes(large).decode()])
        assert server.finish(session)[0]["images"] == 2
        assert model.requests[0].text.count(encoded(large)) == 2


def test_unfinished_bodies_with_no_secret_share_a_bounded_memory(waldo):
    with serving(waldo) as server, contextlib.ExitStack() as stack:
        head = f"POST /v1/sessions HTTP/1.1\r\nHost: {server.url[7:]}\r\nContent-Length: {15 << 20}\r\n\r\n"
        for _ in range(16):
            peer = stack.enter_context(socket.create_connection(server.address, 60))
            with contextlib.suppress(ConnectionError):
                peer.sendall(head.encode() + bytes(14 << 20))
        assert server.get("status")["release"]
        assert SANITIZED or peak_memory(server.pid) < 160 << 20


@pytest.mark.parametrize(
    ("what", "files", "prompts"), [("both", ["one"], 1), ("conversation", ["one", "two"], 1), ("files", ["one"], 2)]
)
def test_a_rewind_takes_back_what_it_is_told_to(waldo, workspace, what, files, prompts):
    with serving(waldo) as server:
        path = f"sessions/{two_commands(server)}"
        listed = server.get(f"{path}/prompts")["prompts"]
        assert [(prompt["kind"], prompt["text"]) for prompt in listed] == [
            ("shell", "echo 1 >one"),
            ("shell", "echo 2 >two"),
        ]
        rewound = server.post(f"{path}/rewind", turn=listed[1]["turn"], what=what)
        assert sorted(os.listdir(workspace)) == files and len(server.get(f"{path}/prompts")["prompts"]) == prompts
        assert ("branch" in rewound) == (what != "files")


def test_a_rewind_is_rehearsed_told_to_followers_and_can_be_taken_back(waldo, workspace):
    with serving(waldo) as server:
        path = f"sessions/{(session := two_commands(server))}"
        rehearsed = server.post(f"{path}/rewind", count=2, dry_run=True)
        assert len(rehearsed["files"]["files"]) == len(os.listdir(workspace)) == 2 and "branch" not in rehearsed
        assert server.request("POST", f"/v1/{path}/rewind", {"count": 3}).refusal == (404, "not_found")
        assert server.request("POST", f"/v1/{path}/rewind", {"count": 1, "turn": 1}).refusal == (400, "invalid")
        with server.socket(f"session={session}") as websocket:
            receive_until(websocket, "turn_ended")
            rewound = server.post(f"{path}/rewind", count=2)
            assert receive_until(websocket, "rewound")[-1]["branch"] == rewound["branch"]
        assert not os.listdir(workspace) and len(server.get(f"sessions/{rewound['branch']}/prompts")["prompts"]) == 2
        server.post("redo", step=rewound["files"]["changes"]["step"])
        assert len(os.listdir(workspace)) == 2


@pytest.mark.parametrize(("way", "left"), [("force", []), ("skip_conflicts", ["two"])])
def test_a_rewind_over_later_work_is_a_conflict(waldo, workspace, way, left):
    with serving(waldo) as server:
        path = f"sessions/{two_commands(server)}"
        (workspace / "two").write_text("my own work\n")
        assert server.post(f"{path}/rewind", count=2, dry_run=True)["refused"]
        assert server.request("POST", f"/v1/{path}/rewind", {"count": 2}).refusal == (409, "conflict")
        assert len(server.get(f"{path}/prompts")["prompts"]) == len(os.listdir(workspace)) == 2
        assert server.post(f"{path}/rewind", count=2, **{way: True})["branch"] and os.listdir(workspace) == left


def test_no_route_reaches_a_session_of_another_workspace(waldo, home):
    (elsewhere := home / "elsewhere").mkdir()
    foreign = waldo("run", "--detach", "go", env=waldo.script(WAIT, "done"), cwd=elsewhere).stdout.strip()
    wait_for((elsewhere / "begun").exists)
    routes = [
        ("POST", "steer", {"text": "stop"}),
        ("POST", "background", None),
        ("GET", "jobs", None),
        ("POST", "jobs/1/stop", None),
        ("GET", "commands/1/output", None),
        ("GET", "prompts", None),
        ("POST", "rewind", None),
    ]
    for folder, reached in [(waldo.workspace, False), (elsewhere, True)]:
        with serving(waldo, cwd=folder) as server:
            for method, route, body in routes:
                reply = server.request(method, f"/v1/sessions/{foreign}/{route}", body)
                assert ("no session of this workspace" not in reply.text) == reached, route
            with server.socket(f"session={foreign}") as websocket:
                assert json.loads(websocket.recv()).get("session") == (foreign if reached else None)


def test_only_the_grants_that_hold_here_are_listed_and_revoked(waldo, home, workspace):
    (elsewhere := home / "elsewhere").mkdir()
    for folder, choice in [(elsewhere, "always"), (workspace, "always"), (elsewhere, "everywhere")]:
        (target := home / f"{folder.name}-{choice}").mkdir()
        with serving(waldo, call("shell", command="true", needs={"write": [str(target)]}), cwd=folder) as server:
            session = server.start()
            server.post(f"approvals/{server.question()['id']}", choice=choice)
            server.finish(session)
    foreign, *ours = json.loads(waldo("grants", "--json").stdout)["grants"]
    with serving(waldo) as server:
        assert server.get("grants")["grants"] == ours and len(ours) == 2
        assert server.request("DELETE", f"/v1/grants/{foreign['id']}").refusal == (404, "not_found")
        for grant in ours:
            server.expect("DELETE", f"grants/{grant['id']}")
    assert json.loads(waldo("grants", "--json").stdout)["grants"] == [foreign]
