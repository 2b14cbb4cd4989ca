"""Reading what the agent sent to a scripted Chat Completions model, and scripts of many steps."""

import re
import threading

from support.harness import call


def shell(command, **more):
    return call("shell", command=command, **more)


def texts(task):
    return [result["text"] for result in task.results]


def notices(task, kind):
    return [notice["text"] for notice in task.of("notice") if notice["kind"] == kind]


def reason(task):
    return task.of("turn_ended")[-1]["reason"]


def contents(request, role):
    return [message["content"] for message in request.json["messages"] if message["role"] == role]


def tool_names(request):
    return [tool["function"]["name"] for tool in request.json.get("tools", [])]


def asks_for_summary(request):
    return b'"parameters":' not in request.body


def with_job(make):
    """A step that is given the ID of the job that was started last."""
    return lambda request: make(int(re.findall(r"as job (\d+)", request.text)[-1]))


def assert_well_formed(request):
    """It opens with the user, and each call is followed by its result, in order."""
    messages, awaited = request.json["messages"], []
    assert [message["role"] for message in messages[:2]] == ["system", "user"]
    for message in messages:
        if message["role"] == "tool":
            assert message["tool_call_id"] == awaited.pop(0)
        else:
            assert not awaited
            awaited = [made["id"] for made in message.get("tool_calls", [])]
    assert not awaited and messages[-1]["role"] != "assistant"


class LongTask:
    """A model's `then`: asks for one command after another, and summarises when it is asked to."""

    def __init__(self, steps, command, observe=lambda step: None):
        self.steps, self.command, self.observe = steps, command, observe
        self.done = self.summaries = 0

    def __call__(self, request):
        if asks_for_summary(request):
            self.summaries += 1
            return f"SUMMARY: {self.done} steps are done."
        self.observe(self.done)
        self.done += 1
        return shell(self.command.format(step=self.done)) if self.done <= self.steps else "finished"


class HeldStep:
    """A step that is given only once the test lets it go."""

    def __init__(self, step):
        self.step, self.asked, self.go = step, threading.Event(), threading.Event()

    def __call__(self, _):
        self.asked.set()
        assert self.go.wait(30)
        return self.step

    def steer(self, talk, text):
        assert self.asked.wait(30)
        talk.ask("steer", text=text)
        self.go.set()
