"""The turns of waldo acp, driven by the protocol's official client, and the lines that it and waldo mcp read."""

import base64
import functools
import json
import subprocess

import pytest

from support.adapters import calls_in, drive_editor, of_kind, said
from support.asking import WORDS, plant_note
from support.harness import CACHE, call, wait_for
from support.model import PNG, Model


@pytest.fixture
def editor(waldo):
    return functools.partial(drive_editor, waldo)


@pytest.mark.parametrize("command", ["mcp", "acp"])
def test_a_bad_line_is_answered_and_the_next_is_served(waldo, command):
    hello = json.dumps({"jsonrpc": "2.0", "id": 2, "method": "initialize", "params": {}})
    lines = [
        "{nope",
        "[]",
        "x" * ((9 if command == "mcp" else 65) << 20),
        '{"id": 1, "method": "answer"}',
        "",
        "\ufeff" + hello + "\r",
        "",
    ]
    replies = [json.loads(line) for line in waldo(command, input="\n".join(lines), check=True).stdout.splitlines()]
    assert [reply.get("error", {}).get("code") for reply in replies] == [-32700, -32600, -32600, -32601, None]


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


def test_an_editor_can_cancel_and_gets_what_the_call_had_printed(editor):
    seen = editor(call("shell", command="echo $((6 * 7)); touch begun; sleep 600"), cancel="sleep", once="begun")
    [stopped] = calls_in(seen)
    assert (seen["stopReason"], stopped["status"]) == ("cancelled", "failed")
    assert "42" in stopped["content"][0]["content"]["text"]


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
    reply, warning = map(json.loads, done.stdout.splitlines()[:2])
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


def image(data=PNG):
    return {"type": "image", "mimeType": "image/png", "data": base64.b64encode(data).decode()}


def test_an_editors_images_reach_the_model_and_a_bad_one_is_refused(editor):
    large = PNG + bytes((15 << 18) - len(PNG))
    blob = {"type": "resource", "resource": {"uri": "file:///a.png", "mimeType": "image/png", "blob": image()["data"]}}
    bad = [[image(b"text")], [{**image(), "data": "?"}], [image(large + b"!")], [image()] * 9, [image(large)] * 3]
    with Model(then="ok") as model:
        seen = editor(env=model.env(), prompts=[*bad, [{"type": "text", "text": "look"}, blob], [image(large)] * 2])
        again = editor(env=model.env(), load=seen["session"], prompts=[])
    assert seen["agent"]["agentCapabilities"]["promptCapabilities"]["image"]
    causes = ["not a PNG", "not base64", "3.75 MiB", "up to 8", "7.5 MiB"]
    assert all(cause in error for cause, error in zip(causes, seen["errors"], strict=True))
    assert f"data:image/png;base64,{image()['data']}" in model.requests[0].text
    assert model.requests[1].text.count(image(large)["data"]) == 2
    assert said(again, "user_message_chunk") == "look\n\n(1 image)(2 images)"


def test_an_editor_is_offered_the_named_prompts_and_can_use_them(waldo, editor, workspace):
    (skill := workspace / ".claude/skills/ship/SKILL.md").parent.mkdir(parents=True)
    skill.write_text("---\nname: ship\ndescription: make a release\n---\nTag it as $ARGUMENTS.\n")
    script = CACHE / "mcp/node_modules/@modelcontextprotocol/server-everything/dist/index.js"
    waldo.configure(toolchains=CACHE / "mcp")
    servers = [{"name": "all", "command": "node", "args": [str(script), "stdio"], "env": []}]
    with Model("ok") as model:
        seen = editor(env=model.env(), prompts=["/ship v2"], mcpServers=servers)
    first, last = (
        {command["name"]: command for command in update["availableCommands"]}
        for update in of_kind(seen, "available_commands_update")
    )
    assert first.keys() == {"shell", "compact", "init", "review", "mcp", "ship"}
    assert first["ship"]["description"] == "make a release" and first["review"]["input"] == {"hint": "[WHAT]"}
    assert last.keys() > first.keys() and all(name.startswith("all:") for name in last.keys() - first.keys())
    assert "Tag it as v2." in model.requests[0].text


