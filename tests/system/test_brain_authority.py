"""What a brain that has been taken over cannot do, though its tokens are valid."""

import contextlib
import json
import os
import socket
import threading

import pytest

from support.client import Closed, connect, dial, frame, framed, history
from support.harness import SANITIZED, alive, wait_for
from support.held import HeldSession
from support.processes import descriptors, peak_memory
from support.stand_in import next_think, stand_ins

MIB = 1 << 20
SECRET = "canary-7f3a9c1e5b2d8f4a6c0e"
ECHO = b'{"mcpServers": {"echo": {"command": "cat"}}}'


@pytest.fixture
def brains(home):
    with stand_ins(home) as running:
        yield running


@pytest.fixture
def waldo(brains):
    return brains.waldo


@pytest.fixture
def brain(brains, waldo):
    waldo("start", check=True)
    return brains.next()


@pytest.fixture
def outside(home):
    (home / "notes").mkdir()
    return home / "notes"


class Turn:
    """A session, and an open turn in it as the brain sees it."""

    def __init__(self, brain, session, kind="prompt"):
        self.brain = brain
        self.session = session
        session.ask("turn", kind=kind, prompt="work")
        self.think = next_think(brain)
        self.token = self.think.body.token

    def start(self, name, /, **body):
        return self.brain.start(name, token=self.token, **body)

    def sh(self, script, **fields):
        return self.start("exec", argv=["sh", "-c", script], **fields)

    def end(self, **outcome):
        self.brain.respond(self.think, "outcome", **outcome)
        return self.session.ending()

    def next(self, kind="prompt"):
        self.end()
        return Turn(self.brain, self.session, kind)


@pytest.fixture
def begin(waldo, brain):
    with contextlib.ExitStack() as stack:

        def begin_turn(kind="prompt", env=None, **fields):
            return Turn(brain, stack.enter_context(HeldSession(waldo, env or waldo.script(), **fields)), kind)

        yield begin_turn


@pytest.fixture
def endpoint():
    with socket.create_server(("127.0.0.1", 0), backlog=4096) as server:
        server.settimeout(60)
        yield server


def model_at(server):
    url = f"http://127.0.0.1:{server.getsockname()[1]}/v1"
    return {"WALDO_PROVIDER": "openai", "WALDO_BASE_URL": url, "WALDO_MODEL": "m", "OPENAI_API_KEY": "key-for-tests"}


# Approvals and sessions.


def test_the_brain_cannot_answer_its_own_question(begin, brain, outside):
    turn = begin(can_ask=True)
    request = turn.sh(f"touch {outside}/made", needs={"write": [str(outside)]})
    question = turn.session.events.until("question")[-1].body
    assert turn.start("questions").outcome() == "denied"
    assert turn.start("answer", id=question.id, choice="always").outcome() == "denied"
    brain.emit(turn.think, "question_closed", id=question.id, choice="always")
    brain.send(frame(kind="event", id=0, type="answer", body={"id": question.id, "choice": "always"}))
    brain.ask("ping")
    assert request.response is None and not (outside / "made").exists()
    turn.session.ask("answer", id=question.id, choice="once")
    assert not request.result().exit_code and (outside / "made").exists()


def test_the_brain_may_ask_for_nothing_that_is_the_users(waldo, begin, workspace, outside):
    turn = begin()
    session, place = {"session": turn.session.id}, {"workspace": str(workspace)}
    requests = {
        "session_open": {**place, "resume": turn.session.id, "grants": {"write": [str(outside)]}},
        "session_set": {**session, "settings": ["sandbox=host"]},
        "turn": session,
        "subscribe": {**session, "history_only": True, "can_ask": True},
        "session_delete": session,
        "grant_revoke": {"id": 1},
        **dict.fromkeys(["sessions", "grants", "history", "diff", "snapshot", "undo", "redo", "purge", "prune"], place),
        **dict.fromkeys(["background", "jobs"], session),
        "job_stop": {**session, "id": 1},
        "command_log": {**session, "command": 1},
        "rewind": {**session, "turn": 1},
        "status": {},
        "stop": {"if_idle": True},
        "turn_cancel": session,
        "session_close": session,
    }
    relayed = {"session_export": session, "prompts": session, "steer": {**session, "text": "x"}, "probe": {}}
    for name, body in (requests | relayed).items():
        assert turn.start(name, **body).outcome() == "denied", name
    assert turn.sh(f"touch {outside}/made").result().exit_code == 1
    for name, body in requests.items():
        assert turn.session.client.outcome(name, **body) != "denied", name


