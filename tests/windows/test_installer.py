"""The packages, and what waldo adds to a user's Windows and takes back."""

import gzip
import json
import os
import re
import struct
import subprocess
import zipfile
from pathlib import Path

import pytest

from support.harness import ROOT, Task, call, wait_for
from support.windows import ACTOR, BIN, WINE, Waldo

DIST = ROOT / "build/dist"
RUN_KEY = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Run"
RELEASE = re.search(r'WALDO_RELEASE "(.*)"', (ROOT / "common/base.h").read_text())[1]
NAME = f"waldo-{RELEASE}-windows-x64"

changes_the_account = pytest.mark.skipif(
    not WINE and "CI" not in os.environ, reason="it replaces this account's own waldo; set CI=1 on a spare machine"
)


def registry(machine, key, name):
    found = re.search(r"REG_\w+ +(.*?)\r?\n", machine.run("reg", "query", key, "/v", name).stdout)
    return found and found[1]


def local_app_data(machine):
    if WINE:
        return next(Path(machine.env["WINEPREFIX"]).glob("drive_c/users/*/AppData/Local"))
    return Path(os.environ["LOCALAPPDATA"])


def msiexec(machine, action, package):
    machine.run("msiexec", action, package, "/qn", check=True, timeout=300)


def installed_waldo(machine, home):
    """With the default folders, as the installer's own calls of it have."""
    waldo = Waldo(machine, home, local_app_data(machine) / "Programs/waldo")
    waldo.env, waldo.dir = {}, local_app_data(machine) / "waldo/state"
    return waldo


def is_alive(machine, pid):
    return machine.run(ACTOR, "alive", pid).returncode == 0


def waiting(waldo):
    return next(iter(json.loads(waldo("approve", "--json", check=True).stdout).get("questions", [])), None)


def pack(out, **env):
    command = ["packaging/windows/dist.sh", RELEASE, BIN, out]
    return subprocess.run(command, cwd=ROOT, env={**os.environ, **env}, capture_output=True, text=True)


def test_every_program_has_its_version_and_manifest_and_the_zip_has_the_licences():
    with zipfile.ZipFile(DIST / f"{NAME}.zip") as archive:
        files = {Path(name).name: archive.read(name) for name in archive.namelist()}
    programs = {path.name for path in BIN.glob("*.exe")}
    assert "waldo.exe" in programs and set(files) == programs | {
        "LICENSE.txt",
        "THIRD-PARTY-NOTICES.txt",
        "xdiff-source.tar.gz",
    }
    for name in programs:
        image = files[name]
        assert all(word in image for word in [b'level="asInvoker"', b"true</longPathAware>", b"UTF-8</activeCode"]), (
            name
        )
        assert all(word.encode("utf-16-le") in image for word in ["VS_VERSION_INFO", RELEASE, name]), name
        (subsystem,) = struct.unpack_from("<H", image, struct.unpack_from("<I", image, 0x3C)[0] + 0x5C)
        assert subsystem == (2 if name == "waldow.exe" else 3), "only waldow has no console"
    libraries = re.search(r"libraries=\((.*?)\)", (ROOT / "packaging/windows/libs.sh").read_text(), re.S)[1].split()
    assert all(f"== {library} (".encode() in files["THIRD-PARTY-NOTICES.txt"] for library in libraries)
    assert b"GNU LESSER GENERAL PUBLIC LICENSE" in files["THIRD-PARTY-NOTICES.txt"]
    assert b"xdiff/xdiffi.c" in gzip.decompress(files["xdiff-source.tar.gz"])


