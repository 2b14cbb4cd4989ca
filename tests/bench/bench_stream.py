"""1 GiB through `waldo exec -- cat`, beside a plain pipe."""

import subprocess
import time

from support.harness import running_waldo, temporary_home

ROUNDS = 3
LINES = {
    "stdout, to a pipe": "{}cat sparse | cat >/dev/null",
    "stdin and stdout, pipes": "cat sparse | {}cat | cat >/dev/null",
    "stdout, relayed by hands": "{}cat sparse >/dev/null",
}


def seconds(waldo, line):
    start = time.perf_counter()
    subprocess.run(
        ["bash", "-eo", "pipefail", "-c", line],
        cwd=waldo.workspace,
        env=waldo.env,
        stdin=subprocess.DEVNULL,
        check=True,
    )
    return time.perf_counter() - start


def main():
    with temporary_home() as home, running_waldo(home) as waldo:
        with open(waldo.workspace / "sparse", "w") as sparse:
            sparse.truncate(1 << 30)
        waldo("start", check=True)
        print(f"{'1 GiB through cat, least seconds':36}{'bare':>8}{'waldo':>8}{'ratio':>8}")
        for name, line in LINES.items():
            rounds = [
                [seconds(waldo, line.format(prefix)) for prefix in ("", "waldo exec -q -- ")] for _ in range(ROUNDS)
            ]
            bare, confined = map(min, zip(*rounds, strict=True))
            print(f"{name:36}{bare:8.2f}{confined:8.2f}{confined / bare:8.2f}")


if __name__ == "__main__":
    main()