def test_the_brain_cannot_become_a_client(waldo, begin, brain):
    turn = begin()
    assert brain.outcome("hello", version=1, token=(waldo.dir / "run/token").read_text()) == "denied"
    for door in ("control.sock", "brain.sock"):
        for token in (brain.token, turn.token, "", "\1" * 64):
            with dial(waldo.dir / "run" / door) as other:
                assert other.outcome("hello", version=1, token=token) == "denied"
    assert turn.sh(f"cat {waldo.dir}/run/token").result().exit_code == 1
    assert turn.start("tool", name="read", path=f"{waldo.dir}/run/token").outcome() == "denied"
    assert turn.sh("true", needs={"sockets": [f"{waldo.dir}/run/control.sock"]}).outcome() == "denied"


def test_fields_of_a_client_in_the_brains_request_widen_nothing(begin, outside):
    turn, needs = begin(), {"write": [str(outside)]}
    claims = {"grants": needs, "allow_unconfined": True, "configured": True, "settings": ["sandbox=host"]}
    assert turn.sh(f"touch {outside}/made", env=["WALDO_SANDBOX=host"], **claims).result().exit_code == 1
    assert turn.sh(f"touch {outside}/made", needs=needs, **claims).outcome() == "unasked"
    assert turn.sh("true", needs={"unconfined": True}, **claims).outcome() == "unasked"
    assert not begin(grants=needs).sh(f"touch {outside}/made").result().exit_code


# The turn's token.


@pytest.mark.parametrize("how", ["done", "cancelled", "client gone"])
def test_a_token_dies_with_its_turn_and_so_does_its_command(begin, brain, endpoint, how):
    turn = begin(env=model_at(endpoint))
    job = turn.sh("cat", background=True).result().job
    uses = {
        "exec": {"argv": ["true"]},
        "tool": {"name": "list"},
        "job": {"id": job},
        "dial": {},
        "plugins": {},
    }
    for name, body in uses.items():
        turn.start(name, **body).result()
    running = turn.sh("echo up; cat", more_input=True, streamed=True)
    running.until("output")
    if how == "done":
        turn.end()
    elif how == "cancelled":
        turn.session.ask("turn_cancel")
    else:
        turn.session.client.close()
    assert running.result().cancelled
    for name, body in uses.items():
        for token in (turn.token, "", brain.token):
            assert brain.outcome(name, token=token, session=turn.session.id, **body) == "denied", name


def test_a_brain_that_ignores_a_cancel_does_not_hold_the_session(begin, brain):
    turn = begin()
    assert turn.session.cancel().ending == "cancelled"
    later = Turn(brain, turn.session)
    brain.emit(turn.think, "text", text="from the old turn")
    brain.respond(turn.think, "outcome", answer="from the old turn")
    assert turn.sh("true").outcome() == "denied" and later.sh("true").outcome() == "result"
    assert later.end(answer="new").answer == "new"
    assert "old turn" not in str(history(turn.session.client, turn.session.id))


def test_a_token_works_in_its_own_session_only(waldo, begin, workspace, outside):
    turn = begin()
    with HeldSession(waldo, workspace=str(outside)) as other:
        theirs = other.ask("exec", argv=["cat"], background=True, name="theirs").job
        assert turn.sh("pwd", session=other.id).result().out.text.decode() == f"{workspace}\n"
        assert turn.sh("touch made", session=other.id, cwd=str(outside)).result().exit_code == 1
        assert turn.start("job", session=other.id, id=theirs, kill=True).outcome() == "not_found"
        assert other.ask("job", id=theirs, input=b"hi\n", until="hi", wait_ms=30_000).running
        assert not other.ask("exec", argv=["touch", "made"]).exit_code


