"""A whole task by keyboard alone, and every view under axe, in light and dark, on a laptop and a phone."""

import pytest
from selenium.webdriver import Keys

from support.asking import shell
from support.browser import LAPTOP, PHONE
from support.harness import call
from support.model import Model

BEFORE = '"""Averages."""\n\n\ndef mean(values):\n    return sum(values) / len(values)\n'
ANSWER = """`mean` divided by zero for an empty list, and now gives **0.0**.

| input | before | now |
| --- | --- | ---: |
| `[]` | *ZeroDivisionError* | 0.0 |

```python
assert mean([]) == 0.0, "empty"  # see test_stats.py
```"""
FIX = [
    {"text": "I'll see how `mean` treats an empty list.", "calls": [call("read", path="stats.py")]},
    call("edit", path="stats.py", old="    return", new="    if not values:\n        return 0.0\n    return"),
    call("write", path="test_stats.py", content="from stats import mean\n\nassert mean([]) == 0.0\n"),
    shell("python3 -B test_stats.py"),
    ANSWER,
]
MOVE = [
    shell("mv old.log ~/backup/", needs={"why": "to keep a copy of the log", "write": ["~/backup"]}),
    "It is moved.",
]


@pytest.fixture
def project(home, workspace):
    (workspace / "stats.py").write_text(BEFORE)
    (workspace / "old.log").write_text("stale\n")
    (home / "backup").mkdir()
    with Model(*FIX, *MOVE, then="Nothing is amiss.") as model:
        yield model.env("ollama")


def test_a_task_is_steered_approved_reviewed_and_undone_by_keyboard(visit, home, workspace, project):
    page = visit(env=project)
    page.run("Fix the crash in stats.py")
    page.say("Move the old log away")
    page.press("Allow once")
    page.expect("#log", "It is moved.")
    assert (home / "backup/old.log").exists()
    page.press("Diff: stats.py")
    page.expect("#steps .added", "+    if not values:")
    page.press("Review changes")
    page.expect("#review-title", "Review ·")
    page.press("Back")
    page.press("Undo step 3")
    page.expect("#outcome", "Undid step 3.")
    page.press("Rewind to before “Fix")
    page.wait("dialog")
    page.press("Rewind")
    page.expect("#outcome", "Rewound, and the files are back.")
    assert (workspace / "stats.py").read_text() == BEFORE
    for view in "Inbox", "Schedules", "Grants":
        page.press(view)
        page.expect("main h2", view)


@pytest.mark.parametrize(("size", "scheme"), [(LAPTOP, "light"), (LAPTOP, "dark"), (PHONE, "light")], ids=str)
def test_no_view_has_a_barrier_or_spills_sideways(visit, waldo, home, workspace, project, size, scheme):
    (shop := home / "shop").mkdir()
    waldo("run", "--detach", "Why is the disk full?", env=waldo.script(shell("touch report"), ANSWER), cwd=shop)
    waldo("schedule", "add", "--every", "6h", "Check the logs", env=waldo.script("ok"), cwd=shop, check=True)
    page = visit(env=project, size=size)
    light = page.js("getComputedStyle(document.body).backgroundColor")
    page.browser.prefer(scheme)

    def check(name, selector, text):
        page.expect(selector, text)
        page.picture(f"{size[0]}-{scheme}-{name}")
        assert page.barriers() == [], name
        assert not page.js(
            "[...document.querySelectorAll('html, #log, section')].some((e) => e.scrollWidth > e.clientWidth)"
        )

    def go_to(name):
        if size == PHONE:
            page.click("Menu")
        page.click(name)

    page.run("Fix the crash in stats.py")
    assert (page.js("getComputedStyle(document.body).backgroundColor") == light) == (scheme == "light")
    page.say("Move the old log away")
    page.find("Allow once")
    check("question", "#approvals", "to keep a copy")
    page.click("Always here")
    page.expect("#log", "It is moved.")
    page.click("Review changes")
    check("review", ".file .added", "if not values")
    (workspace / "test_stats.py").write_text("my own work\n")
    page.click("Undo test_stats.py")
    check("conflict", "dialog", "later work")
    page.click("Cancel")
    if size == PHONE:
        page.click("Timeline")
        check("timeline", "#steps", "mv old.log")
        page.click("Menu")
        check("menu", "nav", "Why is the disk full?")
        page.click("Menu")
    for view, selector, text in (
        ("Inbox", "#entries", "disk"),
        ("Schedules", "main", "6h"),
        ("Grants", "main", "backup"),
    ):
        go_to(view)
        check(view.lower(), selector, text)
    go_to("Search conversations")
    page.type("zero", Keys.ENTER)
    check("search", "#hits", "divided by zero")


def test_axe_finds_a_barrier_where_there_is_one(visit):
    page = visit()
    page.js("document.querySelector('#send').replaceChildren()")
    assert [rule for rule, *_ in page.barriers()] == ["button-name"]
