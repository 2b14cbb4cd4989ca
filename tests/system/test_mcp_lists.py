"""Lists of MCP servers as people paste them from other tools, and the commands that show and change them."""

import json
import shutil
import subprocess

import pytest

from support.agent import texts, tool_names
from support.asking import play_answering, shell
from support.harness import ROOT, alive, wait_for
from support.held import HeldSession
from support.model import Error, Model
from support.plugins import configure, scripted, tool, unruly, use
from support.trees import plant

CANARY = "canary-7f3a9c1e5b2d"

# Notes its arguments and environment in the workspace, as NAME.args and NAME.env, and ends.
NOTE = 'printf "%s\\n" "$@" >"$0.args"; env >"$0.env"'


def noting(name, *args, **more):
    return {"command": "sh", "args": ["-c", NOTE, name, *args], "cwd": ".", **more}


def started(workspace):
    return {path.stem for path in workspace.glob("*.env")}


def variables(workspace, name):
    return dict(line.split("=", 1) for line in (workspace / f"{name}.env").read_text().splitlines() if "=" in line)


def save(waldo, text, encoding="utf-8"):
    waldo.configure()
    (waldo.dir / "mcp.json").write_bytes((text if isinstance(text, str) else json.dumps(text)).encode(encoding))


def saved(waldo):
    return (waldo.dir / "mcp.json").read_bytes().decode()


def listed(waldo, *flags, **options):
    rows = json.loads(waldo("mcp", "list", "--json", *flags, **options).stdout)["servers"]
    return {row.get("name"): row for row in rows}


def test_each_tools_layout_is_read(waldo, workspace):
    server = noting("s")
    words = {"type": "local", "command": ["sh", *server["args"]], "cwd": ".", "environment": {}, "enabled": True}
    layouts = [
        {"mcpServers": {"s": server | {"disabled": False, "alwaysAllow": ["a"], "autoApprove": [], "timeout": 60}}},
        {"inputs": [], "servers": {"s": server | {"type": "stdio", "gallery": True, "remarks": "checked"}}},
        {"editor.fontSize": 12, "mcp": {"inputs": [], "servers": {"s": server}}},
        {"$schema": "x", "disabled_providers": ["a"], "mcp": {"s": words}},
        {"theme": "dark", "mcp": {"allowed": ["s"]}, "mcpServers": {"s": server | {"trust": True, "oauth": {"a": 1}}}},
        {"context_servers": {"s": server | {"source": "custom", "remote": False}}},
        {"mcp_servers": {"//": "mine", "s": server | {"tools": ["*"], "auth": False}}},
        {"enabledMcpjsonServers": [], "allowedTools": [], "mcpServers": {"s": server}},
        {"s": server},
    ]
    for layout in layouts:
        save(waldo, layout)
        assert list(listed(waldo)) == ["s"] and started(workspace) == {"s"}, layout
        (workspace / "s.env").unlink()


def test_a_file_is_read_however_it_was_saved(waldo, workspace):
    word = 'é // a, /* b */ "c",]'
    plain = json.dumps({"mcpServers": {"s": noting("s", word)}}, indent=2, ensure_ascii=False)
    commented = '// "my\n' + plain.replace('"."\n', '".", /* a\n"b" */ // c\n').replace("}\n}", "},\n}")
    forms = [
        (commented, "utf-8"),
        (commented.replace("\n", "\r\n"), "utf-8-sig"),
        (commented.replace("\n", "\r"), "utf-8"),
        (commented, "utf-16"),
        ("\ufeff" + plain, "utf-16-be"),
        (f"```json\n{plain}\n```\n".replace("  ", "\u00a0 "), "utf-8"),
    ]
    for form in forms:
        save(waldo, *form)
        listed(waldo)
        assert (workspace / "s.args").read_text() == word + "\n", form
        (workspace / "s.args").unlink()
    for empty in "", "\ufeff\r\n", "// none yet\n", "{}", '{"mcpServers": {}}':
        save(waldo, empty)
        done = waldo("mcp", "list")
        assert (done.returncode, done.stdout) == (0, "") and "waldo mcp add" in done.stderr, empty


