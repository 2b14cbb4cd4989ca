"""The web page, in Chromium: with a thousand conversations, a long one, and a large review."""

import statistics
import time

from support.asking import shell
from support.browser import LAPTOP, Browser, Page, start_chromium
from support.harness import running_waldo, temporary_home
from support.web import serving

SESSIONS, STEPS, FILES = 1000, 1000, 1000
REPLY = "The function **reads** `main.c`:\n\n- one\n- two\n\n```c\nint main(void) { return 0; }\n```\n"


def show(label, action):
    taken = []
    for _ in range(5):
        start = time.monotonic()
        action()
        taken.append((time.monotonic() - start) * 1000)
    print(f"{label:64}{statistics.median(taken):8.0f}")


def step(number):
    return {"text": REPLY, "calls": [shell(f"seq 40; echo {number}")]}


def measure(waldo, page):
    def open_conversation(title, selector, text):
        page.click("New conversation in")
        page.click(title, within="nav")
        page.expect(selector, text)

    def review():
        open_conversation("large", ".closing", "Review")
        page.click("Review changes")
        page.expect("#review-summary", f"{FILES:,} files")

    def change():
        name = f"file-{time.monotonic_ns()}"
        waldo.exec("touch", name, check=True)
        page.expect("#steps", name)

    print("the page, ms")
    show(f"listing {SESSIONS} conversations", lambda: page.server.get("workspaces"))
    show("searching all of them in vain", lambda: page.server.get("search?text=nowhere"))
    show("loading the page", lambda: page.reload())
    show(f"opening a conversation of {STEPS} steps", lambda: open_conversation("long", "#state", "context left"))
    show(f"reviewing a turn that wrote {FILES} files", review)
    page.click("New conversation in")
    show("from a command in a terminal to its step on the page", change)


def main():
    with temporary_home() as home, running_waldo(home) as waldo:
        waldo.configure(max_steps=0, commands_per_minute=0, context_tokens=10_000_000)
        for number in range(SESSIONS - 2):
            waldo.play(*map(step, range(3)), REPLY, prompt=f"task {number}")
        waldo.play(*map(step, range(STEPS)), REPLY, prompt="long")
        waldo.play(shell(f"for n in $(seq {FILES}); do seq 50 >$n.c; done"), "done", prompt="large")
        with serving(waldo) as server, start_chromium() as driver:
            page = Page(Browser("chromium", driver), server)
            page.browser.resize(*LAPTOP)
            page.open(server.link)
            measure(waldo, page)


if __name__ == "__main__":
    main()