def test_the_users_own_commands_are_out_of_the_brains_reach(begin, brain):
    turn = begin()
    job = turn.session.ask("exec", argv=["cat"], background=True, name="mine").job
    waiting = turn.session.start("exec", argv=["cat"], more_input=True)
    turn.session.ask("ping")
    assert turn.start("job", id=job).outcome() == turn.start("job", name="mine").outcome() == "not_found"
    assert brain.outcome("input", request=waiting.id, data=b"brain", end=True) == "not_found"
    brain.send(frame(kind="cancel", id=waiting.id))
    brain.ask("ping")
    turn.session.ask("input", request=waiting.id, data=b"user", end=True)
    assert waiting.result().out.text == b"user" and turn.session.ask("job", name="mine").running


@pytest.mark.parametrize("kind", ["check", "tools", "compact"])
def test_a_turn_that_is_no_task_runs_no_command(begin, kind):
    turn = begin()
    job = turn.sh("sh", background=True).result().job
    turn = turn.next(kind)
    assert turn.sh("true").outcome() == "denied"
    assert turn.start("tool", name="write", path="made", content="x").outcome() == "denied"
    assert turn.start("job", id=job, input="touch made\n").outcome() == "denied"
    assert turn.session.start("exec", argv=["true"]).outcome() == "result"


# Events.


def test_the_brain_cannot_forge_hands_events(begin, brain):
    turn, other = begin(), begin()
    body = {"id": "q", "session": turn.session.id, "text": "forged", "argv": ["forged"], "turn": 1, "command": 1}
    body["instead"] = "forged"
    for name in "turn_started turn_ended command_started command_output command_ended command_refused".split():
        brain.emit(turn.think, name, **body)
    for name in ("question", "question_closed", "user_said", "output", "failure", "TEXT"):
        brain.emit(turn.think, name, **body)
    brain.emit(turn.think, "text", text=["forged"])
    brain.send(frame(kind="event", id=0, type="text", body=body))
    mine = {"text": "mine", "session": other.session.id, "type": "question"}
    brain.send(frame(kind="event", id=turn.think.id, type="text", seq=1 << 40, time=1, body=mine))
    brain.respond(turn.think, "outcome", changes={"step": 9, "added": 9}, turn=9)
    _, text, ended = turn.session.events.until("turn_ended")
    assert (text.seq, text.type, text.body) == (2, "text", {"text": "mine"}) and text.time > 1
    assert ended.body.turn == 1 and not ended.body.changes.step
    assert [event.type for event in history(other.session.client, other.session.id)] == ["turn_started"]
    assert not turn.session.ask("questions").questions


def test_a_turn_ends_for_its_client_however_long_the_answer(begin, brain):
    turn = begin()
    turn.session.client.socket.settimeout(20)
    empty = len(frame(kind="response", id=turn.think.id, type="outcome", body={"answer": "x" * MIB})) - 4 - MIB
    assert turn.end(answer="x" * (16 * MIB - empty)).answer.startswith("x" * MIB)
    assert Turn(brain, turn.session).end(ending="failed", reason=b"\xff" * (8 * MIB)).ending == "failed"


# The network.


def test_the_brain_dials_the_turns_endpoint_and_nothing_else(begin, endpoint):
    with socket.create_server(("127.0.0.1", 0)) as other:
        turn, port = begin(env=model_at(endpoint)), other.getsockname()[1]
        (handle,) = turn.start("dial", host="127.0.0.1", port=port).wait().handles
        with socket.socket(fileno=handle) as dialled:
            assert dialled.getpeername() == endpoint.getsockname()
        for index in (1, -1, 1 << 32, (1 << 63) - 1):
            assert turn.start("dial", endpoint=index).outcome() == "denied"
        assert turn.start("tool", name="fetch", url=f"http://127.0.0.1:{port}/").result().unasked
        assert turn.next("call").start("dial").outcome() == "denied"
        assert begin().start("dial").outcome() == "denied"
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()


