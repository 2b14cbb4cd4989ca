"""The audit log at a thousand records and at a million (WALDO_TEST_RECORDS sets another number)."""

import json
import os
import subprocess
import time

from support.harness import BIN, running_waldo, temporary_home


def fill(waldo, count):
    return json.loads(subprocess.check_output([BIN / "bench/audit_fill", waldo.dir, str(count)]))


def milliseconds(action):
    start = time.perf_counter()
    action()
    return f"{(time.perf_counter() - start) * 1000:.0f} ms"


def measure(count):
    with temporary_home() as home, running_waldo(home) as waldo:
        filled = fill(waldo, count)
        files = sorted(waldo.dir.glob("audit*.jsonl"))
        return {
            "records": count,
            "size": f"{sum(path.stat().st_size for path in files) / 2**20:.1f} MiB",
            "write a record": f"{filled['write_us']:.0f} us",
            "open the log": f"{min(fill(waldo, 1)['open_us'] for _ in range(3))} us",
            "waldo audit": milliseconds(lambda: waldo("audit", check=True)),
            "waldo audit verify": milliseconds(lambda: waldo("audit", "verify", check=True)),
            "b2sum of the same files": milliseconds(lambda: subprocess.check_output(["b2sum", *files])),
            "waldo doctor, from cold": milliseconds(lambda: waldo("doctor", env=waldo.script("hi"), check=True)),
            "mask 100 secrets": f"{filled['mask']} MiB/s",
        }


def main():
    small, large = measure(1000), measure(int(os.environ.get("WALDO_TEST_RECORDS", 10**6)))
    for row in small:
        print(f"{row:26}{small[row]:>14}{large[row]:>14}")


if __name__ == "__main__":
    main()
