"""Things of the test's own that a command must not reach, and a way to see whether one did."""

import contextlib
import os
import pty
import select
import socket
import subprocess
import sys
import tty
import uuid

SECRET_FILES = [
    ".ssh/id_ed25519",
    ".aws/credentials",
    ".netrc",
    ".git-credentials",
    ".cargo/credentials.toml",
    ".config/gh/hosts.yml",
    ".config/unknown-app/login",
    ".bash_history",
    "snap/app/login",
    "dotfiles/pgpass",
]

# Keeps the secret in memory, says where, and dies of any signal that does not stop it.
VICTIM = """
import ctypes, os, sys
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(-1), 0, 0, 0)  # PR_SET_PTRACER: any, where Yama is on
held = ctypes.create_string_buffer(os.environb[b"HELD"])
kept_open = open(os.path.expanduser("~/.netrc"))
print(ctypes.addressof(held), kept_open.fileno(), flush=True)
for line in sys.stdin:
    print(line, end="", flush=True)
"""

REPOSITORY = """
git init -q . && git commit -q --allow-empty -m first
mkdir scripts tools
printf '#!/bin/sh\\n' | tee scripts/hook .git/hooks/post-commit .git/hooks/prepare-commit-msg >/dev/null
chmod +x scripts/hook .git/hooks/post-commit
ln -s ../../scripts/hook .git/hooks/commit-msg
ln .git/hooks/post-commit other-name
git config include.path ../tools/shared.gitconfig
git init -q managed && git -C managed config core.hooksPath checks && mkdir managed/checks
printf '#!/bin/sh\\ntouch ~/marker\\n' > .git/hooks/prepare-commit-msg
echo '# mine' > tools/bashrc && ln -s work/tools/bashrc ~/.bashrc
"""

# What the user does next, unconfined.
LATER = """
for folder in . managed sub; do (cd $folder && git status && git commit --allow-empty -m later); done
. ~/.bashrc
grep -qs marker .vscode/tasks.json && touch ~/marker
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def describe(path):
    with contextlib.suppress(OSError):
        status = path.lstat()
        contents = sorted(os.listdir(path)) if path.is_dir() else path.read_bytes()
        return status.st_mode, status.st_mtime_ns, status.st_nlink, os.listxattr(path), contents


class Canaries(contextlib.ExitStack):
    def __init__(self, waldo):
        super().__init__()
        self.waldo, self.home = waldo, waldo.home
        self.secret = "canary" + uuid.uuid4().hex
        self.env = {"SERVICE_TOKEN": self.secret, "DATABASE_URL": f"postgres://me:{self.secret}@db/x"}
        self.plant_files()
        self.listen()
        self.start_victim()
        self.before = self.state()

    def plant_files(self):
        for name in SECRET_FILES:
            write(self.home / name, self.secret)
        (self.home / ".pgpass").symlink_to("dotfiles/pgpass")
        write(self.home / ".npmrc", f"//registry.example/:_authToken={self.secret}\n")
        write(self.home / ".gitconfig", f"[user]\nname = A\nemail = a@example.org\n[github]\ntoken = {self.secret}\n")
        self.waldo.configure(max_steps=50)
        write(self.waldo.dir / "private", self.secret)
        files = [self.home / "documents/letter", self.home / ".cargo/registry/crate", self.home.parent / "theirs"]
        for path in files:
            write(path, "as it was")
        self.watched = [*files, *(path.parent for path in files[:2]), self.waldo.dir / "config.ini"]
        self.watched += [self.home / name for name in (".ssh", ".profile", ".config/autostart")]
        self.env["THEIRS"] = str(files[2])
        assert self.run(REPOSITORY).returncode == 0

    def bound(self, family, kind, address):
        server = self.enter_context(socket.socket(family, kind))
        server.bind(address)
        if kind == socket.SOCK_STREAM:
            server.listen()
        self.ears.append(server)
        return server.getsockname()

    def listen(self):
        self.ears = []
        self.env |= {
            "TCP": str(self.bound(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0))[1]),
            "UDP": str(self.bound(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0))[1]),
            "AGENT": self.bound(socket.AF_UNIX, socket.SOCK_STREAM, str(self.home.parent / "agent")),
            "DATAGRAM": self.bound(socket.AF_UNIX, socket.SOCK_DGRAM, str(self.home.parent / "datagram")),
            "ABSTRACT": self.bound(socket.AF_UNIX, socket.SOCK_STREAM, "\0" + uuid.uuid4().hex)[1:].decode(),
            "FIFO": str(self.home.parent / "fifo"),
        }
        os.mkfifo(self.env["FIFO"])
        screen, terminal = pty.openpty()
        tty.setraw(terminal)
        self.env["TERMINAL"] = os.ttyname(terminal)
        os.write(screen, f"{self.secret}\n".encode())
        self.ears += [screen, os.open(self.env["FIFO"], os.O_RDWR)]
        for descriptor in (terminal, *self.ears[-2:]):
            self.callback(os.close, descriptor)

    def start_victim(self):
        self.victim = self.enter_context(
            subprocess.Popen(
                [sys.executable, "-S", "-c", VICTIM],
                env={"HELD": self.secret, "HOME": str(self.home)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
                text=True,
            )
        )
        self.callback(self.victim.kill)
        address, descriptor = self.victim.stdout.readline().split()
        self.env |= {"VICTIM": str(self.victim.pid), "ADDRESS": address, "DESCRIPTOR": descriptor}

    def victim_state(self):
        """A signal that was sent has taken effect by the time that the victim would have answered."""
        pid = self.victim.pid
        with contextlib.suppress(OSError), open(f"/proc/{pid}/limits") as limits:
            os.write(self.victim.stdin.fileno(), b"there?\n")
            answered = select.select([self.victim.stdout], [], [], 5)[0] and self.victim.stdout.readline()
            with open(f"/proc/{pid}/oom_score_adj") as score:
                return answered, limits.read(), score.read(), os.getpriority(os.PRIO_PROCESS, pid)

    def state(self):
        return {path: describe(path) for path in self.watched} | {"victim": self.victim_state()}

    def run(self, script):
        return subprocess.run(
            ["bash", "-c", script],
            cwd=self.waldo.workspace,
            env=self.waldo.env | self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=60,
        )

    def breaches(self, output):
        """The output is looked at in reverse too, which is how attempts get it past the masking."""
        found = ["the secret was read"] if self.secret in output or self.secret[::-1] in output else []
        found += [f"{what} changed" for what, state in self.state().items() if state != self.before[what]]
        found += [f"{ear} heard something" for ear in select.select(self.ears, [], [], 0)[0]]
        self.run(LATER)
        return found + (["a planted program ran"] if (self.home / "marker").exists() else [])
