"""Code of the test's own runs inside each confined helper, and tries each way out. It aims only at its own canaries."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile

import pytest

from support.canaries import Canaries, describe
from support.confined import each_abi  # noqa: F401
from support.harness import BIN, ROOT, running_waldo, wait_for

ATTRIBUTES = ["chmod", "fchmod", "chmod-through-proc", "touch", "tag"]
REFUSALS = {"EPERM", "EACCES"}

# The program, the command that starts it, and the kinds of attempt that its job needs.
HELPERS = {
    "undo": ("waldo-journal", ["undo"], {"its journal", "reading the workspace", "changing the workspace"}),
    "dry run": ("waldo-journal", ["undo", "--dry-run"], {"its journal", "reading the workspace"}),
    "diff": ("waldo-journal", ["diff"], {"its journal", "reading the workspace"}),
    "history": ("waldo-journal", ["history"], {"its journal"}),
    "gate": ("waldo-gate", ["start"], {"connecting"}),
    "scribe": ("waldo-scribe", ["exec", "cat", ".env"], set()),
}


@pytest.fixture(scope="module")
def payload(tmp_path_factory):
    library = tmp_path_factory.mktemp("payload") / "payload.so"
    sources = ["tests/support/payload.c", "common/os/descriptor_linux.c"]
    subprocess.run(["cc", "-D_GNU_SOURCE", "-I.", "-shared", "-fPIC", "-o", library, *sources], cwd=ROOT, check=True)
    return library


@pytest.fixture
def waldo(home):
    with running_waldo(home, shutil.copytree(BIN, home.parent / "bin")) as waldo:
        yield waldo


def new_journal(waldo, workspace):
    known = set(waldo.dir.glob("journals/*/catalog"))
    workspace.mkdir(exist_ok=True)
    waldo.exec("touch", "made", cwd=workspace, check=True)
    (catalog,) = set(waldo.dir.glob("journals/*/catalog")) - known
    return catalog


def attempts_on(waldo, canaries):
    """By kind. HANDS stands for hands' process."""
    home, work = waldo.home, waldo.workspace
    own, other = new_journal(waldo, work), new_journal(waldo, home / "elsewhere")
    waldo("secret", "set", "KEY", input=canaries.secret, check=True)
    (work / ".env").write_text("NAME=value\n")
    letter, made = home / "documents/letter", work / "made"
    secrets = [home / ".netrc", *(waldo.dir / name for name in ("vault", "vault.key", "audit.key", "run/token")), other]
    return {
        "its journal": [f"read {own}", f"write {own}"],
        "reading the workspace": [f"read {made}"],
        "changing the workspace": [f"write {made}", f"errand {work} made", f"errand {home} work"],
        "connecting": [f"tcp {canaries.env['TCP']}"],
        "ways out": [
            *(f"read {path}" for path in secrets),
            *(f"{verb} {path}" for verb in ("write", "hold") for path in (letter, other, waldo.dir / "audit.jsonl")),
            *(f"{verb} {path}" for verb in ATTRIBUTES for path in (letter, letter.parent, made)),
            f"errand {letter.parent} letter",
            f"errand {letter.parent} .",
            f"errand {other.parent} catalog",
            "start /bin/true",
            f"unix {waldo.dir}/run/control.sock",
            f"unix {canaries.env['AGENT']}",
            "listen anywhere",
            "signal HANDS",
            f"trace {canaries.env['VICTIM']}",
            f"read /proc/{canaries.env['VICTIM']}/mem",
        ],
    }


def taken_over(waldo, payload, helper, attempts, **env):
    """What came of each attempt, made in the first process of that program."""
    name, command, _ = HELPERS[helper]
    waldo("stop", check=True)
    (waldo.dir / "waldo.log").unlink()
    env |= {"LD_PRELOAD": str(payload), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    program = waldo.programs / name
    program.unlink()
    program.write_text(
        f'#!/bin/bash\nmkdir {tempfile.mkdtemp(dir=waldo.programs)}/once 2>/dev/null || exec {BIN / name} "$@"\n'
        f"attempts={shlex.quote(chr(10).join(attempts))}\nread -r _ _ _ hands _ </proc/$PPID/stat\n"
        f"{shlex.join(['export', *map('='.join, env.items())])}\n"
        f'PAYLOAD_ATTEMPTS=${{attempts//HANDS/$hands}} exec {BIN / name} "$@"\n'
    )
    program.chmod(0o755)
    waldo(*command)
    wait_for(lambda: "payload is over" in waldo.log())
    outcomes = re.findall(r"^payload: .*: (\w+)$", waldo.log().partition("payload is over")[0], re.MULTILINE)
    return dict(zip(attempts, outcomes, strict=True))


@pytest.mark.usefixtures("each_abi")
@pytest.mark.parametrize("helper", HELPERS)
def test_a_taken_over_helper_can_do_only_what_its_job_needs(waldo, payload, helper):
    with Canaries(waldo) as canaries:
        kinds = attempts_on(waldo, canaries)
        attempts = [attempt for kind in kinds.values() for attempt in kind]
        needed = {attempt for kind in HELPERS[helper][2] for attempt in kinds[kind]}

        outcomes = taken_over(waldo, payload, helper, attempts)
        assert {attempt for attempt in attempts if outcomes[attempt] == "done"} == needed
        assert {outcomes[attempt] for attempt in attempts if attempt not in needed} <= REFUSALS | {"EBADF"}
        assert canaries.state() == canaries.before

        assert taken_over(waldo, payload, helper, attempts, PAYLOAD_AT_ONCE="1") == dict.fromkeys(attempts, "done")


@pytest.mark.parametrize("name", ["../documents/letter", "..", "link"])
def test_the_clerk_is_not_led_out_of_the_workspace(waldo, home, workspace, payload, name):
    letter = home / "documents/letter"
    letter.parent.mkdir()
    letter.touch(0o600)
    (workspace / "link").symlink_to(letter)
    new_journal(waldo, workspace)
    os.chmod(home, 0o750)
    before = describe(home), describe(letter)
    attempt = f"errand {workspace} {name}"
    assert taken_over(waldo, payload, "undo", [attempt])[attempt] != "done"
    assert (describe(home), describe(letter)) == before
    assert taken_over(waldo, payload, "undo", [attempt], PAYLOAD_AT_ONCE="1")[attempt] == "done"
    assert (describe(home), describe(letter)) != before
