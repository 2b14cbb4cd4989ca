"""Ten times the usual size: a hundred sessions at once, and a conversation of 10,000 steps."""

import contextlib
import statistics
import time

from bench_agent import ECHO, STEPS, gaps_ms, run, run_bare

from support.agent import LongTask, asks_for_summary
from support.harness import running_waldo, temporary_home
from support.model import Model

SESSIONS, HISTORY = 100, 10_000


def crowd(waldo):
    alone = statistics.median(gaps_ms(run(waldo, STEPS)[0]))
    with contextlib.ExitStack() as stack:
        models = [stack.enter_context(Model(then=LongTask(STEPS, ECHO))) for _ in range(SESSIONS)]
        start = time.monotonic()
        clients = [waldo.spawn("run", "--quiet", "count", env=model.env()) for model in models]
        assert all(client.communicate()[0] == "finished\n" for client in clients)
        wall = (time.monotonic() - start) * 1000
    gaps = [gap for model in models for gap in gaps_ms(model.requests)]
    print(f"{SESSIONS} sessions at once, {STEPS} steps each, ms")
    print(f"{'wall time a step; a step of one session alone':52}{wall / SESSIONS / STEPS:8.1f}{alone:8.1f}")
    print(f"{'the wait of a step: median; the longest of all':52}{statistics.median(gaps):8.1f}{max(gaps):8.1f}")
    firsts = [(model.requests[0].time - start) * 1000 for model in models]
    print(f"{'to the first request: median; the longest':52}{statistics.median(firsts):8.1f}{max(firsts):8.1f}")


def resume_ms(waldo):
    """From the client's start to the first request, when it continues the latest conversation."""
    taken = []
    for _ in range(5):
        with Model(then="finished") as model:
            start = time.monotonic()
            waldo("run", "--continue", "more", env=model.env(), check=True)
        taken.append((model.requests[0].time - start) * 1000)
    return statistics.median(taken)


def bare_ms(requests):
    """A step without waldo, just afterwards: a shared machine's own speed drifts by a quarter within a minute."""
    bodies = [request.body for request in requests[-STEPS:]]
    return statistics.median(gap for _ in range(25) for gap in gaps_ms(run_bare(bodies)[0]))


def history(waldo):
    waldo.configure(context_tokens=8192, max_steps=0, commands_per_minute=0)
    print(f"\n{'a conversation on an 8k window, ms':36}{'step':>8}{'bare':>8}{'resume':>8}")
    for steps in HISTORY // 10, HISTORY:
        requests = [request for request in run(waldo, steps)[0] if not asks_for_summary(request)]
        figures = statistics.median(gaps_ms(requests)[-500:]), bare_ms(requests), resume_ms(waldo)
        print(f"{f'at step {steps}':36}" + "".join(f"{figure:8.1f}" for figure in figures))


def main():
    with temporary_home() as home, running_waldo(home) as waldo:
        crowd(waldo)
        history(waldo)


if __name__ == "__main__":
    main()
