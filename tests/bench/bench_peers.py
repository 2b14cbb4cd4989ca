"""waldo against other agents: a scripted model asks each for the same `echo` steps.

It all runs in a network namespace that has only the loopback, so that no agent can reach anything else."""

import contextlib
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time

from bench_agent import summed_mib
from echoes import ANSWER, STEPS, Echoes, bare_loop

from support.harness import CACHE, running_waldo, temporary_home
from support.model import KEY

ROUNDS, WALDO_RUNS = 5, 7
BARE = "a bare loop"
PEERS = CACHE / "peers/node_modules/.bin"
ISOLATED = "ip link set lo up && exec setpriv --ambient-caps=-all --inh-caps=-all"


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


WALDO = "openai", "shell", "command", {}

# How each is started; its wire format, its shell tool, that tool's argument, and what else the tool requires.
AGENTS = {
    "waldo": (waldo_running, WALDO),
    "waldo, cold": (waldo_cold, WALDO),
    "Codex CLI": (codex, ("openai-responses", "exec_command", "cmd", {"login": False})),
    "Gemini CLI": (gemini, ("gemini", "run_shell_command", "command", {})),
    "OpenCode": (opencode, ("openai", "bash", "command", {"description": "echo"})),
}


def timings(model, start, end):
    """Milliseconds to the first request, for each step, and in all."""
    assert len(model.times) == STEPS + 1
    step = statistics.median(b - a for a, b in itertools.pairwise(model.times))
    return [(model.times[0] - start) * 1000, step * 1000, (end - start) * 1000]


def run_bare(waldo):
    with Echoes(*WALDO) as model:
        start = time.monotonic()
        bare_loop(model, waldo.env)
        return timings(model, start, time.monotonic())


def run(waldo, name, weigh=None):
    """`weigh` is given the agent's PID at each step."""
    if name == BARE:
        return run_bare(waldo)
    command, script = AGENTS[name]
    agents = []
    with Echoes(*script, lambda: weigh and agents and weigh(agents[0].pid)) as model, tempfile.TemporaryFile() as log:
        argv, env = command(waldo, model)
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        start = time.monotonic()
        agents.append(subprocess.Popen(argv, cwd=waldo.workspace, env=waldo.env | env, **streams))
        agents[0].wait()
        end = time.monotonic()
        log.seek(0)
        output = log.read().decode(errors="replace")
    assert ANSWER in output, f"{name} did not return every output:\n{output[-2000:]}"
    return timings(model, start, end)


def peak_mib(waldo, name):
    """In a run of its own, since weighing takes time. It warms the agent's caches too."""
    sizes = []
    roots = [waldo.status()["hands_pid"]] if name == "waldo" else []
    run(waldo, name, lambda pid: sizes.append(summed_mib(pid, *roots)))
    return max(sizes)


def print_row(name, figures):
    print(f"{name:28}" + "".join(f"{figure:12.2f}" for figure in figures))


def race(waldo, peers):
    waldo.env["SHELL"] = "/bin/bash"  # as after any login; without it, each bash looks the user up
    waldo("start", check=True)
    sizes = {name: [peak_mib(waldo, name)] for name in ["waldo", *peers]}
    runs = {name: [] for name in [BARE, "waldo", "waldo, cold", *peers]}
    for name in ([BARE, "waldo"] * WALDO_RUNS + peers + ["waldo, cold"] * WALDO_RUNS) * ROUNDS:
        runs[name].append(run(waldo, name))
    table = {name: [*map(statistics.median, zip(*runs[name], strict=True)), *sizes.get(name, [])] for name in runs}

    print(f"{f'{STEPS} echo steps, medians':28}{'first, ms':>12}{'step, ms':>12}{'wall, ms':>12}{'RSS, MiB':>12}")
    for name, figures in table.items():
        print_row(name, figures)
    print_row(
        "waldo less the bare loop", [ours - bare for ours, bare in zip(table["waldo"], table[BARE], strict=False)]
    )
    best = [min(column) for column in zip(*(table[name] for name in peers), strict=True)]
    for name in ("waldo", "waldo, cold") if peers else ():
        print_row(f"best peer / {name}", [theirs / ours for theirs, ours in zip(best, table[name], strict=False)])


def main():
    if sys.argv[1:2] != ["--inside"]:
        again = ["sh", "-c", f'{ISOLATED} "$@"', "sh", sys.executable, __file__, "--inside", *sys.argv[1:]]
        os.execvp("unshare", ["unshare", "--map-current-user", "--keep-caps", "--net", *again])
    with contextlib.ExitStack() as stack:
        waldo = stack.enter_context(running_waldo(stack.enter_context(temporary_home())))
        peers = [name for name in AGENTS if not name.startswith("waldo")]
        race(waldo, [name for name in peers if name.startswith(tuple(sys.argv[2:] or [""]))])
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
