"""The page, in Chromium. WALDO_TEST_SCREENSHOTS names a folder for pictures of it."""

import contextlib
import os
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from support.asking import WORDS, plant_note
from support.harness import call, wait_for
from support.model import Model
from support.plugins import configure, scripted, tool, use
from support.web import serving

PIN = "271828"
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage"
)


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS.split():
        options.add_argument(flag)
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, link):
        self.driver.get(link)
        wait_for(lambda: self.text("#workspace") or self.text("#problem"))

    def look(self, width=1200, height=720, scheme="light"):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def js(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def text(self, selector):
        return self.js(f"[...document.querySelectorAll({selector!r})].map((e) => e.innerText).join('\\n')")

    def expect(self, selector, text):
        wait_for(lambda: text in self.text(selector))

    def click(self, label):
        path = f"//*[self::button or self::summary][starts-with(., {label!r}) and not(@disabled or @hidden)]"

        def clicked():
            with contextlib.suppress(StaleElementReferenceException):  # the page drew it anew
                return any(button.click() or True for button in self.driver.find_elements(By.XPATH, path))

        wait_for(clicked)

    def type(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def tab_to(self, name):
        def reached():
            with contextlib.suppress(StaleElementReferenceException):
                focused = self.driver.switch_to.active_element.accessible_name.strip()
                return focused.startswith(name) or self.type(Keys.TAB)

        wait_for(reached, timeout=120)

    def picture(self, name):
        if folder := os.environ.get("WALDO_TEST_SCREENSHOTS"):
            self.driver.save_screenshot(str(Path(folder, f"{name}.png")))


@pytest.fixture
def page(browser):
    """Fails on a script's error or a breach of the content security policy."""
    page = Page(browser)
    page.look()
    yield page
    browser.get("about:blank")
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


def test_a_task_is_approved_read_and_undone_by_keyboard(waldo, home, workspace, page):
    before = "def mean(values):\n    return sum(values) / len(values)\n"
    (workspace / "stats.py").write_text(before)
    (workspace / "old.log").write_text("stale\n")
    (home / "backup").mkdir()
    needs = {"why": "to keep a copy of the log", "write": ["~/backup"]}
    steps = [
        {"text": "I'll see how `mean` treats an empty list.", "calls": [call("read", path="stats.py")]},
        call("edit", path="stats.py", old="    return", new="    if not values:\n        return 0.0\n    return"),
        call("shell", command="python3 -Bc 'import stats; print(stats.mean([]))'"),
        {
            "text": "It divided by zero, and now gives **0.0**. Next, the log.",
            "calls": [call("shell", command="mv old.log ~/backup/", needs=needs)],
        },
    ]
    with serving(waldo, *steps) as server:
        page.open(server.link)
        assert "#" not in page.driver.current_url
        page.type("Fix the crash in stats.py, and move the old log away", Keys.ENTER)
        page.expect("#approvals", "to keep a copy of the log")
        page.type("y", Keys.ENTER, Keys.BACKSPACE)
        page.expect("#steps", "stats.py")
        page.tab_to("Diff: stats.py")
        page.type(Keys.ENTER)
        page.expect("#steps .added", "+    if not values:")
        assert page.text(".prose strong") == "0.0" and len(server.get("approvals")["questions"]) == 1

        wait_for(lambda: not page.js("document.querySelector('.approval button').disabled"))
        page.picture("light")
        light = page.js("getComputedStyle(document.body).backgroundColor")
        page.look(scheme="dark")
        page.picture("dark")
        assert page.js("getComputedStyle(document.body).backgroundColor") != light

        page.tab_to("Allow once")
        page.type(Keys.ENTER)
        page.expect("#log", "done")
        assert (home / "backup/old.log").exists()
        page.expect("#steps", "mv old.log")
        assert "edit stats.py" in page.text("#steps")
        page.tab_to(f"Undo step {server.get('history')['steps'][0]['info']['step']}")
        page.type(Keys.ENTER)
        page.expect("#outcome", "Undid step")
        assert (workspace / "stats.py").read_text() == before

        shown = page.text("#log")
        page.driver.refresh()
        page.expect("#log", shown)
        loaded = page.js("performance.getEntriesByType('resource').map((entry) => entry.name)")
        assert loaded and all(url.startswith(f"{server.url}/") for url in loaded)


def test_typing_at_an_approval_refuses_it_and_goes_to_the_model(waldo, home, page):
    (home / "other").mkdir()
    with serving(waldo, call("shell", command="touch ~/other/a", needs={"write": ["~/other"]})) as server:
        page.open(server.link)
        page.type("go", Keys.ENTER)
        wait_for(lambda: page.js("document.querySelector('.approval button')?.disabled === false"))
        page.type(" ", Keys.ENTER)
        assert page.js("document.activeElement.id") == "prompt"
        page.tab_to("Always here")
        page.type(" no, stop it", Keys.ENTER)
        page.expect("#log", "done")
        assert page.text(".prompt") == "go\nno, stop it"
        session = server.get("sessions")["sessions"][0]["id"]
    assert "Instead: no, stop it" in waldo("sessions", "export", session).stdout and not (home / "other/a").exists()


def test_a_held_command_is_shown_waiting_and_its_denial_though_it_exits_0(waldo, home, page):
    first, second = plant_note(home), plant_note(home, "letters")
    with serving(waldo, call("shell", command=f"cat {first} {second} 2>/dev/null; true")) as server:
        page.open(server.link)
        page.type("go", Keys.ENTER)
        page.expect(".approval h2", "cat is waiting")
        page.expect(".command summary", "waits for your answer")
        assert "running" not in page.text(".command summary")
        page.picture("held")
        page.click("Always, everywhere")
        page.expect(".approval", "letters")
        page.click("Deny")
        page.expect("#log", "done")
        shown = page.text(".command")
        assert WORDS in shown and f"The sandbox denied: read {second}" in shown and "waits" not in shown
    assert "everywhere" in waldo("grants").stdout


def test_on_a_phone_level_c_takes_the_pin_and_a_conflict_is_explained(waldo, workspace, page):
    waldo("pin", "set", input=f"{PIN}\n", check=True)
    long = "a_very_long_name" * 8
    unconfined = call("shell", command="touch made", needs={"why": "to show the PIN", "unconfined": True})
    with serving(waldo, call("write", path=long, content=f"{long}\n"), unconfined) as server:
        page.look(360, 740)
        page.open(server.link)
        page.type(long, Keys.ENTER)
        page.expect("#approvals", "PIN")
        assert "Always" not in page.text("#approvals")
        page.tab_to("PIN")
        page.type("000000")
        page.click("Allow once")
        page.expect(".approval [role=alert]", "PIN")
        page.picture("phone")
        assert not (workspace / "made").exists()
        page.tab_to("What to do instead")
        page.type(PIN, Keys.ENTER)
        page.expect(".approval [role=alert]", "may be your PIN")
        page.tab_to("Allow once")
        page.type(PIN, Keys.ENTER)
        wait_for((workspace / "made").exists)

        page.click("Timeline")
        page.click(f"Diff: {long}")
        page.expect("#steps .added", long)
        (workspace / long).write_text("my own work\n")
        page.click("Undo")
        page.expect("#outcome", "would overwrite later work")
        page.picture("phone-timeline")
        assert page.js("['html', 'aside'].every((s) => (e = document.querySelector(s)).scrollWidth <= e.clientWidth)")
        assert (workspace / long).exists()
        page.click("Save and overwrite")
        wait_for(lambda: not (workspace / long).exists())
        page.click("Redo")
        page.expect("#outcome", "Redid")
        assert (workspace / long).read_text() == "my own work\n"


def test_the_buttons_belong_to_the_conversation_and_a_double_click_is_one(waldo, workspace, page):
    with serving(waldo, call("shell", command="touch first"), call("shell", command="touch second")) as server:
        page.open(server.link)
        page.type("go", Keys.ENTER)
        page.expect("#log", "done")
        waldo.exec("touch", "theirs", check=True)
        page.driver.refresh()
        page.expect("#steps", "touch second")
        assert "theirs" not in page.text("#steps")

        # The second click comes once the cards have moved.
        place = page.js("document.querySelector('#steps button').getBoundingClientRect()")
        for count in (1, 2):
            for kind in ("mousePressed", "mouseReleased"):
                click = {"type": kind, "x": place["x"] + 9, "y": place["y"] + 9, "button": "left", "clickCount": count}
                page.driver.execute_cdp_cmd("Input.dispatchMouseEvent", click)
            page.expect("#steps", "undo (step 2)")
            place = page.js("document.querySelector('#steps button').getBoundingClientRect()")
        assert page.text("#outcome") == "Undid step 2." and page.text("#steps button") == "Redo\nUndo"
        assert sorted(os.listdir(workspace)) == ["first", "theirs"]

        waldo("undo", check=True)
        page.driver.find_element(By.ID, "everything").click()
        page.expect("#steps", "undo (step 3)")
        page.picture("timeline")
        page.driver.find_element(By.ID, "redo").click()
        page.expect("#outcome", "Redid step 2.")
        assert sorted(os.listdir(workspace)) == ["first", "second"]


def test_a_conflict_offers_only_what_can_work_and_half_an_undo_says_so(waldo, workspace, page):
    waldo.sh("echo step | tee one two", check=True)
    waldo.sh("echo step >three", check=True)
    (workspace / "one").write_text("my own work\n")
    (workspace / "three").write_text("my own work\n")
    with serving(waldo) as server:
        page.open(server.link)
        page.click("Undo")
        page.expect("#outcome", "Nothing was changed")
        assert page.text("#outcome button") == "Save and overwrite them"
        page.click("Save and overwrite")
        page.expect("#steps .undone", "three")
        page.click("Undo")
        page.click("Leave these")
        page.expect("#outcome", "Undid step 1, except for:")
        page.expect("#steps", "partly undone")
        assert os.listdir(workspace) == ["one"]
        page.click("Undo the rest")
        page.expect("#outcome", "would overwrite later work in one.")
        assert (workspace / "one").read_text() == "my own work\n"
        page.click("Save and overwrite")
        page.expect("#steps .undone", "tee one two")
        assert not os.listdir(workspace)


def test_a_merge_is_named_and_a_file_in_use_cannot_be_overwritten(waldo, workspace, page):
    (text := workspace / "text").write_text("".join(f"{n}\n" for n in range(20)))
    (log := workspace / "log").write_text("old\n")
    waldo.sh("sed -i 1s/0/step/ text; echo step >>log", check=True)
    text.write_text(text.read_text() + "mine\n")
    with open(log, "a") as writer, serving(waldo) as server:
        print("live", file=writer, flush=True)
        page.open(server.link)
        page.click("Undo")
        page.expect("#outcome", "Nothing was changed")
        assert page.text("#outcome button") == "Leave these, do the rest"
        page.click("Leave these")
        page.expect("#outcome", "A later edit was kept in text.")
    assert text.read_text().split() == [*map(str, range(20)), "mine"] and log.read_text() == "old\nstep\nlive\n"


def test_what_others_wrote_stays_text(waldo, page):
    markup = "<img src=x onerror=alert(1)>"
    said = f"{markup} **{markup}** ![a](/v1/health) [b](javascript:alert(1))\n```\n{markup}\n```\n- {markup}"
    command = f"echo '{markup}' | tee '{markup}'; : '\u202eevil'; false"
    with serving(waldo, {"text": said, "calls": [call("shell", command=command)]}) as server:
        page.open(server.link)
        page.type(markup, Keys.ENTER)
        page.click("Diff: <img")
        for selector in (".prompt", ".prose strong", ".prose pre", ".prose li", ".command pre", ".diff", "#sessions"):
            page.expect(selector, markup)
        assert "\\u202eevil" in page.text(".command code")
        assert page.js("document.querySelectorAll('main img, main a').length") == 0
        blocked = "(() => { try { document.createElement('p').innerHTML = '<b>' } catch { return true } })()"
        assert page.js(blocked)
        page.driver.get_log("browser")


def test_the_page_goes_on_after_the_pair_restarts_and_escape_stops_a_turn(waldo, page):
    with serving(waldo, "first answer", call("shell", command="sleep 600")) as server:
        page.open(server.link)
        page.type("one", Keys.ENTER)
        page.expect("#state", "context left")
        waldo("stop", check=True)
        page.type("two", Keys.ENTER)
        page.expect("#log", "sleep 600")
        page.type(Keys.ESCAPE)
        page.expect("#log", "cancelled")
        assert page.text("#log").count("first answer") == 1


def test_a_spent_link_says_how_to_get_another(waldo, page):
    with serving(waldo) as server:
        page.open(server.link)
        page.js("sessionStorage.clear()")
        page.driver.get(server.link)
        page.expect("#problem", "press Enter in `waldo serve`")
        assert not page.driver.find_element(By.ID, "prompt").is_displayed()
        page.driver.get(server.post("links")["link"])
        page.expect("#workspace", str(waldo.workspace))


def test_powers_globs_and_fences_in_an_answer_stay_as_they_were_written(waldo, page):
    lines = ["x**2 + y**2 in src/**/a/**/b", "```inline``` is no fence"]
    said = "\n\n".join([*lines, "```\n```sh\nstill code\n```", "**bold** END"])
    with serving(waldo, said) as server:
        page.open(server.link)
        page.type("go", Keys.ENTER)
        page.expect(".prose", "END")
        assert lines[0] in page.text(".prose p") and "is no fence" in page.text(".prose p")
        assert (page.text(".prose pre"), page.text(".prose strong")) == ("```sh\nstill code\n", "bold")


@pytest.mark.parametrize("kind", ["retry", "fallback"])
def test_asking_the_model_again_takes_back_only_the_text_of_that_try(waldo, page, kind):
    events = [
        {"type": "turn_started", "prompt": "one"},
        {"type": "text", "text": "stopped early"},
        {"type": "turn_ended", "ending": "cancelled"},
        {"type": "turn_started", "prompt": "two"},
        {"type": "text", "text": "void"},
        {"type": "notice", "kind": kind, "text": "again"},
        {"type": "text", "text": "whole"},
    ]
    show = """const { Conversation } = await import(new URL("conversation.js", location.href));
        const conversation = new Conversation(document.querySelector("#log"));
        for (const event of arguments[0]) conversation.show(event);"""
    with serving(waldo) as server:
        page.open(server.link)
        wait_for(lambda: page.js("sessionStorage.getItem('session') !== null"))
        page.driver.execute_script(show, events)
        page.expect(".prose", "whole")
        assert page.text(".prose") == "stopped early\nwhole"


def test_held_space_and_a_damaged_log_are_shown(waldo, workspace, page):
    (workspace / "big").write_bytes(b"x" * (33 << 20))
    with serving(waldo, call("shell", command="rm big"), "Gone.") as server:
        page.open(server.link)
        page.type("Free some disk", Keys.ENTER)
        page.expect("body", "waldo history purge 1")
        page.expect("#steps", "big")
        [log] = waldo.dir.glob("journals/*/steps/1.log")
        log.write_bytes(b"")
        page.click("Undo")
        page.expect("#outcome", "the log of step 1 is damaged")
        page.expect("#steps", "Damaged:")
        assert "Undid" not in page.text("#outcome")


def test_send_steers_a_running_turn(waldo, workspace, page):
    with serving(waldo, call("shell", command="until [ -e go ]; do sleep 0.05; done")) as server:
        page.open(server.link)
        page.type("begin", Keys.ENTER)
        page.expect(".command", "running")
        page.type("use tabs")
        page.click("Send")
        page.expect("#log > .prompt", "use tabs")
        (workspace / "go").touch()
        events = server.finish(server.get("sessions")["sessions"][0]["id"])
        assert [event["type"] for event in events if "use tabs" in str(event)] == ["steered"]


def test_a_sub_agents_steps_are_under_its_name_and_its_context_is_its_own(waldo, workspace, page):
    waldo.configure(context_tokens=100_000)
    first = {"calls": [call("task", name="scout", prompt="look")], "usage": {"input": 50_000, "output": 0}}
    wait = call("shell", command="echo from-scout; sleep 600")
    with Model(first, wait) as model, serving(waldo, env=model.env()) as server:
        page.open(server.link)
        page.type("begin", Keys.ENTER)
        page.expect(".task .command", "from-scout")
        assert page.text(".task > .faint > summary") == "scout (sub-agent)"
        page.picture("sub-agent")
        page.click("Stop")
        page.expect("#state", "50% of context left")


def test_the_page_and_the_api_say_what_a_conversation_has_cost(waldo, page):
    waldo.configure(prices="scripted 1000 10000")
    with Model(then="answered") as model, serving(waldo, env=model.env()) as server:
        page.open(server.link)
        for total in "$0.17", "$0.34":
            page.type("begin", Keys.ENTER)
            page.expect("#state", f"scripted · {total} · ")
        assert page.text("#log").count("This turn cost $0.17.") == 2
        assert server.get("sessions")["sessions"][0]["total"]["cost"] == 340_000


def test_an_edit_shows_what_it_did_and_a_rewind_takes_it_out_of_the_log(waldo, workspace, page):
    (workspace / "a.txt").write_text("above\none\n")
    with serving(waldo, call("read", path="a.txt"), call("edit", path="a.txt", old="one", new="two")) as server:
        page.open(server.link)
        page.type("change it", Keys.ENTER)
        page.expect("#log .diff", "above")
        server.finish(session := server.get("sessions")["sessions"][0]["id"])
        assert page.js("document.querySelectorAll('#log .diff').length") == 1
        server.post(f"sessions/{session}/rewind")
        wait_for(lambda: page.text("#log") == "Rewound to before “change it”.")


def test_a_plugins_call_is_shown_with_its_arguments_and_result(waldo, page):
    refusal = {"isError": True, "content": [{"type": "text", "text": "no such <b>issue</b>"}]}
    configure(waldo, u=scripted(waldo, tools=[tool("find"), tool("close", result=refusal)]))
    with serving(waldo, use("find", words="a" * 300 + "z"), use("close", number=7)) as server:
        page.open(server.link)
        page.type("go", Keys.ENTER)
        page.expect("#log", "done")
        assert page.text(".command code").splitlines()[1] == 'mcp__u__close {"number":7}'
        assert page.text(".command summary .faint") == "✓\nfailed"
        assert "no such <b>issue</b>" in page.text("#log") and "az" not in page.text("#log")
        page.click("mcp__u__find")
        page.expect("#log", 'az"}')
        page.picture("plugin")
