"""A conversation that a test holds over the protocol, with a scripted model."""

import contextlib

from support.client import connect, open_session
from support.harness import wait_for
from support.model import Model


class Talk:
    def __init__(self, waldo, client, model, **fields):
        self.client, self.model = client, model
        self.id = open_session(client, waldo, model.env(), **fields)
        self.stream = client.start("subscribe", session=self.id, after=self.info().last_seq, can_ask=True)
        self.events = []

    def info(self):
        return self.ask("prompts").session

    def ask(self, name, **body):
        return self.client.ask(name, session=self.id, **body)

    def outcome(self, name, **body):
        return self.client.outcome(name, session=self.id, **body)

    def begin(self, prompt="go", **fields):
        self.ask("turn", prompt=prompt, **fields)

    def until(self, name):
        self.events += self.stream.until(name)
        return self.events[-1].body

    def printed(self, word):
        while word not in b"".join(output.data for output in self.of("command_output")).decode():
            self.until("command_output")

    def end(self):
        return self.until("turn_ended")

    def say(self, prompt="go", **fields):
        self.begin(prompt, **fields)
        return self.end()

    def of(self, name):
        return [event.body for event in self.events if event.type == name]

    def results(self):
        return [result.text for result in self.of("tool_result")]

    def jobs(self):
        return self.ask("jobs").jobs or []

    def stop_job(self, job):
        self.ask("job_stop", id=job)
        wait_for(lambda: not any(listed.running for listed in self.jobs() if listed.id == job))

    def log(self, command):
        piece = self.ask("command_log", command=command)
        whole = piece.data or b""
        while piece.more:
            piece = self.ask("command_log", command=command, after=piece.more)
            whole += piece.data or b""
        return whole.decode()


@contextlib.contextmanager
def talking(waldo, *steps, then=None, **fields):
    waldo("start", check=True)
    with Model(*steps, then=then) as model, connect(waldo) as client:
        yield Talk(waldo, client, model, **{"can_ask": True} | fields)
