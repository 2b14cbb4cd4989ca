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
