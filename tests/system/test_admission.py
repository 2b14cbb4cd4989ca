"""What hands refuses before it asks anyone. Each test also makes the nearest request that it does not refuse."""

import os

import pytest

from support.client import Failure
from support.held import HeldSession


@pytest.fixture
def session(waldo):
    with HeldSession(waldo) as held:
        yield held


def run(session, **fields):
    return session.start("exec", **{"argv": ["true"], **fields})


@pytest.mark.parametrize(
    ("bad", "good", "told"),
    [
        ({"env": ["NAME"]}, {"env": ["NAME="]}, "NAME=value"),
        ({"env": ["=value"]}, {"env": ["N=value"]}, "NAME=value"),
        ({"timeout_ms": -1}, {"timeout_ms": 0}, "negative"),
        ({"terminal": True}, {"terminal": True, "background": True}, "only a background job"),
        ({"cwd": "missing"}, {"cwd": "."}, "does not exist"),
        ({"needs": {"read": ["."] * 5000}}, {"needs": {"read": ["."] * 5}}, "at most"),
    ],
)
def test_a_malformed_command_is_told_why(session, bad, good, told):
    with pytest.raises(Failure, match=told):
        run(session, **bad).result()
    assert run(session, **good).outcome() == "result"


def test_jobs_are_limited_in_number_and_do_not_share_a_name(session):
    session.ask("session_set", settings=["max_commands=2"])
    jobs = [run(session, argv=["cat"], background=True, name=name).outcome() for name in "aabc"]
    assert jobs == ["result", "busy", "result", "limit"]


def test_a_level_c_command_is_never_a_job(session):
    needs = {"unconfined": True}
    assert run(session, needs=needs, background=True).outcome() == "denied"
    assert run(session, needs=needs).outcome() == "unasked"


def test_a_secret_goes_only_with_its_own_hosts(waldo):
    waldo("secret", "set", "TOKEN", "--host", "own.test", input="canary-7f3a9c1e5b2d", check=True)
    with HeldSession(waldo) as session:

        def outcome(secret="TOKEN", **ways):
            return run(session, needs={"secrets": [secret], **ways}).outcome()

        assert outcome(hosts=["own.test"]) == "unasked"
        assert outcome(hosts=["own.test", "other.test"]) == outcome(hosts=["*"]) == "denied"
        assert outcome(sockets=[str(waldo.home / "socket")]) == "denied"
        assert outcome("MISSING") == "not_found"


def test_only_a_process_that_exists_can_be_asked_for(session):
    assert run(session, needs={"signal": [str(os.getpid())]}).outcome() == "unasked"
    assert run(session, needs={"signal": [str(2**22 + 1)]}).outcome() == "not_found"