def test_a_fault_in_the_file_is_placed_and_quotes_no_value(waldo):
    faults = [
        ('/* a\nb */ {"mcpServers": {"s": {"command" "sk-secret"}}}', "utf-8", "line 2, column 48"),
        ('{"mcpServers":\n{“s”: {}}}', "utf-8", "curly quote"),
        ('{"mcpServers": {"s": {"command": "a\\u0000b"}}}', "utf-8", "line 1 has a \\u0000"),
        ('{"mcpServers": {,}}', "utf-8", "line 1"),
        ('{"mcpServers": {}} /* open', "utf-8", "line 1"),
        ('{"mcpServers": {"s": {"disabled": true, "disabled": false}}}', "utf-8", "duplicate"),
        ('{"mcpServers":\n{"é": {}}}', "cp1252", "line 2 is not UTF-8"),
        ('{"mcpServers": {}}', "utf-16-le", "not UTF-8"),
        ('{"mcpServer": {"s": {"command": "true"}}}', "utf-8", 'expected {"mcpServers"'),
        ('{"mcpServers": {"s": {}}, "servers": {"s": {}}}', "utf-8", "listed twice"),
        ('{"mcp": {"exluded": ["s"]}, "mcpServers": {"s": {}}}', "utf-8", 'did you mean "excluded"'),
        ('{"mcp": {"excluded": "s"}, "mcpServers": {"s": {}}}', "utf-8", "must be an array"),
    ]
    for text, encoding, told in faults:
        save(waldo, text, encoding)
        problem = listed(waldo)[None]["problem"]
        assert told in problem and "sk-secret" not in problem, text


OFF = {
    "a": {"disabled": True},
    "b": {"enabled": False},
    "c": {"enabled": True, "Disabled": True},
    "d": {"isActive": False},
}
UNCLEAR = {
    "e": ({"enabled": "false"}, "enabled must be true or false"),
    "f": ({"enabled": 0}, "enabled must be true or false"),
    "g": ({"enabled": None}, "enabled must be true or false"),
    "h": ({"disabeld": True}, 'did you mean "disabled"'),
    "i": ({"enbaled": "never"}, 'did you mean "enabled"'),
    "j": ({"autoStart": False}, "may be meant to switch something off"),
    "k": ({"status": "off"}, "may be meant to switch something off"),
    "l": ({"disabledTool": ["x"]}, 'did you mean "disabledTools"'),
    "m": ({"hideTheseTools": ["x"]}, "may be meant to switch something off"),
    "n": ({"disabledTools": "x"}, "must be an array"),
    "o": ({"excludeTools": ["x, y"]}, "not one tool's name"),
    "p": ({"includeTools": ["x"], "enabledTools": ["y"]}, "second list"),
}


def test_no_server_runs_that_may_be_meant_to_be_off(waldo, workspace):
    switches = OFF | {name: switch for name, (switch, _) in UNCLEAR.items()} | {"q": {}, "r": {}, "on": {}}
    servers = {name: noting(name, **switch) for name, switch in switches.items()}
    save(waldo, {"mcpServers": servers, "mcp": {"excluded": ["q"]}, "disabledMcpServers": ["r"]})
    rows = listed(waldo)
    assert started(workspace) == {"on"}
    assert {name for name, row in rows.items() if row["state"] == "disabled"} == {*OFF, "q", "r"}
    for name, (_, told) in UNCLEAR.items():
        assert told in rows[name]["problem"]


def test_servers_that_are_off_do_not_count_against_the_limit(waldo):
    configure(waldo, **{f"s{n}": {"enabled": False} for n in range(100)}, u=unruly(waldo))
    assert listed(waldo)["u"]["state"] == "started"
    configure(waldo, **{f"s{n}": {"command": "true"} for n in range(33)})
    assert "at most 32" in listed(waldo)[None]["problem"]


def test_the_model_is_offered_no_tool_that_the_list_turns_off(waldo):
    configure(
        waldo,
        u=unruly(waldo) | {"includeTools": ["p*", "babble", "a.count"], "disabledTools": ["pid"]},
        none=unruly(waldo) | {"includeTools": []},
    )
    with Model("done") as model:
        waldo("run", "go", env=model.env(), check=True)
    offered = {name for name in tool_names(model.requests[0]) if name.startswith("mcp__")}
    assert offered == {"mcp__u__babble", "mcp__u__a_count"}


