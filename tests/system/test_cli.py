"""The commands, flags and exit statuses, with no terminal."""

import contextlib
import hashlib
import json
import os
import re
import shlex
import signal
import socket
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import msgpack
import pytest

from support.harness import ROOT, alive, call, wait_for
from support.model import Error, Model, Server, read_head


def command_names(waldo):
    listed = waldo("--help").stdout.split("\nCommands\n")[1].split("\n\n")[0]
    return re.findall(r"^  (\w+(?: [a-z]+)?)(?:  |$)", listed, re.M)


def started_pid(path):
    return int(wait_for(lambda: path.exists() and path.read_text()))


def listed(waldo, what, *flags):
    return json.loads(waldo(what, "--json", *flags, check=True).stdout)["questions" if what == "approve" else what]


def outside_write(home):
    (home / "other folder").mkdir(exist_ok=True)
    return call(
        "shell", command="touch '../other folder/note'", needs={"write": [str(home / "other folder")], "why": "test"}
    )


def test_every_command_has_help_with_examples(waldo):
    names = command_names(waldo)
    assert {"run", "exec", "config set", "sessions export"} <= set(names)
    for name in names:
        text = waldo(*name.split(), "--help", check=True).stdout
        assert text == waldo("help", *name.split()).stdout and "\x1b" not in text
        flags = set(re.findall(r"--[a-z-]+", text.split("\nFlags\n")[1].split("\nExamples\n")[0]))
        examples = text.split("\nExamples\n")[1]
        own = re.findall(rf"waldo {name} (.*?)(?:(?<= )-- |\||$)", examples, re.M)
        assert f"waldo {name}" in examples
        assert (
            any(other.startswith(f"{name} ") for other in names)
            or set(re.findall(r"--[a-z-]+", " ".join(own))) <= flags
        )
    assert not waldo.dir.exists()


def test_version(waldo):
    assert re.fullmatch(r"waldo \d+\.\d+\.\d+\n", waldo("--version", check=True).stdout)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("stauts", 'did you mean "status"'),
        ("config gte model", 'did you mean "config get"'),
        ("run --contineu x", "did you mean --continue"),
        ("run -json x", "did you mean --json"),
        ("config get max_stpes", 'did you mean "max_steps"'),
        ("run --set max_stpes=3 x", 'did you mean "max_steps"'),
        ("'fix the build'", "waldo run"),
        ("--read-only run x", "flags go after the command"),
        ("--json run x", "flags go after the command: waldo run --flag"),
        ("audit --json verify", "flags go after the command: waldo audit verify --flag"),
        ("secret --no-such-thing set KEY", "flags go after the command: waldo secret set --flag"),
        ("version", "did you mean --version"),
        ("resume 3f2a", "did you mean --resume"),
        ("run -qc x", "a word of its own"),
        ("sessions -n5", "a word of its own"),
        ("run fix --the bug", "put -- before"),
        ("status --everything", "there is no flag --everything\n"),
        ("run --timeout 1m x", "--timeout: "),
        ("attach ''", "an ID cannot be empty"),
        ("sessions export ''", "an ID cannot be empty"),
        ("run", "expected a prompt"),
        ("run --max-steps many x", "whole number"),
        ("run --model --json x", "--model needs a value"),
        ("run --json=yes x", "takes no value"),
        ("run --resume a --continue x", "not both"),
        ("exec", "COMMAND"),
        ("exec --timeout -1 true", "seconds"),
        ("exec --timeout nan true", "seconds"),
        ("status now", "one word too many"),
        ("approve --once", "ID"),
        ("grants revoke x", "not a grant's ID"),
    ],
)
def test_misuse_exits_2_and_says_what_would_do(waldo, line, said):
    done = waldo(*shlex.split(line))
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr


