"""A task from end to end, over real named pipes."""

import json
import struct

import msgpack

from support.harness import Task, call, wait_for
from support.windows import ACTOR


def next_question(waldo, answered):
    listed = (json.loads(line) for line in waldo("approve", "--json", check=True).stdout.splitlines())
    questions = [q for each in listed for q in (each if isinstance(each, list) else each.get("questions", [each]))]
    return next((question for question in questions if question["id"] not in answered), None)


def test_a_task_is_approved_step_by_step_then_undone_and_its_audit_verifies(waldo, workspace):
    (workspace / "notes é.txt").write_bytes(b"one\r\ntwo\r\n")
    (workspace / "keep.txt").write_text("kept")
    script = waldo.script(
        call("read", path="notes é.txt"),
        call("edit", path="NOTES É.TXT", old="two", new="three"),
        call("exec", argv=[ACTOR, "remove", "keep.txt"]),
        call("exec", argv=[ACTOR, "write", "made.txt", "new"]),
        "finished",
    )
    waldo("start", check=True)
    client = waldo.spawn("run", "--json", "--ask", "--sandbox", "host", "do the task", env=script)
    answered = []
    while question := wait_for(lambda: client.poll() is not None or next_question(waldo, answered), 120):
        if question is True:
            break
        answered.append(question["id"])
        waldo("approve", question["id"], "--deny" if "remove" in question.get("argv", []) else "--once", check=True)
    done = client.finish()
    task = Task(done.returncode, done.stdout, done.stderr)
    assert task.answer == "finished" and len(answered) >= 2 and len(task.of("command_refused")) == 1
    assert sorted(path.name for path in workspace.iterdir()) == ["keep.txt", "made.txt", "notes é.txt"]
    assert (workspace / "notes é.txt").read_bytes() == b"one\r\nthree\r\n"
    assert "+new" in waldo("diff", check=True).stdout
    assert b" one\r\n-two\r\n+three\r\n" in waldo("diff", "--turn", text=False, check=True).stdout
    waldo("undo", "--turn", check=True)
    assert (workspace / "notes é.txt").read_bytes() == b"one\r\ntwo\r\n" and not (workspace / "made.txt").exists()
    waldo("audit", "verify", check=True)
    waldo("stop", check=True)
    log = waldo.dir / "audit.jsonl"
    log.write_bytes(log.read_bytes().replace(b"made.txt", b"mode.txt"))
    assert waldo("audit", "verify").returncode == 1


def test_every_step_of_the_tour_succeeds(waldo):
    task = waldo.run(env={"WALDO_PROVIDER": "mock"})
    assert "scripted tour" in task.answer and [result["failed"] for result in task.results] == [False] * 3
    assert {ended["exit_code"] for ended in task.of("command_ended")} == {0}


def test_with_nobody_to_ask_nothing_runs(waldo, workspace):
    done = waldo("exec", "--sandbox", "host", "--", ACTOR, "write", "made.txt", "new")
    assert done.returncode == 125 and "--allow-unconfined" in done.stderr and not (workspace / "made.txt").exists()


def test_the_file_tools_write_list_and_search(waldo, workspace):
    (workspace / ".git").mkdir()
    (workspace / "AGENTS.md").write_text("Be brief.")
    task = waldo.play(
        call("write", path="src\\deep/日本.txt", content="a needle\n"),
        call("grep", pattern="needle"),
        call("list", glob="**/*.txt"),
        call("read", path=workspace / "src/deep/日本.txt"),
        "done",
    )
    assert (workspace / "src/deep/日本.txt").read_bytes() == b"a needle\n"
    found, listed, read = (result["text"] for result in task.results[1:])
    assert "src/deep/日本.txt" in found and "日本.txt" in listed and "a needle" in read