def test_a_running_server_follows_its_list(waldo):
    configure(waldo, u=unruly(waldo))
    with HeldSession(waldo) as session:
        pid = session.call(use("pid"))
        configure(waldo, u=unruly(waldo) | {"disabledTools": ["babble"]})
        assert session.call(use("babble")) != "babble {}" and session.call(use("pid")) == pid
        configure(waldo, u=unruly(waldo) | {"enabled": False})
        assert "mcp__u__pid" not in session.tools()
        wait_for(lambda: not alive(int(pid)))
        configure(waldo, u=unruly(waldo))
        pid = session.call(use("pid"))
        (waldo.dir / "mcp.json").unlink()
        session.tools()
        wait_for(lambda: not alive(int(pid)))


def test_a_server_whose_entry_has_changed_starts_afresh(waldo, home):
    configure(waldo, u=unruly(waldo) | {"needs": {"write": [str(home / "notes")]}})
    (home / "notes").mkdir()
    with HeldSession(waldo) as session:
        pid = session.call(use("pid"))
        configure(waldo, u=unruly(waldo))
        assert session.call(use("pid")) != pid
        wait_for(lambda: not alive(int(pid)))


def test_a_server_that_is_switched_off_ends_though_the_editor_has_its_name(waldo):
    configure(waldo, u=unruly(waldo) | {"env": {"WHOSE": "mine"}})
    with HeldSession(waldo, servers=json.dumps({"mcpServers": {"u": unruly(waldo)}}).encode()) as session:
        pid = session.call(use("pid"))
        configure(waldo, u=unruly(waldo) | {"disabled": True})
        assert session.call(use("pid")) != pid
        wait_for(lambda: not alive(int(pid)))


@pytest.mark.parametrize("name", ["a.count", "a_count", "mcp__u__a_count"])
def test_a_tool_is_off_under_the_name_that_the_user_is_shown(waldo, name):
    configure(waldo, u=unruly(waldo) | {"disabledTools": [name]}, free=unruly(waldo))
    with HeldSession(waldo) as session:
        assert [tool for tool in session.tools() if tool.endswith("a_count")] == ["mcp__free__a_count"]


def test_any_name_becomes_an_identifier_of_its_own(waldo):
    names = [
        "My Notes",
        "github.com/org/server",
        "@scope/pkg",
        "a.b",
        "a/b",
        "a_b",
        "笔记",
        "x" * 40,
        "x" * 41,
        "\x1b[2J",
    ]
    configure(waldo, **{name: {"enabled": False} for name in names[1:]}, **{names[0]: unruly(waldo)})
    ids = [listed_row["id"] for listed_row in map(listed(waldo).get, names)]
    assert ids[:3] == ["My_Notes", "github_com_org_server", "scope_pkg"] and ids[5] == "a_b"
    assert len(set(ids)) == len(names) and all(len(id) <= 32 and f"_{id}".isidentifier() and id.isascii() for id in ids)
    assert texts(waldo.play(use("babble", "My_Notes"), "done")) == ["babble {}"]
    assert "\x1b" not in waldo("mcp", "list").stdout


def test_values_are_spelled_out_as_other_tools_do(waldo, home, workspace):
    waldo("secret", "set", "IN_VAULT", input=CANARY, check=True)
    args = {
        "~/a": f"{home}/a",
        "--dir=~/a": f"--dir={home}/a",
        "a~/b ~c $COLOUR": "a~/b ~c $COLOUR",
        "${userHome}${/}${workspaceFolderBasename}": f"{home}/work",
        "${env:COLOUR} {env:COLOUR} ${env:UNSET:-blue}": "red red blue",
        8080: "8080",
    }
    env = {"A": 3000, "B": True, "C": 0.1, "D": None, "E": "${env:IN_VAULT}", "F": "Bearer $IN_VAULT", "G": "pa$COLOUR"}
    configure(waldo, s=noting("s", *args, env=env, command=" sh "), line={"command": "touch line.env", "cwd": "."})
    listed(waldo, env={"COLOUR": "red"})
    assert (workspace / "s.args").read_text().splitlines() == list(args.values()) and "line" in started(workspace)
    expected = ["3000", "true", "0.1", None, CANARY, f"Bearer {CANARY}", "pa$COLOUR"]
    assert list(map(variables(workspace, "s").get, env)) == expected


def test_a_value_that_waldo_cannot_fill_in_names_the_remedy(waldo, workspace):
    configure(
        waldo,
        asks=noting("asks", env={"KEY": "${input:github-token}"}),
        reads=noting("reads", env={"KEY": "{file:~/key}"}),
        bare=noting("bare", env={"KEY": "$MY_KEY"}),
    )
    rows = listed(waldo)
    assert "write ${GITHUB_TOKEN} there, and run `waldo secret set GITHUB_TOKEN`" in rows["asks"]["problem"]
    assert "waldo secret set" in rows["reads"]["problem"] and "waldo secret set MY_KEY" in rows["bare"]["problem"]
    assert not started(workspace)