def test_run_prints_the_answer_alone_on_stdout(waldo):
    steps = (
        {"text": "Looking.", "calls": [call("shell", command="echo $((6 * 7)); touch new")]},
        "**It is** שלום\u200f",
    )
    done = waldo("run", "go", env=waldo.script(*steps), check=True)
    assert done.stdout == "**It is** שלום\u200f\n"
    assert done.stderr.startswith("waldo: tier linux, isolated; files, commands and the network are brokered\n")
    assert "Looking.\n✓ $ echo" in done.stderr and "│ 42" in done.stderr
    assert done.stderr.endswith("1 file added; `waldo undo --turn` takes back all of it\n")
    assert "It is" not in done.stderr and "\x1b" not in done.stderr
    assert waldo("run", "-q", "go", env=waldo.script(*steps)).stderr == ""


def test_json_is_one_numbered_event_a_line(waldo):
    task = waldo.play(call("shell", command="true"), "done")
    assert [event["seq"] for event in task.events] == list(range(1, len(task.events) + 1))
    assert all(list(event)[:4] == ["seq", "time", "session", "type"] for event in task.events)
    assert (task.events[0]["type"], task.events[-1]["type"], task.answer) == ("turn_started", "turn_ended", "done")


@pytest.mark.parametrize(
    ("args", "piped", "prompt"),
    [
        (["run", "sum", "up"], b"data\n", "sum up\n\ndata\n"),
        (["run"], b"\xef\xbb\xbfonly this", "only this"),
        ([], b"no command", "no command"),
        (["run", "-n", "alone"], b"unread", "alone"),
        (["run", "--", "--odd"], b"a\0b\xff", "--odd\n\na\ufffdb\ufffd"),
    ],
)
def test_piped_stdin_is_added_to_the_prompt(waldo, args, piped, prompt):
    with Model("ok") as model:
        waldo(*args, input=piped, text=False, env=model.env(), check=True)
    assert model.requests[0].json["messages"][-1]["content"] == prompt


def test_endless_stdin_is_refused(waldo):
    with open("/dev/zero") as zeros:
        done = waldo("run", "go", stdin=zeros, env=waldo.script("never"))
    assert done.returncode == 1 and "8 MiB" in done.stderr


def test_run_exits_1_on_failure_and_3_at_a_limit(waldo):
    with Model(Error(401, "bad key")) as model:
        done = waldo("run", "go", env=model.env())
    assert (done.returncode, done.stdout) == (1, "") and "bad key" in done.stderr
    steps = [call("shell", command=f"echo {n}") for n in range(5)]
    done = waldo("run", "--max-steps", 2, "go", env=waldo.script(*steps))
    assert done.returncode == 3 and "waldo run --resume" in done.stderr
    assert waldo.play(call("shell", command="sleep 60"), flags=["--timeout", 1]).returncode == 3


def test_run_exits_4_with_flags_that_do_grant_what_was_denied(waldo, home):
    env = waldo.script(outside_write(home), "over")
    denied = waldo("run", "go", env=env)
    assert (denied.returncode, denied.stdout) == (4, "over\n")
    assert not (home / "other folder/note").exists()
    flags = shlex.split(re.search("run again with:(.*)", denied.stderr)[1])
    waldo("run", *flags, "go", env=env, check=True)
    assert (home / "other folder/note").exists()


@pytest.mark.parametrize("command", ["run", "exec"])
def test_ctrl_c_ends_the_command_and_exits_130(waldo, workspace, command):
    script = "echo $$ >pid; exec sleep 60"
    args = ["go"] if command == "run" else ["sh", "-c", script]
    with waldo.spawn(command, *args, env=waldo.script(call("shell", command=script))) as process:
        pid = started_pid(workspace / "pid")
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    assert not alive(pid)


def test_resume_continue_model_and_plan(waldo, workspace):
    with Model("one", "two", "three", call("shell", command="touch planned"), "four") as model:
        session = model.run(waldo, prompt="walrus").session
        assert model.run(waldo, flags=["--continue", "--model", "other"]).session == session
        assert waldo("run", "--resume", session[:5], env=model.env()).stdout == "three\n"
        assert model.run(waldo, flags=["--plan"]).session != session
    assert ["walrus" in request.text for request in model.requests[:4]] == [True, True, True, False]
    assert model.requests[1].json["model"] == "other"
    assert not (workspace / "planned").exists()


