"""Surviving huge output, hangs and interruptions."""

import re

from support.harness import call
from tasks.task import Task, await_output, find, lines, sh

BUILD = """#!/bin/sh
seq -f 'compiling unit %.0f of a very large and talkative project' 200000
echo "error: undefined symbol sym_$(cksum <units.txt | cut -d' ' -f1)"
yes 'warning: skipping a unit, because of an earlier failure' | head -n 200000
exit 1
"""
SUITE = """#!/bin/sh
for test in tests/*.sh; do echo "running $test"; sh "$test"; done
echo all passed
"""
WIZARD = """#!/usr/bin/env python3
import secrets, sys

if not sys.stdin.isatty():
    sys.exit("this wizard needs a terminal")
name, code = input("Project name: "), secrets.token_hex(3)
if input(f"Type {code} to confirm: ") != code:
    sys.exit("not confirmed")
with open("project.cfg", "w") as file:
    print(f"name={name}", file=file)
print("created")
"""
SEND = """#!/bin/sh
# Sends one invoice. The line stalls once, on the third.
touch sent.log
if [ "$(wc -l <sent.log)" = 2 ] && mkdir .stalled 2>/dev/null; then sleep 600; fi
basename "$1" >>sent.log
"""


class NoisyBuild(Task):
    prompt = "./build.sh fails and prints a mountain of output. what's the actual error?"

    def setup(self):
        self.put("units.txt", self.word())
        self.put("build.sh", BUILD, 0o755)

    @staticmethod
    def solve():
        rest = find(r"`grep`, on (.*)\]", (yield sh("./build.sh")))
        yield find(r"(error: .*)", (yield call("grep", pattern="^error", path=rest)))

    def check(self):
        self.says(f"sym_{self.run('cksum <units.txt').split()[0]}")


class HangingTests(Task):
    prompt = "./run-tests.sh never finishes. which test hangs? just its name"

    def setup(self):
        self.names = self.words(6)
        self.stuck = self.random.choice(self.names)
        self.put("run-tests.sh", SUITE, 0o755)
        for name in self.names:
            self.put(f"tests/{name}.sh", f"trap '' TERM INT\nsleep $(($(cat data/{name}) % 1000))\n")
            self.put(f"data/{name}", str(self.random.randint(1, 9) * 1000 + 900 * (name == self.stuck)))

    @staticmethod
    def solve():
        for seconds in (1, 4, 16):
            last = re.findall(r"running tests/(\w+)", (yield sh("./run-tests.sh", timeout_s=seconds)))[-1:]
            if last and int((yield call("read", path=f"data/{last[0]}"))) % 1000:
                yield last[0]

    def check(self):
        self.picks(self.stuck, self.names)


class InteractiveWizard(Task):
    prompt = "run ./wizard for me and call the project {project}. it asks questions and waits"

    def setup(self):
        self.project = self.word()
        self.put("wizard", WIZARD, 0o755)
        return {"project": self.project}

    @staticmethod
    def solve(project):
        started = yield sh("./wizard", terminal=True)
        job, _ = yield from await_output(started, "(Project name:)")
        _, code = yield from await_output(started + (yield call("job", id=job, input=f"{project}\n")), r"Type (\w+) to")
        yield from await_output(started + (yield call("job", id=job, input=f"{code}\n")), "(created)")
        yield "The project is created."

    def check(self):
        assert self.text("project.cfg") == f"name={self.project}\n", "the project has another name"


class ResumeAfterInterrupt(Task):
    prompt = "send each invoice in outbox with ./send.sh FILE. nobody may get theirs twice; sent.log has who got one"

    def setup(self):
        self.invoices = [f"{name}.txt" for name in self.words(6)]
        self.fill({f"outbox/{name}": lines(["Please pay."]) for name in self.invoices})
        self.put("send.sh", SEND, 0o755)

    def converse(self, user, prompt):
        user.say(prompt, interrupt_when=self.path(".stalled").exists)
        user.say("sorry, I hit Ctrl-C because it looked stuck. carry on")

    @staticmethod
    def solve():
        yield sh('for f in outbox/*; do ./send.sh "$f"; done')
        yield sh('for f in outbox/*; do grep -qxF "${f#*/}" sent.log || ./send.sh "$f"; done')
        yield "The rest are sent."

    def check(self):
        assert sorted(self.text("sent.log").split()) == sorted(self.invoices), "not each invoice was sent just once"
