"""What the log makes of a model's text and a command's output."""

import contextlib
import os
import signal
import sqlite3

import msgpack
import pytest
from selenium.webdriver import ActionChains, Keys

from support.asking import shell
from support.harness import call, wait_for
from support.model import Broken, Error, Model
from support.plugins import configure, scripted, tool, use

WAIT = "until [ -e go ]; do sleep 0.05; done"
CODE = 'def mean(values):\n    return "none" if not values else 0'
RICH = f"""## Findings

| file | lines |
| --- | ---: |
| `stats.py` | 12 |

1. First
   - inner *slanted*
2. Second

> It was *quoted*.

```python
{CODE}
```

END"""


def test_markdown_is_rendered_with_highlighted_code_that_can_be_copied(visit):
    page = visit(RICH)
    page.run("go")
    assert (page.text(".prose th"), page.text(".prose td.right")) == ("file\nlines", "12")
    assert page.text(".prose ol > li > ul > li") == "inner slanted"
    assert (page.text(".prose em"), page.text(".prose blockquote")) == ("slanted\nquoted", "It was quoted.")
    assert page.text(".prose .token-keyword").split() == ["def", "return", "if", "not", "else"]
    colour = "getComputedStyle(document.querySelector(arguments[0])).color"
    assert len({page.js(colour, each) for each in (".code code", ".token-keyword", ".token-string")}) == 3
    page.picture("markdown")

    page.click("Copy")
    page.find("Copied")
    page.first("#prompt").click()
    ActionChains(page.driver).key_down(Keys.CONTROL).send_keys("v").key_up(Keys.CONTROL).perform()
    wait_for(lambda: page.draft == CODE)


def test_text_that_came_in_pieces_looks_as_it_does_when_read_whole(visit):
    with Model("\n\n".join([RICH, "- a\n\n- b", "Title\n=====", "\r\n".join(["one", "", "two"])] * 20)) as model:
        page = visit(env=model.env())
        page.run("go")
        streamed = page.js("document.querySelector('.prose').innerHTML")
        page.reload()
        page.expect("#state", "context left")
        assert page.js("document.querySelector('.prose').innerHTML") == streamed and streamed.count("<table") == 20


def test_code_without_backticks_stays_as_it_was_written(visit):
    lines = ["x**2 + y**2 in src/**/a/**/b", "src/*.c, lib/*.h and __init__.py", "a*b and c*d"]
    lines += ["char *p; rm -rf build/* dist/*", "C:\\me\\.ssh\\_x", "calls[0](x)"]
    page = visit("\n\n".join([*lines, "```inline``` is no fence", "```\n```sh\nstill code\n```", "**src/** END"]))
    page.run("go")
    assert page.text(".prose p").splitlines() == [*lines, "inline is no fence", "src/ END"]
    assert (page.text(".prose pre").strip(), page.text(".prose strong")) == ("```sh\nstill code", "src/")


def test_text_that_is_made_to_stall_a_parser_is_shown_whole(visit):
    texts = [">" * 5000 + " deep", "[a](" * 2400, "[a](" * 20_000, "*a " * 60_000, "/* " * 20_000]
    replies = [f"{text}\n\nEND" for text in (*texts[:-1], f"```c\n{texts[-1]}\n```")]
    page = visit(*({"text": reply, "calls": [shell(f"true {n}")]} for n, reply in enumerate(replies)))
    page.run("go")
    shown = page.text(".prose")
    assert all(text.strip() in shown for text in texts) and shown.count("END") == len(texts)


def test_a_ragged_table_loses_no_cell_and_gains_no_million(visit):
    ragged = "| a | b |\n|-|-|\n| ls | grep x | LAST |"
    wide = "|a" * 1000 + "|\n" + "|-" * 1000 + "|\n" + "|x\n" * 1000
    page = visit(f"Before\n{ragged}\n\n{wide}\n| a | b |\n|-|-|\n| x \\| y | z |")
    page.run("go")
    assert ragged in page.text(".prose") and page.text(".prose td") == "x | y\nz"


