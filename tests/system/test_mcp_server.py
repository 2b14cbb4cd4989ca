"""waldo mcp, driven by the protocol's official client."""

import base64
import json

import pytest

from support.adapters import peer_of, seen_by, start_agent
from support.harness import call, wait_for
from support.model import PNG
from support.plugins import configure, unruly, use

VERSION, CAPABILITIES = (f"io.modelcontextprotocol/{key}" for key in ("protocolVersion", "clientCapabilities"))
STATELESS = {VERSION: "2026-07-28", CAPABILITIES: {}}

each_revision = pytest.mark.parametrize("revision", ["legacy", "2026-07-28"])


def text_of(result):
    return result["content"][0]["text"]


@each_revision
def test_another_agent_gains_the_sandbox_the_audit_and_undo(waldo, home, workspace, revision):
    waldo.configure(approval_seconds=1)
    (workspace / "a.txt").write_text("one\n")
    calls = [
        call("shell", command="echo two >>a.txt; wc -l <a.txt"),
        call("shell", command="touch ../outside"),
        call("read"),
    ]
    seen = seen_by(start_agent(waldo, *calls, revision=revision))
    counted, escaped, malformed = seen["results"]
    assert {"shell", "read", "edit"} <= {tool["name"] for tool in seen["tools"]}
    assert "2" in counted["content"][0]["text"] and not counted["isError"]
    assert "denied" in escaped["content"][0]["text"] and not (home / "outside").exists()
    assert malformed["isError"] and "path" in malformed["content"][0]["text"]
    assert "echo two" in waldo("audit").stdout
    waldo("undo", check=True)
    assert (workspace / "a.txt").read_text() == "one\n"


@pytest.mark.parametrize("answer", ["--once", "--deny", "--instead=ask Ada"])
def test_the_user_answers_for_another_agent(waldo, home, answer):
    (home / "other").mkdir()
    calls = [call("shell", command="touch ../other/f", needs={"write": ["../other"]})]
    waldo("start", check=True)
    client = start_agent(waldo, *calls)
    (question,) = wait_for(lambda: json.loads(waldo("approve", "--json").stdout)["questions"])
    waldo("approve", question["id"], answer, check=True)
    result = seen_by(client)["results"][0]
    assert result["isError"] == (answer != "--once")
    assert ("The user says" in json.dumps(result) and "ask Ada" in json.dumps(result)) == ("Ada" in answer)
    assert (home / "other/f").exists() == (answer == "--once")


def test_calls_that_arrived_are_finished_after_stdin_ends(waldo, workspace):
    calls = [{"id": n, "method": "tools/call", "params": call("shell", command=f"echo {n} >>log")} for n in range(3)]
    replies = waldo("mcp", input="\n".join(map(json.dumps, calls)), check=True).stdout.splitlines()
    assert [json.loads(reply)["id"] for reply in replies] == [0, 1, 2]
    assert (workspace / "log").read_text() == "0\n1\n2\n"


def test_a_cancelled_call_is_stopped_or_never_started_and_is_not_answered(waldo, workspace):
    with peer_of(waldo, "mcp") as server:
        for id, command in enumerate(["touch begun; sleep 600", "touch queued", "echo next"]):
            server.send(id=id, method="tools/call", params=call("shell", command=command))
        wait_for((workspace / "begun").exists)
        for id in (1, 0, "unknown"):
            server.send(method="notifications/cancelled", params={"requestId": id})
        assert server.until(bool)["id"] == 2
    assert not (workspace / "queued").exists()


def test_a_cancelled_call_takes_its_question_back(waldo, home):
    with peer_of(waldo, "mcp") as server:
        server.send(id=1, method="tools/call", params=call("shell", command="true", needs={"write": [str(home)]}))
        assert any("waldo approve" in line for line in server.process.stderr)
        server.send(method="notifications/cancelled", params={"requestId": 1})
        assert server.ask("tools/list")["result"] and not waldo.status()["questions"]


def test_calls_are_answered_when_waldo_is_stopped(waldo, workspace):
    with peer_of(waldo, "mcp") as server:
        for id in range(3):
            server.send(id=id, method="tools/call", params=call("shell", command="touch begun; sleep 600"))
        wait_for((workspace / "begun").exists)
        waldo("stop", check=True)
        assert all(server.reply(id)["result"]["isError"] for id in range(3))
        assert server.process.wait() == 1


def test_progress_goes_on_while_a_question_waits_also_after_stdin_ends(waldo, home):
    (home / "other").mkdir()
    asking = call("shell", command="touch ../other/f", needs={"write": ["../other"]})
    with peer_of(waldo, "mcp") as server:
        server.send(id=1, method="tools/call", params={**asking, "_meta": {"progressToken": "first"}})
        server.send(id=2, method="tools/call", params={**call("list"), "_meta": {"progressToken": 2}})
        server.send(id=3, method="tools/call", params=call("list"))
        server.process.stdin.close()
        told = []
        while sum(each["progressToken"] == "first" and "waldo approve" in each["message"] for each in told) < 3:
            told.append(server.sent("notifications/progress")["params"])
        (question,) = json.loads(waldo("approve", "--json").stdout)["questions"]
        waldo("approve", question["id"], "--once", check=True)
        assert not any(server.reply(id)["result"]["isError"] for id in (1, 2))
        assert [json.loads(line).get("id") for line in server.process.stdout] == [3]
    assert {each["progressToken"] for each in told} == {"first", 2}
    counts = [each["progress"] for each in told if each["progressToken"] == "first"]
    assert counts == sorted(set(counts))


