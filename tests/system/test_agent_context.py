"""No request is larger than the model's window, and what matters survives compaction."""

import pytest

from support.agent import LongTask, asks_for_summary, assert_well_formed, contents, notices, reason, shell
from support.harness import SANITIZED, call
from support.model import Error, Model
from support.processes import own_kib

WINDOW = 8192
REPLY = WINDOW // 4
OVERFLOW = Error(400, {"error": {"message": "too long", "code": "context_length_exceeded"}})
WORDS = "yes the quick brown fox jumps over the lazy dog {step} | head -n "


@pytest.fixture(autouse=True)
def small_window(waldo):
    waldo.configure(context_tokens=WINDOW, max_steps=0)


def assert_all_fit(model):
    """At four bytes to a token, with the JSON counted too."""
    for request in model.requests:
        assert len(request.body) / 4 <= WINDOW - REPLY
        assert_well_formed(request)


def test_a_thousand_steps_fit_a_small_window_in_flat_memory(waldo):
    waldo("start", check=True)
    brain, memory = waldo.status()["brain_pid"], []
    script = LongTask(1000, WORDS + "10", lambda _: memory.append(own_kib(brain)))
    with Model(call("plan", steps=["count every sheep"]), then=script) as model:
        task = model.run(waldo, prompt="count the sheep of Wales", timeout=600)
    assert task.answer == "finished" and len(task.results) == 1001 and script.summaries > 10
    assert_all_fit(model)
    for request in model.requests[1:]:
        assert "count the sheep of Wales" in request.text
        assert asks_for_summary(request) or "count every sheep" in request.text
    assert "SUMMARY" in contents(model.requests[-1], "user")[0]
    assert "dog 1000" in contents(model.requests[-1], "tool")[-1]
    assert SANITIZED or memory[-1] - memory[500] < 512


def test_old_output_is_trimmed_before_anything_is_summarised(waldo):
    script = LongTask(6, WORDS + "80")
    with Model(then=script) as model:
        task = model.run(waldo)
    first, *_, last = contents(model.requests[-1], "tool")
    assert "left out to save context" in first and last.count("dog 6") == 80
    assert not script.summaries and notices(task, "compaction")
    assert_all_fit(model)


@pytest.mark.parametrize(
    "step",
    [
        shell("seq 1000000"),
        [shell(f"yes é{n} | head -c 15000") for n in range(12)],
        call("write", path="big", content="word " * 20_000),
        {"text": "word " * 20_000, "calls": [shell("true")]},
    ],
    ids=["output", "outputs", "arguments", "text"],
)
def test_one_step_larger_than_the_window_is_cut_to_fit(waldo, step):
    with Model(step, then=LongTask(0, "")) as model:
        assert model.run(waldo).answer == "finished"
    assert "left out to save context" in model.requests[-1].text
    assert_all_fit(model)


def test_a_file_is_read_in_pages_that_fit(waldo, workspace):
    (workspace / "long.txt").write_text("a line of some ordinary words\n" * 5000)
    with Model(call("read", path="long.txt"), "done") as model:
        model.run(waldo)
    (page,) = contents(model.requests[1], "tool")
    assert "offset" in page and "left out" not in page


def test_a_prompt_larger_than_the_window_is_refused_and_spoils_nothing(waldo):
    with Model("one", "two") as model:
        model.run(waldo)
        task = model.run(waldo, flags=["--continue"], input="word " * 20_000)
        assert task.returncode == 1 and "Save the text in a file" in reason(task)
        assert model.run(waldo, flags=["--continue"]).answer == "two"
    assert "word word" not in model.requests[1].text


def test_a_window_too_small_for_the_tools_names_the_remedy(waldo):
    task = waldo.play("never", env={"WALDO_CONTEXT_TOKENS": 1024})
    assert task.returncode == 1 and "context_tokens" in reason(task)


def test_the_servers_own_count_corrects_the_estimate(waldo):
    script, counts = LongTask(40, WORDS + "5"), []

    def dense(request):
        counts.append(len(request.body) // 2)
        step = script(request)
        return {"usage": {"input": counts[-1]}, **({"text": step} if isinstance(step, str) else {"calls": [step]})}

    with Model(then=dense) as model:
        assert model.run(waldo).answer == "finished"
    assert max(counts) <= (WINDOW - REPLY) * 1.05


def test_an_overflow_leads_to_compaction_and_one_retry(waldo):
    steps = [shell(WORDS.format(step=step) + "30") for step in range(3)]
    with Model(*steps, OVERFLOW, then=LongTask(0, "")) as model:
        task = model.run(waldo)
    assert task.answer == "finished" and len(task.results) == 3
    assert len(model.requests[-1].body) < len(model.requests[3].body) - 2000


def test_the_user_is_told_when_an_overflow_cuts_the_prompt(waldo):
    with Model(OVERFLOW, "done") as model:
        task = model.run(waldo, prompt="1 2 3 " * 800)
    assert task.answer == "done" and "out of the prompt" in notices(task, "compaction")[0]


def test_a_second_overflow_ends_the_turn(waldo):
    with Model(shell("true"), then=OVERFLOW) as model:
        task = model.run(waldo)
    assert task.returncode == 1 and "even after compaction" in reason(task) and len(model.requests) == 3


def test_a_digest_stands_in_when_the_model_gives_no_summary(waldo):
    script = LongTask(60, WORDS + "3")
    with Model(then=lambda request: Error(400) if asks_for_summary(request) else script(request)) as model:
        assert model.run(waldo).answer == "finished"
    assert "Called shell" in contents(model.requests[-1], "user")[0]
    assert_all_fit(model)


def test_the_mock_spends_no_entry_on_a_summary(waldo):
    task = waldo.play(*[shell(WORDS.format(step=step) + "3") for step in range(60)], "done")
    assert len(task.results) == 60 and any("Summarised" in text for text in notices(task, "compaction"))


def test_a_compacted_conversation_resumes_as_it_was_sent(waldo):
    with Model(then=LongTask(60, WORDS + "3")) as model:
        model.run(waldo)
        before = model.requests[-1].json["messages"]
        waldo("stop")
        model.run(waldo, flags=["--continue"], env={"WALDO_CONTEXT_TOKENS": 2 * WINDOW})
    assert "SUMMARY" in before[1]["content"] and model.requests[-1].json["messages"][: len(before)] == before


def test_signed_reasoning_is_dropped_once_what_it_was_bound_to_changes(waldo):
    steps = [{"reasoning": "hmm", "calls": [shell(WORDS.format(step=step) + "80")]} for step in range(6)]
    with Model(*steps, "done") as model:
        model.run(waldo, "anthropic")
    trimmed = next(request for request in model.requests if "left out" in request.text)
    assert "signature" in model.requests[1].text and "signature" not in trimmed.text
