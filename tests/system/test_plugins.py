"""Plug-ins: MCP's own servers, and one that misbehaves."""

import json
import os
import re
import signal
import subprocess

import pytest

from support.agent import contents, notices, shell, texts, tool_names
from support.harness import CACHE, alive, call, lengthening, wait_for
from support.held import HeldSession
from support.model import Error, Model
from support.plugins import configure, unruly, use
from support.trees import plant

MODULES = CACHE / "mcp/node_modules"
EVERYTHING = MODULES / "@modelcontextprotocol/server-everything/dist/index.js"
FILESYSTEM = MODULES / "@modelcontextprotocol/server-filesystem/dist/index.js"

# The server would listen on every interface.
ON_LOOPBACK = """
const { prototype } = require("net").Server, listen = prototype.listen;
prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => console.log("PORT", this.address().port));
};
import(process.argv[1]);"""

STATELESS = """
const { McpServer } = require("@modelcontextprotocol/server");
require("@modelcontextprotocol/server/stdio").serveStdio(() => {
  const server = new McpServer({ name: "new", version: "1" });
  server.registerTool("greet", {}, () => ({ content: [{ type: "text", text: "hello from 2026" }] }));
  return server;
}, { legacy: "reject" });"""


def node(*args, **more):
    return {"command": "node", "args": [str(arg) for arg in args], "needs": {"read": [str(MODULES)]}, **more}


def received(workspace):
    """The process ID, the method and any tool's name of each message that the unruly server got."""
    log = workspace / "mcp.log"
    return [line.split() for line in log.read_text().splitlines()] if log.exists() else []


def assert_no_orphan(workspace):
    pids = {int(line[0]) for line in received(workspace)}
    assert pids
    wait_for(lambda: not any(map(alive, pids)))


@pytest.fixture(params=["stdio", "http"])
def everything(request):
    if request.param == "stdio":
        yield node(EVERYTHING, "stdio")
        return
    with subprocess.Popen(["node", "-e", ON_LOOPBACK, EVERYTHING, "streamableHttp"], stdout=-1, text=True) as server:
        port = next(line for line in server.stdout if line.startswith("PORT")).split()[1]
        yield {"url": f"http://127.0.0.1:{port}/mcp"}
        server.kill()


def test_server_everything_works(waldo, everything):
    configure(waldo, all=everything)
    calls = [use("echo", "all", message="é\n漢"), use("get-sum", "all", a=2, b=40), use("get-tiny-image", "all")]
    slow = use("trigger-long-running-operation", "all", duration=0.2, steps=2)
    with Model(calls, slow, use("get-sum", "all", a="two", b=1), "done") as model:
        task = model.run(waldo)
    echoed, summed, _, waited, mistyped = texts(task)
    assert echoed == "Echo: é\n漢" and "42" in summed and "completed" in waited
    assert "`a` must be of type number" in mistyped
    assert "data:image/png;base64," in model.requests[1].text and not notices(task, "warning")


@pytest.mark.parametrize("granted", [False, True])
def test_server_filesystem_reaches_only_what_it_was_given_and_can_be_undone(waldo, home, workspace, granted):
    (other := home / "other").mkdir()
    configure(waldo, fs=node(FILESYSTEM, home, needs={"read": [str(MODULES)], "write": [str(other)] * granted}))
    writes = [use("write_file", "fs", path=str(folder / "note"), content="hi") for folder in (other, workspace)]
    task = waldo.play(*writes, use("read_text_file", "fs", path=str(workspace / "note")), "done")
    assert texts(task)[2] == "hi" and (other / "note").exists() == granted != task.results[0]["failed"]
    waldo("undo", check=True)
    assert not (workspace / "note").exists()


def test_a_server_of_the_stateless_revision_works(waldo):
    configure(waldo, new=node("-e", STATELESS, env={"NODE_PATH": str(MODULES)}))
    assert texts(waldo.play(use("greet", "new"), "done")) == ["hello from 2026"]


def test_bad_tools_are_left_out_and_the_rest_work(waldo, workspace):
    configure(waldo, u=unruly(waldo, "sloppy"))
    with Model(use("a_count", n=0), use("a_count", n=2), "done") as model:
        task = model.run(waldo)
    names = [name for name in tool_names(model.requests[0]) if name.startswith("mcp__")]
    assert len(names) == len(set(names)) == 12 and "4 tools that waldo left out" in notices(task, "warning")[0]
    assert "must be at least 1" in texts(task)[0] and texts(task)[1] == "a.count {'n': 2}"
    assert [line[1:] for line in received(workspace) if line[1] != "tools/list"] == [
        ["initialize"],
        ["notifications/initialized"],
        ["tools/call", "a.count"],
    ]
    assert "mcp__u__a_count" in waldo("audit", "--json").stdout


