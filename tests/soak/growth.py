"""One session that stays live for very many steps, and what all of waldo's processes hold meanwhile."""

import collections
import contextlib

from soak import tree
from support.harness import SANITIZED, call
from support.held import HeldSession
from support.processes import descriptors, own_kib

SAMPLES = 20
ALLOWED = {"KiB": 512, "descriptors": 0, "processes": 0}

# The two stores' caches take some thousands of steps to fill, which a brief run must allow for.
CACHES_KIB, CACHES_FULL = 1024, 20_000


def rarer(number):
    """The first may end its warden."""
    return [
        call("shell", command=f"echo {number} >new; rm new; sleep 0 &"),
        call("write", path="file", content=f"{number}\n"),
        call("grep", pattern=f"^{number}$"),
        call("shell", command=f"seq {number} {number + 5000}"),
        call("shell", command=f"touch ~/denied-{number}"),
        call("exec", argv=[f"missing-{number}"]),
        call("exec", argv=["true"], needs={"why": f"test {number}", "write": ["/etc"]}),
    ]


def step(number, rng):
    """Mostly the cheapest kind, so that the count can be high."""
    return rng.choice(rarer(number)) if rng.random() < 0.03 else call("exec", argv=["echo", str(number)])


def sample():
    tree.settle((*tree.SERVICES, "waldo-scribe"))  # the open session has one
    taken, shares = dict.fromkeys(ALLOWED, 0), collections.Counter()
    for pid, name in tree.names().items():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError, StopIteration):
            shares[name] += own_kib(pid)
            taken["descriptors"] += descriptors(pid)
            taken["processes"] += 1
    return taken | {"KiB": shares.total(), "of which": dict(shares)}


def steps(waldo, count, rng):
    each, samples, done = count // SAMPLES, [], 0
    with HeldSession(waldo, settings=["context_tokens=16000"]) as session:
        for _ in range(SAMPLES):
            for first in range(done, done + each, 500):
                calls = [step(number, rng) for number in range(first, min(first + 500, done + each))]
                calls[-len(rarer(0)) :] = rarer(first)  # so that every sample finds a warden in the same state
                script = waldo.script(*calls, "done")["WALDO_MOCK_SCRIPT"]
                session.ask("session_set", settings=["provider=mock", f"mock_script={script}"])
                session.ask("turn", prompt="go on")
                events = session.events.until("turn_ended")
                assert events[-1].body.ending == "done", events[-1]
                assert sum(event.type == "tool_result" for event in events) == len(calls)
            done += each
            samples.append(sample())
            print(f"  {done:7} steps: {samples[-1]}", flush=True)

    # An idle warden more or less is noise, and growth lifts even the lowest sample.
    early, late = samples[SAMPLES // 4 : SAMPLES // 2], samples[-SAMPLES // 4 :]
    for name, allowed in ALLOWED.items():
        allowed += CACHES_KIB if name == "KiB" and count < CACHES_FULL else 0
        grown = min(each[name] for each in late) - max(each[name] for each in early)
        assert grown <= allowed or (SANITIZED and name == "KiB"), f"grew by {grown} {name}"
    waldo("audit", "verify", check=True)