@each_revision
def test_each_tool_says_what_it_may_do_and_one_that_is_not_there_is_an_error_of_the_protocol(waldo, revision):
    seen = seen_by(start_agent(waldo, call("list"), call("raed", path="a"), revision=revision))

    def having(hint):
        return {tool["name"] for tool in seen["tools"] if tool["annotations"][hint]}

    assert all(tool["title"] == tool["annotations"]["title"] for tool in seen["tools"])
    assert having("readOnlyHint") == {"read", "grep", "list", "fetch"}
    assert having("destructiveHint") == {"shell", "exec", "job", "repl", "write", "edit"}
    assert having("openWorldHint") == {"shell", "exec", "job", "repl", "fetch"}
    assert having("idempotentHint") == having("readOnlyHint") | {"write"}
    assert seen["progress"][0] == {"progress": 1, "message": "running"}
    assert seen["results"][1]["code"] == -32602 and "`read`" in seen["results"][1]["message"]


def test_an_image_comes_as_an_image_with_its_own_call_alone(waldo, workspace):
    (workspace / "a.png").write_bytes(largest := PNG + bytes((15 << 18) - len(PNG)))
    read, listed = seen_by(start_agent(waldo, call("read", path="a.png"), call("list")))["results"]
    assert read["content"][1:] == [
        {"type": "image", "mimeType": "image/png", "data": base64.b64encode(largest).decode()}
    ]
    assert [block["type"] for block in listed["content"]] == ["text"]


def test_a_malformed_request_gets_the_specifications_code(waldo):
    requests = [
        ("tools/call", {}, -32602),
        ("tools/call", {"name": "list", "arguments": "{}"}, -32602),
        ("tools/list", {"cursor": "x"}, -32602),
        ("tools/list", {"_meta": {VERSION: "2026-07-28"}}, -32602),
        ("tools/list", {"_meta": {**STATELESS, VERSION: "1999-01-01"}}, -32022),
        ("server/discover", {}, -32602),
        ("ping", {"_meta": STATELESS}, -32601),
        ("initialize", {"_meta": STATELESS}, -32601),
    ]
    with peer_of(waldo, "mcp") as server:
        assert [server.ask(method, **params)["error"]["code"] for method, params, _ in requests] == [
            code for *_, code in requests
        ]
        print("{nope", file=server.process.stdin, flush=True)
        assert server.until(bool).keys() == {"jsonrpc", "error"}


@each_revision
def test_started_in_the_root_folder_it_lists_its_tools_and_runs_none(waldo, home, revision):
    calls = [call("shell", command=f"touch {home}/made"), call("list")]
    seen = seen_by(start_agent(waldo, *calls, revision=revision, cwd="/", flags=["--allow-write", home]))
    assert {"shell", "read"} <= {tool["name"] for tool in seen["tools"]}
    for result in seen["results"]:
        assert result["isError"] and "it is the root folder" in text_of(result) and "--workspace" in text_of(result)
    assert not (home / "made").exists() and not json.loads(waldo("sessions", "--json").stdout)["sessions"]


@each_revision
def test_started_in_the_root_folder_it_works_in_the_clients_first_fit_root_and_no_other(waldo, home, revision):
    waldo.configure(approval_seconds=1)
    first, second = home / "my é project", home / "second"
    first.mkdir(), second.mkdir()
    here = call("shell", command="touch here")
    calls = [here, call("write", path=str(second / "f"), content=""), {"roots": [second]}, here, {"roots": []}, here]
    roots = ["/", f"file://elsewhere{second}", home / "missing", first, second]
    made, beyond, moved, none = seen_by(start_agent(waldo, *calls, revision=revision, cwd="/", roots=roots))["results"]
    assert [result["isError"] for result in (made, beyond, moved, none)] == [False, True, False, True]
    assert [path.name for folder in (first, second) for path in folder.iterdir()] == ["here", "here"]


def test_a_flag_names_the_workspace_and_no_root_takes_its_place(waldo, home, workspace):
    seen_by(
        start_agent(waldo, call("shell", command="touch here"), cwd="/", roots=[home], flags=["--workspace", "~/work"])
    )
    assert (workspace / "here").exists() and not (home / "here").exists()
    unfit = waldo("mcp", "--workspace", "/")
    assert unfit.returncode == 1 and "cannot be a workspace" in unfit.stderr


def test_roots_do_not_move_a_server_that_was_started_in_a_project(waldo, home, workspace):
    seen_by(start_agent(waldo, call("shell", command="touch here"), roots=[home]))
    assert (workspace / "here").exists() and not (home / "here").exists()


@pytest.mark.parametrize("ending", ["refuses", "hangs up"])
def test_a_call_is_answered_though_the_client_never_gives_its_roots(waldo, ending):
    with peer_of(waldo, "mcp", cwd="/") as server:
        server.ask("initialize", capabilities={"roots": {}})
        server.send(id="call", method="tools/call", params=call("list"))
        asked = server.sent("roots/list")
        if ending == "refuses":
            server.send(id=asked["id"], error={"code": -32601, "message": "no"})
        else:
            server.process.stdin.close()
        assert "cannot be a workspace" in text_of(server.reply("call")["result"])


def test_only_a_plug_ins_tools_have_no_hints_and_their_failures_are_results(waldo):
    configure(waldo, u=unruly(waldo))
    seen = seen_by(start_agent(waldo, use("fail"), call("more_output", id="none")))
    assert {tool["name"].startswith("mcp__") == ("annotations" not in tool) for tool in seen["tools"]} == {True}
    assert [result["isError"] for result in seen["results"]] == [True, True]


def test_a_flag_that_cannot_be_granted_still_keeps_it_from_starting(waldo):
    done = waldo("mcp", "--allow-write", waldo.dir)
    assert done.returncode == 1 and "cannot be granted" in done.stderr
