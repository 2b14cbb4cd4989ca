"""What clients were told, and the check that waldo still has all of it."""

import collections
import json
import os

from support.client import connect, history
from support.harness import call
from support.trees import history as journal_steps

UNSTORED = "not being stored"


class Ledger:
    def __init__(self, waldo):
        self.waldo = waldo
        self.turns = []
        self.rounds = 0
        waldo("snapshot", "start", check=True)

    def task(self, steps, noise=0):
        """The arguments and environment of a turn that leaves a daemon, and makes a file in each step."""
        self.rounds += 1
        calls = [call("shell", command="setsid sleep 600 >/dev/null 2>&1 &")]
        for step in range(steps):
            name = f"made-{self.rounds}-{step}"
            calls.append(call("exec", argv=["sh", "-c", f'echo "$0" | tee "$0"; seq {noise}', name]))
        resume = ["--continue"] if self.rounds % 10 != 1 and self.turns else []
        arguments = ["run", "--json", *resume, f"prompt {self.rounds}"]
        return arguments, self.waldo.script(*calls, f"answer {self.rounds}")

    def note(self, printed):
        """Takes what `waldo run --json` printed. A kill may have cut its last line."""
        events = [json.loads(line) for line in printed.split("\n")[:-1]]
        if events:
            self.turns.append(events)
        return events

    def told(self, kind):
        return [event for turn in self.turns for event in turn if event["type"] == kind]

    def check_events(self, client, whole):
        """An event is acknowledged unless hands has warned, in that turn, that it cannot store them."""
        stored, count = {}, 0
        for session in {turn[0]["session"] for turn in self.turns}:
            events = history(client, session)
            stored[session] = {event.seq: event for event in events}
            edges = [event.type for event in events if event.type in ("turn_started", "turn_ended")]
            assert not whole or edges == ["turn_started", "turn_ended"] * (len(edges) // 2), (session, edges)
        for turn in self.turns:
            for event in turn:
                if event["type"] == "notice" and UNSTORED in event["text"]:
                    assert not whole, event
                    break
                kept = stored[event["session"]].get(event["seq"])
                assert kept and (kept.type, kept.time) == (event["type"], event["time"]), f"lost {event}"
                assert all(kept.body[name] == event[name] for name in {"prompt", "text", "answer"} & set(event)), event
                count += 1
        return count

    def check_conversations(self):
        stored, count = collections.defaultdict(set), 0
        for session in {event["session"] for event in self.told("tool_call")}:
            for message in json.loads(self.waldo("sessions", "export", session, check=True).stdout)["messages"]:
                stored[session].add((message["role"], message.get("text")))
        for turn in self.turns:
            results = [event["text"] for event in turn if event["type"] == "tool_result"]
            wanted = {("tool", text) for text in results}
            if any(event["type"] == "tool_call" for event in turn):
                wanted |= {("user", event["prompt"]) for event in turn if event["type"] == "turn_started"}
            if turn[-1].get("ending") == "done":
                wanted.add(("assistant", turn[-1]["answer"]))
            have = stored[turn[0]["session"]]
            lost = [(role, text) for role, text in wanted if not any(r == role and text in (t or "") for r, t in have)]
            assert not lost, f"lost {lost} of the turn that ended with {turn[-1]}"
            count += len(wanted)
        return count

    def check_audit(self):
        verified = self.waldo("audit", "verify")
        assert verified.returncode == 0, verified.stdout + verified.stderr
        listing = self.waldo("audit", "--json", "--limit", "0", check=True).stdout
        records = [json.loads(line) for line in listing.splitlines()]
        kept = {(record["type"], record.get("session"), record.get("command")) for record in records}
        for kind, record in (("command_started", "request"), ("command_ended", "result")):
            for event in self.told(kind):
                assert (record, event["session"], event["command"]) in kept, f"no {record} for {event}"
        requested = {record["argv"][-1] for record in records if record["type"] == "request"}
        assert set(os.listdir(self.waldo.workspace)) <= requested, "a file was made with no record"
        return len(records)

    def check_journal(self):
        """Undo must also take back what nobody was told of."""
        told = {event["changes"]["step"] for event in self.told("command_ended")} - {0}
        steps = {step["step"] for step in journal_steps(self.waldo)}
        assert told and told <= steps, f"lost steps {told - steps}"
        self.waldo("undo", "--to", "start", check=True, timeout=600)
        assert not os.listdir(self.waldo.workspace), f"not undone: {os.listdir(self.waldo.workspace)}"
        return len(steps)

    def check(self, whole=True):
        """After a restart, so that only what is on the disk counts."""
        self.waldo("stop", check=True)
        self.waldo("start", check=True)
        with connect(self.waldo) as client:
            events = self.check_events(client, whole)
        print(f"  none lost of {events} events and {self.check_conversations()} messages;")
        print(f"  {self.check_audit()} audit records verify; {self.check_journal()} journal steps undone", flush=True)
