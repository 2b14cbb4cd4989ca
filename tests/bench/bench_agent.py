"""A scripted model asks for `echo` steps: whether waldo's time and memory grow in a long task."""

import contextlib
import itertools
import os
import socket
import statistics
import subprocess
import time

from support.agent import LongTask, asks_for_summary, contents
from support.harness import running_waldo, temporary_home
from support.model import Model
from support.processes import descendants, resident_kib

STEPS, LONG = 20, 1000
ECHO = "echo step-{step}"


def summed_mib(*roots):
    total = 0
    for pid in {pid for root in roots for pid in (root, *descendants(root))}:
        with contextlib.suppress(OSError, StopIteration):  # it has ended
            total += resident_kib(pid)
    return total / 1024


def gaps_ms(requests):
    return [(b.time - a.time) * 1000 for a, b in itertools.pairwise(requests)]


def run(waldo, steps, observe=lambda step, client: None):
    """The requests, and when the client started and ended."""
    clients = []
    with Model(then=LongTask(steps, ECHO, lambda step: observe(step, clients))) as model:
        start = time.monotonic()
        clients.append(waldo.spawn("run", "count", env=model.env()))
        answer, _ = clients[0].communicate()
        end = time.monotonic()
    assert answer == "finished\n" and contents(model.requests[-1], "tool")[-1] == f"step-{steps}\n"
    return model.requests, start, end


def run_bare(bodies):
    """The same requests and commands, from a loop in Python with no sandbox and no records."""
    with Model(then=LongTask(STEPS, ECHO)) as model, socket.create_connection(("127.0.0.1", model.port)) as peer:
        start = time.monotonic()
        for step, body in enumerate(bodies):
            if step:
                subprocess.run(["/bin/bash", "-c", ECHO.format(step=step)], stdout=subprocess.PIPE, close_fds=False)
            peer.sendall(b"POST /v1/chat/completions HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
            while not peer.recv(65536).endswith(b"0\r\n\r\n"):
                pass
        return model.requests, start, time.monotonic()


def long_task(waldo):
    waldo.configure(context_tokens=8192, max_steps=0)
    waldo("start", check=True)
    status, sizes, tenth = waldo.status(), [], LONG // 10

    def observe(step, clients):
        if step in (2 * tenth, LONG // 2, LONG):
            sizes.append((resident_kib(status["brain_pid"]) / 1024, summed_mib(status["hands_pid"], clients[0].pid)))

    requests, _, _ = run(waldo, LONG, observe)
    gaps = gaps_ms([request for request in requests if not asks_for_summary(request)])
    ends = 2 * tenth, LONG // 2, LONG
    print(f"{f'{LONG} steps on an 8k window, at step':44}" + "".join(f"{end:8}" for end in ends))
    for row, figures in (
        (f"time per step over the last {tenth}, ms", [statistics.median(gaps[end - tenth : end]) for end in ends]),
        ("RSS of the brain, MiB", [brain for brain, _ in sizes]),
        ("summed RSS, MiB", [total for _, total in sizes]),
    ):
        print(f"{row:44}" + "".join(f"{figure:8.1f}" for figure in figures))


def main():
    with temporary_home() as home, running_waldo(home) as waldo:
        long_task(waldo)
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