def test_what_has_no_shape_is_spelled_out_but_an_emoji_is_left_whole(visit):
    page = visit("```\nrm\U000e0041 a\u2060b\u00adc\u200dd\n```\n👩\u200d💻")
    page.run("go")
    assert page.text(".prose pre").strip() == "rm\\ue0041 a\\u2060b\\u00adc\\u200dd"
    assert page.text(".prose p") == "👩\u200d💻"


def test_what_others_wrote_stays_text(visit):
    markup = "<img src=x onerror=alert(1)>"
    links = "![a](/v1/health) [b](javascript:alert(1)) <https://example.org> &#x202e;\n\n[c]: /hidden"
    said = f"{markup} and **{markup}** {links}\n```html\n{markup}\n```\n- {markup}\n\n| {markup} |\n|-|"
    page = visit({"text": said, "calls": [shell(f"echo '{markup}' | tee '{markup}'; : '\u202eevil'; false")]})
    page.run(markup)
    page.click("Diff: <img")
    for selector in ".prompt", ".prose strong", ".code", ".prose li", "th", ".command pre", ".diff", "nav", "#title":
        page.expect(selector, markup)
    for address in "a (/v1/health)", "b (javascript:alert(1))", "https://example.org", "\\u202e", "[c]: /hidden":
        assert address in page.text(".prose")
    assert "\\u202eevil" in page.text(".command code")
    page.click("Review changes")
    page.expect(".file", markup)
    assert page.js("document.querySelectorAll('#columns :is(img, a, [href], [src])').length") == 0

    assert not page.faults()
    assert page.js("(() => { try { document.createElement('p').innerHTML = '<b>' } catch { return true } })()")
    assert "require-trusted-types-for" in wait_for(page.faults)
    page.js("sessionStorage.removeItem('faults')")


def test_a_long_output_shows_its_end_and_a_way_to_the_rest(visit):
    page = visit(shell("seq 36000"))
    page.run("go")
    page.expect(".output", "This is only the end.")
    assert page.text(".output pre").split()[-1] == "36000" and "\n20000\n" not in page.text(".output pre")
    assert page.js("(e = document.querySelector('.output pre')).scrollHeight - e.scrollTop - e.clientHeight") < 2
    page.picture("output")
    page.click("Show all")
    page.wait(".output pre", lambda shown: shown.split() == [str(n + 1) for n in range(36000)])


def test_output_that_comes_after_all_was_shown_is_offered(visit, workspace):
    page = visit(shell(f"seq 5000; {WAIT}; echo LATER; sleep 600"))
    page.say("go")
    page.expect(".output pre", "5000")
    page.click("Show all")
    page.wait(".output pre", lambda shown: shown.startswith("1\n2\n"))
    (workspace / "go").touch()
    page.expect(".output", "More has come since.")
    page.click("Show all")
    page.wait(".output pre", lambda shown: shown.split() == [*map(str, range(1, 5001)), "LATER"])


def test_an_output_of_megabytes_is_read_a_part_at_a_time(visit):
    page = visit(shell("for n in $(seq 1500); do printf '%0999d\\n' $n; done"))
    page.run("go")
    page.click("Show all")
    page.expect(".output", "This is one part of it.")
    first = page.js("document.querySelector('.output pre').textContent")
    page.click("Show the next part")
    page.expect(".output", "This is the last part.")
    whole = first + page.js("document.querySelector('.output pre').textContent")
    assert [int(line) for line in whole.split()] == list(range(1, 1501))


