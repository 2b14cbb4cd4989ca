"""What the journal costs a command, side by side with the bare one, and how long undo takes.

Under perf, the largest parts of the warden's time are the hard link that saves each file of `rm -rf`, and the traps
and the calls themselves for `tar x`. A crowded top folder costs time because hands lists it for .env files."""

import contextlib
import os
import shutil
import sqlite3
import statistics
import subprocess
import time

from support.harness import ROOT, call, files_below, running_waldo, temporary_home
from support.trees import history, plant

ROUNDS = 5
LARGE_BYTES = 300 << 20
SOURCE = "#include <stdio.h>\n#include <stdlib.h>\n" + "".join(
    f'static int f{n}(int x) {{ while (x % {n + 2}) x = printf("%d", rand() + x * {n}); return x; }}\n'
    f"int NAME_{n}(int x) {{ return f{n}(x) + f{n}(x + 1); }}\n"
    for n in range(20)
)
MAKEFILE = "lib.a: $(patsubst %.c,%.o,$(wildcard *.c))\n\tar rcs $@ $^\nCFLAGS = -O2\n"


def timed(action, *args, **options):
    start = time.perf_counter()
    action(*args, check=True, stdout=subprocess.DEVNULL, **options)
    return (time.perf_counter() - start) * 1000


def make_tree(top, files):
    plant(top, {f"{n // 1000}/{n // 50}/{n}.txt": f"{n}\n" * 100 for n in range(files)})


def race(waldo, argv, prepare):
    """Median milliseconds of the bare command, of the same through waldo, and of its undo."""
    rounds = []
    for _ in range(ROUNDS):
        prepare()
        bare = timed(subprocess.run, argv, cwd=waldo.workspace)
        prepare()
        rounds.append((bare, timed(waldo.exec, *argv), timed(waldo, "undo")))
        waldo("history", "purge", check=True)
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def race_build(waldo):
    plant(waldo.workspace, {"Makefile": MAKEFILE, **{f"{n}.c": SOURCE.replace("NAME", f"u{n}") for n in range(30)}})
    return race(waldo, ["make", "-sj2"], lambda: subprocess.run("rm -f *.o *.a", shell=True, cwd=waldo.workspace))


def race_floor(waldo, argv, prepare):
    """Median milliseconds of the bare command, and of the same under floor.c."""
    floor, kept, rounds = waldo.home / "floor", waldo.home / "kept", []
    subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-o", floor, ROOT / "tests/bench/floor.c"], check=True)
    for _ in range(ROUNDS):
        prepare()
        bare = timed(subprocess.run, argv, cwd=waldo.workspace)
        prepare()
        kept.mkdir()
        rounds.append((bare, timed(subprocess.run, [floor, kept, *argv], cwd=waldo.workspace)))
        shutil.rmtree(kept)
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def show_trees(waldo):
    tree, unpack = waldo.workspace / "tree", ["tar", "xf", "tree.tar"]
    make_tree(tree, 20000)
    subprocess.run(["tar", "cf", "tree.tar", "tree"], cwd=waldo.workspace, check=True)
    for name, argv, prepare in [
        ("rm -rf", ["rm", "-rf", "tree"], lambda: tree.exists() or subprocess.run(unpack, cwd=waldo.workspace)),
        ("tar x", unpack, lambda: shutil.rmtree(tree, ignore_errors=True)),
    ]:
        show(f"{name} of 20,000 files", "bare", 2.5, race(waldo, argv, prepare))
        show("  with no checks and no records", "bare", "", race_floor(waldo, argv, prepare))


def race_steps(waldo, usual, large):
    """Median milliseconds of one small step in each workspace, and of its undo in the large one."""
    step = ["sh", "-c", "echo x >> note"]
    rounds = [[timed(waldo.exec, *step, cwd=where) for where in (usual, large)] for _ in range(200)]
    undos = [timed(waldo, "undo", cwd=large) for _ in range(ROUNDS)]
    return [*(statistics.median(column) for column in zip(*rounds, strict=True)), statistics.median(undos)]


