"""Getting in and about: workspaces, search, the inbox, schedules, and what is pushed."""

import json
import os
import time

from selenium.webdriver import Keys

from support.asking import shell
from support.browser import PHONE
from support.harness import wait_for
from support.model import Model

REQUESTS = "performance.getEntriesByType('resource').map((entry) => entry.name)"


def test_the_link_is_spent_and_then_says_how_to_get_another(visit):
    page = visit()
    assert "#" not in page.driver.current_url
    page.js("sessionStorage.clear()")
    page.driver.get(page.server.link)
    page.expect("#trouble", "press Enter in `waldo serve`")
    assert not page.text("#composer")
    page.driver.get(page.server.post("links")["link"])
    page.expect("#workspace", "~/work")


def test_the_page_asks_nothing_while_nothing_happens_and_hears_at_once_what_does(visit, waldo):
    page = visit()
    waldo.exec("touch", "from-a-terminal", check=True)
    page.expect("#steps", "from-a-terminal")

    def is_quiet():
        before = page.js(REQUESTS)
        time.sleep(3.5)
        return page.js(REQUESTS) == before

    wait_for(is_quiet)
    assert all(url.startswith(f"{page.server.url}/") for url in page.js(REQUESTS))
    waldo("undo", check=True)
    page.expect("#steps", "undo (step 1)")


def test_the_page_goes_on_after_the_pair_restarts(visit, waldo):
    page = visit("an answer")
    page.run("one")
    waldo("stop", check=True)
    page.run("two")
    assert page.text(".prompt") == "one\ntwo" and page.text("#log").count("an answer") == 1


def test_a_server_that_has_gone_is_told(visit):
    page = visit()
    page.server.process.terminate()
    page.expect("#trouble", "The server does not answer.")


def test_another_workspace_is_listed_continued_and_undone(visit, waldo, home, workspace):
    (shop := home / os.fsdecode(b"caf\xe9")).mkdir()
    waldo.play("an earlier answer", prompt="open the shop", cwd=shop)
    page = visit(shell("touch made"))
    page.wait("nav h2", lambda shown: shown.splitlines() == [workspace.name, "caf\ufffd"])
    page.click("open the shop")
    page.expect("#log", "an earlier answer")
    page.run("go on")
    assert (os.listdir(shop), os.listdir(workspace)) == (["made"], [])
    page.click("Undo step 1")
    wait_for(lambda: not os.listdir(shop))
    page.click("New conversation in caf")
    page.run("anew")
    assert os.listdir(shop) == ["made"]


def test_a_conversation_is_deleted_and_going_back_cancels_that(visit):
    page = visit()
    page.run("keep me")
    page.click("New conversation in")
    page.run("forget me")
    page.click("Delete")
    page.wait("dialog")
    page.driver.back()
    page.expect("#title", "keep me")
    assert not page.text("dialog")
    page.driver.forward()
    page.expect("#title", "forget me")
    page.click("Delete")
    page.wait("dialog")
    page.click("Delete")
    page.expect("#title", "New conversation")
    page.wait("nav", lambda shown: "forget me" not in shown)
    assert [session["title"] for session in page.server.get("sessions")["sessions"]] == ["keep me"]


def test_older_conversations_are_a_click_away(visit, waldo):
    for number in range(12):
        waldo.play("done", prompt=f"task {number:02}")
    page = visit()
    page.expect("nav", "task 11")
    assert "task 00" not in page.text("nav")
    page.click("Show more in")
    page.click("task 00")
    page.reload()
    page.expect("#title", "task 00")


def test_a_search_leads_to_the_place_in_any_conversation(visit, waldo, home):
    (shop := home / "shop").mkdir()
    filler = {"text": "filler\n\n" * 60, "calls": [shell("true")]}
    waldo.play(filler, {"text": "The Zürich office <b>moved</b>.", "calls": [shell("true")]}, filler, "done", cwd=shop)
    waldo.play("nothing of the kind", prompt="another")
    page = visit()
    page.click("Search conversations")
    page.type("ZÜRICH", Keys.ENTER)
    page.expect("#search-summary", "1 result for")
    assert page.text("#hits mark") == "Zürich" and "office <b>moved</b>." in page.text("#hits")
    page.click("do the task", within="#hits")
    page.expect(".found", "Zürich office")
    assert page.in_view(page.first(".found p"))


def test_the_inbox_has_what_ran_meanwhile_and_leads_to_its_review(visit, waldo, home):
    (shop := home / "shop").mkdir()
    page = visit(size=PHONE)
    waldo("run", "--detach", "tidy the shop", env=waldo.script(shell("echo x >list"), "All **tidy**."), cwd=shop)
    page.click("Menu")
    page.expect("#unread", "1")
    page.click("Inbox")
    page.expect("#entries", "tidy the shop")
    assert page.text("#entries strong") == "tidy" and "~/shop" in page.text("#entries")
    page.click("Review changes")
    page.expect(".file", "+x")
    page.driver.back()
    page.click("Mark all as read")
    page.expect_none("#entries li")
    assert json.loads(waldo("inbox", "--json").stdout)["entries"] == []
    page.click("Show what I have read")
    page.expect("#entries", "tidy the shop")


def test_a_schedule_is_added_run_paused_and_removed(visit, waldo, workspace):
    def listed():
        return json.loads(waldo("schedule", "list", "--json").stdout)["schedules"]

    with Model(then="checked") as model:
        page = visit(env=model.env("ollama"))
        page.click("Schedules")
        page.first("#schedule-prompt").send_keys("check the logs")
        page.first("#schedule-when").send_keys("now and then", Keys.ENTER)
        page.expect("#problem", "now and then")
        page.first("#schedule-when").clear()
        page.first("#schedule-when").send_keys("2h", Keys.ENTER)
        page.expect("#schedule-list", "every 2h · next")
        assert listed()[0]["schedule"]["terms"]["workspace"] == str(workspace)
        page.click("Pause")
        page.expect("#schedule-list", "paused")
        page.click("Resume")
        page.expect("#schedule-list", "next")
        page.click("Run now")
        page.click("Latest run")
        page.expect("#log", "checked")
        page.click("Schedules")
        page.click("Remove")
        page.wait("dialog")
        page.click("Remove")
        page.expect_none("#schedule-list li")
        assert listed() == []
