"""A developer with a project in ~/code/app, who runs tools both alone and through a model that declares no need."""

from dataclasses import dataclass, field

from support.agent import shell
from support.client import connect, open_session
from support.registries import CLUTTER, SETTINGS, TOOLS
from support.trees import plant


@dataclass
class Outcome:
    asked: list = field(default_factory=list)  # for each question, its first (kind, target)
    denied: list = field(default_factory=list)
    failed: list = field(default_factory=list)
    output: str = ""

    @property
    def summary(self):
        return f"asked {self.asked}, denied {self.denied}, failed {self.failed}"


class Developer:
    def __init__(self, waldo, island):
        self.waldo, self.island, self.home = waldo, island, waldo.home
        self.project = waldo.workspace = self.home / "code/app"
        self.project.mkdir(parents=True)
        plant(self.home, SETTINGS | CLUTTER)
        waldo.configure(read_home="no")
        waldo.env["PATH"] += f":{TOOLS}"

    def alone(self, script):
        """With no waldo. Returns all that it printed."""
        done = self.island.run("bash", "-ec", script, cwd=self.project, env=self.waldo.env, input="", timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    def watches(self, *commands, answer="always", flags=None):
        """Has the model run each command, in a new session, and gives every question the same answer."""
        outcome = Outcome()
        env = self.waldo.script(*map(shell, commands), "done")
        self.waldo("start", check=True)
        with connect(self.waldo) as client:
            client.socket.settimeout(None)
            session = open_session(client, self.waldo, env, can_ask=True, grants=flags or {})
            events = client.start("subscribe", session=session, can_ask=True)
            client.ask("turn", session=session, prompt="do the task")
            for event in events.stream():
                body = event.body
                if event.type == "question":
                    outcome.asked.append(self.named(body.caps[0]))
                    client.ask("answer", id=body.id, choice=answer)
                elif event.type == "command_ended":
                    outcome.denied += map(self.named, body.denials or [])
                    outcome.failed.append(bool(body.exit_code or body.signal))
                elif event.type == "tool_result":
                    outcome.output += body.text + "\n"
                elif event.type == "turn_ended":
                    break
        outcome.failed = [command for command, failed in zip(commands, outcome.failed, strict=True) if failed]
        print(outcome.output)
        return outcome

    def named(self, cap):
        return cap.kind or "read", cap.target.replace(str(self.home), "~")

    def succeeds(self, *commands, **options):
        outcome = self.watches(*commands, **options)
        assert (outcome.failed, outcome.denied) == ([], []), outcome.summary
        return outcome
