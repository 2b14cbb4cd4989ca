"""waldo mcp and waldo acp, driven by each protocol's official client."""

import json
import shutil
import subprocess

import pytest

from support.asking import WORDS, plant_note
from support.harness import CACHE, ROOT, call, wait_for
from support.model import Model


@pytest.fixture
def node(waldo, home):
    """Starts one of the client scripts, beside the packages that it imports."""
    folder = home.parent / "clients"
    folder.mkdir()
    (folder / "node_modules").symlink_to(CACHE / "clients/node_modules")

    def start(script, *args, env=None):
        argv = ["node", shutil.copy(ROOT / "tests/support" / script, folder), *args]
        return subprocess.Popen(argv, env={**waldo.env, **(env or {})}, cwd=waldo.workspace, stdout=subprocess.PIPE)

    return start


def seen_by(client):
    out, _ = client.communicate(timeout=120)
    assert client.returncode == 0
    return json.loads(out)


@pytest.fixture
def editor(waldo, node):
    return lambda *steps, **plan: seen_by(node("acp_client.mjs", json.dumps(plan), env=waldo.script(*steps)))


def said(seen, kind="agent_message_chunk"):
    return "".join(update["content"]["text"] for update in seen["updates"] if update["sessionUpdate"] == kind)


@pytest.mark.parametrize("revision", ["legacy", "2026-07-28"])
def test_another_agent_gains_the_sandbox_the_audit_and_undo(waldo, node, home, workspace, revision):
    waldo.configure(approval_seconds=1)
    (workspace / "a.txt").write_text("one\n")
    calls = [
        call("shell", command="echo two >>a.txt; wc -l <a.txt"),
        call("shell", command="touch ../outside"),
        call("read"),
    ]
    seen = seen_by(node("mcp_client.mjs", revision, json.dumps(calls)))
    counted, escaped, malformed = seen["results"]
    assert {"shell", "read", "edit"} <= {tool["name"] for tool in seen["tools"]}
    assert "2" in counted["content"][0]["text"] and not counted["isError"]
    assert "denied" in escaped["content"][0]["text"] and not (home / "outside").exists()
    assert malformed["isError"] and "path" in malformed["content"][0]["text"]
    assert "echo two" in waldo("audit").stdout
    waldo("undo", check=True)
    assert (workspace / "a.txt").read_text() == "one\n"


@pytest.mark.parametrize("answer", ["--once", "--deny", "--instead=ask Ada"])
def test_the_user_answers_for_another_agent(waldo, node, home, answer):
    (home / "other").mkdir()
    calls = [call("shell", command="touch ../other/f", needs={"write": ["../other"]})]
    waldo("start", check=True)
    client = node("mcp_client.mjs", "legacy", json.dumps(calls))
    (question,) = wait_for(lambda: json.loads(waldo("approve", "--json").stdout)["questions"])
    waldo("approve", question["id"], answer, check=True)
    result = seen_by(client)["results"][0]
    assert result["isError"] == (answer != "--once")
    assert ("The user says" in json.dumps(result) and "ask Ada" in json.dumps(result)) == ("Ada" in answer)
    assert (home / "other/f").exists() == (answer == "--once")


@pytest.mark.parametrize("command", ["mcp", "acp"])
def test_a_bad_line_is_answered_and_the_next_is_served(waldo, command):
    hello = json.dumps({"jsonrpc": "2.0", "id": 2, "method": "initialize", "params": {}})
    lines = ["{nope", "[]", "x" * (9 << 20), '{"id": 1, "method": "answer"}', "", "\ufeff" + hello + "\r", ""]
    replies = [json.loads(line) for line in waldo(command, input="\n".join(lines), check=True).stdout.splitlines()]
    assert [reply.get("error", {}).get("code") for reply in replies] == [-32700, -32600, -32600, -32601, None]


def test_calls_that_arrived_are_finished_after_stdin_ends(waldo, workspace):
    calls = [{"id": n, "method": "tools/call", "params": call("shell", command=f"echo {n} >>log")} for n in range(3)]
    replies = waldo("mcp", input="\n".join(map(json.dumps, calls)), check=True).stdout.splitlines()
    assert [json.loads(reply)["id"] for reply in replies] == [0, 1, 2]
    assert (workspace / "log").read_text() == "0\n1\n2\n"


def test_a_cancelled_call_is_stopped_and_not_answered(waldo, workspace):
    with waldo.spawn("mcp", stdin=subprocess.PIPE) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        send(id=1, method="tools/call", params=call("shell", command="touch begun; sleep 600"))
        send(id=2, method="tools/call", params=call("shell", command="echo next"))
        wait_for((workspace / "begun").exists)
        send(method="notifications/cancelled", params={"requestId": 1})
        assert json.loads(server.stdout.readline())["id"] == 2


def test_an_editor_completes_a_task_and_is_shown_the_plan_and_the_diff(editor, workspace):
    (workspace / "a.txt").write_text("one\n")
    plan = call("plan", steps=[{"text": "edit it", "status": "in_progress"}])
    seen = editor(plan, call("read", path="a.txt"), call("edit", path="a.txt", old="one", new="two"), "Done.")
    assert seen["stopReason"] == "end_turn" and (workspace / "a.txt").read_text() == "two\n"
    assert said(seen).startswith("Done.") and "waldo undo" in said(seen)
    assert [u["entries"][0]["content"] for u in seen["updates"] if "entries" in u] == ["edit it"]
    shown = [update["content"] for update in seen["updates"] if "toolCallId" in update and "content" in update]
    assert shown[-1] == [{"type": "diff", "path": str(workspace / "a.txt"), "oldText": "one\n", "newText": "two\n"}]


