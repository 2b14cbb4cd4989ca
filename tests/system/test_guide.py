"""Reads docs/guide.md as its reader does: types each example into one terminal, and compares what that shows."""

import contextlib
import json
import re
import time

import pytest

from support.far import far_machine
from support.harness import ROOT, wait_for
from support.model import KEY, Server, read_head
from support.shop import open_shop
from support.terminal import Terminal
from support.trees import plant
from support.wrapped import install

GUIDE = (ROOT / "docs/guide.md").read_text()
PIN = "73914682"

# Each block that is not typed here, and the test that covers it.
NOT_RUN = {
    "make deps\nmake install PREFIX=~/.local": (
        "tests/packaging/test_packages.py::test_each_install_does_the_main_job_and_opens_what_the_other_stored"
    ),
}

# What the reader types after a line, which the guide tells in words: each reply follows the text that asks for it.
DOWN = "\x0e"
REPLIES = {
    "$ waldo setup": [("Choose 1", "1"), ("name [", ""), ("API key", KEY), ("Look up", "")],
    "› /rewind": [("before which prompt?", ""), ("Take back what?", "")],
    "$ waldo pin": [("New PIN", PIN), ("The same again", PIN)],
    '$ waldo run "restart the shop\'s service"': [("Enter confirms", DOWN), ("(empty to go back)", PIN)],
}

# All that may differ from the guide, apart from IDs: what the guide has, and what may stand in its place.
VARYING = {
    r"(?m:^…\n)": r"(?:(?![$›] ).*\n)*?",
    r"\b[\d.]+ m?s\b": r"[\d.]+ m?s",
    r"just now +(?=\w)": r"(?:just now|\d+ \w+ ago) +",
    r"just now": r"(?:just now|\d+ \w+ ago)",
    r"(?<=GIVEN) +": " +",
    r"\d{4}-\d\d-\d\d": r"\d{4}-\d\d-\d\d",
    r"(?<=127\.0\.0\.1:)\d+": r"\d+",
    r"(?<=python3\.)\d+": r"\d+",
    r"(?<=waldo )\d+\.\d+\.\d+": r"\S+",
}
ID = r"\b[0-9a-f]{8,}\b"

PROMPTS = {"$": r"\$\n\Z", "›": r"\n?›.*\n  /help.*\n\Z"}
QUESTION = "or type what to do instead"
SERVER = "$ waldo serve"

# sshd says so if the account that runs the tests has no home folder.
NOISE = r"waldo: ssh: Could not chdir .*\n"


def blocks(guide):
    """The language and the text of each."""
    found = re.findall(r"^```(.*)\n((?s:.*?))\n```$", guide, re.M)
    assert len(re.findall("```|~~~", guide)) == 2 * len(found)
    return found


class Phone(Server):
    """Takes notifications, as an ntfy topic does."""

    def __init__(self):
        self.heard = []
        super().__init__()

    def serve(self, peer, _):
        with peer.makefile("rb") as source:
            self.heard.append(source.read(int(read_head(source)[1]["content-length"])).decode())
        peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")


