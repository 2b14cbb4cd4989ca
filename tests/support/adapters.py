"""The official clients of MCP and ACP, and a bare one for what they would never send."""

import contextlib
import json
import shutil
import subprocess

from support.harness import CACHE, ROOT


def start_client(waldo, script, plan, env=None, preexec_fn=None):
    """The script runs beside the packages that it imports."""
    folder = waldo.home.parent / "clients"
    if not folder.exists():
        folder.mkdir()
        (folder / "node_modules").symlink_to(CACHE / "clients/node_modules")
    (path := folder / "plan.json").write_text(json.dumps(plan, default=str))
    argv = ["node", shutil.copy(ROOT / "tests/support" / script, folder), path]
    return subprocess.Popen(
        argv, env={**waldo.env, **(env or {})}, cwd=waldo.workspace, stdout=subprocess.PIPE, preexec_fn=preexec_fn
    )


def seen_by(client):
    out, _ = client.communicate(timeout=120)
    assert client.returncode == 0
    return json.loads(out)


def start_agent(waldo, *calls, revision="legacy", **plan):
    return start_client(waldo, "mcp_client.mjs", {"revision": revision, "calls": calls, **plan})


def drive_editor(waldo, *steps, env=None, preexec_fn=None, **plan):
    """All that waldo sent is checked against the schema."""
    seen = seen_by(start_client(waldo, "acp_client.mjs", plan, env or waldo.script(*steps), preexec_fn))
    schema = CACHE / "clients/node_modules/@agentclientprotocol/sdk/schema/v1/schema.json"
    argv = [CACHE / "web/bin/python", "-I", ROOT / "tests/support/acp_schema.py", schema]
    subprocess.run(argv, input=f"{seen['sent']}\n{seen['wire']}".encode(), check=True)
    return seen


def of_kind(seen, kind):
    return [update for update in seen["updates"] if update["sessionUpdate"] == kind]


def calls_in(seen):
    """Each call as the editor shows it in the end."""
    calls = {}
    for update in seen["updates"]:
        if "toolCallId" in update:
            calls.setdefault((update["in"], update["toolCallId"]), {}).update(update)
    return list(calls.values())


def said(seen, kind="agent_message_chunk"):
    return "".join(update["content"]["text"] for update in seen["updates"] if update["sessionUpdate"] == kind)


class Peer:
    def __init__(self, process):
        self.process = process

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def until(self, wanted):
        return next(filter(wanted, map(json.loads, self.process.stdout)))

    def sent(self, method):
        return self.until(lambda message: message.get("method") == method)

    def reply(self, id):
        return self.until(lambda message: "method" not in message and message["id"] == id)

    def ask(self, method, /, **params):
        self.send(id="asked", method=method, params=params)
        return self.reply("asked")


@contextlib.contextmanager
def peer_of(waldo, *args, **options):
    with waldo.spawn(*args, stdin=subprocess.PIPE, **options) as process:
        yield Peer(process)