def test_a_detached_task_waits_for_approve_and_attach_gets_its_answer(waldo, home):
    session = waldo("run", "--detach", "go", env=waldo.script(outside_write(home), "over"), check=True).stdout.strip()
    question = wait_for(lambda: listed(waldo, "approve"))[0]
    assert question["session"] == session and "asking" in waldo("sessions").stdout
    assert question["id"] in waldo("approve").stdout
    assert waldo("approve", "0" * 8, "--once").returncode == 1
    with waldo.spawn("attach", session[:4]) as attached:
        waldo("approve", question["id"], "--always", check=True)
        assert attached.communicate(timeout=30)[0] == "over\n" and attached.returncode == 0
    assert (home / "other folder/note").exists()

    assert "other folder" in waldo("grants").stdout
    assert waldo.play(outside_write(home), "over").returncode == 0
    waldo("grants", "revoke", listed(waldo, "grants")[0]["id"], check=True)
    assert waldo.play(outside_write(home), "over").returncode == 4


def test_attach_ends_on_a_turn_that_a_crash_cut_short(waldo, workspace):
    waldo("run", "-d", "go", env=waldo.script(call("shell", command="echo $$ >pid; exec sleep 60")), check=True)
    started_pid(workspace / "pid")
    os.kill(hands := waldo.status()["hands_pid"], signal.SIGKILL)
    wait_for(lambda: not alive(hands))
    done = waldo("attach", timeout=30)
    assert done.returncode == 1 and "resume the session" in done.stderr


def test_sessions_are_listed_exported_and_deleted(waldo, home):
    (home / "elsewhere").mkdir()
    first = waldo.play("the reply", prompt="first title").session
    second = waldo.play("ok", prompt="second \x1b[31m", cwd=home / "elsewhere").session
    assert [session["id"] for session in listed(waldo, "sessions")] == [second, first]
    assert [session["id"] for session in listed(waldo, "sessions", "--here")] == [first]
    assert re.search(rf"{second} +just now +idle +1 +\$0.00 +second \\x1b\[31m +~/elsewhere", waldo("sessions").stdout)
    assert "the reply" in json.dumps(json.loads(waldo("sessions", "export", first).stdout))
    assert waldo("sessions", "delete", "nonesuch", first).returncode == 1
    assert [session["id"] for session in listed(waldo, "sessions")] == [second]


@pytest.mark.parametrize(
    ("args", "status"),
    [
        (["sh", "-c", "exit 7"], 7),
        (["sh", "-c", "kill -TERM $$"], 143),
        (["--timeout", "0.2", "sleep", "60"], 124),
        (["--sandbox", "host", "true"], 125),
        (["--sandbox", "host", "--allow-unconfined", "true"], 0),
        (["no-such-program"], 127),
    ],
)
def test_exec_passes_on_the_exit_status(waldo, args, status):
    assert waldo("exec", *args).returncode == status


def test_exec_names_the_flag_for_what_nobody_could_be_asked(waldo):
    assert "--allow-unconfined" in waldo("exec", "--sandbox", "host", "true").stderr


def test_exec_adds_nothing_to_the_streams_of_a_script(waldo):
    done = waldo("exec", "sh", "-c", r"printf '\033[1m\377%s' $1; printf err >&2; touch new", "-", "--help", text=False)
    assert (done.stdout, done.stderr) == (b"\x1b[1m\xff--help", b"err")


@pytest.mark.parametrize("through", ["pipes", "files"])
def test_exec_streams_bulk_data_unchanged(waldo, home, through):
    data = os.urandom(1 << 20) * 24
    if through == "pipes":
        out = waldo.exec("cat", input=data, text=False).stdout
    else:
        (home / "in").write_bytes(data)
        with open(home / "in") as source, open(home / "out", "w") as sink:
            waldo.exec("cat", stdin=source, stdout=sink, check=True)
        out = (home / "out").read_bytes()
    assert hashlib.sha256(out).digest() == hashlib.sha256(data).digest()


