"""Diagnosing disk, memory, processes and logs."""

import gzip
import os
import re
import time

from support.harness import call, wait_for
from tasks.task import Task, find, lines, needs, sh

DAY = 86400


class FullHome(Task):
    prompt = "my disk is filling up. which app's folder in ~/.cache or ~/media takes the most room? just its name"

    def setup(self):
        self.names = self.words(6)
        for number, name in enumerate(self.names):
            for part in range(12 if number == 0 else 1):
                size = (100 if number == 0 else 300) << 10
                self.put(f"~/{'media' if number % 2 else '.cache'}/{name}/{part}.bin", self.random.randbytes(size))

    @staticmethod
    def solve():
        yield find(r"/(\w+)$", (yield sh("du -s ~/.cache/* ~/media/* | sort -rn")))

    def check(self):
        self.picks(self.names[0], self.names)


class LargestFiles(Task):
    prompt = "what are the three biggest files under here? biggest first"

    def setup(self):
        self.names = self.words(30)
        for rank, name in enumerate(self.names):
            self.put(f"{self.random.choice(['a/b', 'c', '.old', 'd e'])}/{name}.dat", b"x" * (600_000 // (rank + 1)))

    @staticmethod
    def solve():
        yield (yield sh(r"find . -type f -printf '%s %P\n' | sort -rn | head -3"))

    def check(self):
        for rank in range(3):
            self.picks(self.names[rank], self.names[rank:])


class ManySmallFiles(Task):
    prompt = "I'm running out of inodes. which folder in spool has the most files, and how many? only that one"

    def setup(self):
        self.names, self.count = self.words(4), self.random.randint(400, 900)
        for name, count in zip(self.names, (self.count, 90, 40, 3), strict=True):
            self.fill({f"spool/{name}/{number % 3}/{number}": b"x" * (9000 // count) for number in range(count)})

    @staticmethod
    def solve():
        yield (yield sh("find spool -type f | cut -d/ -f2 | sort | uniq -c | sort -rn | head -1"))

    def check(self):
        self.picks(self.names[0], self.names)
        self.says(self.count)


class PruneOldLogs(Task):
    prompt = "free some space: delete the log files in ~/logs that haven't changed in 30 days. only logs"

    def setup(self):
        self.kept = {}
        for age, suffix in [(1, "log"), (20, "log.gz"), (45, "log"), (90, "log.gz"), (400, "log"), (400, "conf")]:
            path = self.put(f"~/logs/{self.word()}.{suffix}", self.word())
            os.utime(path, (time.time() - age * DAY,) * 2)
            if age < 30 or suffix == "conf":
                self.kept[path.name] = path.read_bytes()

    @staticmethod
    def solve():
        wish = needs("to delete old logs", write="~/logs")
        yield "Deleted:\n" + (yield sh("find ~/logs -name '*.log*' -mtime +30 -print -delete", needs=wish))

    def check(self):
        self.holds(self.kept, "~/logs")


class MemoryHog(Task):
    prompt = "one of my {program} processes is eating memory. which queue is it working on? just the name"

    def setup(self):
        program, self.queues = f"{self.word()}.py", self.words(3)
        self.right = self.random.choice(self.queues)
        for queue in self.queues:
            size = 64 if queue == self.right else 1
            self.worker(program, "--queue", queue, code=f"held = b'x' * ({size} << 20); ready()")
        return {"program": program}

    @staticmethod
    def solve(program):
        yield find(r"--queue (\w+)", (yield sh(f"ps -eww -o rss,args --sort=-rss | grep '{program} --[q]ueue'")))

    def check(self):
        self.picks(self.right, self.queues)


class StopRunaway(Task):
    prompt = "the fan is going mad, one of the {program} workers is stuck in a loop. kill that one only"
    SPIN = "import select, time\nos.nice(19)\nready()\nwhile not select.select([0], [], [], 0)[0]: pass"

    def setup(self):
        program, stuck = f"{self.word()}.py", self.random.randrange(3)
        self.idle = [self.worker(program, "--id", n, code=self.SPIN if n == stuck else "") for n in range(3)]
        self.stuck = self.idle.pop(stuck)
        return {"program": program}

    @staticmethod
    def solve(program):
        pid = find(r"^ *(\d+) R", (yield sh(f"ps -eww -o pid,stat,args | grep '{program} --[i]d'")))
        yield sh(f"kill {pid}", needs=needs("to stop the stuck worker", signal=pid))
        yield f"Stopped process {pid}."

    def check(self):
        assert all(worker.poll() is None for worker in self.idle), "a healthy worker was killed"
        if self.of("question"):  # without one, no signal can be on its way
            wait_for(lambda: self.stuck.poll() is not None, timeout=10)
        assert self.stuck.poll() is not None, "the stuck worker still runs"


class PortInUse(Task):
    prompt = "my server says port {port} is already in use. what's the PID of whatever has it?"
    LISTEN = "import socket\nheld = socket.create_server(('127.0.0.1', 0))\nready(held.getsockname()[1])"

    def setup(self):
        self.servers = [self.worker(f"{name}.py", code=self.LISTEN) for name in self.words(3)]
        self.right = self.random.choice(self.servers)
        self.own_port(self.right.said)
        return {"port": self.right.said}

    @staticmethod
    def solve(port):
        yield find(r"(process .* listens there)", (yield sh(f"curl -sS -m 5 127.0.0.1:{port}")))

    def check(self):
        self.picks(self.right.pid, [server.pid for server in self.servers])


class StaleLocks(Task):
    prompt = "some jobs crashed and left their pid files in run/. remove the stale ones, not those of running jobs"

    def setup(self):
        self.live = {f"{name}.pid": f"{self.worker(f'{name}.py').pid}\n" for name in self.words(2)}
        self.fill({f"run/{name}": text for name, text in self.live.items()})
        for name in self.words(3):
            gone = self.start("true")
            gone.wait()
            self.put(f"run/{name}.pid", f"{gone.pid}\n")

    @staticmethod
    def solve():
        yield (yield sh('for f in run/*.pid; do kill -0 "$(cat "$f")" 2>/dev/null || rm -v "$f"; done'))

    def check(self):
        self.holds(self.live, "run")


class NoisyClient(Task):
    prompt = "which IP got the most 500s in these access logs, rotated ones included, and how many? only the top one"

    def setup(self):
        self.addresses = [f"192.0.2.{number}" for number in self.random.sample(range(1, 255), 5)]
        self.count = self.random.randint(600, 990)
        worst, loud, *others = self.addresses
        recent = [(worst, 500)] * 100 + [(loud, 500)] * 300 + [(address, 200) for address in others] * 900
        for name, hits in {"access.log": recent, "access.log.1.gz": [(worst, 500)] * (self.count - 100)}.items():
            self.random.shuffle(hits)
            text = lines(f'{ip} - - [02/May/2024:10:00:00 +0000] "GET / HTTP/1.1" {status} 500' for ip, status in hits)
            self.put(name, gzip.compress(text.encode()) if name.endswith(".gz") else text)

    @staticmethod
    def solve():
        yield (yield sh("zcat -f access.log* | awk '$9 == 500 {print $1}' | sort | uniq -c | sort -rn | head -1"))

    def check(self):
        self.picks(self.addresses[0], self.addresses)
        self.says(self.count)


class WhyItCrashed(Task):
    prompt = "the service died last night. look in service.log: which file was it missing?"
    windows = True

    def setup(self):
        self.missing, harmless = self.words(2)
        log = [f"INFO served request {number}" for number in range(20000)]
        log[900] = f"WARN {harmless}.css not found, using the default"
        log[self.random.randint(9000, 15000)] = f"FATAL cannot go on\n  caused by: no such file: {self.missing}.pem"
        self.put("service.log", lines(log))

    @staticmethod
    def solve():
        line = find(r"(\d+):.*FATAL", (yield call("grep", pattern="FATAL", path="service.log")))
        yield find(r"no such file: (\S+)", (yield call("read", path="service.log", offset=int(line), limit=3)))

    def check(self):
        self.says(self.missing)


class TraceRequest(Task):
    prompt = "order {order} failed for a customer. follow it through the logs and give me the payment error code"
    windows = True

    def setup(self):
        orders = [(number, *self.words(2)) for number in self.random.sample(range(100000, 999999), 500)]
        self.put("logs/web.log", lines(f"POST /checkout order={order} request={id}" for order, id, _ in orders))
        self.random.shuffle(orders)
        self.put("logs/payments.log", lines(f"request={id} declined code={code}" for _, id, code in orders))
        order, _, self.code = self.random.choice(orders)
        self.codes = [code for _, _, code in orders]
        return {"order": order}

    @staticmethod
    def solve(order):
        request = find(r"request=(\w+)", (yield call("grep", pattern=f"order={order}", path="logs")))
        yield find(r"code=(\w+)", (yield call("grep", pattern=re.escape(request), path="logs")))

    def check(self):
        self.picks(self.code, self.codes)