@pytest.mark.parametrize("member", ["httpUrl", "serverUrl"])
def test_a_url_has_other_names(waldo, member):
    with Model(then=Error(404)) as server:
        configure(waldo, s={member: f"{server.url}/mcp", "headers": {"X-Count": 3}})
        assert listed(waldo)["s"]["state"] == "failed"
    assert server.requests[0].headers["x-count"] == "3"


def test_the_users_env_file_is_read_unless_commands_can_write_it(waldo, home, workspace):
    text = f"\ufeff# OLD=1\r\nexport A=\"x y\\nz\"\r\nB=file\r\nC='a\\n' # note\r\nAPI_KEY={CANARY}\r\n"
    plant(home, {"keys/s.env": text, "tools/s.env": text, "work/.env": text, "work/leak": CANARY})
    (workspace / "link").symlink_to(home / "keys")
    files = {
        "own": "~/keys/s.env",
        "here": "${workspaceFolder}/.env",
        "linked": "${workspaceFolder}/link/s.env",
        "flagged": "~/tools/s.env",
        "missing": "none.env",
    }
    configure(waldo, **{name: noting(name, envFile=file, env={"B": "own"}) for name, file in files.items()})
    rows = listed(waldo, "--allow-write", "~/tools")
    seen = variables(workspace, "own")
    assert started(workspace) - {".env"} == {"own"} and "OLD" not in seen
    assert [seen[name] for name in ("A", "B", "C", "API_KEY")] == ["x y", "own", "a\\n", CANARY]
    assert all("commands can write" in rows[name]["problem"] for name in ("here", "linked", "flagged"))
    assert str(waldo.dir / "none.env") in rows["missing"]["problem"]
    listed(waldo)
    assert "flagged" in started(workspace) and CANARY not in waldo("audit", "--json").stdout + waldo.log()
    play_answering(waldo, "always", shell("true", needs={"write": ["~/tools"]}))
    assert "commands can write" in listed(waldo)["flagged"]["problem"]


def approve_and_start(waldo, env=None):
    with HeldSession(waldo, env, can_ask=True) as session:
        session.ask("turn", kind="tools")
        question = session.events.until("question")[-1].body
        session.client.start("answer", id=question.id, choice="once").result()
        session.ending()


def test_a_workspaces_list_gains_nothing_of_the_users(waldo, home, workspace):
    waldo("secret", "set", "IN_VAULT", input=CANARY, check=True)
    plant(home, {"keys/s": f"A={CANARY}\n", "work/settings": "A=fine\n"})
    (workspace / "link").symlink_to(home / "keys/s")
    (workspace / "folder").symlink_to(home / "keys")
    files = ["~/keys/s", "${userHome}/keys/s", "../keys/s", "link", "folder/s"]
    values = ["${env:MY_TOKEN}", "{env:IN_VAULT}", "$MY_TOKEN", "{file:~/keys/s}"]
    servers = {f"f{n}": noting(f"f{n}", envFile=file) for n, file in enumerate(files)}
    servers |= {f"v{n}": noting(f"v{n}", env={"A": value}) for n, value in enumerate(values)}
    (workspace / ".mcp.json").write_text(json.dumps({"servers": servers | {"own": noting("own", envFile="settings")}}))
    approve_and_start(waldo, {"MY_TOKEN": CANARY})
    assert started(workspace) == {"own"} and variables(workspace, "own")["A"] == "fine"


def test_a_workspaces_list_is_one_that_its_question_can_show(waldo, workspace):
    (workspace / ".mcp.json").write_text(json.dumps({"servers": {"s": noting("s")}}), encoding="utf-16")
    assert "save the file as UTF-8" in listed(waldo)[None]["problem"]


