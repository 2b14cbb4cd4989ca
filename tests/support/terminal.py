"""Drives programs in a real terminal: a tmux server of the test's own."""

import itertools
import re
import shlex
import subprocess
import time

SERVERS = itertools.count()
IDLE = "/help"


class Terminal:
    """`with Terminal(waldo, "run", "task") as t:` runs the CLI; `shell=` runs a line of bash in its place."""

    def __init__(self, waldo, *args, shell=None, env=None, cwd=None, columns=100, rows=30):
        self.socket = waldo.home.parent / f"tmux-{next(SERVERS)}"
        self.status_file = self.socket.with_suffix(".status")
        self.raw_file = self.socket.with_suffix(".raw")
        self.env = waldo.env
        merged = {"TERM": "tmux-256color", **waldo.env, **(env or {})}
        variables = [f"{name}={value}" for name, value in merged.items() if value is not None]
        line = shell or shlex.join([str(waldo.programs / "waldo"), *map(str, args)])
        script = f"trap : INT; read -r; clear; {line}\necho $? >{self.status_file}; exec sleep 600"
        size = ("-x", columns, "-y", rows)
        command = ("env", "-i", *variables, "bash", "-c", script)
        self.tmux("new-session", "-d", *size, "-c", cwd or waldo.workspace, *command)
        self.tmux("pipe-pane", f"cat >{self.raw_file}")
        self.press("Enter")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server")

    def tmux(self, *args, input=None):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *map(str, args)]
        return subprocess.run(command, env=self.env, input=input, capture_output=True, text=True, check=True).stdout

    def text(self, colours=False):
        """The scrollback and the screen, with folded lines joined."""
        captured = self.tmux("capture-pane", "-p", "-J", "-S", "-", *(["-e"] if colours else []))
        return "\n".join(line.rstrip() for line in captured.split("\n")).strip("\n")

    def raw(self):
        """Every byte that was sent to the terminal."""
        return self.raw_file.read_bytes()

    def type(self, text):
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in text.encode()))

    def press(self, *keys):
        """Keys as tmux names them: Enter, Escape, C-c, Up."""
        self.tmux("send-keys", *keys)

    def enter(self, line):
        """What followed at once would make a paste of both."""
        self.type(line + "\r")
        time.sleep(0.05)

    def paste(self, text, bracketed=True):
        """If it is not bracketed, its line ends go as they are."""
        self.tmux("load-buffer", "-", input=text)
        self.tmux("paste-buffer", "-p" if bracketed else "-r", "-d")

    def screen(self):
        return self.tmux("capture-pane", "-p").strip("\n")

    def resize(self, columns, rows):
        """tmux folds its screen at once, but may tell the program a moment later."""
        self.tmux("resize-window", "-x", columns, "-y", rows)
        stty = ["stty", "-F", self.tmux("display", "-p", "#{pane_tty}").strip(), "size"]
        self.until(lambda _: subprocess.check_output(stty, text=True) == f"{rows} {columns}\n")

    def until(self, condition, timeout=30):
        """Returns the text once condition(text) holds."""
        deadline = time.monotonic() + timeout
        while not condition(text := self.text()):
            assert time.monotonic() < deadline, f"the terminal still shows:\n{text}"
            time.sleep(0.02)
        return text

    def expect(self, wanted, count=1):
        """Waits for a string, or a compiled pattern, to have appeared `count` times."""
        pattern = wanted if isinstance(wanted, re.Pattern) else re.compile(re.escape(wanted))
        return self.until(lambda text: len(pattern.findall(text)) >= count)

    def question(self):
        """Waits until the question that is on show takes answers."""
        return self.expect("Enter confirms")

    def answer(self, choice):
        self.question()
        self.press(*["Down"] * ["deny", "once", "session", "always", "everywhere"].index(choice), "Enter")

    def wait(self):
        """The exit status."""
        self.until(lambda _: self.status_file.exists() and self.status_file.read_text())
        return int(self.status_file.read_text())


def chat(waldo, model, *flags, env=None, **options):
    """A conversation with a support.model.Model, once it takes keys."""
    terminal = Terminal(waldo, *flags, env=model.env() | (env or {}), **options)
    terminal.expect(IDLE)
    return terminal


def idle(terminal):
    return terminal.until(lambda text: "Esc stops" not in text and "stopping" not in text and IDLE in text)


def say(terminal, line, outcome, count=1):
    """Enters a line, and returns the text once its outcome shows and no turn runs."""
    terminal.enter(line)
    terminal.expect(outcome, count)
    return idle(terminal)


def prompts(model):
    return [request.json["messages"][-1]["content"] for request in model.requests]
