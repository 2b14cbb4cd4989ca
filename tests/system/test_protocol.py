"""The control socket, as docs/reference.md describes it."""

import contextlib
import os
import select
import sqlite3
import stat
import time
from pathlib import Path

import msgpack
import pytest

from support.client import Closed, Failure, connect, dial, frame, framed, history, open_session, stranger, token_of
from support.harness import SANITIZED, alive, call, files_holding, lengthening, wait_for
from support.held import HeldSession
from support.processes import descendants, peak_memory
from support.stand_in import next_think, stand_ins

MIB = 1 << 20
DAY_MS = 86_400_000
PING = {"kind": "request", "id": 7, "type": "ping"}

# Leaves a daemon behind in a session of its own, and writes both process IDs.
TREE = "(setsid sleep 600 & echo $! >pids.new); echo $$ >>pids.new; mv pids.new pids; exec sleep 600"


@pytest.fixture
def client(waldo):
    waldo("start", check=True)
    with connect(waldo) as connected:
        yield connected


@pytest.fixture
def session(waldo):
    with HeldSession(waldo) as held:
        yield held


def sh(session, script, **fields):
    return session.start("exec", argv=["sh", "-c", script], **fields)


def tree_pids(workspace):
    wait_for((workspace / "pids").exists)
    pids = [int(pid) for pid in (workspace / "pids").read_text().split()]
    assert len(pids) == 2
    return pids


def nested(depth):
    """A ping whose frame nests this deep."""
    value = 0
    for _ in range(depth - 2):
        value = [value]
    return frame(**PING, body={"unknown": value})


def padded(size):
    """A ping whose frame is this long."""
    overhead = len(frame(**PING, body={"unknown": bytes(1 << 16)})) - 4 - (1 << 16)
    return frame(**PING, body={"unknown": bytes(size - overhead)})


def with_values(count):
    return frame(**PING, body={"unknown": [0] * (count - 10)})


def answers(client, data):
    """The type of the frame that answers these bytes, or None if they end the connection."""
    with contextlib.suppress(Closed):
        client.send(data)
        return msgpack.unpackb(client.take(int.from_bytes(client.take(4), "big")))["type"]
    return None


# The handshake.


def test_hello_tells_the_version_that_hands_speaks(waldo, client):
    assert (client.welcome.version, client.welcome.pid) == (1, client.ask("status").hands_pid)
    with stranger(waldo) as later:
        assert later.ask("hello", version=99, token=token_of(waldo), unknown=[1]).version == 1
        assert later.outcome("hello", version=1, token=token_of(waldo)) == "denied"
        assert later.outcome("ping") == "ok"


def test_a_bad_first_request_ends_that_connection_and_no_other(waldo, client):
    token = token_of(waldo)
    flipped = token[:-1] + ("0" if token[-1] != "0" else "1")
    for name, body, code in [
        *(("hello", {"version": 1, "token": wrong}, "denied") for wrong in (flipped, token[:-1], token + "0", "")),
        ("hello", {"version": 1}, "invalid"),
        ("hello", {"version": 1, "token": 1}, "invalid"),
        ("hello", {"version": 0, "token": token}, "invalid"),
        ("ping", {"token": token}, "denied"),
        ("stop", {}, "denied"),
    ]:
        with stranger(waldo) as other:
            assert other.outcome(name, **body) == code, body
            assert other.is_closed()
    assert client.outcome("ping") == "ok"


def test_a_second_guess_behind_a_wrong_token_is_not_heard(waldo, client):
    guesses = ("0" * 64, token_of(waldo))
    hellos = [frame(kind="request", id=1, type="hello", body={"version": 1, "token": each}) for each in guesses]
    with stranger(waldo) as other:
        other.send(b"".join(hellos) + frame(kind="request", id=2, type="stop"))
        assert other.is_closed()
        assert b"wrong token" in other.unread and b"welcome" not in other.unread
    assert client.outcome("ping") == "ok"


def test_the_clients_token_does_not_open_the_brains_socket(waldo, client):
    with dial(waldo.dir / "run/brain.sock") as other:
        assert other.outcome("hello", version=1, token=token_of(waldo)) == "denied"
        assert other.is_closed()


