"""Trees of files for the journal's tests: making them, changing them, and telling them apart."""

import hashlib
import json
import os
import stat
import subprocess
import time
from collections import defaultdict
from pathlib import Path

CHURN = (Path(__file__).parent / "churn.py").read_text()
RENEWED_NS = 600 * 10**9
SOWING = ["create", "make_folder", "make_symlink", "make_hard_link", "set_attribute", "change_mode"]


def churn_command(seed, count, *only):
    return ["python3", "-IS", "-c", CHURN, str(seed), str(count), *only]


def sow(folder, seed, count=60):
    """Fills a folder as its user would, with no waldo involved."""
    subprocess.run(churn_command(f"sow{seed}", count, *SOWING), cwd=folder, check=True, stdout=subprocess.DEVNULL)


def plant(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def put(path, text="text\n"):
    plant(path.parent, {path.name: text})
    return path


def describe(path, info, folder_times):
    facts = {"mode": oct(info.st_mode)}
    if folder_times or not stat.S_ISDIR(info.st_mode):
        facts["modified"] = info.st_mtime_ns
    if stat.S_ISLNK(info.st_mode):
        facts["target"] = os.readlink(path)
    else:
        facts["attributes"] = {name: os.getxattr(path, name) for name in os.listxattr(path)}
    if stat.S_ISREG(info.st_mode):
        facts["links"] = info.st_nlink
        with open(path, "rb") as file:
            facts["contents"] = hashlib.sha256(file.read()).hexdigest()[:16]
    return facts


def fingerprint(top, folder_times=False):
    """All that undo promises to bring back, by path."""
    tree, names = {}, defaultdict(list)
    for folder, folders, files in os.walk(top):
        for path in (os.path.join(folder, name) for name in folders + files):
            info, name = os.lstat(path), os.path.relpath(path, top)
            tree[name] = describe(path, info, folder_times)
            if stat.S_ISREG(info.st_mode):
                names[info.st_ino].append(name)
    for group in names.values():
        for name in group:
            tree[name]["names"] = sorted(group)
    return tree


def differences(top, expected, renewed=False, **options):
    """Prints each way in which the tree is not the fingerprint, and counts them.

    With `renewed`, a file may have the time that an undo gives it."""
    found = fingerprint(top, **options)
    for name in found.keys() & expected.keys() if renewed else ():
        if "contents" in found[name] and 0 <= time.time_ns() - found[name]["modified"] < RENEWED_NS:
            found[name]["modified"] = expected[name].get("modified")
    lines = [f"{name!r} is missing" for name in expected.keys() - found.keys()]
    lines += [f"{name!r} is extra" for name in found.keys() - expected.keys()]
    for name in found.keys() & expected.keys():
        wrong = [fact for fact, value in expected[name].items() if found[name].get(fact) != value]
        lines += [f"{name!r} has {fact} {found[name].get(fact)}, not {expected[name][fact]}" for fact in wrong]
    print(*sorted(lines), sep="\n", end="")
    return len(lines)


def contents_of(top):
    return {str(path.relative_to(top)): path.read_bytes() for path in top.rglob("*") if path.is_file()}


def paused_script(waldo, first, then, flags=()):
    """Starts a command that does `first`; communicate() lets it do `then`."""
    script = f"{first}; echo ready; read; {then}"
    command = waldo.spawn("exec", *flags, "--", "bash", "-c", script, stdin=subprocess.PIPE)
    assert command.stdout.readline() == "ready\n"
    return command


def history(waldo, *args, **options):
    listing = waldo("history", "--json", "--limit", "0", *args, check=True, **options)
    return [json.loads(line) for line in listing.stdout.split("\n") if line]


def undo_all(waldo):
    while (done := waldo("undo", "--keep-times")).returncode == 0:
        pass
    assert "nothing to undo" in done.stderr or "no changes are recorded" in done.stderr, done.stderr