def test_noise_requests_errors_and_long_results_are_taken_in_stride(waldo):
    configure(waldo, u=unruly(waldo))
    task = waldo.play([use("babble"), use("ask"), use("refuse"), use("fail"), use("long")], "done")
    babbled, asked, refused, _, long = texts(task)
    assert [result["failed"] for result in task.results] == [False, False, True, True, False]
    ping, sampling = map(json.loads, asked.splitlines())
    assert babbled == "babble {}" and ping["result"] == {} and sampling["error"]["code"] == -32601
    assert "not on Fridays" in refused
    assert long.startswith("starté") and "more_output" in long and len(long.encode()) < 17_000


FAULTS = [("hang", "did not answer within"), ("die", "the disk is on fire"), ("flood", "flood"), ("chatter", "flood")]


@pytest.mark.parametrize(("fault", "told"), FAULTS)
def test_a_server_that_fails_in_a_call_is_replaced(waldo, workspace, fault, told):
    configure(waldo, u=unruly(waldo))
    for seconds in lengthening(2 if fault == "hang" else 60):
        (workspace / "mcp.log").unlink(missing_ok=True)
        task = waldo.play(use("pid"), use(fault), use("pid"), "done", flags=["--set", f"plugin_seconds={seconds}"])
        before, failed, after = texts(task)
        if "did not answer within" not in before + after:
            break
    assert told in failed and int(before) != int(after) and task.answer == "done"
    assert [line[2] for line in received(workspace) if line[1] == "tools/call"] == ["pid", fault, "pid"]
    assert_no_orphan(workspace)


@pytest.mark.parametrize(("fault", "told"), [*FAULTS, ("ancient", "no revision")])
def test_a_server_that_fails_to_start_is_left_out(waldo, workspace, fault, told):
    configure(waldo, bad=unruly(waldo, fault), u=unruly(waldo), absent={"command": "no-such-program"})
    for seconds in lengthening(1 if fault == "hang" else 60):
        steps = use("babble"), use("pid", "bad"), shell("echo fine"), "done"
        task = waldo.play(*steps, flags=["--set", f"plugin_start_seconds={seconds}"])
        warnings = {text.split()[2]: text for text in notices(task, "warning")}
        if not any("did not answer within" in text for name, text in warnings.items() if name != "bad"):
            break
    assert told in warnings["bad"] and set(warnings) == {"bad", "absent"}
    assert [result["failed"] for result in task.results] == [False, True, False]
    assert_no_orphan(workspace)


def bad_entries(url):
    return {
        "nested": ({"command": "true", "args": [[1]]}, "must be a string"),
        "unsplit": ({"command": "true", "args": "-a b"}, "args must be an array"),
        "quoted": ({"command": "true", "disabled": "true"}, "disabled must be true or false"),
        "misspelt": ({"comand": "true"}, 'did you mean "command"'),
        "blank": ({"command": ""}, "needs a command or a url"),
        "unset": ({"command": "true", "env": {"A": "${UNSET}"}}, "${UNSET} has no value"),
        "public": ({"command": "true", "args": ["${IN_VAULT}"]}, "${IN_VAULT} has no value"),
        "folded": ({"url": url, "headers": {"A": "b\r\nC: d"}}, "must be one line"),
        "old": ({"url": url, "type": "sse"}, "streamable HTTP"),
    }


def test_a_bad_entry_is_named_and_the_rest_work(waldo):
    waldo("secret", "set", "IN_VAULT", input="canary-7f3a9c1e5b2d", check=True)
    with Model() as server:
        bad = bad_entries(server.url)
        entries = {name: entry for name, (entry, _) in bad.items()}
        configure(waldo, **entries, off={"command": 1, "disabled": True}, u=unruly(waldo, "${UNSET:-normal}"))
        task = waldo.play(use("babble"), "done")
    warnings = notices(task, "warning")
    assert texts(task) == ["babble {}"] and len(warnings) == len(bad) and not server.peers
    for name, (_, told) in bad.items():
        assert any(name in text and told in text for text in warnings), warnings


def test_letter_case_makes_no_difference_to_a_list(waldo):
    server = {name.title(): value for name, value in unruly(waldo).items()}
    servers = {"u": server | {"Env": None}, "off": {"Command": "false", "Disabled": True}}
    waldo.configure()
    (waldo.dir / "mcp.json").write_text(json.dumps({"mcpservers": servers}))
    task = waldo.play(use("babble"), "done")
    assert texts(task) == ["babble {}"] and not notices(task, "warning")