def test_a_peer_that_does_not_say_hello_is_dropped_after_five_seconds(waldo, client):
    began = time.monotonic()
    with stranger(waldo) as silent, stranger(waldo) as halting, stranger(waldo) as chatty:
        halting.send(frame(**PING)[:-1])
        with pytest.raises(Closed):
            while time.monotonic() - began < 30:
                chatty.send(frame(kind="event", id=0, type="noise"))
                assert client.outcome("ping") == "ok"
                time.sleep(0.1)
        assert silent.is_closed() and halting.is_closed()
    assert time.monotonic() - began > 4.9
    assert client.outcome("ping") == "ok"


def test_a_frame_before_hello_is_at_most_a_kibibyte(waldo, client):
    def hello(size):
        keys = {"kind": "request", "id": 1, "type": "hello", "body": {"version": 1, "token": token_of(waldo)}}
        return frame(**keys, pad=bytes(size - (len(frame(**keys, pad=bytes(256))) - 4 - 256)))

    with stranger(waldo) as fits, stranger(waldo) as over:
        assert answers(fits, hello(1024)) == "welcome"
        assert answers(over, hello(1025)[:4]) is None


def test_the_token_is_private_and_new_at_each_start(waldo, client):
    token, status = token_of(waldo), client.ask("status")
    with stranger(waldo) as other:
        assert other.outcome("hello", version=0, token=token) == "invalid"
    seen = waldo.play(call("shell", command=f"env; cat {waldo.dir}/run/token"), "done").stdout
    assert "PATH=" in seen and "Permission denied" in seen and token not in seen

    for pid in (status.hands_pid, *descendants(status.hands_pid)):
        for part in ("cmdline", "environ"):
            with contextlib.suppress(PermissionError, FileNotFoundError, ProcessLookupError):
                assert token.encode() not in Path(f"/proc/{pid}/{part}").read_bytes()
    assert files_holding(waldo.home, token) == [waldo.dir / "run/token"]

    waldo("stop", check=True)
    assert not (waldo.dir / "run/token").exists()
    waldo("start", check=True)
    with stranger(waldo) as other:
        assert other.outcome("hello", version=1, token=token) == "denied"


def test_the_folders_are_private_whatever_they_were_and_whatever_the_umask(waldo):
    (waldo.dir / "run").mkdir(parents=True)
    (waldo.dir / "run/token").touch()
    for path in (waldo.dir, waldo.dir / "run", waldo.dir / "run/token"):
        path.chmod(0o777)
    waldo("start", umask=0, check=True)
    modes = [stat.S_IMODE((waldo.dir / name).stat().st_mode) for name in (".", "run", "run/token")]
    assert modes == [0o700, 0o700, 0o600]


# Frames.

MALFORMED = {
    "empty": framed(b""),
    "reserved byte": framed(b"\xc1"),
    "not a map": framed(msgpack.packb([1, 2])),
    "cut short": framed(frame(**PING)[4:-1]),
    "trailing bytes": framed(frame(**PING)[4:] + b"\0"),
    "a count that lies": framed(b"\xdd\xff\xff\xff\xff"),
    "a length that lies": framed(b"\xc6\xff\xff\xff\xff"),
    "the longest length": b"\xff\xff\xff\xff",
    "no kind": frame(id=7, type="ping"),
    "no id": frame(kind="request", type="ping"),
    "no type": frame(kind="request", id=7),
    "unknown kind": frame(**PING | {"kind": "order"}),
    "id 0": frame(**PING | {"id": 0}),
    "negative id": frame(**PING | {"id": -1}),
    "id past 63 bits": frame(**PING | {"id": 1 << 63}),
    "id as text": frame(**PING | {"id": "7"}),
    "NUL in the type": frame(**PING | {"type": "ping\0"}),
    "body as a list": frame(**PING, body=[]),
    "negative deadline": frame(**PING, deadline_ms=-1),
    "too many handles": frame(**PING, handles=1000),
    "very deep": framed(b"\x91" * 100_000 + b"\0"),
}


