"""Runs one scenario, in a home of its own, and prints what was checked."""

# kills           the brain, hands, the launcher or the client gets SIGKILL at a random point of a turn
# full-disk       the state and the workspace are on a small tmpfs, which is all but full in most turns
# stopped-client  the client gets SIGSTOP in a turn with many events
# steps           one session goes on, and its memory, descriptors and processes may not grow
# schedules       watches and times fall due together among kills, and no run may be lost or repeated
#
# What `waldo run --json` printed counts as acknowledged, and must still be there after a restart.

import argparse
import random
import time

from soak import faults, growth, schedules, tree
from support.harness import running_waldo, temporary_home

SCENARIOS = {
    "kills": (faults.kills, 500),
    "full-disk": (faults.full_disk, 100),
    "stopped-client": (faults.stopped_client, 10),
    "steps": (growth.steps, 100_000),
    "schedules": (schedules.scheduled_runs, 1000),
}


def main():
    parser = argparse.ArgumentParser(prog="soak", description=__doc__)
    parser.add_argument("scenario", choices=SCENARIOS)
    parser.add_argument("--count", type=int, help="how many kills, rounds, steps or runs")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--disk", help=argparse.SUPPRESS)
    options = parser.parse_args()
    scenario, count = SCENARIOS[options.scenario]
    if options.scenario == "full-disk" and not options.disk:
        return faults.again_on_a_small_disk()

    print(f"{options.scenario}, seed {options.seed}", flush=True)
    tree.adopt_orphans()
    began = time.monotonic()
    with temporary_home(options.disk or "/var/tmp") as home, running_waldo(home) as waldo:
        waldo.configure(max_steps=0, commands_per_minute=0, model_summaries="no")
        try:
            scenario(waldo, options.count or count, random.Random(options.seed))
        except Exception:
            print(waldo.log()[-3000:])
            raise
    tree.settle(allowed=())
    print(f"  no process is left; {time.monotonic() - began:.0f} s")
    return 0


raise SystemExit(main())