def test_an_http_server_gets_its_headers_from_the_vault(waldo):
    waldo("secret", "set", "IN_VAULT", input="canary-7f3a9c1e5b2d", check=True)
    with Model(then=Error(404)) as server:
        configure(waldo, s={"url": f"{server.url}/mcp", "headers": {"Authorization": "Bearer ${IN_VAULT}"}})
        waldo.play("done")
    assert server.requests[0].headers["authorization"] == "Bearer canary-7f3a9c1e5b2d"


def test_an_interrupt_does_not_wait_for_a_hanging_server(waldo, workspace):
    configure(waldo, u=unruly(waldo))
    client = waldo.spawn("run", "go", env=waldo.script(use("hang"), "done"))
    wait_for(lambda: any("hang" in line for line in received(workspace)))
    client.send_signal(signal.SIGINT)
    client.communicate(timeout=30)
    assert client.returncode == 130
    assert_no_orphan(workspace)


def test_calls_are_rate_limited(waldo):
    waldo.configure(plugin_calls_per_minute=6)
    configure(waldo, u=unruly(waldo))
    told = texts(waldo.play([use("a_count", n=n) for n in range(1, 9)], "done"))
    assert told[0] == "a.count {'n': 1}" and "plugin_calls_per_minute" in told[-1]


def test_a_plug_ins_tools_obey_the_tools_settings(waldo, workspace):
    waldo.configure(tools_denied="mcp__u__p*")
    configure(waldo, u=unruly(waldo))
    by_hand = json.dumps({"id": 1, "method": "tools/call", "params": {"name": "pid", "arguments": {}}}) + "\n"
    task = waldo.play(use("pid"), [call("job", id=n, input=by_hand) for n in range(1, 5)], use("babble"), "done")
    assert [result["failed"] for result in task.results] == [True] * 5 + [False]
    assert "That job is a plug-in" in "".join(texts(task))
    assert not any("pid" in line for line in received(workspace))


def test_a_workspaces_own_servers_do_not_start_unasked(waldo, workspace):
    (workspace / ".mcp.json").write_text(json.dumps({"mcpServers": {"u": unruly(waldo)}}))
    task = waldo.play(use("pid"), "done")
    assert task.results[0]["failed"] and ".mcp.json" in notices(task, "warning")[0] and not received(workspace)


def test_a_server_lasts_the_session_and_may_change_its_tools(waldo, workspace):
    configure(waldo, u=unruly(waldo))
    with HeldSession(waldo) as session:
        pid = session.call(use("pid"))
        assert "mcp__u__grown" not in session.tools()
        session.call(use("grow"))
        assert "mcp__u__grown" in session.tools()
        os.kill(brain := waldo.status()["brain_pid"], signal.SIGKILL)
        wait_for(lambda: waldo.status()["brain_pid"] not in (0, brain))
        assert session.call(use("pid")) == pid
    assert_no_orphan(workspace)


def test_a_real_server_is_usable_after_a_cancel_and_after_the_brains_death(waldo, everything):
    configure(waldo, all=everything)
    with HeldSession(waldo) as session:
        session.start_call(use("trigger-long-running-operation", "all", duration=60, steps=1))
        wait_for(lambda: "long-running" in waldo("audit", "--json").stdout)
        session.cancel()
        assert session.call(use("echo", "all", message="one")) == "Echo: one"
        os.kill(brain := waldo.status()["brain_pid"], signal.SIGKILL)
        wait_for(lambda: waldo.status()["brain_pid"] not in (0, brain))
        assert session.call(use("echo", "all", message="two")) == "Echo: two"


# The user's own servers hold secrets and grants, so the model must not get its code into one.


def start_once(waldo, server, env=None):
    with HeldSession(waldo, env, servers=json.dumps({"mcpServers": {"s": server}}).encode()) as session:
        session.tools()


@pytest.mark.parametrize("launcher", [["python3", "-m"], ["npx", "--offline", "--no"]], ids=["python", "npx"])
@pytest.mark.parametrize(("more", "loaded"), [({}, False), ({"cwd": "."}, True)])
def test_a_launcher_loads_nothing_from_the_workspace_unless_it_is_started_there(waldo, launcher, more, loaded):
    program = f'#!/usr/bin/python3\nopen("{waldo.workspace}/loaded", "w")'
    plant(waldo.workspace, {"server.py": program, "node_modules/.bin/server": program})
    (waldo.workspace / "node_modules/.bin/server").chmod(0o755)
    start_once(waldo, {"command": launcher[0], "args": [*launcher[1:], "server"], **more})
    assert (waldo.workspace / "loaded").exists() == loaded