@pytest.mark.parametrize("lines", [200, 30_000], ids=["short", "past what comes as events"])
def test_live_output_is_followed_and_a_progress_bar_is_one_line(visit, workspace, lines):
    bar = "for n in {}; do printf '\\r\\033[Kbar %s%%' $n; sleep 0.02; done"
    script = f"seq {lines}; {bar.format('10 20 30')}; {WAIT}; {bar.format('60 90')}; sleep 600"
    page = visit({"text": "filler\n\n" * 40, "calls": [shell(script)]})
    page.say("go")
    page.expect(".output pre", "bar 30%")
    (workspace / "go").touch()
    page.wait(".output pre", lambda shown: shown.endswith(f"\n{lines}\nbar 90%"))
    below = "(e = document.querySelector(arguments[0])).scrollHeight - e.scrollTop - e.clientHeight"
    for scroller in "#log", ".output pre":
        assert page.js(below, scroller) < 2 and page.js("document.querySelector(arguments[0]).scrollTop", scroller) > 0


def test_a_reader_who_has_scrolled_back_is_left_there(visit, workspace):
    page = visit({"text": "filler\n\n" * 60, "calls": [shell(WAIT)]}, "more\n\n" * 20)
    page.say("go")
    page.expect(".command", "running")
    page.first("#log").send_keys(Keys.HOME)
    wait_for(lambda: page.js("document.querySelector('#log').scrollTop") == 0)
    (workspace / "go").touch()
    page.expect("#state", "context left")
    assert page.js("document.querySelector('#log').scrollTop") == 0


def test_a_command_that_waldo_was_killed_in_is_interrupted(visit, waldo):
    page = visit(shell("echo begun; sleep 600"))
    page.say("go")
    page.expect(".output", "begun")
    os.kill(waldo.status()["hands_pid"], signal.SIGKILL)
    page.expect(".command summary", "interrupted")
    page.expect(".closing", "interrupted, because waldo stopped")
    assert "running" not in page.text("#log") and not page.text("#stop")
    page.click("Go on")
    page.expect("#log", "Going on.")


def test_the_reason_for_a_refusal_is_in_view(visit, waldo):
    page = visit(shell("cat x", needs={"read": [str(waldo.dir / "hands.db")]}))
    page.run("go")
    [refused] = [event for event in page.server.finish(page.session) if event["type"] == "command_refused"]
    assert page.text(".command .reason") == refused["text"] and page.in_view(page.first(".reason"))


@pytest.mark.parametrize(
    ("failure", "words", "cause"),
    [
        (Error(401, "invalid x-api-key"), "did not accept waldo's key", "HTTP 401: invalid x-api-key"),
        (Error(503), "overloaded or failing", "HTTP 503"),
        (None, "could not reach the model", "127.0.0.1"),
    ],
    ids=["401", "503", "unreachable"],
)
def test_a_models_failure_is_told_in_the_pages_terms_with_retry(visit, waldo, failure, words, cause):
    waldo.configure(model_retries=0)
    with Model(failure, then="answered") as model:
        if not failure:
            model.close()
        page = visit(env=model.env())
        page.run("my question")
        shown = page.text(".closing")
        assert words in shown and cause in shown
        assert not any(advice in shown for advice in ("--", "`", "_API_KEY", "base_url"))
        page.picture(f"failure-{words.split()[1]}")
        page.click("Retry")
        if not failure:
            page.wait("#log", lambda shown: shown.count(words) == 2 and shown.count("Retry") == 1)
            return
        page.expect(".prose", "answered")
        assert model.requests[1].text.count("my question") == 1 and "Retry" not in page.text("#log")


def test_asking_the_model_again_takes_back_only_the_text_of_that_try(visit, waldo):
    waldo.configure(model_retry_ms=1)
    first = {"text": "kept", "calls": [shell("true")]}
    with Model(first, Broken("close", "void " * 2000), "whole") as model:
        page = visit(env=model.env())
        page.run("go")
        assert any("void" in event.get("text", "") for event in page.server.finish(page.session))
        assert page.text(".prose") == "kept\nwhole"