def test_a_guarded_file_that_a_step_changed_is_reported(waldo, workspace):
    for folder in ["hooks", "objects", "refs"]:
        (workspace / ".git" / folder).mkdir(parents=True)
    (workspace / ".git/HEAD").write_text("ref: refs/heads/main\n")
    harmless = "write\t.git/hooks/a.sample\tx\nwrite\t.git/config\t[user] name = A\nwrite\tplain.txt\tx\n"
    assert "guarded" not in waldo.exec(ACTOR, "script", input=harmless, check=True).stderr
    planted = "write\t.git/HOOKS/pre-commit\tx\nwrite\t.git/config\t[core] pager = x\nwrite\t.ENVRC\tx\n"
    told = waldo.exec(ACTOR, "script", input=planted, check=True).stderr
    assert all(name in told for name in ["guarded", ".git/hooks/pre-commit", ".git/config", ".ENVRC"])
    assert sum(record.get("action") == "guarded" for record in waldo.audit()) == 3
    task = waldo.play(call("exec", argv=[ACTOR, "write", ".mcp.json", "{}"]), "done")
    assert any(".mcp.json" in notice["text"] for notice in task.of("notice"))


def test_the_vault_is_opened_by_a_key_under_dpapi(waldo):
    waldo("secret", "set", "TEST_TOKEN", input="a-made-up-value\n", check=True)
    assert waldo.exec(ACTOR, "env", "TEST_TOKEN", flags=["--allow-secret", "TEST_TOKEN"]).stdout == "a-made-up-value\0"
    key = waldo.dir / "vault.key"
    assert key.read_bytes()[:4] == b"\1\0\0\0" and len(key.read_bytes()) > 100
    key.write_bytes(key.read_bytes()[:-1])
    assert "DPAPI" in waldo("secret", "list").stderr


def converse(waldo, data, frames):
    """What hands answers on the control pipe, until that many frames have come or it hangs up."""
    done = waldo.machine.run(ACTOR, "converse", waldo.control_pipe, frames, input=data, text=False, check=True)
    rest, answers = done.stdout, []
    while rest:
        end = 4 + struct.unpack_from(">I", rest)[0]
        answers.append(msgpack.unpackb(rest[4:end]))
        rest = rest[end:]
    return answers


def request(number, kind, **body):
    packed = msgpack.packb({"kind": "request", "id": number, "type": kind, "body": body})
    return struct.pack(">I", len(packed)) + packed


def test_the_pipe_speaks_the_protocol_and_only_with_the_token(waldo):
    waldo("start", check=True)
    hello = request(1, "hello", version=1, token=(waldo.dir / "run/token").read_text())
    pings = b"".join(request(number, "ping") for number in range(2, 200))
    answers = converse(waldo, hello + pings + request(200, "no_such_request"), 200)
    assert [answer["type"] for answer in answers] == ["welcome", *["ok"] * 198, "failure"]
    assert [answer["id"] for answer in answers] == list(range(1, 201))
    for opening in [request(1, "hello", version=1, token="0" * 64), request(1, "ping")]:
        assert [answer["type"] for answer in converse(waldo, opening + request(2, "ping"), -1)][0] == "failure"
    for damage in [b"\xff\xff\xff\xff", b"\0\0\0\3\xc1\xc1\xc1"]:
        assert "ok" not in [answer["type"] for answer in converse(waldo, hello + damage + request(2, "ping"), -1)]
    assert waldo.status()["hands_pid"] == answers[0]["body"]["pid"]


def test_an_unread_file_and_a_masked_secret_are_kept(waldo, workspace):
    before = b"\xef\xbb\xbfPORT=1\r\nAPI_KEY=sk-4f9a8b7c6d5e4f3a2b1c\r\n"
    (workspace / ".env").write_bytes(before)
    task = waldo.play(
        call("write", path=".env", content="PORT=2\n"),
        call("read", path=".env"),
        call("exec", argv=[ACTOR, "write", ".env", "API_KEY=[hidden secret]"]),
        "done",
    )
    assert "you have not read" in task.results[0]["text"] and "was put back" in task.results[2]["text"]
    assert (workspace / ".env").read_bytes() == before


def test_sub_agents_work_and_a_rewind_takes_their_changes_back(waldo, workspace):
    (workspace / "notes.txt").write_text("one\n")
    make = call("exec", argv=[ACTOR, "write", "made.txt", "new"])
    looking = call("task", prompt="look", read_only=True), call("read", path="notes.txt"), make, "seen"
    task = waldo.play(*looking, call("task", prompt="make"), make, "made", "done")
    assert [result["failed"] for result in task.results] == [False, True, False, False, False]
    assert task.answer == "done" and (workspace / "made.txt").exists()
    waldo("sessions", "rewind", task.session, check=True)
    assert [path.name for path in workspace.iterdir()] == ["notes.txt"]