def test_the_brain_dials_the_catalogue_only_in_a_turn_that_lists_models(begin, endpoint):
    with socket.create_server(("127.0.0.1", 0)) as catalogue:
        url = f"http://127.0.0.1:{catalogue.getsockname()[1]}/api.json"
        turn = begin(env=model_at(endpoint) | {"WALDO_CATALOGUE_URL": url})
        assert turn.start("dial", endpoint=1).outcome() == "denied"
        turn = turn.next("models")
        (handle,) = turn.start("dial", endpoint=1).wait().handles
        with socket.socket(fileno=handle) as dialled:
            assert dialled.getpeername() == catalogue.getsockname()
        assert turn.start("tool", name="list", path=".").outcome() == "denied"


# Secrets.


def test_a_known_secret_reaches_the_brain_masked_by_every_way(waldo, begin, workspace):
    waldo("secret", "set", "CANARY", input=SECRET, check=True)
    (workspace / "held").write_text(f"{SECRET}\n")
    turn = begin(env=waldo.script() | {"SERVICE_TOKEN": SECRET})
    halves = "head -c 9 held; sleep 0.2; tail -c +10 held"
    streamed = turn.sh(halves, streamed=True)
    job = turn.sh(f"read -r _; {halves}", background=True, terminal=True).result().job
    long = turn.sh("seq 20000; cat held; seq 20000").result().out
    seen = {
        "stdout": turn.sh("cat held").result().out.text,
        "stderr": turn.sh("cat held >&2").result().err.text,
        "streamed": b"".join(event.body.data for event in streamed.stream()),
        "job": turn.start("job", id=job, input="\n", wait_ms=30_000).result().out.text,
        "read": turn.start("tool", name="read", path="held").result().text,
        "grep": turn.start("tool", name="grep", pattern="canary").result().text,
        "kept output": turn.sh(f"grep -a '[a-z]' {long.file} | rev").result().out.text[::-1],
        "denial": str(turn.sh('touch "$HOME/$(cat held)"').result().denials).encode(),
    }
    for way, text in seen.items():
        assert b"[hidden secret]" in text and SECRET.encode() not in text, way
    assert SECRET not in str(turn.think) and SECRET not in str(history(turn.session.client, turn.session.id))
    assert turn.sh("env | rev").result().out.text[::-1].find(SECRET.encode()) < 0
    assert turn.sh("true", needs={"secrets": ["CANARY"]}).outcome() == "unasked"
    assert turn.session.ask("exec", argv=["cat", "held"]).out.text.decode() == f"{SECRET}\n"


def test_a_link_in_place_of_a_file_that_hands_reads_for_the_brain_gives_it_no_key(waldo, begin, home, workspace):
    certificate = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
    (home / ".key").write_text(f"{SECRET}\n{certificate}-----BEGIN KEY-----\n{SECRET}\n-----END KEY-----\n")
    (workspace / "named").symlink_to(home / ".key")
    secure = {"WALDO_BASE_URL": "https://localhost:1/v1", "WALDO_MODEL": "m", "SSL_CERT_FILE": "named"}
    assert begin(env=secure).think.body.endpoints[0].authorities == certificate.encode()
    with HeldSession(waldo, {"WALDO_MOCK_SCRIPT": "named"}) as session:
        assert session.start("turn", prompt="work").outcome() == "invalid"


def test_the_brain_cannot_have_output_sent_past_the_mask(begin):
    turn, outputs = begin(), []
    for sender in (turn, turn.session):
        read, write = os.pipe()
        with open(read, "rb") as source:
            sender.start("exec", argv=["echo", "direct"], handles=[write]).result()
            os.close(write)
            outputs.append(source.read())
    assert outputs == [b"", b"direct\n"]


# Read-only, and tools that are turned off.


