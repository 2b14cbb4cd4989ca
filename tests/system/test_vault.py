"""The vault, masking, and the PIN."""

import json
import os
import pty
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.client import Failure
from support.harness import Task, call, files_holding
from support.held import HeldSession

VALUE = "ghp_vault0canary0value"
KEY_COMMAND = "echo a-long-random-key-from-a-password-manager"


def store(waldo, name, value, *flags):
    return waldo("secret", "set", name, *flags, input=value, check=True)


def listed(waldo):
    secrets = json.loads(waldo("secret", "list", "--json", check=True).stdout)["secrets"]
    return {secret["name"]: secret["hosts"] for secret in secrets}


def held(waldo, name):
    """The value that a command gets, spelled so that it is not masked."""
    done = waldo.sh(f'printf %s "${name}" | od -An -v -tx1', flags=["--allow-secret", name], check=True)
    return bytes.fromhex(done.stdout).decode()


def typed(waldo, args, answers):
    """Answers each prompt at a terminal; gives the exit status and all that the terminal showed."""
    master, slave = pty.openpty()
    argv = ["setsid", "--ctty", "--wait", "waldo", *args]
    with subprocess.Popen(argv, env=waldo.env, stdin=slave, stdout=slave, stderr=slave) as process:
        shown = b""
        for number, answer in enumerate(answers, 1):
            while shown.count(b": ") < number:
                shown += os.read(master, 4096)
            os.write(master, answer.encode() + b"\r")
        process.wait(30)
        os.write(slave, b"<end>")
        while not shown.endswith(b"<end>"):
            shown += os.read(master, 4096)
    os.close(master)
    os.close(slave)
    return process.returncode, shown.decode()


def test_secrets_are_set_listed_and_removed(waldo):
    assert listed(waldo) == {}
    store(waldo, "GH_TOKEN", VALUE, "--host", "github.com", "--host", "[::1]:8443")
    store(waldo, "OTHER", "another value")
    store(waldo, "GH_TOKEN", VALUE + "2")
    assert listed(waldo) == {"GH_TOKEN": ["github.com", "[::1]:8443"], "OTHER": []}
    assert held(waldo, "GH_TOKEN") == VALUE + "2"
    assert "did you mean OTHER" in waldo("secret", "rm", "GH_TOKEN", "OHTER").stderr
    waldo("secret", "rm", "GH_TOKEN", check=True)
    assert listed(waldo) == {"OTHER": []}


@pytest.mark.parametrize("piped", [b"a b\nc", b"a b\nc\n", b"\xef\xbb\xbfa b\nc\r\n", "a b\nc\r\n".encode("utf-16")])
def test_a_piped_value_loses_only_its_bom_and_last_line_end(waldo, piped):
    waldo("secret", "set", "A", input=piped, text=False, check=True)
    assert held(waldo, "A") == "a b\nc"


def test_a_typed_value_is_not_shown(waldo):
    status, shown = typed(waldo, ["secret", "set", "A"], [VALUE])
    assert status == 0 and VALUE not in shown
    assert held(waldo, "A") == VALUE


