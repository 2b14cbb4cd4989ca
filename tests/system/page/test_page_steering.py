"""Writing, sending, steering and stopping."""

import base64
import json

import pytest
from selenium.webdriver import ActionChains, Keys

from support.asking import shell
from support.browser import LAPTOP, PHONE
from support.harness import wait_for
from support.model import PNG, Model

WAIT = shell("until [ -e go ]; do sleep 0.05; done")


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
@pytest.mark.parametrize("slow", [False, True], ids=["quick", "once the turn has begun"])
def test_a_double_click_on_send_is_one_message(visit, workspace, size, slow):
    page = visit(WAIT, size=size)
    page.type("begin")
    ActionChains(page.driver).move_to_element(page.find("Send")).click().perform()
    if slow:
        page.expect(".command", "running")
    ActionChains(page.driver).click().perform()
    page.expect(".command", "running")
    (workspace / "go").touch()
    events = page.server.finish(page.session)
    assert [event["type"] for event in events if "begin" in json.dumps(event)] == ["turn_started"]
    assert events[-1]["ending"] == "done" and len(page.server.get("sessions")["sessions"]) == 1


def test_a_draft_stays_with_its_conversation(visit, workspace):
    (workspace / "notes.txt").write_text("noted\n")
    page = visit()
    page.run("first")
    page.type("for the first")
    page.first("#picker").send_keys(str(workspace / "notes.txt"))
    page.expect("#attachments", "notes.txt")
    page.click("New conversation in")
    assert page.draft == "" and not page.text("#attachments")
    page.type("for a new one")
    page.reload()
    assert page.draft == "for a new one"
    page.click("first", within="nav")
    assert page.draft == "for the first"
    page.reload()
    assert (page.draft, page.text("#title")) == ("for the first", "first") and "notes.txt" in page.text("#attachments")
    page.driver.back()
    wait_for(lambda: page.draft == "for a new one")


def test_a_message_that_is_refused_stays_in_the_box(visit):
    page = visit(env={"WALDO_PROVIDER": "anthropic"})
    page.type("my long question", Keys.ENTER)
    page.expect("#problem", "needs a key")
    assert page.draft == "my long question"


def test_send_steers_a_running_turn(visit, workspace):
    page = visit(WAIT)
    page.say("begin")
    page.expect(".command", "running")
    page.type("use tabs")
    page.click("Send")
    page.expect("#log > .prompt", "use tabs")
    (workspace / "go").touch()
    assert [event["type"] for event in page.server.finish(page.session) if "use tabs" in str(event)] == ["steered"]


@pytest.mark.parametrize("focus", ["#prompt", "#log", "h1"])
def test_escape_stops_the_turn(visit, focus):
    page = visit(shell("sleep 600"))
    page.say("go")
    page.expect(".command", "running")
    page.first(focus).click()
    page.type(Keys.ESCAPE)
    page.expect(".closing", "This turn was stopped.")
    assert page.server.finish(page.session)[-1]["ending"] == "cancelled"


def test_escape_in_a_dialog_closes_only_that(visit, workspace):
    page = visit(WAIT)
    page.say("go")
    page.expect(".command", "running")
    page.click("Delete")
    page.wait("dialog")
    page.type(Keys.ESCAPE)
    page.expect_none("dialog")
    (workspace / "go").touch()
    assert page.server.finish(page.session)[-1]["ending"] == "done"


def test_a_command_goes_to_the_background_and_its_job_has_a_stop_button(visit):
    page = visit(shell("echo serving; sleep 600"))
    page.say("go")
    page.expect(".output", "serving")
    page.click("Background")
    page.expect(".command summary", "in the background")
    page.expect("#state", "context left")
    page.reload()
    page.expect("#jobs", "sleep 600")
    page.picture("job")
    page.click("Stop echo serving")
    page.expect(".command summary", "stopped")
    page.expect_none("#jobs")
    assert [job["running"] for job in page.server.get(f"sessions/{page.session}/jobs")["jobs"]] == [False]


def test_a_job_that_ends_by_itself_says_how(visit, workspace):
    page = visit(shell(f"{WAIT['arguments']['command']}; exit 3", background=True))
    page.run("go")
    page.expect("#jobs", "exit 3")
    (workspace / "go").touch()
    page.wait(".command summary .faint", lambda shown: shown == "exit 3")
    page.expect_none("#jobs")


def test_a_line_that_starts_with_a_bang_runs_with_no_model(visit):
    page = visit("the model spoke")
    page.run("!echo $((6 * 7))")
    page.expect(".output", "42")
    assert not page.text(".prose")


def test_a_plan_changes_nothing_until_it_is_carried_out(visit, workspace):
    page = visit(shell("touch made"), "planned", shell("touch made"))
    page.click("Plan only")
    page.first("#prompt").click()
    page.run("look")
    assert "Plan only" in page.text(".prompt") and not (workspace / "made").exists()
    page.click("Carry out the plan")
    wait_for((workspace / "made").exists)
    assert not page.find("Plan only").is_selected()


def test_files_and_images_reach_the_model_however_the_text_was_saved(visit, home):
    text = "naïve line\nsecond line\n"
    files = {
        "plain.txt": text.encode(),
        "bom.txt": text.encode("utf-8-sig"),
        "windows.txt": text.replace("\n", "\r\n").encode("utf-16"),
        "bare.txt": text.strip().encode(),
        "shot.png": PNG,
    }
    for name, contents in files.items():
        (home / name).write_bytes(contents)
    with Model("seen") as model:
        page = visit(env=model.env())
        page.first("#picker").send_keys("\n".join(str(home / name) for name in files))
        page.expect("#attachments", "shot.png")
        page.picture("attachments")
        page.first("#prompt").click()
        page.run("compare these")
        sent = json.dumps(model.requests[0].json, ensure_ascii=False)
        assert sent.count(json.dumps(f">\n{text}</file>", ensure_ascii=False)[1:-1]) == 4
        assert base64.b64encode(PNG).decode() in sent
        assert page.text(".prompt").split() == ["compare", "these", *list(files)[:4], "1", "image"]
        assert not page.text("#attachments")


@pytest.mark.parametrize(
    ("name", "contents", "reason"),
    [("a.zip", b"PK\3\4\0\0", "neither Unicode text"), ("big.log", b"x" * (1 << 20) + b"x", "over 1 MiB")],
    ids=["binary", "large"],
)
def test_a_file_that_cannot_be_attached_is_named_with_what_to_do(visit, home, name, contents, reason):
    (home / name).write_bytes(contents)
    page = visit()
    page.first("#picker").send_keys(str(home / name))
    page.expect("#problem", f"{name} is {reason}")
    assert "Put it in the workspace" in page.text("#problem") and not page.text("#attachments")
