"""A program: makes seeded random file calls in the current folder, and prints each outcome and the tree at the end.

Run bare and confined, it must print the same.
"""

import ctypes
import errno
import os
import random
import stat
import sys

libc = ctypes.CDLL(None, use_errno=True)
AT_FDCWD = -100
NAMES = "a", "b", "c", "d"
OPEN_FLAGS = os.O_CREAT, os.O_CREAT, os.O_EXCL, os.O_TRUNC, os.O_APPEND, os.O_NOFOLLOW
pick = random.Random(int(sys.argv[1]))
top = os.open(".", os.O_RDONLY)


def relative():
    return "/".join(pick.choices(NAMES, k=pick.choice([1, 1, 1, 2, 2, 3])))


def path():
    start = pick.choice(["", "", "", "./", os.getcwd() + "//", "/proc/self/cwd/", f"/dev/fd/{top}/"])
    return start + relative() + pick.choice([""] * 12 + ["/", "/."])


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "")


def write(name, flags, mode):
    file = os.open(name, flags | os.O_NONBLOCK, mode)
    try:
        os.write(file, b"some text")
    finally:
        os.close(file)


def by_descriptor(name, mode):
    file = os.open(name, os.O_RDONLY | os.O_NONBLOCK)
    try:
        os.fchmod(file, mode)
        os.setxattr(file, "user.open", b"yes")
    finally:
        os.close(file)


def link_unnamed(name):
    file = os.open(".", os.O_TMPFILE | os.O_WRONLY, 0o666)
    try:
        os.write(file, b"unnamed")
        checked(libc.linkat(AT_FDCWD, f"/proc/self/fd/{file}".encode(), AT_FDCWD, name.encode(), 0x400))
    finally:
        os.close(file)


def rename(old, new, flags):
    checked(libc.renameat2(top, old.encode(), AT_FDCWD, new.encode(), flags))


def set_times(name, follow):
    os.utime(name, ns=(5, 1_000_000_007), follow_symlinks=follow)
    return os.stat(name, follow_symlinks=follow).st_mtime_ns


def choose():
    mode = pick.choice([0o777, 0o750, 0o700])
    flags = pick.choice([os.O_WRONLY, os.O_RDWR]) | pick.choice(OPEN_FLAGS) | pick.choice(OPEN_FLAGS)
    return pick.choice(
        [
            (write, path(), flags, mode),
            (write, path(), flags, mode),
            (os.mkdir, path(), mode),
            (os.mkdir, path(), mode),
            (os.mkfifo, path(), mode),
            (os.symlink, relative(), path()),
            (os.link, path(), path()),
            (link_unnamed, path()),
            (os.unlink, path()),
            (os.unlink, path()),
            (os.rmdir, path()),
            (rename, path(), path(), pick.choice([0, 0, 1, 2])),
            (os.chmod, path(), mode),
            (os.lchown, path(), os.getuid(), -1),
            (by_descriptor, path(), mode),
            (os.truncate, path(), pick.randrange(20)),
            (set_times, path(), pick.random() < 0.5),
            (os.setxattr, path(), "user.x", b"value"),
            (os.removexattr, path(), "user.x"),
            (os.umask, pick.choice([0, 0o022, 0o077])),
        ]
    )


os.umask(0o022)
for _ in range(int(sys.argv[2])):
    function, *arguments = choose()
    try:
        outcome = function(*arguments)
    except OSError as error:
        outcome = errno.errorcode[error.errno]
    print(function.__name__, str(arguments).replace(os.getcwd(), "$PWD"), outcome)

for folder, folders, files in sorted(os.walk(".")):
    for name in sorted(os.path.join(folder, name) for name in folders + files):
        info = os.lstat(name)
        size = info.st_size if stat.S_ISREG(info.st_mode) else None
        print(name, stat.filemode(info.st_mode), size, sorted(os.listxattr(name, follow_symlinks=False)))
