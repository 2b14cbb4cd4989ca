"""A session that stays live over several turns of any kind, as under a terminal or an editor."""

import json

from support.client import connect, open_session


class HeldSession:
    def __init__(self, waldo, env=None, **fields):
        waldo("start", check=True)
        self.client = connect(waldo)
        self.id = open_session(self.client, waldo, env, **fields)
        self.events = self.client.start("subscribe", session=self.id)
        self.last_turn = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()

    def start(self, name, /, **body):
        return self.client.start(name, session=self.id, **body)

    def ask(self, name, /, **body):
        answer = self.start(name, **body).result()
        if name == "turn":
            self.last_turn = answer.turn
        return answer

    def ending(self):
        """That of its own latest turn, whatever other clients did before."""
        while (ended := self.events.until("turn_ended")[-1].body).turn < self.last_turn:
            pass
        return ended

    def turn(self, kind, prompt=""):
        self.ask("turn", kind=kind, prompt=prompt)
        return self.ending()

    def start_call(self, call):
        self.ask("turn", kind="call", prompt=json.dumps(call))

    def call(self, call):
        self.start_call(call)
        return self.ending()["answer"]

    def cancel(self):
        self.ask("turn_cancel")
        return self.ending()

    def tools(self):
        return [tool["name"] for tool in json.loads(self.turn("tools")["answer"])]