class Reader:
    def __init__(self, waldo, terminal, phone, homes):
        self.waldo, self.terminal, self.phone, self.homes = waldo, terminal, phone, homes
        self.topics = f"http://127.0.0.1:{phone.port}"
        self.ids = {}  # the real one, by the guide's
        self.patience = 30

    def shown(self):
        """The terminal's text, with the guide's names for this test's places."""
        text = re.sub("|".join(re.escape(str(home)) for home in self.homes), "/home/you", self.terminal.text())
        text = re.sub(ID, lambda found: self.guides_id(found[0]), text)
        return re.sub(NOISE, "", text + "\n").replace(self.topics, "https://ntfy.sh")

    def guides_id(self, real):
        return next((name for name, value in self.ids.items() if value == real), real)

    def pattern(self, lines):
        """An ID stands for any, until it has been seen once."""
        parts, new = [], set()
        varying = "|".join(f"({each})" for each in [*VARYING, ID, "(?s:.)"])
        for found in re.finditer(varying, "".join(f"{line}\n" for line in lines)):
            if found.lastindex <= len(VARYING):
                parts.append(list(VARYING.values())[found.lastindex - 1])
            elif len(name := found[0]) == 1 or name in self.ids:
                parts.append(re.escape(name))
            else:
                parts.append(f"(?P=_{name})" if name in new else f"(?P<_{name}>[0-9a-f]{{{len(name)}}})")
                new.add(name)
        return "".join(parts)

    def see(self, lines, then):
        """Waits until the terminal ends with these lines, and `then`."""
        pattern, deadline = re.compile(f"^{self.pattern(lines)}(?:{then})", re.M), time.monotonic() + self.patience
        while not (found := pattern.search(shown := self.shown())):
            if time.monotonic() > deadline:
                guide, real = "\n".join(lines), "\n".join(shown.split("\n")[-len(lines) - 30 :])
                pytest.fail(f"the guide shows:\n{guide}\n\nbut the terminal ends with:\n{real}", pytrace=False)
            time.sleep(0.02)
        self.ids |= {name[1:]: real for name, real in found.groupdict().items()}

    def settled(self):
        """Whether each task that runs alone has ended or asks, as it has by the time that a reader types."""
        turns = self.waldo.status().get("turns")
        return not turns or turns == len(json.loads(self.waldo("approve", "--json").stdout)["questions"])

    def type(self, line):
        if line.startswith("$"):
            wait_for(self.settled)
        else:
            self.terminal.press("C-u")  # a rewind leaves its prompt in the editor
        typed = re.sub(ID, lambda found: self.ids[found[0]], line[2:]).replace("https://ntfy.sh", self.topics)
        self.terminal.enter(typed)
        for asking, reply in REPLIES.get(line, []):
            self.terminal.until(lambda text, asking=asking: asking in text.rpartition(line)[2] and line in text)
            self.terminal.enter(reply)

    def follow(self, lines):
        for at, line in enumerate(lines):
            if line[:2] in ("$ ", "› "):
                self.see(lines[:at], PROMPTS[line[0]])
                self.type(line)
        if lines[-1].endswith(QUESTION):
            self.terminal.question()
            choices = [line for line in lines if line.startswith(("┃ ○", "┃ ●"))]
            for _ in range(next(at for at, choice in enumerate(choices) if "●" in choice)):
                self.terminal.press("Down")
            self.see(lines, r"\Z")
            self.terminal.press("Enter")
        elif lines[0] == SERVER:
            self.see(lines, r"\Z")
            self.terminal.press("C-c")
            self.see([], r".*\$\n\Z")
            self.terminal.press("Enter")
        else:
            self.see(lines, "|".join(PROMPTS.values()))

    def read(self, guide):
        for language, text in blocks(guide):
            if language == "console":
                self.follow(text.split("\n"))
            elif language == "text":
                wait_for(lambda text=text: text in self.phone.heard)
            else:
                assert text in NOT_RUN, "a block is either run, or named in NOT_RUN"


@pytest.fixture
def reader(waldo, home):
    """At a shell, with waldo's files in their usual places. The model, the phone, systemctl and codex are stand-ins."""
    del waldo.env["WALDO_HOME"]
    waldo.dir = home / ".local/state/waldo"
    for folder in ("Backups", "Downloads"):
        (home / folder).mkdir()
    install(waldo, "systemctl", "#!/bin/sh\n")
    install(waldo, "codex", "#!/bin/sh\nrm -r drafts\n")
    with contextlib.ExitStack() as stack:
        model, far, phone = map(stack.enter_context, (open_shop(waldo), far_machine(), Phone()))
        plant(far.waldo.home, {"shop/log/debug.log": "x" * 300_000, "shop/log/access.log": "x" * 2000})
        env = {
            "PATH": f"{far.tools}:{home}/.local/bin:{waldo.env['PATH']}",
            "WALDO_BASE_URL": model.url,
            "TZ": f"NOON{time.gmtime().tm_hour - 12:+}",  # so that the nightly schedule never falls due
        }
        shell = Terminal(waldo, shell="PS1='$ ' bash --norc", env=env, cwd=home, columns=250, rows=50)
        yield Reader(waldo, stack.enter_context(shell), phone, (home, far.waldo.home))


def test_each_example_prints_what_the_guide_shows(reader):
    reader.read(GUIDE)


def test_a_wrong_word_or_a_line_too_many_or_too_few_is_noticed(reader):
    right = ["$ cd ~/shop", "$ waldo exec --quiet -- seq 3", "1", "2", "3"]
    reader.follow(right)
    reader.patience = 0
    for output in (["1", "2", "4"], ["1", "2", "3", "4"], ["1", "2"], ["1", "3"], ["2", "3"], ["…", "2"]):
        with pytest.raises(pytest.fail.Exception, match="the guide shows"):
            reader.see(right[:2] + output, PROMPTS["$"])


def test_each_block_that_is_not_run_names_a_test_that_exists():
    assert {text for language, text in blocks(GUIDE) if language not in ("console", "text")} == set(NOT_RUN)
    for test in NOT_RUN.values():
        path, name = test.split("::")
        assert f"def {name}(" in (ROOT / path).read_text()


def test_each_command_in_a_sentence_exists_and_takes_its_flags(waldo):
    prose = re.sub(r"```.*?```", "", GUIDE, flags=re.S)
    for command in set(re.findall(r"`waldo ([^`]+)`", prose)):
        words = command.partition(" -- ")[0].split()
        name = re.match(r"(?:[a-z]+(?: |$))*", command)[0].split()
        text = waldo(*name, "--help", check=True).stdout
        assert " ".join(["waldo", *name]) in text, command
        assert all(f"{word} " in text for word in words if word.startswith("--")), command
