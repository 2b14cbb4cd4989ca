"""The audit log, as hands writes it and `waldo audit` reads it."""

import ctypes
import hashlib
import json
import os
import signal
import subprocess

import pytest

from support.harness import alive, call, wait_for


def records(waldo, *flags):
    return [json.loads(line) for line in waldo("audit", "--json", "-n", 0, *flags, check=True).stdout.splitlines()]


@pytest.fixture
def log(waldo):
    for word in ("one", "two", "three"):
        waldo.exec("echo", word, check=True)
    waldo("stop", check=True)
    assert waldo("audit", "verify").returncode == 0
    return waldo.dir / "audit.jsonl"


def test_a_command_has_a_record_before_it_and_one_after(waldo, workspace):
    waldo.sh("touch made; exit 7")
    request, result = [record for record in records(waldo) if record["type"] in ("request", "result")]
    assert request["argv"] == ["bash", "-c", "touch made; exit 7"]
    assert [request[key] for key in ("cwd", "level", "approved_by", "tier")] == [str(workspace), "A", "policy", "linux"]
    assert (result["command"], result["exit_code"], result["changes"]["added"]) == (request["command"], 7, 1)
    shown = waldo("audit").stdout
    assert "bash -c 'touch made; exit 7'" in shown and "exit 7, 1 added" in shown


def test_a_refusal_is_recorded(waldo, home):
    waldo.play(call("shell", command="true", needs={"why": "x", "write": [str(home / "elsewhere")]}), "done")
    (refused,) = [record for record in records(waldo) if "refusal" in record]
    assert (refused["from"], refused["level"], refused["caps"][0]["target"]) == ("brain", "B", f"{home}/elsewhere")


def test_the_documented_format_is_enough_to_verify_it(waldo, log):
    sodium = ctypes.CDLL("libsodium.so")
    key = bytes.fromhex(json.loads(waldo("audit", "verify", "--json").stdout)["public_key"])
    link = bytes(32)
    for number, line in enumerate(log.read_bytes().splitlines(), 1):
        record = json.loads(line)
        digest = hashlib.blake2b(line[: line.rindex(b'","sig":"')], digest_size=32).digest()
        signature = bytes.fromhex(record["sig"])
        assert (record["v"], record["seq"], record["prev"]) == (1, number, link.hex())
        assert sodium.crypto_sign_verify_detached(signature, digest, ctypes.c_ulonglong(32), key) == 0
        link = hashlib.blake2b(digest + signature, digest_size=32).digest()
    assert number >= 6


@pytest.mark.parametrize(
    ("tamper", "place"),
    [
        (
            lambda lines: [*lines[:2], lines[2].replace('"time":1', '"time":2'), *lines[3:]],
            "line 3: record 3 was changed",
        ),
        (lambda lines: lines[:2] + lines[3:], "line 3: record 3 was removed"),
        (lambda lines: lines[1:], "line 1: record 1 was removed"),
        (lambda lines: [lines[0], lines[2], lines[1], *lines[3:]], "line 2: record 2 was removed or moved"),
        (lambda lines: lines[:3] + lines[2:], "line 4: record 3 is out of order"),
        (lambda lines: lines[:4], "line 5: the tail was cut"),
        (lambda lines: [], "line 1: the tail was cut"),
    ],
)
def test_verify_names_the_place_and_a_restart_hides_nothing(waldo, log, tamper, place):
    log.write_text("".join(tamper(log.read_text().splitlines(keepends=True))))
    done = waldo("audit", "verify")
    assert done.returncode == 1 and f"audit.jsonl, {place}" in done.stderr
    waldo.exec("true", check=True)
    report = json.loads(waldo("audit", "verify", "--json").stdout)
    assert not report["ok"] and place.split(":")[0] in report["problem"]


def test_the_log_goes_on_after_a_torn_line(waldo, log):
    with open(log, "a") as file:
        file.write('{"v":1,"seq":99,"ti')
    assert "torn" in waldo("audit", "verify", check=True).stdout
    waldo.exec("true", check=True)
    assert "1 crash" in waldo("audit", "verify", check=True).stdout
    assert [record["type"] for record in records(waldo)].count("recovery") == 1


def test_the_record_of_a_running_command_survives_a_kill(waldo, workspace):
    with waldo.spawn("exec", "--", "sh", "-c", "touch begun; sleep 60") as client:
        wait_for((workspace / "begun").exists)
        hands = waldo.status()["hands_pid"]
        os.kill(hands, signal.SIGKILL)
        client.communicate()
    wait_for(lambda: not alive(hands))
    assert "touch begun" in waldo("audit").stdout
    waldo.exec("true", check=True)
    waldo("audit", "verify", check=True)


def test_nothing_runs_while_the_log_cannot_be_written(waldo, workspace, log):
    waldo("start", check=True)
    log.chmod(0o400)
    done = waldo.exec("touch", "made")
    assert done.returncode == 125 and "audit log" in done.stderr
    assert not (workspace / "made").exists()
    log.chmod(0o600)
    waldo.exec("touch", "made", check=True)
    waldo("audit", "verify", check=True)


def test_no_command_reads_the_key(waldo, log):
    key = waldo.dir / "audit.key"
    assert key.read_bytes().startswith(b"waldo audit key")
    done = waldo.exec("cat", key, text=False)
    assert (done.returncode, done.stdout) == (1, b"") and b"Permission denied" in done.stderr


