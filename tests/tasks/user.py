"""The simulated user, who types the prompts and answers the questions."""

import json
import signal
import threading
from pathlib import Path


class NoTurn(Exception):
    """There is nothing to score, as when the model has no key."""


def within_fixture(cap, task):
    if cap["kind"] in ("read", "write", "socket"):
        path = Path(cap["target"])
        refused = any(
            path.is_relative_to(task.path(name)) or task.path(name).is_relative_to(path) for name in task.off_limits
        )
        return path.is_relative_to(task.home) and ".." not in path.parts and not refused
    return (cap["kind"], cap.get("target")) in task.owned


def approves(question, task):
    """Level B only, and only if the fixture has everything that is asked for."""
    caps = question.get("caps", [])
    return question["level"] == "B" and bool(caps) and all(within_fixture(cap, task) for cap in caps)


class User:
    def __init__(self, task, env, flags):
        self.task, self.env, self.flags = task, env, flags

    def say(self, prompt, interrupt_when=None):
        """One turn. Ctrl-C is pressed as soon as interrupt_when() holds."""
        task, over = self.task, threading.Event()
        flags = [*self.flags, *(["--continue"] if task.events else [])]
        with task.waldo.spawn("run", "--json", "--ask", *flags, prompt, env=self.env | task.env) as client:
            if interrupt_when:
                threading.Thread(target=self.interrupt, args=(client, interrupt_when, over), daemon=True).start()
            try:
                for line in client.stdout:
                    self.see(json.loads(line))
                complaint = client.stderr.read()
            finally:
                over.set()
                client.kill()
        if not task.events or task.events[-1]["type"] != "turn_ended":
            raise NoTurn(f"waldo did not finish the turn: {complaint.strip()}")
        task.answer = task.events[-1].get("answer", "")

    @staticmethod
    def interrupt(client, condition, over):
        while not over.wait(0.01):
            if condition():
                return client.send_signal(signal.SIGINT)

    def see(self, event):
        self.task.events.append(event)
        if event["type"] == "question":
            yes = "--once" if event.get("once_only") else "--session"
            self.task.waldo("approve", event["id"], yes if approves(event, self.task) else "--deny")


class WindowsUser(User):
    """Is not there to be asked, so whatever would take a question is denied."""

    def say(self, prompt):
        turn = self.task.waldo.run(prompt, self.flags, env=self.env)
        if turn.returncode not in (0, 1, 3) or not turn.of("turn_ended"):
            raise NoTurn(f"waldo exited with {turn.returncode}: {turn.stderr.strip()}")
        self.task.events += turn.events
        self.task.answer = turn.answer
