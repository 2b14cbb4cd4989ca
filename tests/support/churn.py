"""Applies seeded random file operations to the current folder: churn.py SEED COUNT [OPERATION...].

It is passed to `python3 -c`, so it imports nothing of ours.
"""

import ctypes
import mmap
import os
import random
import socket
import stat
import sys
import tempfile

NAMES = [b"a", b"b", b"c", b"d", b"e e", b"-f", b"new\nline", b"\xff\xfe", "é".encode(), b".g", b"n" * 200]
RENAME_EXCHANGE = 2
AT_FDCWD = -100


def entries(test=None):
    found = []
    for folder, folders, files in os.walk(b"."):
        found += [os.path.join(folder, name) for name in folders + files]
    return sorted(path for path in found if not test or test(os.lstat(path).st_mode))


def any_entry(rng):
    return rng.choice(entries())


def any_file(rng):
    return rng.choice(entries(stat.S_ISREG))


def any_folder(rng):
    return rng.choice(entries(stat.S_ISDIR))


def any_name(rng):
    return os.path.join(rng.choice([b".", *entries(stat.S_ISDIR)]), rng.choice(NAMES))


def contents(rng):
    if rng.random() < 0.2:
        return rng.randbytes(rng.choice([0, 1, 5000, 70000]))
    return b"".join(b"line %d\n" % rng.randrange(9) for _ in range(rng.randrange(1, 30)))


def put(path, data, flags):
    descriptor = os.open(path, os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK | flags, 0o644)
    try:
        os.write(descriptor, data)
    finally:
        os.close(descriptor)


def create(rng):
    put(any_name(rng), contents(rng), os.O_CREAT | os.O_TRUNC)


def append(rng):
    put(any_file(rng), contents(rng), os.O_APPEND)


def overwrite_keeping_time(rng):
    path = any_file(rng)
    before = os.stat(path)
    put(path, rng.randbytes(before.st_size), 0)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def open_only(rng):
    put(any_file(rng), b"", 0)


def truncate(rng):
    os.truncate(any_file(rng), rng.choice([0, 3, 200000]))


def write_mapped(rng):
    with open(any_file(rng), "r+b") as file, mmap.mmap(file.fileno(), 0) as view:
        view[rng.randrange(len(view))] = rng.randrange(256)


def replace(rng):
    path = any_file(rng)
    put(path + b".tmp", contents(rng), os.O_CREAT | os.O_EXCL)
    os.rename(path + b".tmp", path)


def make_folder(rng):
    os.mkdir(any_name(rng))


def make_symlink(rng):
    os.symlink(rng.choice([b"nowhere", b"..", b"/etc", *NAMES]), any_name(rng))


def make_hard_link(rng):
    os.link(any_file(rng), any_name(rng))


def make_fifo(rng):
    os.mkfifo(any_name(rng))


def make_socket(rng):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(any_name(rng))


def remove(rng):
    os.unlink(any_entry(rng))


def remove_below(name, parent=None):
    """shutil.rmtree would wait for ever if a parallel command had put a FIFO in a folder's place."""
    folder = os.open(name, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    try:
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                remove_below(entry.name, folder)
            else:
                os.unlink(entry.name, dir_fd=folder)
    finally:
        os.close(folder)
    os.rmdir(name, dir_fd=parent)


def remove_tree(rng):
    remove_below(any_folder(rng))


def move(rng):
    os.rename(any_entry(rng), any_name(rng))


def move_folder(rng):
    os.rename(any_folder(rng), any_name(rng))


def move_over(rng):
    os.rename(any_file(rng), any_file(rng))


def exchange(rng):
    ctypes.CDLL(None).renameat2(AT_FDCWD, any_entry(rng), AT_FDCWD, any_entry(rng), RENAME_EXCHANGE)


def move_to_scratch(rng):
    source, target = any_entry(rng), any_name(rng)
    parked = os.path.join(os.fsencode(tempfile.mkdtemp()), b"parked")
    # A name left in scratch space would count as a link, where no fingerprint sees it.
    if any(os.stat(path).st_nlink > 1 for path in entries(stat.S_ISREG) if path.startswith(source)):
        return
    os.rename(source, parked)
    if rng.random() < 0.5:
        os.rename(parked, target)


def change_mode(rng):
    os.chmod(any_file(rng), rng.choice([0o600, 0o755, 0o444, 0o640]))


def change_folder_mode(rng):
    os.chmod(any_folder(rng), rng.choice([0o700, 0o755, 0o555, 0o1777]))


def change_time(rng):
    os.utime(any_entry(rng), ns=(0, rng.randrange(-(10**17), 4 * 10**18)), follow_symlinks=False)


def set_attribute(rng):
    os.setxattr(rng.choice([any_file, any_folder])(rng), rng.choice(["user.a", "user.b"]), rng.randbytes(5))


def remove_attribute(rng):
    os.removexattr(any_file(rng), "user.a")


OPERATIONS = [
    *[create, make_folder] * 3,
    *(append, overwrite_keeping_time, open_only, truncate, write_mapped, replace),
    *(make_symlink, make_hard_link, make_hard_link, make_fifo, make_socket),
    *(remove, remove, remove_tree, move, move, move_folder, move_over, exchange, move_to_scratch),
    *(change_mode, change_folder_mode, change_time, set_attribute, remove_attribute),
]


def churn(seed, count, only=()):
    rng = random.Random(seed)
    operations = [operation for operation in OPERATIONS if not only or operation.__name__ in only]
    for _ in range(count):
        operation = rng.choice(operations)
        try:
            operation(rng)
            print(operation.__name__)
        except (OSError, IndexError, ValueError):
            pass


if __name__ == "__main__":
    churn(sys.argv[1], int(sys.argv[2]), sys.argv[3:])