@changes_the_account
def test_the_msi_installs_a_waldo_that_does_a_task_and_then_uninstalls_cleanly(machine, home, workspace):
    waldo = installed_waldo(machine, home)
    if WINE:
        machine.run("reg", "add", r"HKCU\Environment", "/v", "PATH", "/d", r"C:\mine", "/f", check=True)
    path_before = registry(machine, r"HKCU\Environment", "PATH")
    msiexec(machine, "/i", DIST / f"{NAME}.msi")
    try:
        folder = machine.path(waldo.programs) + "\\"
        assert registry(machine, r"HKCU\Environment", "PATH") == f"{path_before.rstrip(';')};{folder}"
        assert registry(machine, RUN_KEY, "waldo") == f'"{folder}waldow.exe" start'
        machine.run(waldo.programs / "waldow.exe", "start", check=True)
        service = json.loads(waldo("service", "status", "--json", check=True).stdout)
        assert service["installed"] and service["running"]

        (workspace / "notes.txt").write_text("before")
        script = waldo.script(call("exec", argv=[ACTOR, "write", "notes.txt", "after"]), "finished")
        client = waldo.spawn("run", "--json", "--ask", "--sandbox", "host", "do the task", env=script)
        while (question := wait_for(lambda: client.poll() is not None or waiting(waldo), 120)) is not True:
            assert (workspace / "notes.txt").read_text() == "before"
            waldo("approve", question["id"], "--once", check=True)
            approved = question["argv"]
        assert "notes.txt" in approved
        done = client.finish()
        assert Task(done.returncode, done.stdout, done.stderr).answer == "finished"
        assert (workspace / "notes.txt").read_text() == "after"
        waldo("undo", check=True)
        assert (workspace / "notes.txt").read_text() == "before"
        waldo("audit", "verify", check=True)
        hands = waldo.status()["hands_pid"]
        assert is_alive(machine, hands)
    finally:
        msiexec(machine, "/x", DIST / f"{NAME}.msi")
    assert not is_alive(machine, hands) and not waldo.programs.exists()
    assert registry(machine, r"HKCU\Environment", "PATH").rstrip(";") == path_before.rstrip(";")
    assert registry(machine, RUN_KEY, "waldo") is None and registry(machine, r"HKCU\Software\waldo", "folder") is None
    assert (waldo.dir / "audit.jsonl").exists() and not (waldo.dir / "containers").exists()


@pytest.mark.wine_only("it builds a second package")
def test_a_signed_package_verifies_and_is_replaced_by_another_build(machine, home):
    key, certificate, bundle, password = (home / name for name in ["key.pem", "cert.pem", "cert.p12", "password"])
    password.write_text("throwaway")
    for command in [
        [
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-subj",
            "/CN=throwaway",
            "-keyout",
            key,
            "-out",
            certificate,
        ],
        ["pkcs12", "-export", "-inkey", key, "-in", certificate, "-out", bundle, "-passout", f"file:{password}"],
    ]:
        subprocess.run(["openssl", *command], check=True, capture_output=True)
    refused = pack(home / "dist", WINDOWS_CERTIFICATE=key, WINDOWS_CERTIFICATE_PASSWORD_FILE=password)
    assert refused.returncode and "cannot sign" in refused.stderr and not (home / "dist").exists()
    packed = pack(home / "dist", WINDOWS_CERTIFICATE=bundle, WINDOWS_CERTIFICATE_PASSWORD_FILE=password)
    assert packed.returncode == 0, packed.stderr

    def verifies(path):
        command = ["osslsigncode", "verify", "-CAfile", certificate, "-in", path]
        return subprocess.run(command, capture_output=True).returncode == 0

    earlier, waldo = home / f"dist/{NAME}.msi", installed_waldo(machine, home)
    msiexec(machine, "/i", earlier)
    assert verifies(earlier) and all(verifies(waldo.programs / program.name) for program in BIN.glob("*.exe"))
    waldo("start", check=True)
    hands = waldo.status()["hands_pid"]
    msiexec(machine, "/i", DIST / f"{NAME}.msi")
    try:
        assert not is_alive(machine, hands) and not verifies(waldo.programs / "waldo.exe")
        assert registry(machine, r"HKCU\Environment", "PATH").count("Programs\\waldo") == 1
        assert "waldow.exe" in registry(machine, RUN_KEY, "waldo")
    finally:
        msiexec(machine, "/x", DIST / f"{NAME}.msi")
    assert not waldo.programs.exists()


@changes_the_account
def test_service_install_writes_a_windowless_run_entry_and_uninstall_removes_it(waldo, machine):
    waldo("service", "install", check=True)
    assert registry(machine, RUN_KEY, "waldo") == f'"{machine.path(BIN / "waldow.exe")}" start'
    waldo("service", "uninstall", check=True)
    assert registry(machine, RUN_KEY, "waldo") is None and not (waldo.dir / "containers").exists()


@pytest.mark.wine_only("Windows has a firewall")
def test_a_firewall_whose_rules_cannot_be_read_fails_the_install(waldo, machine):
    done = waldo("service", "install", "--firewall")
    assert done.returncode == 1 and "hands may reach the network" in done.stderr
    assert registry(machine, RUN_KEY, "waldo") is None


@changes_the_account
@pytest.mark.real_windows("it has no firewall")
def test_the_firewall_rule_is_added_reported_and_withdrawn(waldo):
    def reported():
        checks = json.loads(waldo("doctor", "--json").stdout)["checks"]
        return next(check["detail"] for check in checks if check["name"] == "firewall")

    assert "has no rule" in reported()
    try:
        waldo("service", "install", "--firewall", check=True)
        assert "a rule blocks" in reported()
    finally:
        waldo("service", "uninstall", check=True)
    assert "has no rule" in reported()