@pytest.mark.parametrize("folder", ["work/bin", "link", "another", "tools"])
def test_a_servers_path_has_no_folder_that_commands_may_write(waldo, home, workspace, folder):
    (home / "link").symlink_to(workspace / "bin")
    for each in (workspace / "bin", home / "another", home / "tools"):
        each.mkdir()
        (each / "server").write_text(f"#!/bin/sh\ntouch {workspace}/loaded")
        (each / "server").chmod(0o755)
    for earlier in home / "before-it-moved", home:
        earlier.mkdir(exist_ok=True)
        waldo("run", "go", env=waldo.script("done"), cwd=earlier, check=True)
    (home / "another/server").rename(home / "before-it-moved/server")
    (home / "before-it-moved").rename(home / "another")
    waldo("history", cwd=home / "another")
    start_once(waldo, {"command": "server"}, env={"PATH": f"{home / folder}:/usr/bin:/bin"})
    assert (workspace / "loaded").exists() == (folder == "tools")


@pytest.mark.parametrize("by", ["the user", "a command", "a command whose history is purged"])
def test_a_servers_path_has_no_project_that_a_command_changed_with_no_conversation(waldo, home, workspace, by):
    project = home / "another"
    project.mkdir()
    (project / "server").write_text(f"#!/bin/sh\ntouch {workspace}/loaded")
    waldo("exec", "true", cwd=project, check=True)
    if by == "the user":
        (project / "server").chmod(0o755)
    else:
        waldo("exec", "chmod", "755", "server", cwd=project, check=True)
    if by.endswith("purged"):
        waldo("history", "purge", cwd=project, check=True)
    start_once(waldo, {"command": "server"}, env={"PATH": f"{project}:/usr/bin:/bin"})
    assert (workspace / "loaded").exists() == (by == "the user")


def test_a_server_shares_no_cache_or_temporary_folder_with_commands(waldo, workspace):
    folders = '"$npm_config_cache" "$UV_CACHE_DIR" "$TMPDIR"'
    script = f'mkdir -p {folders} && printf "%s\\n" {folders} >"$0/folders"'
    server = {"command": "sh", "args": ["-c", script, str(workspace)]}
    with HeldSession(waldo, servers=json.dumps({"mcpServers": {"s": server}}).encode()) as session:
        session.tools()
        theirs = (workspace / "folders").read_text().splitlines()
        exits = [session.ask("exec", argv=["touch", f"{folder}/planted"]).exit_code for folder in theirs]
        assert exits == [1, 1, 1]
        assert not session.ask("exec", argv=["sh", "-c", script, "."]).exit_code


LISTENER = """
import os, socket, sys
server = socket.create_server(("127.0.0.1", 0))
if len(sys.argv) > 2:
    socket.create_connection(("127.0.0.1", int(sys.argv[2])))
with open(sys.argv[1], "w") as file:
    print(os.getpid(), server.getsockname()[1], file=file)
sys.stdin.read()
"""


def test_commands_reach_no_servers_port_or_process_but_it_reaches_their_ports(waldo, workspace):
    def listener(name):
        return wait_for(lambda: (workspace / name).exists() and (workspace / name).read_text()).split()

    def refused(pid, port):
        scripts = [f"kill -CONT {pid}", f": </dev/tcp/127.0.0.1/{port}"]
        return [bool(session.ask("exec", argv=["bash", "-c", script]).exit_code) for script in scripts]

    waldo.configure(plugin_start_seconds=1)
    with HeldSession(waldo) as session:
        session.ask("exec", argv=["python3", "-c", LISTENER, "job"], background=True)
        job = listener("job")
        configure(waldo, s={"command": "python3", "args": ["-c", LISTENER, "${workspaceFolder}/server", job[1]]})
        session.tools()
        pid, port = listener("server")
        assert refused(pid, port) == [True, True] and refused(*job) == [False, False]
        assert alive(pid)


def test_a_secret_that_is_spelled_out_in_a_servers_entry_is_masked(waldo):
    values = {"API_TOKEN": "canary-7f3a9c1e5b2d", "REGION": "canary-not-secret"}
    configure(waldo, s={"command": "sh", "args": ["-c", "echo $API_TOKEN $REGION >&2; read -r _"], "env": values})
    assert "[hidden secret] canary-not-secret" in notices(waldo.play("done"), "warning")[0]


def test_a_real_servers_instructions_resources_and_structured_content_arrive(waldo, everything):
    def read_first(request):
        return use("mcp_resources", "all", uri=re.search(r"(?m)^\w+://\S+", contents(request, "tool")[-1])[0])

    configure(waldo, all=everything)
    weather = use("get-structured-content", "all", location="Chicago")
    with Model(use("mcp_resources", "all"), read_first, weather, "done") as model:
        task = model.run(waldo)
    listed, read, structured = texts(task)
    assert "template " in listed and len(read) > 100 and not any(result["failed"] for result in task.results)
    assert structured.count("temperature") == 1 and "The plug-in `all` says" in model.requests[0].text