def test_reading_and_verifying_span_rotated_files(waldo):
    waldo.configure(audit_file_size="1K")
    for number in range(8):
        waldo.exec("echo", number, check=True)
    waldo("stop")
    everything = records(waldo)
    assert len(list(waldo.dir.glob("audit-*.jsonl"))) > 3
    assert [record["seq"] for record in everything] == list(range(1, len(everything) + 1))
    assert records(waldo, "-n", 7) == everything[-7:]
    session = next(record["session"] for record in everything if record["type"] == "request")
    assert records(waldo, "--session", session[:6]) == [r for r in everything if r.get("session") == session]
    waldo("audit", "verify", check=True)


def test_verify_is_not_misled_by_a_writer_at_work(waldo):
    waldo.configure(audit_file_size="1K", audit_files_kept=3)
    waldo("start", check=True)
    env = waldo.script(*(call("exec", argv=["echo", str(number)]) for number in range(60)), "done")
    verdicts = []
    with waldo.spawn("run", "--quiet", "go", env=env) as task:
        while task.poll() is None:
            verdicts.append(waldo("audit", "verify").stderr)
    assert task.returncode == 0 and set(verdicts) == {""}


def test_a_record_cannot_drive_the_terminal_or_forge_a_line(waldo):
    waldo.exec("true", "\x1b]0;title\x07\u202e\n{}", check=True)
    shown = waldo("audit").stdout
    assert "\\x1b]0;title\\x07\\u202e\\n" in shown and len(shown.splitlines()) == len(records(waldo))


def test_with_no_log_there_is_nothing_wrong(waldo):
    assert "no records" in waldo("audit", "verify", check=True).stdout
    assert waldo("audit", "--json", check=True).stdout == ""


OWN_DISK = """
mount -t tmpfs -o size=16m none "$HOME" && mkdir "$HOME/work" && cd "$HOME/work" || exit 77
trap 'waldo stop' EXIT
set -e
waldo exec -- true
"""
FULL_DISK = """
waldo stop
[ "$1" = reserve ] || rm "$WALDO_HOME/audit.reserve"
cat /dev/zero >hog || true
waldo exec -- du -s hog
cat /dev/zero >>hog || true
for n in $(seq 20); do waldo exec -- true; done
waldo exec -- rm hog
test ! -e hog
waldo audit verify
"""


def on_a_disk_of_its_own(waldo, script, *args):
    private_mounts = ["unshare", "--map-current-user", "--mount", "--keep-caps"]
    if subprocess.run([*private_mounts, "true"], capture_output=True).returncode:
        pytest.skip("a disk of the test's own takes a user namespace")
    done = subprocess.run(
        [*private_mounts, "bash", "-c", OWN_DISK + script, "-", *args], env=waldo.env, capture_output=True, text=True
    )
    if done.returncode == 77:
        pytest.skip("a user namespace may not mount here")
    return done


@pytest.mark.parametrize("with_it", ["reserve", "none"])
def test_the_reserve_lets_waldo_start_and_work_on_a_full_disk(waldo, with_it):
    done = on_a_disk_of_its_own(waldo, FULL_DISK, with_it)
    assert ("are intact" in done.stdout) == (with_it == "reserve"), done.stderr


# Each command has the disk filled while it runs, and is denied a write, whose long name goes into its result.
TO_THE_LAST_BYTE = """
fill() { cat /dev/zero >>hog 2>/dev/null || true; }
command='exec 2>/dev/null; touch ~/"$(printf %0200d 0)"{a..z}; echo begun; read'
for n in $(seq 200); do
    coproc waldo exec -- bash -c "$command"
    exec 3<&"${COPROC[0]}" 4>&"${COPROC[1]}"
    read -r -u 3 || break
    fill
    echo >&4
    wait
    echo ran
done
rm hog
waldo exec -- echo ran
waldo audit --json --limit 0
"""


def test_no_command_runs_whose_result_a_full_disk_would_lose(waldo):
    done = on_a_disk_of_its_own(waldo, TO_THE_LAST_BYTE)
    assert done.returncode == 0 and "the audit log cannot be written" in done.stderr, done.stderr[-2000:]
    lines = done.stdout.splitlines()
    results = [line for line in lines if line.startswith("{") and json.loads(line)["type"] == "result"]
    assert len(results) == 1 + lines.count("ran") > 20


def test_a_suspend_does_not_excuse_a_cut_tail_as_a_reboot_does(waldo):
    waldo("start", check=True)
    waldo("stop", check=True)
    head, log = waldo.dir / "audit.head", waldo.dir / "audit.jsonl"
    synced, kept = head.read_bytes(), log.read_bytes()
    waldo.exec("true", check=True)
    waldo("stop", check=True)
    half = len(synced) // 2  # the mark of what was written, and then that of what was synced
    head.write_bytes(head.read_bytes()[:half] + synced[half:])
    log.write_bytes(kept)

    def verify(clock):
        shifted = ["unshare", "--map-current-user", "--time", f"--{clock}=3600", "--fork"]
        return subprocess.run([*shifted, "waldo", "audit", "verify"], env=waldo.env, capture_output=True, text=True)

    assert verify("boottime").returncode == 0
    assert "the tail was cut" in verify("monotonic").stderr