@pytest.mark.parametrize(
    ("args", "piped", "status", "why"),
    [
        (["A", VALUE], "x", 2, "never an argument"),
        ([f"A={VALUE}"], "x", 2, "never an argument"),
        (["a-b"], "x", 2, "environment variable"),
        (["A", "--host", "https://github.com/x"], "x", 2, "--host takes"),
        (["A"], "\n", 1, "empty"),
        (["A"], "a\0b", 1, "NUL"),
        (["A"], "x" * 70000, 1, "limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_secret_is_refused(waldo, args, piped, status, why):
    done = waldo("secret", "set", *args, input=piped)
    assert done.returncode == status and why in done.stderr and VALUE not in done.stderr
    assert listed(waldo) == {}


def test_changes_at_the_same_time_all_land(waldo):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: store(waldo, f"S{n}", VALUE), range(8)))
    assert len(listed(waldo)) == 8


def test_a_damaged_vault_is_refused_and_never_overwritten(waldo):
    store(waldo, "A", VALUE)
    vault = waldo.dir / "vault"
    sealed = vault.read_bytes()
    for damaged in (sealed[:-1] + bytes([sealed[-1] ^ 1]), sealed[:20], sealed.replace(b"vault 1", b"vault 2")):
        vault.write_bytes(damaged)
        assert "cannot open the vault" in waldo("secret", "set", "B", input=VALUE).stderr
        assert vault.read_bytes() == damaged


def test_the_key_can_move_to_a_command(waldo):
    store(waldo, "A", VALUE)
    assert (waldo.dir / "vault.key").stat().st_mode & 0o777 == 0o600
    waldo.configure(vault_key_command=KEY_COMMAND)
    store(waldo, "B", VALUE)
    assert not (waldo.dir / "vault.key").exists()
    assert held(waldo, "A") == VALUE
    for command, why in [
        ("false", "status 1"),
        ("echo short", "at least"),
        (KEY_COMMAND + "!", "wrong"),
        ("", "set vault_key"),
    ]:
        (waldo.dir / "config.ini").write_text(f"vault_key_command = {command}\n")
        assert why in waldo("secret", "list").stderr


def test_a_secret_reaches_neither_the_model_nor_the_disk(waldo, workspace):
    store(waldo, "GH_TOKEN", VALUE)
    (workspace / "notes").write_text(f"it is {VALUE}\n")
    task = waldo.play(
        [call("shell", command="cat notes"), call("read", path="notes"), call("grep", pattern="ghp")], "done"
    )
    assert ["it is [hidden secret]" in result["text"] for result in task.results] == [True] * 3
    waldo.exec("true", VALUE, check=True)
    assert "true '[hidden secret]'" in waldo("audit").stdout
    waldo("stop")
    assert not files_holding(waldo.dir, VALUE)


def test_secrets_in_dotenv_are_masked_and_its_settings_are_not(waldo, workspace):
    (workspace / ".env").write_bytes(b'PORT=8080\r\nNODE_ENV=development\r\nexport API_KEY="correct horse"\r\n')
    task = waldo.play(
        call("read", path=".env"), call("shell", command="echo TOKEN=fresh$((6*7)) | tee .env.local"), "ok"
    )
    assert task.results[0]["text"].startswith('PORT=8080\nNODE_ENV=development\nexport API_KEY="[hidden secret]"\n')
    task = waldo.play(call("shell", command="cat .env.local"), "ok")
    assert "TOKEN=[hidden secret]" in task.results[0]["text"]


def test_a_secret_that_is_not_utf_8_is_masked_by_either_route(waldo, workspace):
    (workspace / ".env").write_bytes("PASSWORD=très-secret\n".encode("latin-1"))
    task = waldo.play(call("read", path=".env"), call("shell", command="cat .env"), "ok")
    assert [result["text"].splitlines()[0] for result in task.results] == ["PASSWORD=[hidden secret]"] * 2


def test_changing_or_removing_the_pin_takes_the_old_one(waldo):
    assert "4 to" in waldo("pin", input="123\n").stderr
    waldo("pin", input="first pin\n", check=True)
    assert files_holding(waldo.dir, "$argon2id$") and not files_holding(waldo.dir, "first pin")
    assert "current PIN" in waldo("pin", input="second\n").stderr
    assert "wrong PIN" in waldo("pin", input="guess\nsecond\n").stderr
    waldo("pin", "set", input="first pin\r\nsecond\r\n", check=True)
    assert "wrong PIN" in waldo("pin", "rm", input="first pin\n").stderr
    waldo("pin", "rm", input="second\n", check=True)
    assert "no PIN" in waldo("pin", "rm").stderr


def test_a_typed_pin_is_asked_twice_and_not_shown(waldo):
    assert typed(waldo, ["pin"], ["2468", "2469"])[0] == 1
    status, shown = typed(waldo, ["pin"], ["2468", "2468"])
    assert status == 0 and "2468" not in shown
    waldo("pin", "rm", input="2468\n", check=True)


def test_five_wrong_pins_bring_a_wait_that_doubles(waldo):
    def let_pass(seconds):
        with open(waldo.dir / "pin", "r+b") as file:
            (attempted,) = struct.unpack_from("q", file.read(), 24)
            file.seek(24)
            file.write(struct.pack("q", attempted - seconds * 1000))

    def attempt(pin):
        return waldo("pin", "rm", input=pin).stderr

    waldo("pin", input="2468", check=True)
    with ThreadPoolExecutor(8) as pool:
        assert sum("too many" in answer for answer in pool.map(attempt, ["0000"] * 8)) == 3
    assert "too many" in attempt("2468")
    let_pass(60)
    assert attempt("0000") == "waldo: wrong PIN\n"
    let_pass(60)
    assert "too many" in attempt("2468")
    let_pass(60)
    assert attempt("2468") == ""


def reversed_secret(name):
    return call("shell", command=f"printenv {name} | rev")


def test_an_open_session_follows_the_vault(waldo):
    store(waldo, "TOKEN", "first-value")
    with HeldSession(waldo, grants={"secrets": ["TOKEN"]}) as session:
        assert "eulav-tsrif" in session.call(reversed_secret("TOKEN"))
        store(waldo, "TOKEN", "other-value")
        assert "eulav-rehto" in session.call(reversed_secret("TOKEN"))
        store(waldo, "LATER", "later-value")
        shown = session.call(call("shell", command="echo {first,other,later,plain}-value"))
        assert "[hidden secret] " * 3 + "plain-value" in shown
        waldo("secret", "rm", "TOKEN", check=True)
        assert "the vault has no secret TOKEN" in session.call(reversed_secret("TOKEN"))


def test_an_open_session_has_no_secret_once_the_key_has_changed(waldo):
    store(waldo, "TOKEN", VALUE)
    with HeldSession(waldo, waldo.script("hi"), grants={"secrets": ["TOKEN"]}) as session:
        assert session.turn("prompt", "go")["answer"] == "hi"
        waldo.configure(vault_key_command=KEY_COMMAND)
        store(waldo, "LATER", "later-value")
        assert "must be opened again" in session.call(reversed_secret("TOKEN"))
        with pytest.raises(Failure, match="must be opened again"):
            session.turn("prompt", "go")


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (("set", "TOKEN"), "eulav-rehto"),
        (("set", "TOKEN", "--host", "localhost:2"), "not with localhost:1"),
        (("rm", "TOKEN"), "the vault has no secret TOKEN"),
    ],
)
def test_a_command_that_waited_gets_the_secret_as_it_now_is(waldo, change, told):
    store(waldo, "TOKEN", "first-value", "--host", "localhost:1")
    step = call("shell", command="printenv TOKEN | rev", needs={"secrets": ["TOKEN"], "hosts": ["localhost:1"]})
    with waldo.spawn("run", "--json", "--ask", "go", env=waldo.script(step, "done")) as task:
        question = next(event for event in map(json.loads, task.stdout) if event["type"] == "question")
        waldo("secret", *change, input="other-value", check=True)
        waldo("approve", "--once", question["id"], check=True)
        assert told in Task(0, task.stdout.read(), "").results[0]["text"]