@pytest.mark.parametrize("choose", ["once", "deny", "invented", None])
def test_an_editor_is_asked_for_permission(editor, home, choose):
    (home / "other").mkdir()
    seen = editor(call("shell", command="touch ../other/f", needs={"write": ["../other"]}), "Done.", choose=choose)
    (asked,) = seen["permissions"]
    assert str(home / "other") in asked["toolCall"]["content"][0]["content"]["text"]
    assert (home / "other/f").exists() == (choose == "once")


def test_the_undo_that_an_editor_is_shown_leaves_later_work_alone(waldo, editor, workspace):
    seen = editor(call("shell", command="touch mine"), "Done.")
    waldo.play(call("shell", command="touch theirs"), "done")
    waldo(*said(seen).split("`")[1].split()[1:], check=True)
    assert [path.name for path in workspace.iterdir()] == ["theirs"]


def test_an_editor_can_cancel(editor):
    assert editor(call("shell", command="sleep 600"), cancel=True)["stopReason"] == "cancelled"


def test_a_loaded_session_is_replayed(editor):
    again = editor("Second.", load=editor("First.")["session"])
    assert said(again, "user_message_chunk") == "go" and said(again).startswith("First.")


def test_a_loaded_session_asks_what_is_waiting(waldo, home, workspace):
    (home / "other").mkdir()
    steps = waldo.script(call("shell", command="touch ../other/f", needs={"write": ["../other"]}), "Done.")
    session = waldo("run", "--detach", "go", env=steps, check=True).stdout.strip()
    wait_for(lambda: waldo.status()["questions"])
    with waldo.spawn("acp", stdin=subprocess.PIPE) as agent:
        load = {"id": 1, "method": "session/load", "params": {"sessionId": session, "cwd": str(workspace)}}
        print(json.dumps(load), file=agent.stdin, flush=True)
        asked = next(m for m in map(json.loads, agent.stdout) if m.get("method") == "session/request_permission")
        once = {"id": asked["id"], "result": {"outcome": {"outcome": "selected", "optionId": "once"}}}
        print(json.dumps(once), file=agent.stdin, flush=True)
        wait_for((home / "other/f").exists)


def test_an_editors_own_mcp_servers_become_tools(waldo, editor):
    script = CACHE / "mcp/node_modules/@modelcontextprotocol/server-everything/dist/index.js"
    waldo.configure(toolchains=CACHE / "mcp")
    servers = [{"name": "all", "command": "node", "args": [str(script), "stdio"], "env": []}]
    seen = editor(call("mcp__all__echo", message="through"), "Done.", mcpServers=servers)
    assert "Echo: through" in json.dumps(seen["updates"])


def test_an_editor_is_warned_of_the_host_tier_once_it_knows_the_session(waldo, workspace):
    request = {"jsonrpc": "2.0", "id": 1, "method": "session/new", "params": {"cwd": str(workspace)}}
    done = waldo("acp", "--sandbox", "host", input=json.dumps(request) + "\n", check=True)
    reply, warning = map(json.loads, done.stdout.splitlines())
    assert reply["result"]["sessionId"] == warning["params"]["sessionId"]
    assert "not isolated" in warning["params"]["update"]["content"]["text"]


def test_a_nul_in_an_editors_prompt_cuts_nothing_off(waldo, workspace):
    blocks = [
        {"type": "text", "text": "a\0b"},
        {"type": "resource", "resource": {"uri": "file:///f", "text": "c\0d"}},
    ]
    with Model("ok") as model, waldo.spawn("acp", stdin=subprocess.PIPE, env=model.env()) as agent:

        def ask(method, **params):
            print(json.dumps({"id": 1, "method": method, "params": params}), file=agent.stdin, flush=True)
            return next(message for message in map(json.loads, agent.stdout) if "id" in message)["result"]

        ask("session/prompt", prompt=blocks, **ask("session/new", cwd=str(workspace)))
    sent = model.requests[0].json["messages"][-1]["content"]
    assert sent.strip() == 'a\ufffdb\n<file uri="file:///f">\nc\ufffdd\n</file>'


def test_only_the_side_of_a_diff_that_was_cut_says_so(editor, workspace):
    (workspace / "a.txt").write_text("one\n")
    seen = editor(call("read", path="a.txt"), call("edit", path="a.txt", old="one", new="long\n" * 20000), "Done.")
    [diff] = [update["content"] for update in seen["updates"] if "toolCallId" in update and "content" in update][-1]
    assert diff["oldText"] == "one\n" and diff["newText"].endswith("not shown\n")


@pytest.mark.parametrize("choose", ["everywhere", "deny"])
def test_a_running_commands_question_is_a_call_of_its_own_in_an_editor(waldo, editor, home, choose):
    seen = editor(call("shell", command=f"cat {plant_note(home)}; true"), "Done.", choose=choose)
    (asked,) = (permission["toolCall"] for permission in seen["permissions"])
    assert asked["title"].endswith("cat waits for your answer")
    closed, ended = [update for update in seen["updates"] if update.get("status") in ("completed", "failed")]
    assert closed["toolCallId"] == asked["toolCallId"] != ended["toolCallId"] and ended["status"] == "completed"
    assert (closed["status"] == "failed") == ("sandbox denied" in str(ended)) == (choose == "deny")
    assert (WORDS in str(ended)) == ("everywhere" in waldo("grants").stdout) == (choose == "everywhere")
