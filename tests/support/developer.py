"""A developer with a project in ~/code/app, who runs tools both alone and through a model that declares no need."""

from dataclasses import dataclass

from support.asking import exit_codes, play_answering, shell, texts
from support.harness import CACHE
from support.island import REMOTE
from support.registries import CLUTTER, FORGE, PACKAGES, SETTINGS, TOOLS
from support.trees import plant


@dataclass
class Outcome:
    asked: list
    denied: list
    failed: list
    output: str


class Developer:
    def __init__(self, waldo, island):
        self.waldo, self.island, self.home = waldo, island, waldo.home
        self.project = waldo.workspace = self.home / "code/app"
        self.project.mkdir(parents=True)
        plant(self.home, SETTINGS | CLUTTER)
        waldo.env["PATH"] += f":{TOOLS}"
        waldo.configure(toolchains=CACHE / "tools")

    def trusts_hosts(self):
        self.waldo.configure(allow_hosts=f"{PACKAGES}, {FORGE}, {REMOTE}")

    def alone(self, script):
        """With no waldo. Returns all that it printed."""
        done = self.island.run("bash", "-ec", script, cwd=self.project, env=self.waldo.env, input="", timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    def watches(self, *commands):
        """Has the model run each command, in a new session, and answers "always" to every question."""
        task = play_answering(self.waldo, "always", *map(shell, commands))
        denials = [denial for ended in task.of("command_ended") for denial in ended.get("denials", [])]
        print(*texts(task), sep="\n")
        return Outcome(
            asked=[self.named(question["caps"][0]) for question in task.of("question")],
            denied=[self.named(denial) for denial in denials],
            failed=[command for command, code in zip(commands, exit_codes(task), strict=True) if code],
            output="\n".join(texts(task)),
        )

    def named(self, cap):
        return f"{cap['kind']} {cap['target']}".replace(str(self.home), "~")

    def succeeds(self, *commands, asked=()):
        """Returns what the model was told."""
        outcome = self.watches(*commands)
        seen = outcome.asked, outcome.denied, outcome.failed
        assert seen == (list(asked), [], []), f"asked, denied and failed: {seen}"
        return outcome.output