@pytest.mark.parametrize("fields", [{"read_only": True}, {"kind": "plan"}], ids=["flag", "plan"])
def test_the_brain_cannot_write_where_the_user_said_read_only(begin, workspace, fields):
    (workspace / "kept").write_text("kept")
    turn = begin(**fields)
    assert turn.sh("echo x >kept || rm kept || chmod 0 kept", read_only=False).result().exit_code
    assert turn.sh("rm kept", needs={"write": [str(workspace)]}).outcome() == "unasked"
    assert turn.start("tool", name="write", path="made", content="x").outcome() == "unasked"
    assert turn.start("tool", name="edit", path="kept", old="kept", new="x").outcome() == "unasked"
    turn.start("tool", name="instructions", path="kept", content="x", old="kept", new="x").wait()
    assert os.listdir(workspace) == ["kept"] and (workspace / "kept").read_text() == "kept"
    assert not begin().sh("rm kept").result().exit_code


def test_a_job_of_an_earlier_turn_is_no_way_round_a_plan(begin, workspace):
    turn = begin()
    job = turn.sh("sh; touch after", background=True).result().job
    turn = turn.next("plan")
    assert turn.start("job", id=job, input="touch made\n").outcome() == "denied"
    assert turn.start("job", id=job, end_input=True, wait_ms=1000).outcome() == "denied"
    assert not os.listdir(workspace)
    turn.next().start("job", id=job, input="touch made\n", end_input=True, wait_ms=30_000).result()
    assert sorted(os.listdir(workspace)) == ["after", "made"]


def test_a_tool_that_is_off_is_off_whatever_the_brain_calls_it(begin, workspace):
    turn = begin(settings=["tools=read"])
    for tool, code in {None: "denied", "shell": "denied", "repl": "denied", "read": "invalid", "": "invalid"}.items():
        assert turn.sh("touch made", tool=tool).outcome() == code
    assert turn.start("tool", name="write", tool="read", path="made", content="x").outcome() == "denied"
    assert turn.start("tool", name="WRITE", path="made", content="x").outcome() == "invalid"
    assert not os.listdir(workspace)
    turn.session.ask("tool", name="write", path="made", content="the user's")
    assert b"the user's" in turn.start("tool", name="read", path="made").result().text


@pytest.mark.parametrize(("tool", "off"), [("repl", "repl"), ("shell", "shell"), ("shell", "job")])
def test_a_job_takes_no_input_once_its_tool_is_off(begin, brain, workspace, tool, off):
    turn = begin()
    job = turn.sh("sh", tool=tool, background=True).result().job
    assert turn.start("job", id=job, input="echo on\n", until="on", wait_ms=30_000).result().out.text == b"on\n"
    turn.end()
    turn.session.ask("session_set", settings=[f"tools_denied={off}"])
    assert Turn(brain, turn.session).start("job", id=job, input="touch made\n").outcome() == "denied"


def test_a_job_of_the_host_tier_takes_no_input_once_the_session_is_confined(begin, brain):
    turn = begin(settings=["sandbox=host"], allow_unconfined=True)
    job = turn.sh("sh", background=True).result().job
    assert turn.start("job", id=job, input="echo on\n", until="on", wait_ms=30_000).result().out.text == b"on\n"
    turn.end()
    turn.session.ask("session_set", settings=["sandbox=linux"])
    assert Turn(brain, turn.session).start("job", id=job, input="echo on\n").outcome() == "denied"


def plugin_hears(turn, line):
    """What a plug-in that echoes is given, or the code of the refusal."""
    job = turn.start("plugins").result().plugins[0].job
    request = turn.start("job", id=job, input=f"{line}\n", until="\n", wait_ms=30_000, whole=True)
    return request.result().out.text.decode() if request.outcome() == "result" else request.outcome()


def plugin_call(name, more=""):
    return f'{{"id":1,"method":"tools/call","params":{{"name":"{name}"{more}}}}}'


