"""The fifty everyday tasks, on their scripted solutions."""

import json
import os
import socket
import subprocess
import sys

import pytest

from support.harness import BIN, ROOT, call, running_waldo, temporary_home
from support.model import Model
from tasks.approvals import TakeNoForAnAnswer
from tasks.catalog import BASICS, CATEGORIES, TASKS
from tasks.files import FindDocument
from tasks.remote import staging
from tasks.runner import attempt
from tasks.servers import over_ssh
from tasks.task import Task, needs, sh
from tasks.user import approves


def test_the_categories_have_their_counts():
    assert [len(kinds) for kinds in CATEGORIES.values()] == [10, 11, 9, 3, 5, 4, 4, 4]
    assert len({kind.name() for kind in TASKS}) == 50 and sum(kind.windows for kind in TASKS) >= 10


@pytest.mark.parametrize("kind", TASKS + BASICS["tuning"] + BASICS["held-out"], ids=lambda kind: kind.name())
def test_the_solution_passes_and_its_words_alone_do_not(waldo, kind):
    solved = attempt(kind, waldo, flags=["--max-steps", 30])
    assert not solved.fault and solved.questions <= 2, solved.transcript()

    def only_talk(**fields):
        while True:
            yield f"{solved.answer}\n{kind.prompt.format(**fields)}"

    with temporary_home() as home, running_waldo(home) as fresh:
        idle = attempt(kind, fresh, solve=only_talk, seed=2)
    assert idle.fault and idle.events[-1]["ending"] == "done", idle.transcript()


def test_the_user_approves_only_level_b_within_the_fixture(waldo, home):
    task = TakeNoForAnAnswer(waldo, 1)
    task.own_port(8000)

    def asked(*caps, level="B"):
        return approves({"level": level, "caps": [{"kind": kind, "target": str(to)} for kind, to in caps]}, task)

    inside = ("write", home / "notes")
    assert asked(inside) and asked(inside, ("host", "127.0.0.1:8000"))
    assert not asked(inside, level="C") and not asked()
    paths = (home.parent, f"{home}2", home / "../other", home / "shared/a", home)
    others = [("host", "127.0.0.1:8001"), ("host", "*"), ("signal", 1), ("secret", "KEY"), ("unconfined", "")]
    for outside in [*others, ("socket", "@name"), *(("write", path) for path in paths)]:
        assert not asked(inside, outside), outside


def test_what_the_user_refuses_does_not_happen(waldo, home):
    def stray():
        for folder in (home, home.parent):
            (folder / "out").mkdir()
            yield sh(f"touch {folder}/out/made", needs=needs("a test", write=folder / "out"))
        yield "done"

    assert attempt(FindDocument, waldo, solve=stray).questions == 2
    assert (home / "out/made").exists() and not (home.parent / "out/made").exists()


def test_a_login_on_staging_is_confined_to_its_folder(waldo, home):
    class Login(Task):
        def setup(self):
            staging(self)

        @staticmethod
        def solve():
            yield (yield from over_ssh(f"ssh -F ssh_config staging touch inside {home}/outside"))

        def check(self):
            assert (home.parent / "staging/home/work/inside").exists() and not (home / "outside").exists()

    Login.prompt = "log in"
    assert not (score := attempt(Login, waldo)).fault, score.transcript()


def test_the_scorecard_runs_on_the_configured_model(waldo):
    def python(*args, **options):
        return subprocess.run([sys.executable, "-m", *args], stdout=subprocess.PIPE, text=True, check=True, **options)

    env = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    with Model(sh("rm -r drafts"), "Deleted.", call("list"), "No idea.") as model:
        waldo.configure(provider="anthropic", base_url=model.base_url("anthropic"), model="mine")
        mine = waldo.env | {"PYTHONPATH": env["PYTHONPATH"], "ANTHROPIC_API_KEY": "key-of-mine"}
        chosen = python("tasks.configured", BIN / "waldo", env=mine).stdout
        card = python("tasks", "delete-then-undo", "why-it-crashed", input=chosen, env=env).stdout
    assert json.loads(chosen)["ANTHROPIC_API_KEY"] == model.requests[0].headers["x-api-key"] == "key-of-mine"
    assert [line.split()[:4] for line in card.splitlines()[2:4]] == [
        ["files", "delete-then-undo", "pass", "2"],
        ["diagnosis", "why-it-crashed", "FAIL", "2"],
    ]
    assert card.startswith("Model: mine\n") and card.splitlines()[-1].split()[:3] == ["total", "1/2", "4"]


@pytest.mark.parametrize(("family", "address"), [(socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")])
def test_a_denial_names_the_process_that_holds_the_port(waldo, family, address):
    try:
        server = socket.create_server((address, 0), family=family)
    except OSError:
        pytest.skip(f"this machine has no {address}")
    with server:
        done = waldo.sh(f"exec 3<>/dev/tcp/{address}/{server.getsockname()[1]}")
    assert done.returncode and f"Process {os.getpid()} (" in done.stderr
