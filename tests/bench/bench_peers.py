"""waldo against other agents: a scripted model asks each for the same `echo` steps.

It all runs in a network namespace that has only the loopback, so that no agent can reach anything else."""

import contextlib
import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import time

from bench_agent import summed_mib

from support.harness import CACHE, call, running_waldo, temporary_home
from support.model import KEY, Model

STEPS, RUNS, WALDO_RUNS = 20, 3, 5
PEERS = CACHE / "peers/node_modules/.bin"
ISOLATED = "ip link set lo up && exec setpriv --ambient-caps=-all --inh-caps=-all"


class Echoes:
    """Asks for the next step only once a request holds the last one's output, which its command does not spell."""

    def __init__(self, tool, argument, extra, observe):
        self.tool, self.argument, self.extra, self.observe = tool, argument, extra, observe
        self.times = []

    def __call__(self, request):
        if f'"{self.tool}"'.encode() not in request.body:
            return "a title"
        done = len(set(re.findall(rb"out-(\d+)", request.body)) & {b"%d" % (7 * n) for n in range(1, STEPS + 1)})
        if done != len(self.times):
            return "the output of the last step is missing"
        self.times.append(request.time)
        self.observe()
        if done == STEPS:
            return "all-steps-seen"
        return call(self.tool, **{self.argument: f"echo out-$(({done + 1}*7))"}, **self.extra)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def codex(waldo, model):
    provider = f'name = "scripted"\nbase_url = "{model.base_url()}"\nwire_api = "responses"\n'
    # With no network, it would spend 5 s at its exit on sending analytics, and try to fetch plug-ins meanwhile.
    offline = "analytics.enabled = false\nfeatures.plugins = false\n"
    write(
        waldo.home / ".codex/config.toml",
        f'model = "scripted"\nmodel_provider = "scripted"\n{offline}[model_providers.scripted]\n{provider}',
    )
    return [PEERS / "codex", "exec", "--skip-git-repo-check", "--sandbox", "workspace-write", "count"], {}


def gemini(waldo, model):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
        "privacy": {"usageStatisticsEnabled": False},
        "model": {"disableLoopDetection": True},
    }
    write(waldo.home / ".gemini/settings.json", json.dumps(settings))
    env = {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": model.url}
    return [PEERS / "gemini", "--yolo", "--model", "gemini-2.5-flash", "--prompt", "count"], env


def opencode(waldo, model):
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": model.base_url()}, "models": {"m": {}}}
    config = {"provider": {"scripted": provider}, "model": "scripted/m", "permission": "allow", "autoupdate": False}
    env = {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "OPENCODE_DISABLE_MODELS_FETCH": "1"}
    return [PEERS / "opencode", "run", "--pure", "count"], env


def waldo_running(waldo, model):
    return [waldo.programs / "waldo", "run", "count"], model.env()


def waldo_cold(waldo, model):
    waldo("stop")
    return waldo_running(waldo, model)


# How each is started; its shell tool, that tool's argument, and what else the tool requires; runs in each round.
AGENTS = {
    "waldo": (waldo_running, "shell", "command", {}, WALDO_RUNS),
    "waldo, cold": (waldo_cold, "shell", "command", {}, WALDO_RUNS),
    "Codex CLI": (codex, "exec_command", "cmd", {"login": False}, 1),
    "Gemini CLI": (gemini, "run_shell_command", "command", {}, 1),
    "OpenCode": (opencode, "bash", "command", {"description": "echo"}, 1),
}


def run(waldo, name, weigh=None):
    """Milliseconds to the first request, for each step, and in all. `weigh` is given the agent's PID at each step."""
    command, tool, argument, extra, _ = AGENTS[name]
    agents = []
    echoes = Echoes(tool, argument, extra, lambda: weigh and agents and weigh(agents[0].pid))
    with Model(then=echoes) as model:
        argv, env = command(waldo, model)
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        start = time.monotonic()
        agents.append(subprocess.Popen(argv, cwd=waldo.workspace, env=waldo.env | env, **options))
        with agents[0] as agent:
            output = agent.stdout.read()
        end = time.monotonic()
    assert "all-steps-seen" in output, f"{name} did not return every output:\n{output[-2000:]}"
    step = statistics.median(b - a for a, b in itertools.pairwise(echoes.times))
    return [(echoes.times[0] - start) * 1000, step * 1000, (end - start) * 1000]


def peak_mib(waldo, name):
    """In a run of its own, since weighing takes time. It warms the agent's caches too."""
    sizes = []
    roots = [waldo.status()["hands_pid"]] if name == "waldo" else []
    run(waldo, name, lambda pid: sizes.append(summed_mib(pid, *roots)))
    return max(sizes)


def race(waldo, names):
    waldo("start", check=True)
    sizes = {name: peak_mib(waldo, name) for name in names if name != "waldo, cold"}
    runs = {name: [] for name in names}
    for _, name in itertools.product(range(RUNS), names):
        runs[name] += [run(waldo, name) for _ in range(AGENTS[name][-1])]
    table = {
        name: [*map(statistics.median, zip(*runs[name], strict=True)), sizes.get(name, sizes["waldo"])]
        for name in names
    }
    print(f"{f'{STEPS} echo steps, medians':28}{'first, ms':>12}{'step, ms':>12}{'wall, ms':>12}{'RSS, MiB':>12}")
    for name, figures in table.items():
        print(f"{name:28}" + "".join(f"{figure:12.1f}" for figure in figures))
    peers = [figures for name, figures in table.items() if not name.startswith("waldo")]
    for name in ("waldo", "waldo, cold") if peers else ():
        ratios = [min(column) / ours for *column, ours in zip(*peers, table[name], strict=True)]
        print(f"{f'best peer / {name}':28}" + "".join(f"{ratio:12.1f}" for ratio in ratios))


def main():
    if sys.argv[1:2] != ["--inside"]:
        again = ["sh", "-c", f'{ISOLATED} "$@"', "sh", sys.executable, __file__, "--inside", *sys.argv[1:]]
        os.execvp("unshare", ["unshare", "--map-current-user", "--keep-caps", "--net", *again])
    with contextlib.ExitStack() as stack:
        waldo = stack.enter_context(running_waldo(stack.enter_context(temporary_home())))
        race(waldo, [name for name in AGENTS if name.startswith(("waldo", *(sys.argv[2:] or [""])))])
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
