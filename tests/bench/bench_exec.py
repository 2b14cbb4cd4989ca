"""What confinement adds to one command, and to each file call.

The kernel wakes a caller on another processor when it is handed a descriptor, which is much of an open's cost.
A folder that was granted late adds the round trip to the deputy."""

import shutil
import statistics
import subprocess
import time

from support.asking import play_answering, shell
from support.harness import running_waldo, temporary_home

ROUNDS = 300
CALLS = """
import os, time
def median(action, n=2000):
    times = []
    for _ in range(n):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    print(sorted(times)[n // 2] * 1e6)
open("f", "w")
median(lambda: os.close(os.open("f", os.O_RDONLY)))
median(lambda: os.close(os.open("f", os.O_WRONLY)))
median(lambda: os.utime("f"))
median(lambda: (os.mkdir("d"), os.rmdir("d")))"""
CALL_ROWS = "open to read", "open to write", "set times", "make and remove a folder"


def wall_ms(argv, waldo):
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    start = time.perf_counter()
    subprocess.run(argv, cwd=waldo.workspace, env=waldo.env, check=True, **quiet)
    return (time.perf_counter() - start) * 1000


def race_true(waldo):
    """The contenders take turns, so that noise falls on all alike."""
    contenders = {"bare": ["/bin/true"], "waldo exec": [waldo.programs / "waldo", "exec", "--", "/bin/true"]}
    bwrap = [shutil.which("bwrap"), "--unshare-all", "--ro-bind", "/", "/", "/bin/true"]
    if bwrap[0] and subprocess.run(bwrap, stderr=subprocess.DEVNULL).returncode == 0:
        contenders["bwrap --unshare-all"] = bwrap
    waldo("start", check=True)
    times = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, argv in contenders.items():
            times[name].append(wall_ms(argv, waldo))
    print(f"{'true, ms':44}{'median':>8}{'least':>8}")
    for name, taken in times.items():
        print(f"{name:44}{statistics.median(taken):8.2f}{min(taken):8.2f}")


def time_calls(waldo):
    """A folder that was granted late is reached through the warden's deputy."""
    bare = subprocess.run(["python3", "-Sc", CALLS], cwd=waldo.workspace, capture_output=True, text=True, check=True)
    confined = waldo.exec("python3", "-Sc", CALLS, check=True)
    (waldo.home / "late").mkdir()
    play_answering(waldo, "always", shell("touch ~/late/f"))
    late = waldo.exec("env", "-C", waldo.home / "late", "python3", "-Sc", CALLS, check=True)
    print(f"\n{'one call, us':44}{'bare':>8}{'waldo':>8}{'late':>8}")
    for row, *figures in zip(CALL_ROWS, *(each.stdout.split() for each in (bare, confined, late)), strict=True):
        print(f"{row:44}" + "".join(f"{float(figure):8.1f}" for figure in figures))


def main():
    with temporary_home() as home, running_waldo(home) as waldo:
        race_true(waldo)
        time_calls(waldo)


if __name__ == "__main__":
    main()