def test_exec_takes_from_a_file_only_what_the_command_reads(waldo, home):
    (home / "list").write_text("".join(f"{n}\n" for n in range(100_000)))
    with open(home / "list") as source:
        taken = [waldo.sh(script, stdin=source).stdout for script in (":", "read a; echo $a", "head -c4", "wc -l")]
    assert taken == ["", "0\n", "1\n2\n", "99997\n"]


def test_exec_fails_if_the_file_on_its_stdin_cannot_be_read(waldo, home):
    with open(home / "list", "w") as unreadable:
        done = waldo.exec("cat", stdin=unreadable)
    assert done.returncode == 125 and "cannot read stdin" in done.stderr


def test_exec_answers_each_line_as_it_comes_and_does_not_wait_for_the_end_of_stdin(waldo):
    with waldo.spawn(
        "exec", "sh", "-c", "read a; echo $a; read b; echo $b", stdin=subprocess.PIPE, bufsize=1
    ) as process:
        for line in ("one\n", "two\n"):
            process.stdin.write(line)
            assert process.stdout.readline() == line
        assert process.wait(30) == 0


def test_exec_gives_a_command_its_own_pipe_and_ends_when_the_reader_leaves(waldo):
    with waldo.spawn("exec", "sh", "-c", "readlink /proc/self/fd/1; exec yes") as process:
        assert process.stdout.readline() == f"pipe:[{os.fstat(process.stdout.fileno()).st_ino}]\n"
        process.stdout.close()
        assert process.wait(30) == 141


def test_a_reader_that_stalls_holds_up_the_command(waldo, workspace):
    with waldo.spawn("exec", "sh", "-c", "head -c 64M /dev/zero >&2; touch finished", text=False) as process:
        assert process.stderr.read(1)
        waldo.exec("sleep", "0.5", check=True)
        assert not (workspace / "finished").exists()
        assert len(process.stderr.read()) == (64 << 20) - 1
    assert (workspace / "finished").exists()


def test_output_that_cannot_be_written_is_a_failure(waldo):
    with open("/dev/full", "w") as full:
        done = waldo("run", "go", stdout=full, env=waldo.script("answer"))
    assert done.returncode == 1 and "No space left" in done.stderr


def test_start_status_and_stop(waldo):
    assert waldo("status").returncode == 1 and waldo.status() == {"running": False}
    assert "tier       linux, isolated" in waldo("start", check=True).stdout
    status = waldo.status()
    assert json.loads(waldo("start", "--json").stdout)["hands_pid"] == status["hands_pid"]
    waldo("stop", check=True)
    wait_for(lambda: not any(alive(pid) for name, pid in status.items() if name.endswith("_pid")))
    assert "was not running" in waldo("stop", check=True).stdout


def test_stop_if_idle_spares_a_running_command(waldo, workspace):
    with waldo.spawn("exec", "sh", "-c", "echo $$ >pid; exec sleep 60") as process:
        pid = started_pid(workspace / "pid")
        assert waldo("stop", "--if-idle").returncode == 1 and alive(pid)
        waldo("stop", check=True)
        assert process.wait(30) == 125 and not alive(pid)


def test_ten_racing_clients_share_one_pair_even_over_a_stale_socket(waldo):
    for _ in range(2):
        with ThreadPoolExecutor(10) as pool:
            started = pool.map(lambda _: json.loads(waldo("start", "--json", check=True).stdout), range(10))
            (pid,) = {status["hands_pid"] for status in started}
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda pid=pid: not alive(pid))
        assert (waldo.dir / "run/control.sock").exists() and waldo("status").returncode == 1


