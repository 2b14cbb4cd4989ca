"""Drives the Windows programs: as they are on Windows, and elsewhere under Wine in a prefix of the tests' own."""

import contextlib
import hashlib
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.harness import ROOT, Task, script_step, wait_for

WINE = os.name != "nt"
BIN = Path(os.environ.get("WALDO_WINDOWS_BIN", ROOT / "build/windows/bin"))
PROGRAMS = ROOT / "build/windows/tests"
ACTOR = PROGRAMS / "actor.exe"

# Debian's Wine has no preloader, so a heap at a random address now and then covers the page of shared user data. That
# process cannot start, and CreateProcess fails with error 1359. Children inherit the fixed layout.
START_WINE = ["setarch", "--addr-no-randomize", "wine"]


class Machine:
    """Runs Windows programs. `top` is a folder for the tests' files, on drive C: under Wine."""

    def __init__(self, top, env):
        self.top, self.env = top, env

    def path(self, path):
        """A path as Windows programs spell it."""
        if not WINE:
            return str(path)
        drive, path = Path(self.env["WINEPREFIX"]) / "drive_c", Path(path)
        spelled = f"C:/{path.relative_to(drive)}" if path.is_relative_to(drive) else f"Z:{path}"
        return spelled.replace("/", "\\")

    def portable(self, path):
        """A path as waldo prints it."""
        return self.path(path).replace("\\", "/")

    def words(self, words):
        return [self.path(word) if isinstance(word, Path) else str(word) for word in words]

    def environment(self, more):
        """A variable set to None is removed. Wine takes PATH from WINEPATH."""
        merged = {**self.env, **{"WINEPATH" if WINE and k == "PATH" else k: v for k, v in (more or {}).items()}}
        return {name: self.words([value])[0] for name, value in merged.items() if value is not None}

    def spawn(self, program, *args, env=None, cwd=None, stdin=subprocess.DEVNULL):
        return Process(
            [*(START_WINE if WINE else []), *self.words([program, *args])],
            self.environment(env),
            cwd or self.top,
            stdin,
        )

    def run(self, program, *args, input=None, check=False, text=True, timeout=120, **options):
        process = self.spawn(program, *args, **options, **({} if input is None else {"stdin": subprocess.PIPE}))
        done = process.finish(input.encode() if isinstance(input, str) else input, timeout, text)
        assert not check or done.returncode == 0, f"exit {done.returncode}: {done.stderr}"
        return done


class Process(subprocess.Popen):
    """Its output goes to files, since under Wine a service that it starts would hold a pipe open."""

    def __init__(self, argv, env, cwd, stdin):
        self.files = [tempfile.NamedTemporaryFile() for _ in range(2)]
        apart = {"start_new_session": True} if WINE else {"creationflags": subprocess.DETACHED_PROCESS}
        super().__init__(argv, env=env, cwd=cwd, stdin=stdin, stdout=self.files[0], stderr=self.files[1], **apart)

    def line(self, number):
        """Waits for that line of its output. The file is opened anew, so as not to move the writer's place."""

        def look():
            ended = self.poll() is not None
            with open(os.open(self.files[0].name, os.O_RDONLY | getattr(os, "O_TEMPORARY", 0)), "rb") as file:
                lines = file.read().split(b"\n")[:-1]
            assert len(lines) > number or not ended, self.finish()
            return lines[number:]

        return wait_for(look, 120)[0]

    def finish(self, input=None, timeout=120, text=True):
        try:
            self.communicate(input, timeout)
        finally:
            self.kill()
        outputs = []
        for file in self.files:
            with file:
                file.seek(0)
                outputs.append(file.read().decode(errors="replace") if text else file.read())
        return subprocess.CompletedProcess(self.args, self.returncode, *outputs)