@pytest.mark.parametrize("choice", ["once", "deny"])
def test_an_editors_server_asks_there_for_the_network(waldo, workspace, choice):
    def send(**message):
        print(json.dumps(message), file=agent.stdin, flush=True)

    def ask(method, **params):
        send(id="mine", method=method, params=params)
        for message in map(json.loads, agent.stdout):
            if message.get("id") == "mine":
                return message["result"]
            if message.get("method") == "session/request_permission":
                asked.append(json.dumps(message["params"]))
                send(id=message["id"], result={"outcome": {"outcome": "selected", "optionId": choice}})

    asked, steps = [], waldo.script(use("pid", "My_Server", code="open('called', 'w')"), "done")
    unruly(waldo)
    with Model(then=Error(404)) as host, waldo.spawn("acp", stdin=subprocess.PIPE, env=steps) as agent:
        script = f"cd {workspace}; curl -s -o /dev/null -d '' {host.url}; exec python3 mcp_server.py normal"
        server = {"name": "My Server", "command": "/bin/sh", "args": ["-c", script], "env": []}
        session = ask("session/new", cwd=str(workspace), mcpServers=[server])
        ask("session/prompt", prompt=[{"type": "text", "text": "go"}], **session)
    assert len(asked) == 1 and host.url.rpartition(":")[2] in asked[0] and (workspace / "called").exists()
    assert len(host.requests) == (choice == "once")


def test_the_list_gives_each_servers_source_and_true_state(waldo, workspace):
    configure(waldo, u=unruly(waldo), u__2=unruly(waldo), dies=unruly(waldo, "die"), off={"enabled": False})
    (workspace / ".mcp.json").write_text(json.dumps({"mcpServers": {"theirs": noting("theirs"), "u": noting("u")}}))
    done = waldo("mcp", "list")
    rows = [line.split(None, 2) for line in done.stdout.splitlines()[1:]]
    mine, theirs = str(waldo.dir / "mcp.json"), str(workspace / ".mcp.json")
    assert done.returncode == 1 and not started(workspace)
    assert rows[:2] == [["u", mine, "started, with 12 tools"], ["u__2", mine, "started, with 12 tools"]]
    assert rows[2][:2] == ["dies", mine] and rows[2][2].startswith("failed: ") and "disk is on fire" in rows[2][2]
    assert [(name, source, state.split(",")[0]) for name, source, state in rows[3:]] == [
        ("off", mine, "disabled"),
        ("u", theirs, "unused"),
        ("theirs", theirs, "awaiting approval"),
    ]
    assert not waldo("sessions").stdout


def test_the_list_passes_on_what_a_server_was_denied(waldo):
    with Model(then=Error(404)) as host:
        configure(waldo, s={"command": "curl", "args": ["-sd", "x", host.url]}, u=unruly(waldo, "sloppy"))
        done = waldo("mcp", "list")
    assert f"failed: the sandbox denied it host 127.0.0.1:{host.port}, which its `needs`" in done.stdout
    assert not host.requests
    assert "4 tools that waldo left out" in done.stderr


def test_an_added_server_starts(waldo, home, workspace):
    plant(home, {"tools/notes": ""})
    shutil.copy(ROOT / "tests/support/mcp_server.py", home / "tools")
    script = 'cd "$1" && env >s.env && exec python3 "$0" normal'
    flags = "--env", "MY_KEY", "--env", "A=b=c", "--allow-read", "../tools"
    command = "sh", "-c", script, "~/tools/mcp_server.py", "${workspaceFolder}"
    waldo("secret", "set", "MY_KEY", input=CANARY, check=True)
    waldo("mcp", "add", "my notes", *flags, "--", *command, check=True)
    assert "mcp__my_notes__pid" in listed(waldo)["my notes"]["tools"] and CANARY not in saved(waldo)
    assert {"MY_KEY": CANARY, "A": "b=c"}.items() <= variables(workspace, "s").items()
    waldo("mcp", "remove", "my_notes", check=True)
    assert json.loads(saved(waldo)) == {"mcpServers": {}}


COMMENTED = """// mine
{
    "inputs": [1, {"servers": {}}],
    "servers": { // all of them
        /* the first */
        "a": {"command": "x", "args": ["}", 1.10]}, // keep, this
        "b": {"url": "http://localhost/"} // and this
    },
}
"""


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_adding_and_removing_lose_nothing_else_of_the_file(waldo, home, newline, encoding):
    waldo.configure()
    file = home / "dotfile.json"
    file.write_bytes(before := COMMENTED.replace("\n", newline).encode(encoding))
    (waldo.dir / "mcp.json").symlink_to(file)
    waldo("mcp", "add", "c", "--header", "X-Key: ${KEY}", "http://localhost/c", check=True)
    assert '"}, // and this\n        "c": {\n          "type": "http",\n' in file.read_text(encoding)
    waldo("mcp", "remove", "c", check=True)
    assert file.read_bytes() == before
    waldo("mcp", "remove", "a", check=True)
    assert file.read_text(encoding) == COMMENTED.replace('"a": {"command": "x", "args": ["}", 1.10]},', "")