def test_a_malformed_frame_ends_that_connection_and_no_other(waldo, session):
    waiting = sh(session, "cat", more_input=True)
    for name, data in MALFORMED.items():
        with connect(waldo) as greeted, stranger(waldo) as new:
            assert answers(greeted, frame(**PING)) == "ok"
            assert (answers(greeted, data), answers(new, data)) == (None, None), name
    session.client.ask("input", request=waiting.id, data=b"still here", end=True)
    assert waiting.result().out.text == b"still here"


@pytest.mark.parametrize(("make", "limit"), [(padded, 16 * MIB), (nested, 16), (with_values, 500_000)])
def test_a_frame_may_reach_each_limit_but_not_pass_it(waldo, client, make, limit):
    with connect(waldo) as other:
        assert answers(other, make(limit)) == "ok"
        assert answers(other, make(limit + 1)) is None
    assert client.outcome("ping") == "ok"


def test_frames_may_be_split_or_joined_anywhere(client):
    for byte in frame(**PING)[:-1]:
        client.send(bytes([byte]))
    assert answers(client, frame(**PING)[-1:] + frame(**PING | {"id": 8})) == "ok"
    assert answers(client, b"") == "ok"


def test_a_bad_request_fails_alone(session):
    for body in ({}, {"argv": []}, {"argv": "true"}, {"argv": ["a\0b"]}, {"argv": ["true"], "timeout_ms": "1"}):
        assert session.start("exec", **body).outcome() == "invalid", body
    assert session.start("no_such_request").outcome() == "invalid"
    for stray in ({"kind": "cancel"}, {"kind": "response", "type": "ok"}, {"kind": "event", "type": "text"}):
        session.client.send(frame(id=999, **stray))
    assert session.ask("exec", argv=[b"echo", b"\xff"], cwd=None, unknown={"a": 1}).out.size == 2


def test_reusing_the_id_of_a_request_in_flight_ends_the_connection(session):
    assert answers(session.client, frame(**PING)) == answers(session.client, frame(**PING)) == "ok"
    assert answers(session.client, frame(**PING | {"id": session.events.id})) is None


def test_a_session_serves_only_the_connections_that_hold_it(waldo, session, client):
    assert client.outcome("exec", session=session.id, argv=["true"]) == "denied"
    open_session(client, waldo, resume=session.id)
    assert client.outcome("exec", session=session.id, argv=["true"]) == "result"
    client.ask("session_close", session=session.id)
    assert client.outcome("exec", session=session.id, argv=["true"]) == "denied"


# Many in flight.


def test_requests_are_answered_as_they_finish(session):
    requests = [sh(session, "cat", more_input=True) for _ in range(4)]
    for index in (2, 0, 3, 1):
        assert requests[index].response is None
        session.client.ask("input", request=requests[index].id, data=f"to {index}", end=True)
        assert requests[index].result().out.text.decode() == f"to {index}"


def test_the_request_past_1024_in_flight_fails_alone(session):
    held = [session.start("subscribe") for _ in range(1023)]
    assert session.start("ping").outcome() == "limit"
    held[0].cancel()
    assert held[0].outcome() == "ok"
    assert session.start("ping").outcome() == "ok"


def test_200_overlapping_commands_never_cross(waldo):
    script = 'echo "out $0"; echo "err $0" >&2; read -r word; yes "$0 $word" | head -n 1000; exit $(($0 % 100))'
    with contextlib.ExitStack() as stack:
        sessions = [stack.enter_context(HeldSession(waldo)) for _ in range(4)]
        requests = [
            sessions[n % 4].start("exec", argv=["sh", "-c", script, str(n)], more_input=True, streamed=n % 3 == 0)
            for n in range(200)
        ]
        wait_for(lambda: sessions[0].ask("status").commands == 200, timeout=120)
        for n, request in reversed(list(enumerate(requests))):
            request.client.start("input", request=request.id, data=f"w{n}\n")
        for n, request in enumerate(requests):
            result = request.result()
            got = {1: result.out.text, 2: result.err.text}
            for event in request.events:
                got[event.body.stream] += event.body.data
            assert got == {1: (f"out {n}\n" + f"{n} w{n}\n" * 1000).encode(), 2: f"err {n}\n".encode()}
            assert result.exit_code == n % 100


