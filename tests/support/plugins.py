"""Sets up plug-ins, and calls their tools."""

import json
import shutil

from support.harness import ROOT, call


def configure(waldo, **servers):
    waldo.configure()
    (waldo.dir / "mcp.json").write_text(json.dumps({"mcpServers": servers}))


def unruly(waldo, start="normal"):
    shutil.copy(ROOT / "tests/support/mcp_server.py", waldo.workspace)
    return {"command": "python3", "args": ["mcp_server.py", start], "cwd": "."}


def use(name, server="u", **arguments):
    return call(f"mcp__{server}__{name}", **arguments)


def scripted(waldo, name="u", **script):
    """The entry of a server that offers what `script` lists; see mcp_scripted.py."""
    shutil.copy(ROOT / "tests/support/mcp_scripted.py", waldo.workspace)
    (waldo.workspace / f"{name}.json").write_text(json.dumps(script))
    return {"command": "python3", "args": ["-SI", "mcp_scripted.py", f"{name}.json"], "cwd": "."}


def requests_to(waldo, method, name="u"):
    """The parameters of each such request that a scripted server got."""
    messages = map(json.loads, (waldo.workspace / f"{name}.log").read_text().splitlines())
    return [message.get("params") for message in messages if message["method"] == method]


def tool(name, description="", schema=None, **more):
    return {"name": name, "description": description, "inputSchema": schema or {"type": "object"}, **more}
