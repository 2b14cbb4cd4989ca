"""Several calls in one reply: changes keep their order, and only looks overlap."""

import json
import subprocess
import tarfile

import pytest

from support.agent import assert_well_formed, contents, shell, texts, with_job
from support.harness import call, wait_for
from support.model import Model
from support.plugins import configure, unruly, use
from support.trees import plant


def adds(word):
    """Code that is slow to add its line to the log, so that a call which did not wait would come first."""
    return f"import time; time.sleep(0.1); print({word!r}, file=open('log', 'a'), flush=True)"


def test_a_folder_is_archived_whole_before_it_is_removed(waldo, workspace):
    plant(workspace, {f"d/{n}": str(n) for n in range(300)})
    with Model([shell("tar czf a.tgz d; echo packed"), shell("rm -r d; echo removed")], "done") as model:
        model.run(waldo)
    with tarfile.open(workspace / "a.tgz") as archive:
        assert sum(member.isfile() for member in archive) == 300 and not (workspace / "d").exists()
    assert contents(model.requests[1], "tool") == ["packed\n", "removed\n"]
    assert_well_formed(model.requests[1])


def test_git_commits_what_the_call_before_added(waldo, workspace):
    plant(workspace, {str(n): str(n) for n in range(50)})
    commit = shell("git -c user.name=a -c user.email=a@example.com commit -qm all")
    task = waldo.play([shell("git init -q"), shell("git add ."), commit, shell("git ls-tree HEAD | wc -l")], "done")
    assert texts(task)[-1] == "50\n"


def test_every_kind_of_change_waits_for_the_one_before_and_a_read_sees_them_all(waldo):
    configure(waldo, u=unruly(waldo), v=unruly(waldo))

    def changes(job):
        return [
            use("pid", "u", code=adds("plug-in")),
            use("pid", "v", code=adds("another").replace("0.1", "0")),
            call("repl", language="python", code=adds("repl")),
            shell("echo shell >>log"),
            call("job", id=job, input="\n"),
            call("exec", argv=["sh", "-c", "echo exec >>log"]),
            call("edit", path="log", old="exec", new="exec edit"),
            call("read", path="log"),
        ]

    job = shell("read; sleep 0.1; echo job >>log; echo added", background=True)
    with Model(job, with_job(changes), "done") as model:
        task = model.run(waldo)
    assert texts(task)[-1].split() == ["plug-in", "another", "repl", "shell", "job", "exec", "edit"]


def test_looks_overlap(waldo, workspace):
    plant(workspace, {"a": "text"})
    task = waldo.play([call("read", path="a"), call("grep", pattern="x"), call("list"), shell("true")], "done")
    order = [event["type"] for event in task.events if event["type"] in ("tool_call", "tool_result")]
    assert order == ["tool_call"] * 3 + ["tool_result"] * 3 + ["tool_call", "tool_result"]


@pytest.mark.parametrize("answer", ["--once", "--deny"])
def test_a_change_waits_for_the_question_before_it_and_follows_only_a_yes(waldo, home, workspace, answer):
    plant(home, {"work/notes": "precious", "backup/old": ""})
    calls = [shell("cp notes ../backup", needs={"write": ["../backup"]}), shell("rm notes"), call("list")]
    waldo("start", check=True)
    with waldo.spawn("run", "--json", "--ask", "move it", env=waldo.script(calls, "done")) as client:
        (question,) = wait_for(lambda: json.loads(waldo("approve", "--json").stdout)["questions"])
        assert (workspace / "notes").exists()
        waldo("approve", question["id"], answer, check=True)
        out, _ = client.communicate(timeout=60)
    _, removed, listed = [event for event in map(json.loads, out.splitlines()) if event["type"] == "tool_result"]
    denied = answer == "--deny"
    assert (home / ("work" if denied else "backup") / "notes").read_text() == "precious"
    assert removed["text"].startswith("Not run: an earlier call") == denied == ("notes" in listed["text"])


def test_only_a_change_that_was_refused_or_cut_short_holds_back_the_rest(waldo, workspace):
    configure(waldo, u=unruly(waldo))
    stopped = [
        shell("touch ../outside"),
        shell("sleep 60", timeout_s=0.05),
        shell("true", cwd="missing"),
        shell("true", timeout=5),
        call("write", path="../outside", content=""),
        call("repl", language="python", code="import os; os._exit(1)"),
        use("die"),
    ]
    failed = [shell("false"), call("read"), call("edit", path="missing", old="a", new="b"), use("fail")]
    waldo.play(*[[first, shell(f"touch after-{n}")] for n, first in enumerate(failed)], "done")
    task = waldo.play(*[step for first in stopped for step in ([first, shell("rm after-*")], call("list"))], "done")
    assert [text.startswith("Not run: an earlier call") for text in texts(task)[1::3]] == [True] * len(stopped)
    assert len(list(workspace.glob("after-*"))) == len(failed)


def test_calls_that_another_agent_sends_together_run_in_order(waldo):
    calls = [shell("sleep 0.1; echo one >log"), shell("echo two >>log"), call("read", path="log")]
    with waldo.spawn("mcp", stdin=subprocess.PIPE) as server:
        for n, params in enumerate(calls):
            print(json.dumps({"jsonrpc": "2.0", "id": n, "method": "tools/call", "params": params}), file=server.stdin)
        server.stdin.flush()
        answers = [json.loads(server.stdout.readline()) for _ in calls]
    assert answers[-1]["result"]["content"][0]["text"] == "one\ntwo\n"