# Deadlines, cancels and vanished clients.


def test_a_deadline_fails_its_own_request_and_ends_its_tree(session, workspace):
    patient = sh(session, "cat", more_input=True, deadline_ms=(1 << 63) - 1)
    for seconds in lengthening(1):
        assert sh(session, TREE, deadline_ms=seconds * 1000).outcome() == "timeout"
        if (workspace / "pids").exists():
            break
    pids = tree_pids(workspace)
    wait_for(lambda: not any(map(alive, pids)))
    session.client.ask("input", request=patient.id, data=b"in time", end=True)
    assert patient.result().out.text == b"in time"


def test_a_cancel_ends_the_tree_and_is_still_answered(session, workspace):
    request = sh(session, f"echo so far; {TREE}")
    pids = tree_pids(workspace)
    assert all(map(alive, pids))
    request.cancel()
    request.cancel()
    assert request.result().cancelled and request.result().out.text == b"so far\n"
    wait_for(lambda: not any(map(alive, pids)))


@pytest.mark.parametrize("how", ["exec", "job", "turn"])
def test_a_vanished_client_ends_its_tree(waldo, client, workspace, how):
    with HeldSession(waldo) as session:
        if how == "turn":
            session.start_call(call("shell", command=TREE))
        else:
            sh(session, TREE, background=how == "job")
        pids = tree_pids(workspace)
        assert all(map(alive, pids))
    wait_for(lambda: not any(map(alive, pids)))
    wait_for(lambda: not client.ask("status").sessions)


def test_input_that_was_cancelled_or_late_is_never_given(session, workspace):
    request = sh(session, "until [ -e go ]; do sleep 0.05; done; tr -d '\\0'", more_input=True)
    session.client.ask("input", request=request.id, data=bytes(2 * MIB))
    late = session.client.start("input", request=request.id, data=b"late", deadline_ms=1)
    cancelled = session.client.start("input", request=request.id, data=b"cancelled")
    session.client.start("input", request=request.id, data=b"kept", end=True)
    cancelled.cancel()
    assert late.outcome() == "timeout"
    (workspace / "go").touch()
    assert (request.result().out.text, cancelled.outcome()) == (b"kept", "cancelled")


# Back-pressure.


def test_a_client_that_does_not_read_blocks_its_command_and_loses_nothing(session, client, workspace):
    hands, size = client.welcome.pid, 200 * MIB
    before = peak_memory(hands)
    request = sh(session, f"head -c {size} /dev/zero; touch finished", streamed=True)
    assert select.select([session.client.socket], [], [], 30)[0]
    time.sleep(1)
    assert client.outcome("ping") == "ok" and not (workspace / "finished").exists()
    assert sum(len(event.body.data) for event in request.stream()) == size
    assert (workspace / "finished").exists()
    assert SANITIZED or peak_memory(hands) - before < 8 * MIB


def test_a_client_that_asks_and_never_reads_is_dropped(waldo, client):
    with connect(waldo) as deaf, pytest.raises(Closed):
        for _ in range(10_000):
            deaf.start("sessions", workspace="/" + "x" * 60_000)
            deaf.send(frame(kind="request", id=1 << 40, type="x" * 64) * 1000)
    assert client.outcome("ping") == "ok"
    assert SANITIZED or peak_memory(client.welcome.pid) < 200 * MIB


def test_a_pipe_can_be_the_commands_stdout_and_nothing_else_can(session, workspace):
    read, write = os.pipe()
    with open(read, "rb") as source, open(workspace / "file", "wb") as file:
        request = session.start("exec", argv=["echo", "direct"], handles=[write])
        os.close(write)
        assert request.outcome() == "result" and source.read() == b"direct\n"
        assert session.start("exec", argv=["echo", "direct"], handles=[file.fileno()]).outcome() == "invalid"


# Events.


def summary(events):
    return [(event.seq, event.time, event.type, event.body) for event in events]


