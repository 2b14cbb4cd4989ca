"""waldo serve, mcp and acp."""

import json
import socket
import subprocess
from types import SimpleNamespace

from support.harness import call, wait_for
from support.web import Server, receive_until
from support.windows import ACTOR

WRITE = call("exec", argv=[ACTOR, "write", "made é.txt", "new"])


def converse(process):
    """A function that sends one JSON-RPC request and gives its result, allowing whatever is asked meanwhile."""
    numbers, seen = iter(range(1, 100)), 0

    def send(**message):
        process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\r\n")
        process.stdin.flush()

    def ask(method, **params):
        nonlocal seen
        send(id=(number := next(numbers)), method=method, params=params)
        while True:
            message, seen = json.loads(process.line(seen)), seen + 1
            if message.get("method") == "session/request_permission":
                once = next(each for each in message["params"]["options"] if each["kind"] == "allow_once")
                send(id=message["id"], result={"outcome": {"outcome": "selected", "optionId": once["optionId"]}})
            elif message.get("id") == number:
                return message["result"]

    return ask


def test_another_agent_runs_a_command_over_mcp_and_it_is_undone(waldo, machine, workspace):
    process = waldo.spawn("mcp", *waldo.flags, stdin=subprocess.PIPE)
    ask = converse(process)
    ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "test", "version": "1"})
    assert "exec" in [tool["name"] for tool in ask("tools/list")["tools"]]
    result = ask("tools/call", name="exec", arguments={"argv": machine.words(WRITE["arguments"]["argv"])})
    assert not result["isError"] and (workspace / "made é.txt").exists()
    assert process.finish().returncode == 0
    waldo("undo", check=True)
    assert not list(workspace.iterdir())


def test_an_editor_is_asked_and_gets_its_answer_over_acp(waldo, machine, workspace):
    process = waldo.spawn("acp", "--sandbox", "host", env=waldo.script(WRITE, "finished"), stdin=subprocess.PIPE)
    ask = converse(process)
    ask("initialize", protocolVersion=1, clientCapabilities={})
    session = ask("session/new", cwd=machine.path(workspace), mcpServers=[])["sessionId"]
    assert ask("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "go"}])["stopReason"] == "end_turn"
    done = process.finish()
    assert done.returncode == 0 and "request_permission" in done.stdout and "finished" in done.stdout
    assert (workspace / "made é.txt").exists()


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


def test_the_web_server_runs_a_task_and_ends_with_the_waldo_that_started_it(waldo, machine, workspace):
    process = waldo.spawn("serve", "--json", *waldo.flags, env=waldo.script(WRITE, "finished"))
    try:
        told = json.loads(process.line(0))
        told["token_file"] = str(waldo.dir) + told["token_file"].removeprefix(machine.portable(waldo.dir))
        server = Server(SimpleNamespace(stdout=SimpleNamespace(readline=lambda: json.dumps(told))))
        assert server.request("GET", "/v1/sessions", Authorization=None).status == 401
        with server.socket(f"session={server.start()}&after=0") as events:
            assert receive_until(events, "turn_ended")[-1]["answer"] == "finished"
        assert (workspace / "made é.txt").exists()
        assert server.post("undo")["applied"] and not list(workspace.iterdir())
        second = waldo("serve", *waldo.flags, "--port", server.address[1], timeout=60)
        assert second.returncode == 1 and str(server.address[1]) in second.stderr
    finally:
        process.kill()
        print(process.finish())
    wait_for(lambda: not is_listening(server.address))
    assert waldo.status()["hands_pid"]
