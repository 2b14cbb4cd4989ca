"""What one client brings holds for its own turns and commands, and for no other's."""

import json

import pytest

from support.harness import alive, call, wait_for
from support.held import HeldSession
from support.plugins import configure, unruly, use
from support.trees import plant

KEY = "the-key-itself"


def shell(command, **arguments):
    return call("shell", command=command, **arguments)


@pytest.fixture
def editor(waldo, home):
    plant(home, {".private/key": KEY, "notes/.keep": ""})
    with HeldSession(waldo, waldo.script("done")) as session:
        session.turn("prompt", "begin")
        yield session


def joining(waldo, session, env=None, **fields):
    return HeldSession(waldo, env, resume=session.id, **fields)


@pytest.mark.parametrize("flags", ["--sandbox host --allow-unconfined", "--allow-read ~/.private"])
def test_another_clients_flags_do_not_reach_an_open_editor(waldo, editor, flags):
    peek = shell("cat ~/.private/key")
    task = waldo.play(peek, "done", "done", flags=["--continue", *flags.split()])
    assert task.session == editor.id
    with joining(waldo, editor) as later:
        assert KEY not in later.call(peek)
    assert KEY not in editor.call(peek)
    assert editor.ask("exec", argv=["sh", "-c", "cat ~/.private/key"]).exit_code == 1
    loose = {"settings": ["sandbox=host"], "allow_unconfined": True, "grants": {"read": ["~/.private"]}}
    with joining(waldo, editor, **loose) as other:
        assert KEY in other.call(peek)


def test_a_client_keeps_its_flags_whoever_comes_and_goes(waldo, home):
    plant(home, {"notes/.keep": ""})
    with HeldSession(waldo, grants={"write": ["~/notes"]}) as first, joining(waldo, first) as second:
        first.ask("session_set", settings=["max_steps=7"])
        for name, session in ("second", second), ("first", first):
            session.ask("exec", argv=["touch", str(home / "notes" / name)])
    assert sorted(path.name for path in (home / "notes").iterdir()) == [".keep", "first"]


def test_flags_are_not_stored_with_a_session(waldo, home):
    plant(home, {"notes/.keep": ""})
    first = waldo.play(shell("touch ~/notes/first"), "done", flags=["--allow-write", home / "notes"])
    with HeldSession(waldo, resume=first.session) as later:
        later.call(shell("touch ~/notes/later"))
    assert (home / "notes/first").exists() and not (home / "notes/later").exists()


def test_settings_and_environment_are_each_clients_own(waldo, editor):
    with joining(waldo, editor, {"COLOUR": "blue"}) as other:
        other.ask("session_set", settings=["tools_denied=list"])
        assert "list" in editor.tools() and "list" not in other.tools()
        assert other.ask("exec", argv=["printenv", "COLOUR"]).out.text == b"blue\n"
        assert editor.ask("exec", argv=["printenv", "COLOUR"]).exit_code == 1


def test_flags_follow_their_folder_when_the_workspace_moves(waldo, home):
    plant(home, {"code/shop/.keep": "", "code/lib/.keep": ""})
    with HeldSession(waldo, workspace=str(home / "code/shop"), grants={"write": ["../lib"]}) as session:
        (home / "code").rename(home / "projects")
        session.call(shell("touch ../lib/made"))
    assert (home / "projects/lib/made").exists()


@pytest.mark.parametrize(
    "fields",
    [
        {"grants": {"read": ["~/.private"]}},
        {"settings": ["toolchains=~/.private"]},
        {"settings": ["sandbox=host"], "allow_unconfined": True},
    ],
    ids=["a grant", "a setting", "the host tier"],
)
def test_a_job_takes_no_orders_from_another_client(waldo, editor, fields):
    order = {"input": "cat ~/.private/key; echo\n", "until": "\n", "wait_ms": 60000}
    with joining(waldo, editor, **fields) as other:
        job = other.ask("exec", argv=["sh"], background=True).job
        assert editor.start("job", id=job, **order).outcome() == "denied"
        assert KEY.encode() in other.ask("job", id=job, **order).out.text


def test_a_job_that_rests_on_flags_ends_when_its_client_has_gone(waldo, editor):
    def start(**fields):
        with joining(waldo, editor, **fields) as other:
            job = other.ask("exec", argv=["sh", "-c", "echo $$; exec sleep 600"], background=True).job
            return int(other.ask("job", id=job, until="\n", wait_ms=60000).out.text)

    plain = start()
    loose = start(settings=["sandbox=host"], allow_unconfined=True), start(grants={"read": ["~/.private"]})
    wait_for(lambda: not any(map(alive, loose)))
    assert alive(plain)


def test_read_only_stays_with_a_session_but_does_not_reach_an_open_editor(waldo, editor, workspace):
    with joining(waldo, editor, read_only=True), joining(waldo, editor) as later:
        later.call(shell("touch later"))
        editor.call(shell("touch editor"))
    assert [path.name for path in workspace.iterdir()] == ["editor"]


def test_another_clients_interpreter_is_replaced(waldo, editor, home):
    peek = call("repl", language="python", code=f"print(open('{home}/.private/key').read())")
    with joining(waldo, editor, grants={"read": ["~/.private"]}) as other:
        assert KEY in other.call(peek)
        assert "PermissionError" in editor.call(peek)


def test_a_plugin_is_started_afresh_for_each_client(waldo, editor):
    configure(waldo, u=unruly(waldo))
    with joining(waldo, editor) as other:
        assert "mcp__u__pid" in other.tools()
        first = int(other.call(use("pid")))
        assert int(other.call(use("pid"))) == first != int(editor.call(use("pid")))
        wait_for(lambda: not alive(first))


def test_a_banner_covers_the_turn_that_a_client_joins(waldo, editor):
    def tier():
        return editor.client.ask("session_open", resume=editor.id, env=[f"HOME={waldo.home}"]).tier

    with joining(waldo, editor, settings=["sandbox=host"], allow_unconfined=True) as other:
        other.start_call(shell("sleep 600"))
        assert tier() == "host"
        other.cancel()
        assert tier() == "linux"


def test_the_audit_log_has_the_tier_that_each_command_ran_in(waldo, editor):
    with joining(waldo, editor, settings=["sandbox=host"], allow_unconfined=True) as other:
        other.ask("exec", argv=["true"])
        editor.ask("exec", argv=["true"])
    records = [json.loads(line) for line in (waldo.dir / "audit.jsonl").read_text().splitlines()]
    assert [each["tier"] for each in records if each.get("argv") == ["true"]] == ["host", "linux"]
