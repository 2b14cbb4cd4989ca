"""Questions, and the grants that their answers leave."""

import pytest
from selenium.webdriver import Keys

from support.asking import WORDS, plant_note, shell
from support.browser import PHONE
from support.harness import wait_for

PIN = "271828"


def test_typing_at_a_question_refuses_it_and_goes_to_the_model(visit, waldo, home):
    (home / "other").mkdir()
    page = visit(shell("touch ~/other/a", needs={"write": ["~/other"]}))
    page.say("go")
    page.find("Allow once")
    page.type(" ", Keys.ENTER)
    assert page.js("document.activeElement.id") == "prompt"
    page.tab_to("Always here")
    page.type(" no, stop it", Keys.ENTER)
    page.expect("#log", "done")
    assert page.text(".prompt") == "go\nno, stop it"
    assert "Instead: no, stop it" in waldo("sessions", "export", page.session).stdout
    assert not (home / "other/a").exists()


def test_a_message_while_a_question_waits_refuses_it(visit, waldo, home):
    page = visit(shell(f"cat {plant_note(home)}"))
    page.say("go")
    page.find("Deny")
    page.say("skip that file")
    page.expect("#log", "done")
    exported = waldo("sessions", "export", page.session).stdout
    assert "Instead: skip that file" in exported and WORDS not in exported


def test_the_buttons_of_a_question_are_dead_as_it_comes(visit, home):
    page = visit(shell(f"cat {plant_note(home)}"))
    note = "window.live = [...document.querySelectorAll('.approval button')].map((e) => !e.disabled)"
    page.js(f"new MutationObserver(() => {note}).observe(document.querySelector('#approvals'), {{childList: true}})")
    page.say("go")
    page.find("Allow once")
    assert page.js("window.live") == [False] * 5


def test_a_held_command_is_shown_waiting_and_what_was_granted_can_be_revoked(visit, waldo, home):
    first, second = plant_note(home), plant_note(home, "letters")
    page = visit(shell(f"cat {first} {second} 2>/dev/null; true"))
    page.say("go")
    page.expect(".approval h2", "cat is waiting")
    page.expect(".command summary", "waits for your answer")
    assert "running" not in page.text(".command summary")
    page.click("Always, everywhere")
    page.expect(".approval", f"cat, at {second}")
    page.click("Deny")
    page.expect("#log", "done")
    shown = page.text(".command")
    assert WORDS in shown and "The sandbox denied: read ~/letters/a.txt" in shown and "waits" not in shown

    assert "Allowed everywhere: read ~/notes" in page.text("#log")

    page.click("Grants")
    page.expect("#grant-list", "everywhere")
    assert waldo.exec("cat", first).returncode == 0
    page.click("Revoke read")
    page.expect_none("#grant-list li")
    assert waldo.exec("cat", first).returncode != 0


def test_another_conversations_question_has_its_title_and_folder(visit, waldo, home):
    (shop := home / "shop").mkdir()
    page = visit()
    waldo("run", "--detach", "count the plums", env=waldo.script(shell(f"cat {plant_note(home)}"), "done"), cwd=shop)
    page.wait(".origin", lambda shown: shown == "From count the plums in ~/shop")
    page.expect("nav", "asks")
    assert page.driver.title == "(1) waldo"
    page.picture("foreign")
    page.click("count the plums", within=".approval")
    page.expect(".command", "waits for your answer")
    assert page.text("#workspace") == "~/shop" and not page.text(".origin")
    page.click("Allow once")
    page.expect("#log", "done")


def test_questions_are_shown_one_at_a_time(visit, waldo, home):
    page = visit()
    for name in "notes", "letters":
        waldo("run", "--detach", name, env=waldo.script(shell(f"cat {plant_note(home, name)}"), "done"))
        page.expect(".origin", "From notes")
    page.click("1 of 2: next")
    page.expect(".origin", "From letters")
    page.click("Deny")
    page.wait(".origin", lambda shown: "From notes" in shown and "next" not in shown)
    assert "notes" in page.server.question()["text"]


@pytest.mark.parametrize("level", ["B", "C"])
def test_on_a_small_phone_deny_is_in_view_and_allowing_takes_reading_to_the_end(visit, waldo, home, level):
    waldo("pin", "set", input=f"{PIN}\n", check=True)
    (home / "other").mkdir()
    needs = {"why": "a long reason " * 20} | ({"unconfined": True} if level == "C" else {"write": ["~/other"]})
    page = visit(shell("sleep 600", background=True), shell("echo a long line\n" * 40, needs=needs), size=PHONE)
    page.say("go")
    page.find("Deny")
    page.type("a long draft " * 40)
    page.picture(f"phone-{level}")
    assert all(page.in_view(shown) for shown in (page.find("Deny"), page.find("Stop"), page.first(".approval h2")))
    assert not page.in_view(page.find("Allow once"))
    page.first(".asked").send_keys(Keys.END)
    wait_for(lambda: page.in_view(page.find("Allow once")))
    assert page.in_view(page.find("Deny"))


def test_level_c_takes_the_pin(visit, waldo, workspace):
    waldo("pin", "set", input=f"{PIN}\n", check=True)
    page = visit(shell("touch made", needs={"why": "to show the PIN", "unconfined": True}))
    page.say("go")
    page.find("Allow once")
    assert "Always" not in page.text("#approvals")
    page.tab_to("PIN")
    page.type("000000", Keys.ENTER)
    page.expect(".approval [role=alert]", "PIN")
    assert not (workspace / "made").exists()
    page.tab_to("What to do instead")
    page.type(PIN, Keys.ENTER)
    page.expect(".approval [role=alert]", "may be your PIN")
    page.tab_to("Allow once")
    page.type(PIN, Keys.ENTER)
    wait_for((workspace / "made").exists)
    page.expect("#log", "Allowed with the PIN: unconfined")