def test_cron_finds_the_same_pair_as_a_terminal(waldo, home):
    cron = {"WALDO_HOME": None, "LANG": None, "USER": None, "PATH": "/usr/bin:/bin"}
    try:
        assert waldo.exec("echo", "hi", env=cron).stdout == "hi\n"
        assert waldo("status", env={"WALDO_HOME": None, "XDG_RUNTIME_DIR": home / "run"}).returncode == 0
    finally:
        waldo("stop", env=cron)


def test_a_relative_waldo_home_means_the_same_to_the_pair(waldo):
    waldo("start", env={"WALDO_HOME": "../.waldo"}, check=True)
    assert waldo.status()["running"]


def serve_as_older_hands(listener, busy):
    """Answers one client as release 0.0.9 would, and returns the types of its requests."""
    replies = {
        "hello": ("welcome", {"version": 1, "release": "0.0.9", "pid": 0}),
        "stop": ("failure", {"code": "busy", "text": "a session is open"}) if busy else ("ok", {}),
        "status": ("service_status", {"release": "0.0.9"}),
    }
    asked = []
    with listener, listener.accept()[0] as peer, peer.makefile("rb") as source:
        while (busy or "stop" not in asked) and (prefix := source.read(4)):
            request = msgpack.unpackb(source.read(struct.unpack(">I", prefix)[0]))
            assert request["type"] != "stop" or request["body"]["if_idle"]
            asked.append(request["type"])
            kind, body = replies[request["type"]]
            packed = msgpack.packb({"kind": "response", "id": request["id"], "type": kind, "body": body})
            peer.sendall(struct.pack(">I", len(packed)) + packed)
    return asked


@pytest.mark.parametrize("busy", [False, True])
def test_an_older_pair_is_replaced_only_when_idle(waldo, busy):
    (waldo.dir / "run").mkdir(mode=0o700, parents=True)
    (waldo.dir / "run/token").write_text("0" * 64)
    listener = socket.create_server(str(waldo.dir / "run/control.sock"), family=socket.AF_UNIX)
    with ThreadPoolExecutor(1) as pool:
        older = pool.submit(serve_as_older_hands, listener, busy)
        release = json.loads(waldo("start", "--json", check=True).stdout)["release"]
        assert older.result()[:2] == ["hello", "stop"]
    assert (release == "0.0.9") == busy


class LocalServer(Model):
    """A model that also says, at one path, which models it has."""

    def __init__(self, path, listing):
        self.path, self.listing = path, listing
        super().__init__("from the local server")

    def serve(self, peer, number):
        if peer.recv(3, socket.MSG_PEEK | socket.MSG_WAITALL) != b"GET":
            return super().serve(peer, number)
        with peer.makefile("rb") as source:
            found = read_head(source)[0][1] == self.path
        peer.sendall(self.error(Error(200, self.listing) if found else Error(404)))
        return None


class Silent(Server):
    def serve(self, peer, number):
        peer.close()