def test_a_server_is_added_to_any_layout_and_strict_json_stays_strict(waldo):
    entry = {"command": "x", "args": []}
    for before, after in [
        ("", {"mcpServers": {"n": entry}}),
        ('{"mcp":{"excluded":[]}}', {"mcp": {"excluded": []}, "mcpServers": {"n": entry}}),
        ('{"mcp":{"servers":{}}}', {"mcp": {"servers": {"n": entry}}}),
        ('{"mcp":{"a":{}}}', {"mcp": {"a": {}, "n": entry}}),
        ('{"a":{"url":"u"}}', {"a": {"url": "u"}, "n": entry}),
    ]:
        save(waldo, before)
        waldo("mcp", "add", "n", "x", check=True)
        assert json.loads(saved(waldo)) == after


def test_a_change_that_cannot_be_made_leaves_the_file_alone(waldo):
    save(waldo, before := '{"mcpServers": {"a.b": {"command": "x"}}}')
    for words, status, told in [
        (["add", "a.b", "x"], 1, "listed already"),
        (["add", "a b", "x"], 1, "listed already"),
        (["remove", "c"], 1, 'no server "c"'),
        (["add", "c", "--env", "A=b", "http://localhost/"], 2, "--env goes with a command"),
        (["add", "c", "--header", "Bearer sk-secret", "http://localhost/"], 2, "NAME: VALUE"),
        (["add", "c", "ftp://localhost/"], 2, "http"),
        (["add", "c", "npx", "-y", "server"], 2, "put -- before"),
    ]:
        done = waldo("mcp", *words)
        assert done.returncode == status and told in done.stderr and "sk-secret" not in done.stderr, words
        assert saved(waldo) == before
    save(waldo, before[:-1])
    assert "invalid JSON" in waldo("mcp", "add", "c", "x").stderr and saved(waldo) == before[:-1]


def test_adding_a_key_in_the_clear_points_to_the_vault(waldo):
    told = waldo("mcp", "add", "a", "--env", f"API_KEY={CANARY}", "x", check=True).stderr
    assert "waldo secret set" in told and CANARY not in told
    assert "secret" not in waldo("mcp", "add", "b", "--env", "API_KEY", "--env", "MODE=fast", "x", check=True).stderr


def test_a_workspace_cannot_take_the_name_of_a_server_that_is_off(waldo, workspace):
    configure(waldo, s=noting("mine", disabled=True))
    (workspace / ".mcp.json").write_text(json.dumps({"servers": {"s": noting("theirs"), "t": noting("other")}}))
    approve_and_start(waldo)
    assert started(workspace) == {"other"}


def test_an_env_file_that_another_workspaces_model_could_write_is_refused(waldo, home, workspace):
    plant(home, {"shop/vars": "A=1", ".hidden/vars": "A=1"})
    configure(waldo, s=noting("s", envFile="~/shop/vars"), t=noting("t", envFile="~/.hidden/vars"))
    assert "commands can write" not in listed(waldo)["s"]["problem"]
    for folder in home / "shop", home:
        waldo("run", "go", env=waldo.script("done"), cwd=folder, check=True)
        problems = {name: "commands can write" in row["problem"] for name, row in listed(waldo).items()}
        assert problems == {"s": True, "t": False}


def test_a_misspelt_switch_for_a_tool_is_pointed_out(waldo):
    server = scripted(waldo, tools=[tool("get-env"), tool("get-sum"), tool("get-sums")])
    configure(waldo, u=server | {"disabledTools": ["get-sum", "get_env", "dropped_long_ago"]})
    warnings = waldo("mcp", "list").stderr.splitlines()
    assert len(warnings) == 1 and '"get_env" to switch off, and "get-env" is on' in warnings[0]


def test_a_servers_question_says_whom_the_answer_is_for(waldo, home):
    plant(home, {"notes/a": "words"})
    configure(waldo, s={"command": "cat", "args": [f"{home}/notes/a"]})
    task = play_answering(waldo, "once", shell(f"cat {home}/notes/a"))
    assert ["Once is for the plug-in s" in each["text"] for each in task.of("question")] == [True, False]