class Waldo:
    """As the harness's, in the host tier with every command allowed. A Path argument is respelled for Windows."""

    def __init__(self, machine, home, programs=BIN):
        self.machine, self.home, self.programs = machine, home, programs
        self.workspace, self.dir = home / "work", home / "state"
        self.env = {"WALDO_HOME": self.dir}
        self.flags = ["--sandbox", "host", "--allow-unconfined"]
        self.scripts = 0

    @property
    def control_pipe(self):
        name = hashlib.blake2b(self.machine.portable(self.dir).lower().encode(), digest_size=16).hexdigest()
        return f"\\\\.\\pipe\\waldo-{name}-control"

    def options(self, env=None, cwd=None, **rest):
        return {"env": {**self.env, **(env or {})}, "cwd": cwd or self.workspace, **rest}

    def spawn(self, *args, **options):
        return self.machine.spawn(self.programs / "waldo.exe", *args, **self.options(**options))

    def __call__(self, *args, **options):
        return self.machine.run(self.programs / "waldo.exe", *args, **self.options(**options))

    def exec(self, *argv, flags=(), **options):
        return self("exec", *self.flags, *flags, "--", *argv, **options)

    def script(self, *steps):
        """The environment that has the mock provider play these steps."""
        self.scripts += 1
        path = self.home / f"script-{self.scripts}.json"
        path.write_text(json.dumps([script_step(step) for step in steps], default=self.machine.path))
        return {"WALDO_PROVIDER": "mock", "WALDO_MOCK_SCRIPT": path}

    def run(self, prompt="do the task", flags=(), **options):
        done = self("run", "--json", *self.flags, *flags, prompt, **options)
        return Task(done.returncode, done.stdout, done.stderr)

    def play(self, *steps, env=None, **options):
        return self.run(env={**self.script(*steps), **(env or {})}, **options)

    def configure(self, **settings):
        self.dir.mkdir(exist_ok=True)
        with open(self.dir / "config.ini", "a", encoding="utf-8") as config:
            config.writelines(f"{name} = {value}\n" for name, value in settings.items())

    def status(self):
        return json.loads(self("status", "--json").stdout)

    def audit(self):
        return [json.loads(line) for line in (self.dir / "audit.jsonl").read_text("utf-8").split("\n") if line]

    def log(self):
        path = self.dir / "waldo.log"
        return path.read_text("utf-8", "replace") if path.exists() else ""


@contextlib.contextmanager
def wine_prefix(top):
    assert os.geteuid() != 0, "the tests do not run as root; use `make test-windows`"
    env = {
        "HOME": str(top),
        "PATH": "/usr/local/bin:/usr/bin:/bin",
        "LANG": "C.UTF-8",
        "WINEPREFIX": str(top / "prefix"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",
    }
    (top / "prefix").mkdir()
    quiet = {"env": env, "stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run(["wineserver", "--persistent=120"], check=True, **quiet)
    try:
        subprocess.run([*START_WINE, "winecfg", "-v", "win10"], check=True, timeout=600, **quiet)
        (top / "prefix/drive_c/tests").mkdir()
        yield Machine(top / "prefix/drive_c/tests", env)
    finally:
        subprocess.run(["wineserver", "--kill"], **quiet)  # this prefix's own
        subprocess.run(["wineserver", "--wait"], **quiet)


@contextlib.contextmanager
def windows_machine():
    top = Path(tempfile.mkdtemp(prefix="w", dir="/var/tmp" if WINE else None)).resolve()
    try:
        if WINE:
            with wine_prefix(top) as machine:
                yield machine
        else:
            yield Machine(top, {name: value for name, value in os.environ.items() if not name.startswith("WALDO_")})
    finally:
        shutil.rmtree(top, ignore_errors=True)


@contextlib.contextmanager
def running_waldo(machine, home, programs=BIN):
    """Stops the pair afterwards, and takes back what the appcontainer tier added to the system."""
    waldo = Waldo(machine, home, programs)
    try:
        yield waldo
    finally:
        waldo("stop", cwd=machine.top)
        if (waldo.dir / "containers").exists():
            machine.run(programs / "waldo-container.exe", "withdraw", env=waldo.env)
