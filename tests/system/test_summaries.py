"""A summary keeps the user's own words, whenever they were said."""

import pytest

from support.agent import HeldStep, LongTask, asks_for_summary, contents, shell
from support.asking import plant_note
from support.model import PNG, Model
from support.talk import talking

FOXES = "yes the quick brown fox {step} | head -n 30"


@pytest.mark.parametrize("then", [[], ["yes, go on"]], ids=["bare", "typed"])
def test_a_summary_keeps_the_real_request(waldo, then):
    waldo.configure(context_tokens=8192)
    script = LongTask(60, FOXES)
    with Model("hello", shell("true"), then=script) as model:
        model.run(waldo, prompt="good morning")
        model.run(waldo, prompt="count the sheep of Wales", flags=["--continue", "--max-steps=1"])
        assert waldo("run", "--continue", *then, env=model.env()).stdout == "finished\n"
    summary = contents(model.requests[-1], "user")[0]
    assert script.summaries > 1 and "good morning" in summary and "count the sheep of Wales" in summary
    assert f"current request\n{then[0] if then else 'count the sheep'}" in summary
    assert all("count the sheep" in request.text for request in model.requests if asks_for_summary(request))


def test_a_message_during_a_summary_reaches_the_model_before_its_next_step(waldo):
    waldo.configure(context_tokens=8192)
    held, script = HeldStep("summary"), LongTask(40, FOXES)
    with talking(waldo, then=lambda request: (held if asks_for_summary(request) else script)(request)) as talk:
        talk.begin()
        held.steer(talk, "leave the database alone")
        talk.end()
    after = next(i for i, request in enumerate(talk.model.requests) if asks_for_summary(request)) + 1
    assert "leave the database alone" in talk.model.requests[after].text


def test_a_summary_keeps_what_the_user_said_with_a_refusal(waldo, home):
    waldo.configure(context_tokens=8192)
    script = LongTask(40, FOXES)
    with talking(waldo, shell(f"cat {plant_note(home)}"), then=script) as talk:
        talk.begin()
        talk.client.ask("answer", id=talk.until("question").id, choice="deny", instead="never read my notes")
        talk.end()
    assert script.summaries and "never read my notes" in talk.model.requests[-1].text


@pytest.mark.parametrize(
    "message", ["use tabs", "here is the log: " + "error at some place " * 450], ids=["short", "log"]
)
def test_a_summary_keeps_the_prompt_as_the_current_request_after_a_message(waldo, message):
    waldo.configure(context_tokens=9000)
    held, script = HeldStep(shell("true")), LongTask(40, FOXES)
    with talking(waldo, "hi", held, then=script) as talk:
        talk.say("hello")
        talk.begin("port the parser to Rust")
        held.steer(talk, message)
        talk.end()
    fold = contents(talk.model.requests[-1], "user")[0]
    assert script.summaries and "port the parser to Rust" in fold
    assert "current request\nport the parser to Rust" in fold


def test_a_summary_keeps_the_image_of_the_current_request_or_says_that_it_went(waldo):
    waldo.configure(context_tokens=12000)
    script = LongTask(80, FOXES)
    with talking(waldo, then=script) as talk:
        talk.say("", images=[{"type": "image/png", "data": PNG}])
    last = talk.model.requests[-1].text
    assert script.summaries and ("image_url" in last or "image left out" in last)


@pytest.mark.parametrize("earlier", ["hi", "some words of an earlier prompt " * 40], ids=["short", "long"])
def test_summaries_stay_rare_after_many_prompts(waldo, earlier):
    waldo.configure(context_tokens=12000)
    with talking(waldo, then="ok") as talk:
        for n in range(20):
            talk.say(f"{n} {earlier}")
        talk.model.then = script = LongTask(100, FOXES)
        talk.say("count foxes")
    assert script.summaries <= 6


def test_the_model_sees_the_users_command_whole_although_the_window_is_full(waldo):
    waldo.configure(context_tokens=12000)
    with talking(waldo, then="a long answer of many words " * 110) as talk:
        while not talk.of("notice"):
            talk.say("seq 1000 1060; echo fault-$((6*7)); seq 1000 1060", kind="shell")
            talk.say("fix that")
    assert "fault-42" in contents(talk.model.requests[-1], "tool")[-1]