def test_events_are_numbered_and_replayed_from_any_point_even_after_a_restart(waldo, session):
    live = []
    for word in ("one", "two"):
        session.start_call(call("shell", command=f"echo {word}"))
        live += session.events.until("turn_ended")
    assert [event.seq for event in live] == list(range(1, len(live) + 1))
    assert [event.body.data for event in live if event.type == "command_output"] == [b"one\n", b"two\n"]
    waldo("stop", check=True)
    with HeldSession(waldo, resume=session.id[:6]) as resumed:
        for after in range(len(live) + 1):
            assert summary(history(resumed.client, session.id, after)) == summary(live[after:])
        resumed.ask("turn", kind="tools")
        followed = resumed.events.until("turn_ended") + resumed.events.until("turn_ended")
        assert summary(followed) == summary(live)
        assert resumed.events.until("turn_started")[0].seq == len(live) + 1


def test_a_reader_that_falls_behind_gets_text_joined_and_loses_none(home):
    with stand_ins(home) as brains, HeldSession(brains.waldo, brains.waldo.script()) as slow:
        brain = brains.next()
        slow.ask("turn", prompt="talk")
        think, said = next_think(brain), []
        for n in range(5000):
            said.append(("reasoning" if n // 1000 % 2 else "text", f"{n:0300}"))
            brain.emit(think, said[-1][0], text=said[-1][1])
        brain.respond(think, "outcome")
        brain.ask("ping")
        events = slow.events.until("turn_ended")
    assert len(events) < 2500 and events[-1].seq == 5002
    for before, event in zip(events, events[1:-1], strict=False):
        pieces = said[before.seq - 1 : event.seq - 1]
        assert {kind for kind, _ in pieces} == {event.type}
        assert event.body.text == "".join(text for _, text in pieces)


def stored_sessions(waldo):
    with connect(waldo) as client:
        return {info.id for info in client.ask("sessions").sessions or ()}


def test_by_default_a_session_outlasts_its_temporary_files(waldo):
    task = waldo.play(call("shell", command="touch -d 2001-01-01 $TMPDIR; echo $TMPDIR"), "old answer")
    scratch = task.results[0]["text"].strip()
    waldo("stop", check=True)
    with contextlib.closing(sqlite3.connect(waldo.dir / "hands.db")) as store, store:
        store.execute("UPDATE sessions SET updated = 1")
    waldo.play("new answer")
    wait_for(lambda: not os.path.exists(scratch))
    assert "old answer" in waldo("sessions", "export", task.session, check=True).stdout


def test_sessions_unused_for_history_days_are_deleted(waldo):
    waldo.configure(history_days=10)
    old, recent = waldo.play("old answer").session, waldo.play("recent answer").session
    waldo("stop", check=True)
    with contextlib.closing(sqlite3.connect(waldo.dir / "hands.db")) as store, store:
        for name, days in ((old, 11), (recent, 9)):
            store.execute("UPDATE sessions SET updated = updated - ? WHERE id = ?", (days * DAY_MS, name))
        crowd = [(f"{n:012x}",) for n in range(150)]
        store.executemany("INSERT INTO sessions (id, workspace, updated) VALUES (?, '/', 1)", crowd)
    new = waldo.play("new answer").session
    wait_for(lambda: stored_sessions(waldo) == {recent, new})
    with connect(waldo) as client:
        assert history(client, recent)[-1].body.answer == "recent answer"
        with pytest.raises(Failure, match="not_found"):
            client.ask("subscribe", session=old)


def test_the_oldest_events_go_past_history_size(waldo):
    waldo.configure(history_size="1M")
    sessions = [waldo.play(str(n) * 150_000).session for n in range(6)]
    with connect(waldo) as client:
        wait_for(lambda: not history(client, sessions[1]))
        assert not history(client, sessions[0])
        assert history(client, sessions[-1])[-1].body.answer == "5" * 150_000
    assert stored_sessions(waldo) == set(sessions)
    assert waldo.play("skipped", "again", flags=["--resume", sessions[0]]).events[0]["seq"] > 2