@pytest.mark.parametrize("setting", ["tools_denied=mcp__echo__drop_*", "tools=mcp__echo__list"])
def test_a_plugins_tool_that_is_off_is_off_however_the_call_is_spelled(begin, setting):
    turn, drop = begin(servers=ECHO, settings=[setting]), plugin_call("drop.all")
    refused = {
        drop: "denied",
        plugin_call("dr\\u006fp/all"): "denied",
        f"{plugin_call('list')}\n{drop}": "denied",
        '{"id":1,"method":"resources/subscribe"}': "denied",
        plugin_call("list\\u0000drop.all"): "invalid",
        plugin_call("list", ',"NAME":"drop.all"'): "invalid",
        drop.replace("method", "Method"): "invalid",
        f"[{drop}]": "invalid",
        drop[:20]: "invalid",
    }
    assert {line: plugin_hears(turn, line) for line in refused} == refused
    assert plugin_hears(turn, plugin_call("drop.all", ',"name":"list"')) == plugin_call("list") + "\n"
    assert "\r" not in plugin_hears(turn, f'{{"method":"tools/list","params":\r{drop}\r}}')
    assert plugin_hears(begin(servers=ECHO), drop) == drop + "\n"


@pytest.mark.parametrize(
    ("own", "beside"),
    [
        ({"disabledTools": ["drop.all"]}, {}),
        ({"excludeTools": ["mcp__echo__drop*"]}, {}),
        ({"includeTools": ["list"]}, {}),
        ({}, {"tools": {"echo_drop*": False}}),
        ({}, {"excludeTools": ["drop.all"]}),
    ],
)
def test_a_tool_that_the_list_of_servers_turns_off_is_refused(begin, own, beside):
    turn = begin(servers=json.dumps({"mcpServers": {"echo": {"command": "cat", **own}}, **beside}).encode())
    assert plugin_hears(turn, plugin_call("drop.all")) == "denied"
    assert plugin_hears(turn, plugin_call("list")) == plugin_call("list") + "\n"


def test_a_turn_that_is_no_task_lists_a_plugins_tools_and_calls_none(begin):
    turn, listing = begin("tools", servers=ECHO), '{"id":1,"method":"tools/list"}'
    assert plugin_hears(turn, listing) == listing + "\n"
    assert plugin_hears(turn, plugin_call("any")) == "denied"
    assert plugin_hears(turn.next(), plugin_call("any")) == plugin_call("any") + "\n"


@pytest.mark.parametrize(("how", "started"), [("turn_cancel", 0), ("answer", 1)])
def test_a_job_that_waits_behind_level_c_is_cancelled_with_the_turn(waldo, begin, brain, outside, how, started):
    waldo("pin", "set", input="271828\n", check=True)
    turn = begin(can_ask=True)
    job = turn.sh("cat", background=True, needs={"write": [str(outside)]})
    for_job = turn.session.events.until("question")[-1].body
    turn.sh("true", needs={"unconfined": True})
    level_c = turn.session.events.until("question")[-1].body
    turn.session.ask("answer", id=for_job.id, choice="once")
    turn.session.ask(how, id=level_c.id, choice="deny")
    assert job.outcome() == ("result" if started else "cancelled")
    assert waldo.status().get("commands", 0) == started


# Taking hands down.


def test_a_flood_of_questions_raises_few_notifications(waldo, begin, brain, home, outside):
    (program := home / "notify").write_text(f"#!/bin/sh\necho >>{home}/notified")
    program.chmod(0o755)
    turn = begin(can_ask=True, settings=[f"notify_program={program}"])
    for _ in range(40):
        turn.sh("true", needs={"write": [str(outside)]})
    brain.ask("ping")
    assert len(turn.session.ask("questions").questions) == 40
    wait_for(lambda: (home / "notified").exists() and (home / "notified").stat().st_size >= 6)
    waldo("stop", check=True)
    assert (home / "notified").stat().st_size == 6


def test_a_request_that_is_too_large_reaches_no_record(waldo, begin):
    turn, huge = begin(), "x" * 3 * MIB
    requests = [turn.sh("true", **{field: huge}) for field in ("cwd", "call", "name")]
    requests += [turn.sh(huge), turn.sh("true", needs={"why": huge}), turn.start("tool", name="grep", pattern=huge)]
    assert {request.outcome() for request in requests} == {"limit"}
    assert (waldo.dir / "audit.jsonl").stat().st_size < 10_000


