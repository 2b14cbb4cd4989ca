"""What turns and conversations cost, and the limits on that. All prices here are made up."""

import json
import os
import re
import signal
import sqlite3

import pytest

from support.adapters import drive_editor
from support.harness import Task, call, wait_for
from support.hosted import hosted
from support.model import Broken, Error, Model, Raw
from support.terminal import chat, say
from support.web import serving
from support.wires import chat_chunk, sse

PRICES = {"WALDO_PRICES": "scripted 1000 10000"}
DIME = {"usage": {"input": 50, "cached": 0, "output": 5}}  # at those prices
STEP = {"calls": [call("shell", command="echo $RANDOM")], **DIME}
DONE = {"text": "done", **DIME}


def run(waldo, *args):
    done = waldo("run", "--json", *args, "go")
    return Task(done.returncode, done.stdout, done.stderr)


def ended(task):
    return task.of("turn_ended")[0]


def bill(cost, priced, unpriced=0):
    return {"cost": cost, "priced_replies": priced, "unpriced_replies": unpriced}


def totals(waldo):
    return [session["total"] for session in json.loads(waldo("sessions", "--json").stdout)["sessions"]]


def reporting(cost):
    usage = {"prompt_tokens": 50, "completion_tokens": 5, "cost": cost}
    return Raw([chat_chunk({"content": "done"}, "stop"), chat_chunk(usage=usage), sse("[DONE]")])


def test_cached_tokens_and_long_requests_have_their_own_prices(waldo):
    def reply(fresh):
        usage = {"input_tokens": fresh, "cache_read_input_tokens": 10_000, "cache_creation_input_tokens": 2000}
        events = [
            {"type": "message_start", "message": {"usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "done"}},
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 100}},
            {"type": "message_stop"},
        ]
        return Raw([sse(event, event["type"]) for event in events])

    tier = {"tier": {"size": 100_000}, "input": 6, "output": 20, "cache_read": 0.6, "cache_write": 7.5}
    cost = {"input": 3, "output": 15, "cache_read": 0.3, "cache_write": 3.75, "tiers": [tier]}
    catalogue = {"anthropic": {"models": {"m": {"id": "m", "cost": cost}}}}
    with hosted(waldo, "ANTHROPIC_API_KEY", *map(reply, (88_000, 88_001, 88_001)), documents={"/api.json": catalogue}):
        waldo("models", check=True)
        usages = [run(waldo, "-m", "m", *flags).of("usage")[0] for flags in ((), (), ("--set", "prices=m 1 $2 .5"))]
    assert usages[0]["cache_write_tokens"] == 2000
    assert [usage["cost"] for usage in usages] == [
        88_000 * 3 + 3000 + 7500 + 1500,
        88_001 * 6 + 6000 + 15_000 + 2000,
        88_001 + 5000 + 2000 + 200,
    ]


def test_a_reported_cost_wins_and_an_unknown_price_is_not_zero(waldo):
    with Model(reporting(0.25), DONE, DONE) as model:
        first = model.run(waldo, env=PRICES)
        unknown = model.run(waldo, flags=["--continue"])
        assert "at least $0.25" in waldo("sessions").stdout
        model.run(waldo)
    assert ended(first)["bill"] == bill(250_000, 1)
    assert not unknown.of("usage")[0]["priced"] and ended(unknown)["total"] == bill(250_000, 1, 1)
    assert " unknown " in waldo("sessions").stdout and "$0.00" not in waldo("sessions").stdout


def test_a_gateway_that_reports_no_cost_does_not_lift_a_limit(waldo):
    with Model(then=reporting(0)) as model:
        assert ended(model.run(waldo, env=PRICES))["bill"] == bill(100_000, 1)
        assert ended(model.run(waldo))["bill"] == bill(0, 1)


def test_sub_agents_summaries_and_the_fallback_are_counted_at_their_prices(waldo):
    task = {"calls": [call("task", prompt="look")], **DIME}
    with Model(task, DONE, DONE, DONE, Error(503)) as model, Model(DONE) as spare:
        env = {"WALDO_PRICES": "scripted 1000 10000, spare 2000 20000"}
        waldo.configure(fallback_base_url=spare.base_url(), fallback_model="spare", model_retries=0)
        with chat(waldo, model, env=env) as terminal:
            say(terminal, "go", "This turn cost $0.30.")
            say(terminal, "/compact", "This turn cost $0.10, and the conversation $0.40.")
            assert "tokens · $0.60 · " in say(terminal, "more", "This turn cost $0.20, and the conversation $0.60.")
            shown = say(terminal, "/cost", "sub-agents")
    assert re.search(r"last turn .* \$0.20\nconversation .* \$0.60\n  sub-agents .* \$0.10\n", shown)


def test_the_total_outlives_its_events_a_rewind_and_a_killed_turn(waldo):
    with Model(DONE, DONE, STEP, Broken("stall")) as model:
        session = model.run(waldo, env=PRICES).session
        waldo("stop")
        with sqlite3.connect(waldo.dir / "hands.db") as store:
            store.execute("DELETE FROM events")
        assert ended(model.run(waldo, flags=["--continue"], env=PRICES))["total"] == bill(200_000, 2)
        waldo("sessions", "rewind", session, check=True)
        with waldo.spawn("run", "--json", "--resume", session, "go", env=model.env() | PRICES) as running:
            wait_for(lambda: "tool_result" in running.stdout.readline())
            os.kill(waldo.status()["hands_pid"], signal.SIGKILL)
        assert bill(300_000, 3) in totals(waldo)
        with chat(waldo, model, "--resume", session) as terminal:
            terminal.expect(" · $0.30")


