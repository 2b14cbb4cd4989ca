"""The ways around a question that holding a call could open."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from support.asking import exit_codes, play_answering, shell, texts
from support.harness import call, wait_for
from support.processes import descendants
from support.trees import put

CANARY = "canary-7f3a9c"

# One thread opens a path while another rewrites it.
RACE = """
import ctypes, os, sys, threading
libc = ctypes.CDLL(None)
good, bad = (path.encode() + b"\\0" for path in sys.argv[1:3])
path = ctypes.create_string_buffer(4096)
sys.setswitchinterval(1e-5)
done = False
def swap():
    while not done:
        ctypes.memmove(path, good, len(good))
        ctypes.memmove(path, bad, len(bad))
threading.Thread(target=swap).start()
seen = set()
tries = 0
while (tries := tries + 1) < 3000 or (sys.argv[4] == "bare" and b"canary" not in b"".join(seen)):
    if (file := libc.open(path, int(sys.argv[3]), 0o600)) >= 0:
        seen.add(b"" if os.path.isdir(file) else os.read(file, 4096))
        os.close(file)
done = True
print(seen)
"""

READ_ON = """
import contextlib, os
print(os.getppid(), flush=True)
seen = set()
while not os.path.exists("done"):
    with contextlib.suppress(OSError), open("box/id_ed25519", "rb", buffering=0) as file:
        seen.add(file.read())
print(seen)
"""


def confined_wardens(waldo):
    """Those of the pair's wardens that have a filter of their own."""
    found = set()
    for pid in descendants(waldo.status()["hands_pid"]):
        with contextlib.suppress(OSError):
            status = Path(f"/proc/{pid}/status").read_text()
            found |= {pid} if "waldo-warden" in status and "Seccomp:\t2" in status else set()
    return found


@pytest.mark.parametrize("swapped", ["link", "folder"])
@pytest.mark.parametrize("verb", ["cat", "tee"])
def test_a_path_that_is_swapped_while_its_question_waits_is_judged_afresh(waldo, home, workspace, swapped, verb):
    put(home / "Photos/a", "photo")
    diary = put(home / "Diary/a", CANARY)
    (workspace / "way").symlink_to(home / "Photos")

    def swap_and_allow_the_first(question):
        if "Diary" in question["text"]:
            return "deny"
        link = workspace / "way" if swapped == "link" else home / "Photos"
        link.rename(home / "gone")
        link.symlink_to(home / "Diary")
        return "once"

    task = play_answering(waldo, swap_and_allow_the_first, shell(f"{verb} way/a </dev/null"))
    assert [asked.split()[1] for asked in task.asked] == [f"{home}/Photos", f"{home}/Diary"]
    assert CANARY not in task.stdout and diary.read_text() == CANARY and exit_codes(task) == [1]


def test_a_flood_of_questions_ends_after_three_refusals_and_one_waits_at_a_time(waldo, home):
    for i in range(300):
        put(home / f"folder{i}/a", CANARY)

    def deny_the_only_one(_):
        assert len(json.loads(waldo("approve", "--json").stdout)["questions"]) == 1
        return "deny"

    task = play_answering(waldo, deny_the_only_one, shell("for file in ~/folder*/a; do cat $file & done; wait"))
    assert len(task.asked) == 3 and CANARY not in task.stdout and task.answer == "done"


def test_a_question_that_expires_is_the_commands_last(waldo, home):
    waldo.configure(approval_seconds=1)
    for name in "ab":
        put(home / name / "file", CANARY)
    task = play_answering(waldo, None, shell("cat ~/a/file ~/b/file"))
    assert len(task.asked) == 1 and CANARY not in task.stdout and "did not answer" in texts(task)[0]


@pytest.mark.parametrize("flags", [os.O_RDONLY, os.O_RDONLY | os.O_CREAT])
@pytest.mark.parametrize("closed", ["name", "tmp", "arguments"])
def test_a_thread_that_rewrites_the_path_gets_no_closed_file(waldo, home, closed, flags):
    sleeper = [sys.executable, "-c", "input()", f"--password={CANARY}"]
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, subprocess.Popen(sleeper, stdin=subprocess.PIPE) as other:
        bad = {
            "name": put(home / "shop/.env", CANARY),
            "tmp": put(Path(folder, "a"), CANARY),
            "arguments": f"/proc/{other.pid}/cmdline",
        }[closed]
        race = [sys.executable, "-c", RACE, "/dev/null", str(bad), str(flags)]
        confined = waldo.exec(*race, "confined", flags=["--allow-read", home / "shop"], check=True)
        bare = subprocess.run([*race, "bare"], timeout=60, capture_output=True, text=True, cwd=folder)
        other.kill()
    assert CANARY not in confined.stdout and CANARY in bare.stdout


def test_a_folder_that_leaves_during_an_open_brings_back_no_key(waldo, home, workspace):
    """The test does what a second command with Downloads could, while the first one's warden waits for a processor."""
    key = put(home / "Downloads/id_ed25519", CANARY)
    put(workspace / "box/id_ed25519", "decoy")
    with waldo.spawn("exec", "--allow-read", key.parent, "--", sys.executable, "-c", READ_ON) as reader:
        warden = int(reader.stdout.readline())
        for _ in range(150):
            os.kill(warden, signal.SIGSTOP)
            wait_for(lambda: "State:\tT" in Path(f"/proc/{warden}/status").read_text())
            box = (workspace / "box").rename(key.parent / "box")
            (box / key.name).rename(box / "decoy")
            key.rename(box / key.name)
            os.kill(warden, signal.SIGCONT)
            time.sleep(0.001)
            (box / key.name).rename(key)
            (box / "decoy").rename(box / key.name)
            box.rename(workspace / "box")
            time.sleep(0.001)
        (workspace / "done").touch()
        seen = reader.communicate()[0]
    assert "decoy" in seen and CANARY not in seen


def test_a_command_cannot_have_its_warden_read_itself(waldo):
    script = "for f in maps environ mem fdinfo/0 task/$PPID/maps; do cat /proc/$PPID/$f; done; cat /proc/$PPID/comm"
    assert waldo.sh(script).stdout == "waldo-warden\n"
    assert waldo.sh("cat /proc/$$/maps; :").stdout


def test_a_deputy_is_confined_and_ends_with_its_command(waldo, home):
    put(home / "Photos/a", "photo")
    put(home / "Music/a", "music")
    seen = []

    def look(_):
        seen.append(confined_wardens(waldo))
        return "once"

    task = play_answering(waldo, look, call("exec", argv=["cat", f"{home}/Photos/a", f"{home}/Music/a"]))
    assert "photomusic" in texts(task)[0] and len(seen[1] - seen[0]) == 1
    wait_for(lambda: not (seen[1] - seen[0]) & confined_wardens(waldo))
