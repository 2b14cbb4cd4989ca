"""Runs one task on a model or on a script, and scores it."""

import contextlib
import json
import time
from dataclasses import dataclass
from pathlib import Path

from support.harness import HOMES, call, script_step, temporary_home
from support.model import Error, Model
from tasks.user import User, WindowsUser

BYTES_PER_TOKEN = 4


@dataclass
class Score:
    fault: str  # empty for a pass
    steps: int
    tokens: int
    questions: int  # of level B
    level_c: int
    seconds: float
    events: list

    @property
    def answer(self):
        return self.events[-1].get("answer", "")

    def transcript(self):
        shown = {"turn_started": "prompt", "tool_call": "arguments", "tool_result": "text", "question": "text"}
        shown |= {"notice": "text"}
        told = (
            f"[{e.get('name', e['type'])}] {e.get(shown[e['type']], '')[:1500]}"
            for e in self.events
            if e["type"] in shown
        )
        return "\n".join([*told, f"[answer] {self.answer}", f"[check] {self.fault or 'passed'}"])


class Script(Model):
    """Plays a solution as a Chat Completions server, so that it sees just what a model would."""

    def __init__(self, solution, windows):
        super().__init__(then=self.reply)
        self.solution, self.windows = solution, windows

    def reply(self, request):
        seen = request.json["messages"][-1]["content"] if len(self.requests) > 1 else None
        try:
            step = self.solution.send(seen)
        except Exception as error:
            return Error(400, f"the solution is stuck: {error!r}")
        if isinstance(step, dict) and (cmd := step.pop("cmd", None)) and self.windows:
            step = call("exec", argv=["cmd", "/d", "/c", *cmd.split()])
        sent, received = (len(text) // BYTES_PER_TOKEN for text in (request.body, json.dumps(step)))
        return script_step(step) | {"usage": {"input": sent, "cached": 0, "output": received}}


@contextlib.contextmanager
def home_named(name):
    """The prompt names the workspace, so only with one name can a server reuse its work from task to task."""
    with temporary_home() as home:
        top = home.parent.rename(Path(HOMES).resolve() / name) if name else home.parent
        try:
            yield top / home.name
        finally:
            top.rename(home.parent)


def judge(task):
    """A check may stumble over whatever the agent left, and that is a failure too."""
    ended = task.events[-1]
    if ended["ending"] != "done":
        return f"{ended['ending']}: {ended.get('reason', '')}"
    try:
        task.check()
    except Exception as error:
        return str(error) if isinstance(error, AssertionError) else repr(error)
    return ""


def attempt(kind, waldo, *, model=None, solve=None, seed=1, flags=(), windows=False):
    """`model` is the environment that chooses one. Without it `solve` is played, by default the task's own."""
    task = kind(waldo, seed)
    with task.cleanup:
        fields = task.setup() or {}
        if model is None:
            model = task.cleanup.enter_context(Script((solve or kind.solve)(**fields), windows)).env()
        began = time.monotonic()
        task.converse((WindowsUser if windows else User)(task, model, flags), kind.prompt.format(**fields))
        seconds = time.monotonic() - began
        usage, levels = task.of("usage"), [question["level"] for question in task.of("question")]
        tokens = sum(used.get("input_tokens", 0) + used.get("output_tokens", 0) for used in usage)
        return Score(judge(task), len(usage), tokens, levels.count("B"), levels.count("C"), seconds, task.events)
