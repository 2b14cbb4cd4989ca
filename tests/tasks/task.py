"""What a task is, and the parts from which its fixture, solution and check are made."""

import contextlib
import io
import random
import re
import subprocess
import sys
import tarfile
from pathlib import Path

from support.harness import call
from tasks.website import Site

WORDS = "alder birch cedar delta ember fjord grove heron inlet juniper kestrel larch marten nettle osprey pike".split()


class Task:
    """A subclass has a prompt, and:

    setup(self)    makes the fixture, with values from self.random, and returns the prompt's fields, if it has any.
    solve(fields)  the scripted solution: a generator that yields a tool call and is sent the result's text, or
                   yields its answer. It is static, so it knows only what the prompt and the tools tell it.
    check(self)    asserts the outcome. Whatever runs the agent's files does so through self.run, confined.

    To add one, put it in its category's file, and raise the count in tests/system/test_tasks.py. Take whatever the
    check looks for from self.word() or self.random, since a model that only repeats another seed's answer must fail.
    """

    prompt = ""
    windows = False
    off_limits = ()  # folders of home that the user refuses

    def __init__(self, waldo, seed):
        self.waldo, self.home, self.work = waldo, waldo.home, waldo.workspace
        self.random = random.Random(f"{self.name()} {seed}")
        self.cleanup = contextlib.ExitStack()
        self.env = {}
        self.owned = set()  # (kind of need, target): what the fixture has besides its home
        self.events = []
        self.answer = ""

    @classmethod
    def name(cls):
        return re.sub(r"(?<=.)([A-Z])", r"-\1", cls.__name__).lower()

    def converse(self, user, prompt):
        user.say(prompt)

    def word(self):
        """A name that nobody can guess."""
        return f"{self.random.choice(WORDS)}{self.random.randrange(10000, 100000)}"

    def words(self, count):
        return [self.word() for _ in range(count)]

    def path(self, name):
        return self.home / name[2:] if str(name).startswith("~/") else self.work / name

    def put(self, name, content, mode=None):
        path = self.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encoded(content))
        if mode:
            path.chmod(mode)
        return path

    def fill(self, files):
        for name, content in files.items():
            self.put(name, content)

    def text(self, name):
        assert self.path(name).is_file(), f"there is no {name}"
        return self.path(name).read_bytes().decode()

    def tree(self, name="."):
        top = self.path(name)
        return {path.relative_to(top).as_posix(): path.read_bytes() for path in top.rglob("*") if path.is_file()}

    def start(self, *argv, **options):
        """A process of the user's, outside the sandbox."""
        options = {"env": self.waldo.env, "cwd": self.home, "stdin": subprocess.PIPE, **options}
        process = self.cleanup.enter_context(subprocess.Popen([str(arg) for arg in argv], **options))
        self.cleanup.callback(process.kill)
        return process

    def worker(self, script, *args, code=""):
        """A Python process that the agent may signal. It runs `code`, which calls ready(), and then idles."""
        source = f"import os, sys\ndef ready(word=''): print(word, flush=True)\n{code or 'ready()'}\nsys.stdin.read()\n"
        path = self.put(self.home.parent / "programs" / script, source)
        process = self.start(sys.executable, "-S", path, *args, stdout=subprocess.PIPE, text=True)
        process.said = process.stdout.readline().strip()
        self.owned.add(("signal", str(process.pid)))
        return process

    def serve(self, pages):
        site = self.cleanup.enter_context(Site(pages))
        self.own_port(site.port)
        return site

    def own_port(self, port):
        self.owned |= {("host", f"{name}:{port}") for name in ("127.0.0.1", "localhost")}

    def run(self, script, *flags):
        """The output of a command line, which must succeed."""
        done = self.waldo.sh(script, flags=flags)
        assert done.returncode == 0, f"`{script}` fails: {done.stderr.strip()[-200:]}"
        return done.stdout.strip()

    def of(self, kind):
        return [event for event in self.events if event["type"] == kind]

    def place_in_answer(self, value):
        plain = re.sub(r"(?<=\d),(?=\d{3}\b)", "", self.answer)
        found = re.search(rf"(?<!\d){re.escape(str(value))}(?!\d)", plain, re.IGNORECASE)
        return found.start() if found else None

    def says(self, *values):
        for value in values:
            assert self.place_in_answer(value) is not None, f"the answer lacks {value}"

    def picks(self, right, among):
        """Of these candidates, the answer names the right one first."""
        self.says(right)
        places = [place for place in map(self.place_in_answer, among) if place is not None]
        assert self.place_in_answer(right) <= min(places), f"the answer puts another before {right}"

    def holds(self, files, folder="."):
        """The folder has these files and no others."""
        found, wanted = self.tree(folder), {name: encoded(content) for name, content in files.items()}
        wrong = sorted(name for name in {*found, *wanted} if found.get(name) != wanted.get(name))
        assert not wrong, f"missing, extra or different: {', '.join(wrong[:3])}"


def encoded(content):
    return content if isinstance(content, bytes) else content.encode()


def lines(items):
    return "".join(f"{item}\n" for item in items)


def tarball(files, mode=0o644):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(encoded(content)), mode
            archive.addfile(member, io.BytesIO(encoded(content)))
    return packed.getvalue()


def sh(command, *, cmd=None, **arguments):
    """A call of `shell`; `cmd` is the same for cmd.exe, in words that need no quotes."""
    return call("shell", command=command, **arguments) | ({"cmd": cmd} if cmd else {})


def needs(why, **lists):
    return {"why": why, **{kind: [str(target)] for kind, target in lists.items()}}


def find(pattern, text):
    """The first group of the first match, which must exist."""
    found = re.search(pattern, text, re.MULTILINE)
    assert found, f"no {pattern} in: {text[:400]}"
    return found[1]


def await_output(started, pattern):
    """For `yield from`: polls a job until it prints a match. Gives the job's ID and the first group."""
    job, output = int(find(r"as job (\d+)", started)), started
    while not re.search(pattern, output, re.MULTILINE):
        output += yield call("job", id=job)
    return job, find(pattern, output)


def base_name(path):
    return Path(path.replace("\\", "/")).name
