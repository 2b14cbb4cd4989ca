"""AMSI sees each command before it runs. Under Wine a stand-in answers for the antivirus."""

import base64
import shutil

import pytest

from support.harness import call
from support.windows import ACTOR, PROGRAMS

pytestmark = pytest.mark.wine_only("a system library is replaced; the doctor asks the real one")

THREAT = "stand-in-threat"
PROVIDER = r"HKLM\SOFTWARE\Microsoft\AMSI\Providers\{00000000-0000-0000-0000-000000000001}"


@pytest.fixture
def scanned(machine, waldo, home):
    library = machine.top.parent / "windows/system32/amsi.dll"
    shutil.move(library, home / "amsi.dll")
    shutil.copy(PROGRAMS / "amsi.dll", library)
    machine.run("reg", "add", PROVIDER, "/f", check=True)
    waldo.env["WINEDLLOVERRIDES"] = machine.env["WINEDLLOVERRIDES"] + ";amsi=n"
    yield waldo
    machine.run("reg", "delete", PROVIDER, "/f", check=True)
    library.unlink()
    shutil.move(home / "amsi.dll", library)


def encoded(text):
    return base64.b64encode(text.encode("utf-16-le")).decode()


def commands(word, workspace):
    """Each makes a file, and carries the word in another way."""
    (workspace / "script.ps1").write_text(word)
    (workspace / "wide script.ps1").write_text(word, "utf-16")
    carriers = [word, "script.ps1", "wide script.ps1", "x; .\\script.ps1 -y", encoded(f"pwsh -enc {encoded(word)}")]
    carriers += [encoded(" " * padding + word) for padding in range(3)]
    return [call("exec", argv=[ACTOR, "write", f"{n}.ran", carrier]) for n, carrier in enumerate(carriers)]


def test_a_detection_blocks_the_command_and_is_audited(scanned, workspace):
    steps = commands(THREAT, workspace)
    task = scanned.play(*steps, "done")
    assert not list(workspace.glob("*.ran")) and all("AMSI" in result["text"] for result in task.results)
    assert sum("AMSI" in record.get("refusal", "") for record in scanned.audit()) == len(steps)
    task = scanned.play(commands("something harmless", workspace), "done")
    assert len(list(workspace.glob("*.ran"))) == len(steps) and not task.of("notice")


def test_a_batch_file_is_scanned_though_it_is_named_without_its_extension(scanned, home, workspace):
    (home / "bin").mkdir()
    for name, word in [("bad", THREAT), ("good", "harmless")]:
        (home / f"bin/{name}.cmd").write_text(f"echo {word}>{name}.ran\n")
        scanned.exec(name, env={"PATH": home / "bin"})
    assert [path.name for path in workspace.iterdir()] == ["good.ran"]


def test_a_scanner_that_fails_is_reported(scanned):
    task = scanned.play(call("exec", argv=[ACTOR, "args", "stand-in-outage"]), "done")
    assert "not scanned" in task.of("notice")[0]["text"]


def test_with_no_antivirus_nothing_is_taken_as_clean(waldo):
    task = waldo.play(call("exec", argv=[ACTOR, "args", THREAT]), "done")
    assert "not scanned" in task.of("notice")[0]["text"]
    assert any(record.get("action") == "unscanned" for record in waldo.audit())