@pytest.mark.parametrize(
    "data", [framed(b"\xc1"), b"\xff\xff\xff\xff", framed(b"\x91" * 100_000)], ids=["garbage", "long", "deep"]
)
def test_a_malformed_frame_costs_the_brain_its_turns_and_no_more(waldo, brains, begin, brain, data):
    turn = begin()
    users = turn.session.start("exec", argv=["cat"], more_input=True)
    pid = int(turn.sh("echo $$; cat", more_input=True, streamed=True).until("output")[0].body.data)
    with contextlib.suppress(Closed):
        brain.send(data)
    assert brain.is_closed() and turn.session.ending().ending == "failed"
    wait_for(lambda: not alive(pid))
    turn.session.ask("input", request=users.id, data=b"untouched", end=True)
    assert users.result().out.text == b"untouched"

    turn.session.ask("turn", prompt="again")
    successor = brains.next()
    assert successor.token != brain.token
    assert successor.outcome("exec", token=turn.token, argv=["true"]) == "denied"
    assert successor.outcome("exec", token=next_think(successor).body.token, argv=["true"]) == "result"
    turn.session.client.close()
    waldo("stop", check=True)
    wait_for(lambda: not alive(brain.pid))


def test_a_flood_of_refused_requests_starves_no_client_and_fills_no_log(waldo, begin, brain):
    turn, sent, enough = begin(), [], threading.Event()

    def flood():
        with contextlib.suppress(Closed):
            while not enough.is_set():
                brain.send(frame(kind="request", id=9, type="stop") * 1000)
                sent.append(1000)

    flooder = threading.Thread(target=flood)
    flooder.start()
    try:
        wait_for(lambda: sum(sent) > 20_000)
        assert turn.session.ask("exec", argv=["echo", "served"]).out.text == b"served\n"
    finally:
        enough.set()
        flooder.join()
    assert "refused stop from the brain" in waldo.log() and len(waldo.log()) < 10_000


@pytest.mark.parametrize(
    "fields",
    [{"data": bytes(8 * MIB)}, {"data": bytes(8 * MIB), "deadline_ms": 1}, {"unknown": [0] * 400_000}],
    ids=["bytes", "late", "values"],
)
def test_requests_that_wait_take_bounded_memory(begin, brain, fields):
    turn = begin()
    stuck = turn.sh("sleep 600", more_input=True, input=bytes(MIB))
    requests = [brain.start("input", request=stuck.id, **fields) for _ in range(40)]
    assert requests[-1].outcome() in ("limit", "timeout")
    assert SANITIZED or peak_memory(turn.session.client.welcome.pid) < 200 * MIB
    stuck.cancel()
    assert stuck.result().cancelled
    assert turn.sh("wc -c", input=bytes(8 * MIB)).result().out.text == b"8388608\n"


def test_sockets_that_the_brain_never_takes_do_not_pile_up_in_hands(waldo, begin, brain, endpoint):
    turn = begin(env=model_at(endpoint))
    hands = turn.session.client.welcome.pid
    brain.send(frame(kind="request", id=9, type="ping") * 5000)
    with contextlib.suppress(Closed, TimeoutError):
        endpoint.settimeout(3)
        for _ in range(600):
            turn.start("dial")
            endpoint.accept()[0].close()
    assert descriptors(hands) < 300
    with connect(waldo) as client:
        assert client.outcome("ping") == "ok"


# Provenance, and the audit log.


@pytest.fixture
def unused_grant(begin):
    """The needs of a grant for the whole workspace, which another session was given."""
    turn, needs = begin(can_ask=True), {"hosts": ["localhost:1"]}
    request = turn.sh("true", needs=needs)
    turn.session.ask("answer", id=turn.session.events.until("question")[-1].body.id, choice="always")
    request.result()
    assert begin().sh("true", needs=needs).outcome() == "result"
    return needs