def fill_history(waldo, workspace, steps):
    waldo.configure(commands_per_minute=0)
    (workspace / "files").mkdir()
    for turn in range(steps // 1000):
        batch = [[call("exec", argv=["touch", f"files/{turn}.{m}.{n}"]) for n in range(10)] for m in range(100)]
        assert waldo.play(*batch, "done", flags=["--max-steps", "200"], cwd=workspace).returncode == 0
    assert f" of {steps} steps" in waldo("history", cwd=workspace).stdout


def show(name, against, target, times):
    base, ours, *undo = times
    figures = f"{base:>9.1f}{ours:>10.1f}{ours / base:>7.2f}{target:>8}" + "".join(f"{each:>9.1f}" for each in undo)
    print(f"{name:<34}{against:<14}{figures}", flush=True)


def stored(waldo):
    """The disk space of the journals' files, each counted once."""
    files = {info.st_ino: info for path in files_below(waldo.dir / "journals") if (info := path.lstat())}
    return sum(info.st_blocks * 512 for info in files.values())


def make_database(path):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("CREATE TABLE t (n INTEGER PRIMARY KEY, data)")
        db.execute(
            "WITH RECURSIVE s(n) AS (SELECT 1 UNION SELECT n + 1 FROM s WHERE n < 76700)"
            " INSERT INTO t SELECT n, randomblob(3900) FROM s"
        )


def make_text(path):
    with open(path, "wb") as file:
        file.writelines(os.urandom(64).hex().encode() + b"\n" for _ in range(LARGE_BYTES // 129))


def sql(statement):
    return [
        "python3",
        "-IS",
        "-c",
        f"import sqlite3; sqlite3.connect('f', isolation_level=None).execute('{statement}')",
    ]


def show_large(name, target, make, commands):
    """Each command runs bare on one copy of a 300 MB file, and through waldo on another."""
    with temporary_home() as home, running_waldo(home) as waldo:
        make(home / "f")
        shutil.copy(home / "f", waldo.workspace)
        waldo.exec("touch", "start", check=True)
        os.sync()
        before, size = stored(waldo), (home / "f").stat().st_size
        times = [(timed(subprocess.run, argv, cwd=home), timed(waldo.exec, *argv)) for argv in commands]
        kept = stored(waldo) - before
        bare, later = (statistics.median(column) for column in zip(*times[1:], strict=True))
        undo = f"{timed(waldo, 'undo'):.0f}" if len(history(waldo)) > 1 else ""
    figures = f"{kept / 1024:>11,.0f}{kept / size:>8.4f}{target:>10}{bare:>9.1f}{times[0][1]:>10.1f}{later:>10.1f}"
    print(f"{name:<34}{figures}{undo:>9}", flush=True)


def show_large_files():
    heading = (
        f"{'KiB stored':>11}{'ratio':>8}{'target':>10}{'bare ms':>9}{'first ms':>10}{'later ms':>10}{'undo ms':>9}"
    )
    print(f"{'a file of 300 MB':<34}{heading}")
    show_large("three appends", "a length", make_text, [["sh", "-c", "echo line >> f"]] * 3)
    show_large("ten SELECTs", "one copy", make_database, [sql("SELECT 1 FROM t LIMIT 1")] * 10)
    updates = [sql(f"UPDATE t SET data = zeroblob(3900) WHERE n = {n * 7000}") for n in range(1, 11)]
    show_large("ten UPDATEs of a row", 1.2, make_database, updates)
    edits = [["sed", "-i", f"{n}00000s/^/new /", "f"] for n in range(1, 11)]
    show_large("ten sed -i that lengthen a line", 1.2, make_text, edits)
    print()


def main():
    show_large_files()
    print(f"{'undo':<34}{'against':<14}{'ms':>9}{'waldo ms':>10}{'ratio':>7}{'target':>8}{'undo ms':>9}")
    with temporary_home() as home, running_waldo(home) as waldo:
        show("a C build of 30 files", "bare", 1.1, race_build(waldo))
        show_trees(waldo)

        empty, large, flat, old = (home / name for name in ("empty", "large", "flat", "old"))
        empty.mkdir()
        old.mkdir()
        make_tree(large, 100000)
        show("a step among 100,000 files", "an empty tree", 1.1, race_steps(waldo, empty, large))
        plant(flat, {str(n): "" for n in range(10000)})
        show("  with 10,000 in the top folder", "an empty tree", "", race_steps(waldo, empty, flat))
        fill_history(waldo, old, 10000)
        show("a step after 10,000 steps", "a new journal", 1.1, race_steps(waldo, empty, old))


if __name__ == "__main__":
    main()
