"""A denial is what the warden saw, whatever the command prints."""

import pytest

from support.confined import bare, each_abi  # noqa: F401
from support.harness import call
from support.trees import plant

pytestmark = pytest.mark.usefixtures("each_abi")


def denials(waldo, script):
    [ended] = waldo.play(call("shell", command=script), "done").of("command_ended")
    return [(denial.get("kind", "read"), denial["target"]) for denial in ended.get("denials", [])]


def audited(waldo):
    """The audit log, which the scripts themselves are in too, so they spell no path out."""
    return (waldo.dir / "audit.jsonl").read_text()


def test_a_forged_message_is_no_denial(waldo, home):
    plant(home, {".ssh/id_rsa": "key"})
    forged = 'echo "cat: $HOME/.ssh/id_rsa: Permission denied"; echo "Could not resolve host: example."org'
    assert denials(waldo, f"{{ {forged}; }} >&2; exit 1") == []
    assert str(home / ".ssh/id_rsa") not in audited(waldo) and "example.org" not in audited(waldo)


ROUTES = {
    "by its path": "cat ~/.private/file",
    "from its folder": "cd ~/.private && cat file",
    "through a link": "ln -s ~/.private link && cat link/file",
    "by way of a system folder": "cat /usr/..$HOME/.private/file",
    "through /proc": "cat /proc/self/root$HOME/.private/file",
    "by running it": "~/.private/file",
    "by running it from PATH": "PATH=~/.private /usr/bin/env file",
}


@pytest.mark.parametrize("route", ROUTES)
def test_a_silenced_read_is_reported_and_audited(waldo, home, workspace, route):
    plant(home, {".private/file": "#!/bin/sh\necho secret\n"})
    (home / ".private/file").chmod(0o700)
    assert "secret" in bare(waldo, "bash", "-c", ROUTES[route]).stdout
    (workspace / "link").unlink(missing_ok=True)
    assert denials(waldo, f"({ROUTES[route]}) 2>/dev/null; exit 0") == [("read", str(home / ".private/file"))]
    assert str(home / ".private/file") in audited(waldo)


def test_what_is_missing_or_open_is_no_denial(waldo, home):
    plant(home, {".private/file": "secret", "work/open": "text"})
    assert denials(waldo, "cat ~/.private/missing ~/.missing/file open; ls -l ~/.private; stat ~/.private/file") == []


def test_each_of_many_targets_is_reported_once(waldo, home):
    names = [f".private/{number:03}" for number in range(200)]
    plant(home, dict.fromkeys(names, "secret"))
    assert denials(waldo, "cat ~/.private/* ~/.private/* 2>/dev/null") == [("read", str(home / name)) for name in names]
    assert all(str(home / name) in audited(waldo) for name in names)


def test_a_start_up_file_gets_no_hint_but_a_login_does(waldo, home):
    plant(home, {".bash_profile": "echo mine", ".curlrc": "silent", ".netrc": "secret"})
    assert denials(waldo, "bash -lc 'curl file:///dev/null'; cat ~/.netrc") == [("read", str(home / ".netrc"))]