def test_an_editors_own_command_runs_with_no_model_which_sees_it_later(editor, workspace):
    attached = {"type": "resource", "resource": {"uri": "file:///f", "text": "touch from-the-file"}}
    prompts = [[{"type": "text", "text": "/shell cat"}, attached], "/shell", "/shell echo $((6 * 7)) | tee made", "so?"]
    with Model("ok") as model:
        seen = editor(env=model.env(), prompts=prompts)
        again = editor(env=model.env(), load=seen["session"], prompts=[])
    assert seen["errors"] == ["/shell takes no file or image", "expected /shell COMMAND"]
    assert [path.name for path in workspace.iterdir()] == ["made"]
    [request] = model.requests
    assert [message["content"].strip() for message in request.json["messages"] if message["role"] == "tool"] == ["42"]
    assert said(again, "user_message_chunk").startswith("/shell echo")


@pytest.mark.parametrize("as_session", [False, True])
def test_a_sub_agents_calls_and_questions_have_its_name(editor, home, as_session):
    (home / "other").mkdir()
    touch = call("shell", command="touch ../other/f", needs={"write": ["../other"]})
    with Model(call("task", name="scout", prompt="look around"), touch, "found it", "Done.") as model:
        seen = editor(env=model.env(), choose="once", clientCapabilities={"subagents": {}} if as_session else {})
    task, step = calls_in(seen)
    (asked,) = seen["permissions"]
    assert all(shown["title"].startswith("scout: ") for shown in (task, step, asked["toolCall"]))
    assert task["status"] == step["status"] == "completed" and "found it" in str(task["content"])
    assert (task["kind"], step["kind"], len(of_kind(seen, "usage_update"))) == ("other", "execute", 2)
    assert asked["sessionId"] == step["in"] and (step["in"] != seen["session"]) == as_session
    states = [(child["sessionId"], child["state"]["state"]) for child in of_kind(seen, "subagent_update")]
    assert states == ([(step["in"], "running"), (step["in"], "idle")] if as_session else [])


def test_a_sub_agent_that_is_cancelled_is_shown_as_ended(editor):
    with Model(call("task", prompt="wait"), call("shell", command="sleep 600")) as model:
        seen = editor(env=model.env(), cancel="sleep", clientCapabilities={"subagents": {}})
    assert [shown["status"] for shown in calls_in(seen)] == ["failed", "failed"]
    assert of_kind(seen, "subagent_update")[-1]["state"] == {"state": "idle", "stopReason": "cancelled"}


def test_a_replay_has_what_was_sent_meanwhile_and_tells_of_a_rewind(waldo, editor, workspace):
    steps = waldo.script(call("shell", command="touch begun; until [ -e go ]; do sleep 0.05; done"), "Done.")
    session = waldo("run", "--detach", "first", env=steps, check=True).stdout.strip()
    wait_for((workspace / "begun").exists)
    waldo("send", session, "be brief", check=True)
    (workspace / "go").touch()
    waldo("attach", session, check=True)
    waldo("run", "--continue", env=waldo.script("More."), check=True)
    waldo("run", "--continue", "second", env=waldo.script("Regretted."), check=True)
    waldo("sessions", "rewind", session, check=True)
    seen = editor(load=session, prompts=[])
    assert [chunk["content"]["text"] for chunk in of_kind(seen, "user_message_chunk")] == [
        "first",
        "be brief",
        "(go on)",
    ]
    assert "Regretted" not in said(seen) and "rewound to before this prompt:\n\n```\nsecond" in said(seen)
    assert [listed["title"] for listed in seen["listed"]] == ["first", "(before a rewind) first"]


def test_an_editor_is_shown_each_hunk_that_was_changed_with_its_context(editor, workspace):
    lines = [f"line {n}\n" for n in range(1, 31)]
    (workspace / "a.txt").write_text("".join(lines)[:-1])
    changed = "".join(lines).replace("line 10\n", "ten\n").replace("line 30\n", "thirty")
    writes = [call("write", path="a.txt", content=changed), call("write", path="new.txt", content="@@ new\n")]
    _, rewritten, new = calls_in(editor(call("read", path="a.txt"), *writes, "Done."))
    assert [(hunk["oldText"], hunk["newText"]) for hunk in rewritten["content"]] == [
        ("".join(lines[6:13]), "".join([*lines[6:9], "ten\n", *lines[10:13]])),
        ("".join(lines[26:])[:-1], "".join([*lines[26:29], "thirty"])),
    ]
    assert rewritten["locations"] == [{"path": str(workspace / "a.txt"), "line": 7}]
    assert [(hunk.get("oldText"), hunk["newText"]) for hunk in new["content"]] == [(None, "@@ new\n")]