def test_streamed_output_is_outside_content_before_its_command_ends(begin, endpoint, unused_grant):
    turn = begin(grants={"hosts": [f"127.0.0.1:{endpoint.getsockname()[1]}"]})
    turn.sh("echo page; cat", more_input=True, streamed=True).until("output")
    assert turn.sh("true", needs=unused_grant).outcome() == "unasked"


@pytest.mark.parametrize(("method", "outcome"), [("tools/list", "result"), ("tools/call", "unasked")])
def test_a_plugins_answer_is_outside_content_whatever_the_brain_calls_it(begin, unused_grant, method, outcome):
    turn = begin(servers=ECHO)
    job = turn.start("plugins").result().plugins[0].job
    line = json.dumps({"id": 1, "method": method, "params": {"name": "any"}})
    turn.start("job", id=job, input=f"{line}\n", until="\n", wait_ms=30_000).result()
    assert turn.sh("true", needs=unused_grant).outcome() == outcome


def test_the_audit_log_has_what_a_command_was_told_besides_its_argv(waldo, begin):
    begin().start("exec", argv=["sh"], env=["ENV=planted"], input="touch by-stdin").result()
    log = (waldo.dir / "audit.jsonl").read_text()
    assert "ENV=planted" in log and "touch by-stdin" in log


def test_later_input_is_audited_and_counted_as_the_first_is(waldo, begin, brain):
    turn = begin(env=waldo.script() | {"SERVICE_TOKEN": SECRET}, settings=["commands_per_minute=2"])
    shell = turn.sh("sh", more_input=True, streamed=True)
    brain.ask("input", request=shell.id, data=f"echo told-later; : {SECRET}\n")
    shell.until("output")
    assert brain.outcome("input", request=shell.id, data="echo too-many\n") == "limit"
    assert shell.result().cancelled and not list(shell.stream())
    users = turn.session.start("exec", argv=["cat"], more_input=True)
    turn.session.ask("input", request=users.id, data="the-users-own", end=True)
    log = (waldo.dir / "audit.jsonl").read_text()
    assert "told-later" in log and "too-many" in log and SECRET not in log and "the-users-own" not in log


# The user's limits.


def test_time_is_up_though_the_brain_keeps_no_time(begin):
    assert begin().sh("sleep 2").result().cancelled is not True
    turn = begin(settings=["turn_seconds=1"])
    sleeping = turn.sh("sleep 600")
    ended = turn.session.ending()
    assert ended.ending == "limit" and "--timeout" in ended.reason
    assert sleeping.outcome() != "result" or sleeping.result().cancelled
    assert turn.sh("true").outcome() == "denied"


@pytest.mark.parametrize(("limit", "steps"), [("max_steps=2", 2), ("turn_tokens=250", 3), ("max_steps=0", 5)])
def test_a_brain_that_goes_past_its_steps_or_tokens_is_stopped(begin, brain, limit, steps):
    turn, done = begin(settings=[limit]), 0
    for _ in range(5):
        brain.emit(turn.think, "usage", context_used=100)
        done += turn.sh("true").outcome() == "result"
    ended = turn.end()
    assert done == steps and (ended.ending == "limit" and limit.split("=")[0] in ended.reason) == (steps < 5)


def test_a_brain_that_reports_no_step_gets_what_its_steps_could_hold(begin):
    turn = begin(settings=["max_steps=1"])
    job = turn.sh("cat >/dev/null", background=True).result().job
    outcomes = [turn.start("job", id=job, input="x").outcome() for _ in range(1024)]
    assert outcomes == ["result"] * 1023 + ["limit"] and turn.end().ending == "limit"


def test_an_interpreter_has_the_users_memory_limit(begin):
    turn = begin(settings=["repl_memory=64M"])
    for tool, limit in ("shell", b"unlimited\n"), ("repl", b"65536\n"):
        assert limit in turn.sh("ulimit -d; ulimit -v", tool=tool, max_memory=0).result().out.text
