"""What the journal costs a command, side by side with the bare one, and how long undo takes."""

import shutil
import statistics
import subprocess
import time

from support.harness import ROOT, call, running_waldo, temporary_home
from support.trees import plant

ROUNDS = 5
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


def main():
    print(f"{'undo':<34}{'against':<14}{'ms':>9}{'waldo ms':>10}{'ratio':>7}{'target':>8}{'undo ms':>9}")
    with temporary_home() as home, running_waldo(home) as waldo:
        show("a C build of 30 files", "bare", 1.05, race_build(waldo))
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