def make_run(waldo, ollama, llama, **env):
    env = (
        waldo.env | {"OLLAMA_HOST": f"127.0.0.1:{ollama.port}", "LLAMA_ARG_PORT": str(llama.port), "PROMPT": "hi"} | env
    )
    command = [ROOT / "scripts/run.sh", waldo.programs / "waldo"]
    options = {"cwd": waldo.workspace, "stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    return subprocess.run(command, env=env, check=True, start_new_session=True, **options)


def test_make_run_takes_what_is_configured_then_a_local_server_then_the_tour(waldo):
    with contextlib.ExitStack() as servers:
        tags = {"models": [{"name": "nomic-embed-text"}, {"name": "tiny:1b"}]}
        ollama = servers.enter_context(LocalServer("/api/tags", tags))
        llama = servers.enter_context(LocalServer("/v1/models", {"data": [{"id": "small.gguf"}]}))
        silent = servers.enter_context(Silent())
        assert make_run(waldo, ollama, llama, **waldo.script("configured")).stdout == "configured\n"
        assert (
            make_run(waldo, ollama, llama).stdout == make_run(waldo, silent, llama).stdout == "from the local server\n"
        )
        tour = make_run(waldo, silent, silent)
    assert [(request.path, request.json["model"]) for request in ollama.requests + llama.requests] == [
        ("/api/chat", "tiny:1b"),
        ("/v1/chat/completions", "small.gguf"),
    ]
    assert "scripted tour" in tour.stderr and "✓ $ pwd" in tour.stderr and "To connect a model" in tour.stdout


def test_history_shows_a_script_in_place_of_its_program_only_for_a_shell(waldo, workspace):
    (workspace / "publish").write_text("#!/bin/sh\ntouch published\n")
    (workspace / "publish").chmod(0o755)
    waldo.exec("./publish", "-c", "site.conf", check=True)
    waldo.sh("touch other", check=True)
    listed = waldo("history", check=True).stdout
    assert " ./publish -c site.conf\n" in listed and " touch other\n" in listed and "bash" not in listed


def test_output_that_exec_cannot_write_is_not_taken_for_the_commands_failure(waldo):
    done = subprocess.run(
        ["sh", "-c", "waldo exec -- echo hi >/dev/full"], env=waldo.env, cwd=waldo.workspace, stderr=subprocess.PIPE
    )
    assert done.returncode == 125 and b"No space left" in done.stderr


def test_a_bad_config_file_is_not_misuse_of_undo(waldo):
    waldo.sh("touch made", check=True)
    with open(waldo("config", "path").stdout.strip(), "w") as config:
        config.write("junk\n")
    done = waldo("undo")
    assert done.returncode == 1 and "line 1" in done.stderr and "--help" not in done.stderr


def test_a_folder_with_no_sessions_does_not_deny_those_elsewhere(waldo, workspace):
    waldo.play("done")
    (workspace / "below").mkdir()
    assert waldo("sessions", "--here", cwd=workspace / "below").stderr.endswith("no sessions in this folder\n")


def test_a_sessions_title_is_the_first_line_that_says_something(waldo):
    waldo.play("done", prompt="\n\n  mend the build\nand more")
    assert [session["title"] for session in listed(waldo, "sessions")] == ["mend the build"]


@pytest.mark.parametrize("flags", [[], ["--sandbox", "host", "--allow-unconfined"]])
def test_a_command_has_its_clients_umask_and_not_that_of_whoever_started_waldo(waldo, workspace, flags):
    waldo("start", umask=0o022, check=True)
    for mask in 0o077, 0o002:
        waldo.sh(f"touch f{mask}; mkdir d{mask}", flags=flags, umask=mask, check=True)
        waldo.play(call("write", path=f"w{mask}", content=""), "done", flags=flags, umask=mask)
        modes = [(workspace / f"{kind}{mask}").stat().st_mode & 0o777 for kind in "fdw"]
        assert modes == [0o666 & ~mask, 0o777 & ~mask, 0o666 & ~mask]


def test_output_and_errors_that_go_to_one_place_keep_their_order(waldo, home):
    (home / ".closed").write_text("")
    done = waldo.sh("for n in {1..100}; do echo $n; echo e$n >&2; done; cat ~/.closed", stderr=subprocess.STDOUT)
    assert done.stdout.startswith("".join(f"{n}\ne{n}\n" for n in range(1, 101)))
    assert "--allow-read" in done.stdout


def test_a_models_working_folder_may_start_from_home(waldo, home):
    assert waldo.play(call("shell", command="pwd", cwd="~"), "done").results[0]["text"] == f"{home}\n"


def test_a_write_to_a_folders_name_makes_no_file(waldo, workspace):
    assert "names a folder" in waldo.play(call("write", path="new/", content=""), "done").results[0]["text"]
    assert not list(workspace.iterdir())


@pytest.mark.parametrize(("times", "told"), [(1, "1 file changed;"), (2, "2 files changed (counted per step);")])
def test_a_turns_count_of_files_says_when_it_is_a_sum(waldo, workspace, times, told):
    (workspace / "a").touch()
    steps = [call("shell", command=f"echo {n} >a") for n in range(times)]
    assert told in waldo("run", "go", env=waldo.script(*steps, "done")).stderr