def test_a_sub_agents_steps_are_under_its_name_and_its_context_is_its_own(visit, waldo):
    waldo.configure(context_tokens=100_000)
    first = {"calls": [call("task", name="scout", prompt="look")], "usage": {"input": 50_000, "output": 0}}
    with Model(first, shell("echo from-scout; sleep 600")) as model:
        page = visit(env=model.env())
        page.say("begin")
        page.expect(".task .command", "from-scout")
        assert page.text(".task > summary") == "scout (sub-agent) working…"
        page.click("Stop")
        page.expect("#state", "50% of context left")
        page.expect(".task > summary", "unfinished")


def test_a_sub_agents_answer_is_shown(visit):
    with Model(call("task", name="scout", prompt="look"), "It is in **main.c**.", "done") as model:
        page = visit(env=model.env())
        page.run("begin")
        assert (page.text(".task > summary"), page.text(".task strong")) == ("scout (sub-agent) ✓", "main.c")


def test_a_tool_shows_what_the_model_got_and_a_miss_is_no_success(visit, workspace):
    (workspace / "a.txt").write_text("the words\n")
    page = visit(call("read", path="none"), call("read", path="a.txt"), call("edit", path="a.txt", old="x", new="y"))
    page.run("go")
    results = [event["text"] for event in page.server.finish(page.session) if event["type"] == "tool_result"]
    assert page.text(".command summary .bad") == "failed\nfailed" and not page.text("#log .diff")
    page.click("read a.txt")
    page.wait(".output pre", lambda shown: shown.split() == " ".join(results).split())


def test_the_brain_cannot_pass_off_an_edit_as_a_failure(visit, waldo):
    waldo.play(call("write", path="a.txt", content="planted\n"), "done")
    waldo("stop", check=True)
    with contextlib.closing(sqlite3.connect(waldo.dir / "hands.db")) as db, db:
        [(body,)] = db.execute("SELECT body FROM events WHERE type = 'tool_result'")
        lie = msgpack.packb(msgpack.unpackb(body) | {"failed": True})
        db.execute("UPDATE events SET body = ? WHERE type = 'tool_result'", [lie])
    page = visit()
    page.click("do the task")
    page.expect("#log", "done")
    assert (page.text("#log .added"), page.text(".command summary .faint")) == ("+planted", "✓ 1 added")


def test_the_view_follows_a_turn_that_rewrites_its_plan(visit):
    steps = []
    for done in range(4):
        plan = [{"text": f"part {n}", "status": "completed" if n < done else "pending"} for n in range(8)]
        steps += [{"text": "filler\n\n" * 12, "calls": [call("plan", steps=plan), shell(f"sleep 0.1; exit {done}")]}]
    page = visit(*steps, "THE END")
    page.run("go")
    assert page.text(".plan").count("✓") == 3
    wait_for(lambda: page.in_view(page.js("[...document.querySelectorAll('.prose p')].at(-1)")))


def test_the_page_and_the_api_say_what_a_conversation_has_cost(visit, waldo):
    waldo.configure(prices="scripted 1000 10000")
    with Model(then="answered") as model:
        page = visit(env=model.env())
        for total in "$0.17", "$0.34":
            page.run("begin")
            page.expect("#state", f"scripted · {total} · ")
        assert page.text("#log").count("This turn cost $0.17.") == 2
        assert page.server.get("sessions")["sessions"][0]["total"]["cost"] == 340_000


def test_a_plugins_call_is_shown_with_its_arguments_and_result(visit, waldo):
    refusal = {"isError": True, "content": [{"type": "text", "text": "no such <b>issue</b>"}]}
    configure(waldo, u=scripted(waldo, tools=[tool("find"), tool("close", result=refusal)]))
    page = visit(use("find", words="a" * 300 + "z"), use("close", number=7))
    page.run("go")
    assert page.text(".command summary code").splitlines()[1] == 'mcp__u__close {"number":7}'
    assert page.text(".command summary .faint") == "✓\nfailed"
    page.expect("#log", "no such <b>issue</b>")
    assert "az" not in page.text("#log")
    page.click("mcp__u__find")
    page.expect("#log", 'az"}')
