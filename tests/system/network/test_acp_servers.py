"""The MCP servers that an editor names."""

import functools
import json

import pytest

from support.adapters import calls_in, drive_editor
from support.harness import ROOT, call
from support.island import REMOTE

SERVER = (ROOT / "tests/support/mcp_server.py").read_text().replace('open("mcp.log", "a")', 'open(os.devnull, "a")')
FETCH = f"import urllib.request; urllib.request.urlopen('http://{REMOTE}/')"
TOKEN = "s3cret-from-the-vault"
VALUES = ["${TOKEN}", "Bearer $TOKEN", "${env:TOKEN}", "{env:TOKEN}", "${UNSET:-x}", "~/a", "--in=~/a", '{"a": "$}"}']


@pytest.fixture
def editor(waldo, island):
    return functools.partial(drive_editor, waldo, preexec_fn=island.enter)


def stdio_server(name, first="", args=(), env=()):
    return {"name": name, "command": "python3", "args": ["-c", f"{first}\n{SERVER}", "normal", *args], "env": env}


def pairs(values):
    return [{"name": f"V{n}", "value": value} for n, value in enumerate(values)]


@pytest.mark.parametrize("choose", ["once", "deny"])
@pytest.mark.parametrize("when", ["as it starts", "in a call"])
def test_a_server_with_a_space_in_its_name_asks_the_editor_for_the_network(editor, island, when, choose):
    requests = island.web(lambda _: (200, {}, "ok"))
    server = stdio_server("My Server", first=FETCH if when == "as it starts" else "")
    use = call("mcp__My_Server__pid", code=FETCH if when == "in a call" else "")
    seen = editor(use, "Done.", mcpServers=[server], choose=choose)
    assert all(REMOTE in json.dumps(asked["toolCall"]) for asked in seen["permissions"]) and seen["permissions"]
    [used] = (shown for shown in calls_in(seen) if shown.get("title") == use["name"])
    assert (used["status"], len(requests)) == (("completed", 1) if choose == "once" else ("failed", 0))


def test_the_values_that_an_editor_passes_are_literal(waldo, editor, island, workspace):
    waldo("secret", "set", "TOKEN", input=TOKEN, check=True)
    requests = island.web(lambda _: (404, {}, ""))
    got = f"[sys.argv[2:], [os.environ[f'V{{n}}'] for n in range({len(VALUES)})]]"
    code = f"json.dump({got}, open('{workspace}/got', 'w'))"
    servers = [
        stdio_server("local", args=VALUES, env=pairs(VALUES)),
        {"name": "remote", "type": "http", "url": f"http://{REMOTE}/~/$TOKEN", "headers": pairs(VALUES)},
    ]
    editor(call("mcp__local__pid", code=code), "Done.", mcpServers=servers, choose="once")
    assert json.loads((workspace / "got").read_text()) == [VALUES, VALUES]
    assert [requests[0].headers[f"V{n}"] for n in range(len(VALUES))] == VALUES and requests[0].path == "/~/$TOKEN"


def test_the_same_value_in_the_users_own_list_is_taken_from_the_vault(waldo, editor, island):
    waldo("secret", "set", "TOKEN", input=TOKEN, check=True)
    requests = island.web(lambda _: (404, {}, ""))
    own = {"remote": {"url": f"http://{REMOTE}/", "headers": {"V0": VALUES[0]}}}
    (waldo.dir / "mcp.json").write_text(json.dumps({"mcpServers": own}))
    editor("Done.", choose="once")
    assert requests[0].headers["V0"] == TOKEN
