"""Turns that meet a kill -9, a full disk, or a client that stops reading."""

import collections
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time

from soak import tree
from soak.ledger import UNSTORED, Ledger
from support.client import connect
from support.harness import wait_for
from support.small_disk import fill

VICTIMS = ("waldo-brain", "waldo-hands", "waldo-launcher", "client")
STEPS = 6
EVENTS = 6 * STEPS + 9
NO_NAMESPACE = 77
MOUNT = 'mount -t tmpfs -o size=48m none "$0" && exec setpriv --ambient-caps=-all --inh-caps=-all "$@" --disk "$0"'


def kill_during_a_turn(waldo, ledger, victim, rng):
    """Whether the victim was there to be killed, and whether that cut the turn short."""
    arguments, env = ledger.task(STEPS)
    events = max(0, rng.randrange(-EVENTS // 8, EVENTS))
    with waldo.spawn(*arguments, env=env, stderr=subprocess.DEVNULL) as client:
        pid = None if victim == "client" else tree.find(victim)
        printed = "".join(client.stdout.readline() for _ in range(events))
        time.sleep(rng.random() * (0.002 if events else 0.03))
        if victim == "client":
            pid = client.pid if client.poll() is None else None
        else:
            pid = pid or tree.find(victim)
        if pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        client.wait(timeout=60)
        ledger.note(printed + client.stdout.read())
    return bool(pid), client.returncode != 0


def kills(waldo, count, rng):
    ledger, killed, cut_short = Ledger(waldo), collections.Counter(), 0
    while killed.total() < count:
        victim = rng.choice(VICTIMS)
        hit, cut = kill_during_a_turn(waldo, ledger, victim, rng)
        killed[victim] += hit
        cut_short += hit and cut
        tree.settle()
    print(f"  killed {dict(killed)}; {cut_short} of these cut a turn short", flush=True)
    assert cut_short
    wait_for(lambda: not waldo.status().get("turns"))
    assert waldo.play("still working", flags=["--continue"]).answer == "still working"
    ledger.check()


def again_on_a_small_disk():
    """Runs this program anew, in a mount namespace with a tmpfs for its home."""
    unshare = ["unshare", "--map-current-user", "--mount", "--keep-caps"]
    if subprocess.run([*unshare, "true"]).returncode:
        print("this system gives no mount namespace to a plain user")
        return NO_NAMESPACE
    with tempfile.TemporaryDirectory(dir="/var/tmp") as disk:
        return subprocess.run(
            [*unshare, "sh", "-c", MOUNT, disk, sys.executable, "-m", "soak", *sys.argv[1:]]
        ).returncode


def full_disk(waldo, count, rng):
    """The workspace and all of waldo's state are on the disk that fills."""
    ledger, disk, failed, warned = Ledger(waldo), waldo.home / ".other", 0, 0
    disk.mkdir()
    for turn in range(count):
        arguments, env = ledger.task(STEPS)
        if rng.random() < 0.3:
            waldo("stop", check=True)
        if turn % 5:
            with contextlib.suppress(OSError):  # waldo may take the last of it meanwhile
                fill(disk, leaving=rng.choice([0, rng.randrange(600_000)]))
        done = waldo(*arguments, env=env)
        (disk / ".filler").unlink(missing_ok=True)
        ledger.note(done.stdout)
        assert turn % 5 or done.returncode == 0, f"with room again: {done.stderr}{done.stdout[-500:]}"
        assert done.returncode in (0, 1, 4), done
        failed += done.returncode != 0
        warned += UNSTORED in done.stdout
        tree.settle()
    print(f"  {failed} of {count} turns failed for want of room; {warned} were warned of unstored events", flush=True)
    assert warned
    ledger.check(whole=False)


def stopped_client(waldo, count, rng):
    """The turn goes on without it, and so do others. Then it wakes and gets all, or is killed."""
    ledger = Ledger(waldo)
    for turn in range(count):
        arguments, env = ledger.task(30, noise=20_000)
        with waldo.spawn(*arguments, env=env, stderr=subprocess.DEVNULL) as client, connect(waldo) as watcher:
            printed = "".join(client.stdout.readline() for _ in range(rng.randrange(1, 20)))
            client.send_signal(signal.SIGSTOP)
            try:
                wait_for(lambda: not watcher.ask("status").turns, timeout=120)
                assert waldo.exec("echo", "served").stdout == "served\n"
            finally:
                client.send_signal(signal.SIGKILL if turn % 2 else signal.SIGCONT)
            events = ledger.note(printed + client.stdout.read())
        if not turn % 2:
            assert [event["seq"] - events[0]["seq"] for event in events] == list(range(len(events)))
            assert (client.returncode, events[-1]["ending"]) == (0, "done")
        tree.settle()
    ledger.check()
