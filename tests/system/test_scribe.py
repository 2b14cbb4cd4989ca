"""Hands parses nothing that a model or a command can write: waldo-scribe does, and only what it may."""

import os
import signal
import subprocess

import pytest

from support.confined import name_of
from support.harness import BIN, call, wait_for
from support.held import HeldSession
from support.processes import children
from support.trees import plant

VALUE = "tr0ub4dor-and-3"
HIDDEN = "[hidden secret]"


def shell(command, **arguments):
    return call("shell", command=command, **arguments)


def scribes(waldo):
    return [pid for pid in children(waldo.status()["launcher_pid"]) if name_of(pid) == "waldo-scribe"]


def functions_in(name):
    listed = subprocess.run(["nm", BIN / name], capture_output=True, text=True, check=True).stdout
    return {line.split()[-1] for line in listed.splitlines()}


def test_the_parsers_are_in_the_scribe_and_not_in_the_broker():
    parsers = {"read_dotenv", "read_servers", "read_plugin_input", "git_config_parse", "git_pointer", "spool_add"}
    assert parsers <= functions_in("waldo-scribe") and not parsers & functions_in("waldo-hands")


@pytest.mark.parametrize(
    ("target", "flags", "confirmed"),
    [
        (".private/app", [], False),
        (".aws/credentials", [], False),
        (".waldo/planted", [], False),
        ("work/settings", [], True),
        (".private/app", ["--allow-read", "~/.private"], True),
    ],
)
def test_masking_confirms_no_guess_at_a_closed_file(waldo, home, target, flags, confirmed):
    waldo.configure()
    plant(home, {target: f"API_TOKEN={VALUE}\n"})
    guess = shell(f"echo wrong-guess-1 {VALUE[:5]}''{VALUE[5:]}")
    task = waldo.play(shell(f"ln -s ~/{target} .env"), guess, guess, "done", flags=flags)
    assert (f"wrong-guess-1 {HIDDEN if confirmed else VALUE}") in task.results[-1]["text"]


def test_a_link_that_comes_and_goes_leads_hands_to_no_closed_file(waldo, home):
    plant(home, {".private/app": f"API_TOKEN={VALUE}\n", "work/plain": "OTHER_TOKEN=harmless-value\n"})
    swap = "while :; do cp plain a; mv a .env; ln -s ~/.private/app b; mv b .env; done"
    with HeldSession(waldo) as session:
        session.ask("exec", argv=["sh", "-c", swap], background=True)
        wait_for(lambda: HIDDEN in session.call(shell("echo harmless-''value")))
        for _ in range(300):
            session.ask("exec", argv=["true"])
        assert VALUE in session.call(shell(f"echo {VALUE[:5]}''{VALUE[5:]}"))


def test_a_changed_file_is_read_again_and_a_running_job_learns_of_it(waldo, workspace):
    with HeldSession(waldo) as session:
        (workspace / ".env.local").write_text("TOKEN=first-value\n")
        job = int(session.call(shell("cat", background=True)).split("job ")[1].split()[0].strip(".,;]"))
        (workspace / ".env.local").write_text("TOKEN=other-value\n")
        said = session.call(call("job", id=job, input="first-value other-value plain-value\n"))
    assert f"{HIDDEN} {HIDDEN} plain-value" in said


def test_a_scribe_that_dies_costs_one_commands_output_and_says_so(waldo, workspace):
    (workspace / ".env").write_text(f"TOKEN={VALUE}\n")
    with HeldSession(waldo) as session:
        session.start_call(shell("echo early; touch started; until [ -e go ]; do sleep 0.05; done"))
        wait_for((workspace / "started").exists)
        for pid in scribes(waldo):
            os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not scribes(waldo))
        (workspace / "go").touch()
        assert "this command's output is lost" in session.ending().answer
        assert f"TOKEN={HIDDEN}" in session.call(shell("cat .env"))


def test_no_scribe_outlasts_its_session(waldo, home, workspace):
    plant(home, {".gitconfig": "[user]\n\tname = Someone\n", "work/.env": f"TOKEN={VALUE}\n"})
    with HeldSession(waldo) as session:
        session.call(shell("true"))
        assert scribes(waldo)
    wait_for(lambda: not scribes(waldo))


def test_denials_past_those_that_are_listed_are_counted(waldo, home):
    names = [f"{n:0200}" for n in range(2000)]
    plant(home, {f".private/{name}": "" for name in names})
    with HeldSession(waldo) as session:
        result = session.ask("exec", argv=["sh", "-c", "cat ~/.private/* 2>/dev/null"])
    assert result.more_denials > 0 and len(result.denials) + result.more_denials == len(names)
    assert f'"more_denials":{result.more_denials}' in (waldo.dir / "audit.jsonl").read_text()
