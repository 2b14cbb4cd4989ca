"""An entry of secret_stores, toolchains or guarded works, or is an error."""

import pytest

from support.trees import plant


@pytest.mark.parametrize(
    "entry", ["~/work/keys", "$HOME/work/keys", "${HOME}/work/keys", "${WORK}/keys", "$WORK/keys/"]
)
def test_a_store_is_closed_however_it_is_spelled(waldo, workspace, entry):
    env = {"WORK": str(workspace)}
    plant(workspace, {"keys/a": "mine"})
    assert waldo.exec("cat", "keys/a", env=env).stdout == "mine"
    waldo.configure(secret_stores=entry)
    closed = waldo.exec("cat", "keys/a", env=env)
    assert closed.returncode == 1 and closed.stdout == ""


@pytest.mark.parametrize(
    "name, entry, why",
    [
        ("secret_stores", "~/certs/*.pem", "name the folder"),
        ("secret_stores", "~/certs/*", "name the folder"),
        ("secret_stores", "~/key[12]", "name the folder"),
        ("secret_stores", "certs", "begin it with / or ~/"),
        ("secret_stores", "$UNSET/keys", "is not set"),
        ("secret_stores", "/home/${USER}/keys", "only at the start"),
        ("secret_stores", "~keys", "no such user"),
        ("toolchains", ".zig", "begin it with / or ~/"),
        ("toolchains", "~/.sdk-*", "name the folder"),
        ("guarded", "*.sh", "name the folder"),
        ("guarded", "../deploy.sh", "inside a folder"),
        ("guarded", "%APPDATA%/start", "$NAME"),
        ("guarded", "${UNSET}", "is not set"),
    ],
)
def test_an_entry_that_would_name_nothing_is_an_error(waldo, workspace, name, entry, why):
    refused = waldo("config", "set", name, entry)
    assert refused.returncode == 2 and why in refused.stderr
    waldo.configure(**{name: entry})
    stopped = waldo.exec("touch", "ran")
    assert f'{name} cannot take "{entry}"' in stopped.stderr and not (workspace / "ran").exists()
    waldo("config", "unset", name, check=True)
    waldo.exec("true", check=True)


def test_the_doctor_names_such_an_entry(waldo):
    waldo.configure(secret_stores="~/certs/*.pem")
    report = waldo("doctor")
    assert report.returncode == 1 and "patterns are not understood" in report.stdout


def test_a_name_that_only_looks_like_a_pattern_is_taken_as_it_is(waldo, workspace):
    plant(workspace, {"keys [old]/a": "mine"})
    waldo.configure(secret_stores=workspace / "keys [old]")
    assert waldo.exec("cat", "keys [old]/a").returncode == 1