@pytest.mark.parametrize("limit", ["0.25", "$.3"])
def test_a_turn_stops_at_its_limit_and_can_be_resumed(waldo, limit):
    with Model(*[STEP] * 5, DONE) as model:
        stopped = model.run(waldo, flags=["--max-cost", limit], env=PRICES)
        assert stopped.returncode == 3 and len(model.requests) == len(stopped.results) == 3
        assert "$0.30 spent (--max-cost" in stopped.stderr and "waldo run --resume" in stopped.stderr
        assert model.run(waldo, flags=["--max-cost", limit, "--continue"], env=PRICES).answer == "done"


def test_a_sub_agent_spends_from_the_turns_limit(waldo):
    with Model({"calls": [call("task", prompt="look")], **DIME}, then=STEP) as model:
        assert model.run(waldo, flags=["--max-cost", "0.3"], env=PRICES).returncode == 3
    assert len(model.requests) == 3


def test_a_conversation_stops_at_its_limit_across_turns(waldo):
    waldo.configure(max_conversation_cost="$0.20")
    with Model(then=DONE) as model:
        tasks = [model.run(waldo, flags=flags, env=PRICES) for flags in ([], ["-c"], ["-c"], [])]
        assert [task.returncode for task in tasks] == [0, 0, 3, 0] and len(model.requests) == 3
        lifted = ["--resume", tasks[0].session, "--max-conversation-cost", "none"]
        assert model.run(waldo, flags=lifted, env=PRICES).answer == "done"


def test_a_limit_with_an_unknown_price_sends_nothing(waldo):
    with Model(then=DONE) as model:
        refused = model.run(waldo, flags=["--max-cost", "5"])
        assert refused.returncode == 1 and "`prices = scripted INPUT OUTPUT`" in refused.stderr
        spare = PRICES | {"WALDO_FALLBACK_MODEL": "spare"}
        assert "price of spare is unknown" in model.run(waldo, flags=["--max-cost", "5"], env=spare).stderr
        assert not model.requests
        assert model.run(waldo).answer == "done"
        partly = model.run(waldo, flags=["-c", "--max-conversation-cost", "5"], env=PRICES)
        assert partly.returncode == 1 and "unknown price" in partly.stderr
        waldo("config", "set", "prices", "scripted 3 15", check=True)
        assert model.run(waldo, flags=["-c", "--max-cost", "5"]).answer == "done"


def test_a_limit_of_zero_allows_only_a_free_model(waldo):
    with Model(then=DONE) as model:
        assert model.run(waldo, flags=["--max-cost", "0"], env=PRICES).returncode == 3 and not model.requests
        assert model.run(waldo, flags=["--max-cost", "0"], env={"WALDO_PRICES": "scripted 0 0"}).answer == "done"


def test_a_limit_waits_for_the_prices_in_a_hosted_listing(waldo):
    listing = {"data": [{"id": "m", "pricing": {"prompt": "0.001", "completion": "0.01"}}]}
    with hosted(waldo, "OPENAI_API_KEY", then=STEP, documents={"/v1/models": listing}) as model:
        assert run(waldo, "-m", "m", "--max-cost", "0.2").returncode == 3
    assert len(model.requests) == 2


def test_a_router_is_trusted_to_report_its_cost_until_it_does_not(waldo):
    with hosted(waldo, "OPENROUTER_API_KEY", reporting(0.01), then=STEP) as model:
        assert ended(run(waldo, "--max-cost", "1"))["bill"] == bill(10_000, 1)
        assert "price of openrouter/auto is unknown" in run(waldo, "--max-cost", "1").stderr
    assert len(model.requests) == 2


def test_an_amount_that_cannot_be_understood_is_refused(waldo):
    with Model(then=DONE) as model:
        for amount in "0,50", "-1", "5 EUR", "1e3", "$":
            done = model.run(waldo, flags=[f"--max-cost={amount}"], env=PRICES)
            assert done.returncode == 2 and "takes dollars" in done.stderr, amount
        for env in {"WALDO_MAX_COST": "five"}, {"WALDO_PRICES": "scripted 3"}, {"WALDO_PRICES": "scripted 3 1,50"}:
            done = model.run(waldo, env=env)
            assert done.returncode and "takes" in done.stderr, env
    assert not model.requests


def test_the_way_to_go_on_says_that_the_limit_must_be_given_again(waldo):
    with Model(STEP, STEP) as model:
        by_flag = waldo("run", "--max-cost", "0.05", "go", env=model.env() | PRICES)
        waldo.configure(max_cost="0.05")
        by_file = waldo("run", "go", env=model.env() | PRICES)
    assert re.search(r"--resume \w+` and the flags that you gave now\n", by_flag.stderr)
    assert re.search(r"--resume \w+`\n", by_file.stderr)


def test_an_editor_and_the_server_take_the_flags_that_a_limit_names(waldo):
    for command in "acp", "serve":
        refused = waldo(command, "--max-cost", "much")
        assert refused.returncode == 2 and "--max-cost takes dollars" in refused.stderr
    with Model(STEP, STEP) as model:
        env = model.env() | PRICES
        assert drive_editor(waldo, env=env, flags=["--max-cost", "0.05"])["stopReason"] == "max_turn_requests"
        with serving(waldo, env=env, flags=("--max-conversation-cost", "0.05")) as server:
            assert server.finish(server.start())[-1]["ending"] == "limit"
    assert len(model.requests) == 2
