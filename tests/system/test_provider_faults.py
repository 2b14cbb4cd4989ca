"""A fault ends in the right result or in a clear, resumable stop, and never runs a tool twice."""

import json
import signal
import socket

import pytest

from support.agent import notices
from support.harness import call, lengthening, wait_for
from support.model import KEY, Broken, Error, Model, Raw
from support.wires import WIRES, render, sse

STEPS = [call("shell", command="echo a >> log"), call("shell", command="echo b >> log"), "done"]
IN_STREAM = {
    "openai": sse({"error": {"message": "busy", "code": 502}}),
    "openai-responses": sse({"type": "response.failed", "response": {"error": {"code": "server_error"}}}),
    "anthropic": sse({"type": "error", "error": {"type": "overloaded_error", "message": "busy"}}, "error"),
    "gemini": sse({"error": {"code": 503, "message": "busy"}}),
    "ollama": '{"error": "busy"}\n',
}


@pytest.fixture(autouse=True)
def impatient(waldo):
    waldo.configure(model_retry_ms=0)


def faults(provider, step):
    unfinished = render(provider, {"text": "void", "calls": [call("shell", command="echo void >> log")]})
    unfinished = unfinished[: {"openai": -3, "anthropic": -2}.get(provider, -1)]
    return [
        *(Error(status) for status in (408, 429, 500, 529)),
        Error(502, b"<html>Bad Gateway</html>"),
        *(Broken(how, step, share) for how in ("reset", "close", "end") for share in (0, 0.3, 0.5)),
        Raw(unfinished),
        Raw([*unfinished, IN_STREAM[provider]]),
        Raw([*unfinished, "data: {oops\n\n", sse("[DONE]")]),
    ]


@pytest.mark.parametrize("provider", WIRES)
def test_every_fault_at_every_step_is_retried(waldo, workspace, provider):
    waldo.configure(model_retries=50)
    script = [each for step in STEPS for each in (*faults(provider, step), step)]
    with Model(*script) as model:
        task = model.run(waldo, provider)
    assert (task.returncode, task.answer, (workspace / "log").read_text()) == (0, "done", "a\nb\n")
    assert len(notices(task, "retry")) == len(script) - len(STEPS)
    assert len({request.body for request in model.requests}) == len(STEPS)


def test_a_stall_at_every_step_times_out(waldo, workspace):
    script = [
        each for step, share in zip(STEPS, (None, 0, 0.5), strict=True) for each in (Broken("stall", step, share), step)
    ]
    for seconds in lengthening(1):
        (workspace / "log").write_text("")
        with Model(*script) as model:
            task = model.run(waldo, flags=["--set", f"model_stall_seconds={seconds}"])
        if (stalls := sum("stalled" in text for text in notices(task, "retry"))) <= 3:
            break
    assert (stalls, task.answer, (workspace / "log").read_text()) == (3, "done", "a\nb\n")


@pytest.mark.parametrize("failing", range(len(STEPS)))
def test_a_lasting_fault_stops_resumably(waldo, workspace, failing):
    with Model(*STEPS[:failing], *[Error(503, "down for repair")] * 6, *STEPS[failing:]) as model:
        task = model.run(waldo)
        assert task.returncode == 1 and "HTTP 503: down for repair" in task.of("turn_ended")[0]["reason"]
        assert model.run(waldo, flags=["--continue"]).answer == "done"
    assert (workspace / "log").read_text() == "a\nb\n"


def test_retry_after_is_honoured(waldo):
    with Model(Error(429, headers={"Retry-After": "1"}), Error(503, headers={"retry-after-ms": "200"}), "ok") as model:
        assert model.run(waldo).answer == "ok"
    first, second, third = (request.time for request in model.requests)
    assert second - first >= 0.99 and third - second >= 0.19


@pytest.mark.parametrize(
    ("error", "remedy"),
    [
        (Error(401, f"Incorrect API key: {KEY}"), "Incorrect API key: [key]. Set OPENAI_API_KEY"),
        (Error(429, {"error": {"message": "no", "type": "insufficient_quota"}}), "add credit"),
        (Raw([sse({"error": {"message": "no", "code": 402}})]), "add credit"),
        (Raw([json.dumps({"error": {"message": "bad field", "type": "invalid_request_error"}})]), "bad field"),
        (Error(404, "no such model"), "Check the settings model"),
        (Error(429, headers={"Retry-After": "3600"}), "a wait of 3600 s"),
        (Error(307, b"", {"Location": "/v1/chat/completions"}), "HTTP 307"),
    ],
)
def test_what_waiting_cannot_mend_fails_at_once_with_the_remedy(waldo, error, remedy):
    with Model(error, then="never") as model:
        task = model.run(waldo)
    assert (task.returncode, len(model.requests)) == (1, 1)
    assert remedy in task.of("turn_ended")[0]["reason"] and KEY not in task.stdout + task.stderr + waldo.log()


def test_a_server_that_is_not_running_is_named(waldo):
    with Model() as model, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))  # so that no other test takes the port
        model.url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        task = model.run(waldo)
    assert task.returncode == 1 and len(notices(task, "retry")) == 2
    assert model.url in (reason := task.of("turn_ended")[0]["reason"]) and "server is running" in reason


def test_a_connection_that_went_stale_is_replaced_quietly(waldo):
    with Model("one", "two", Broken("close", share=None), "three") as model:
        model.run(waldo)
        model.hang_up()
        tasks = [model.run(waldo), model.run(waldo)]
    assert [(task.answer, task.of("notice")) for task in tasks] == [("two", []), ("three", [])]


def test_an_overflow_teaches_the_window(waldo):
    overflow = Error(400, {"error": {"type": "exceed_context_size_error", "message": "too big", "n_ctx": 6000}})
    with Model(call("shell", command="seq 5000"), overflow, then="done") as model:
        task = model.run(waldo)
    assert task.answer == "done" and task.of("usage")[-1]["context_size"] == 6000
    assert model.requests[-1].json["max_tokens"] == 1500


def test_a_reply_past_the_limit_is_refused(waldo):
    with Model(
        Raw([sse({"choices": [{"delta": {"tool_calls": [{"id": "a", "function": {"arguments": "x" * 2**20}}]}}]})] * 9)
    ) as model:
        assert "over 8 MiB" in model.run(waldo).of("turn_ended")[0]["reason"]


def test_an_interrupt_closes_the_connection(waldo):
    with Model(Broken("stall"), "done") as model, waldo.spawn("run", "go", env=model.env()) as client:
        wait_for(lambda: model.requests)
        client.send_signal(signal.SIGINT)
        assert client.wait() == 130
        wait_for(lambda: model.abandoned)
        assert model.run(waldo, flags=["--continue"]).answer == "done"


def fallback_to(model):
    return {
        "WALDO_FALLBACK_PROVIDER": "anthropic",
        "WALDO_FALLBACK_BASE_URL": model.url,
        "WALDO_FALLBACK_MODEL": "spare",
        "ANTHROPIC_API_KEY": "the-spare-key",
    }


def test_the_breaker_moves_to_the_fallback_and_stays_open(waldo, workspace):
    with Model(STEPS[0], then=Error(503)) as first, Model(STEPS[1], then="done") as spare:
        task = first.run(waldo, env=fallback_to(spare))
        later = first.run(waldo, env=fallback_to(spare))
    assert (task.answer, later.answer, (workspace / "log").read_text()) == ("done", "done", "a\nb\n")
    assert len(first.requests) == 1 + 3 and "anthropic/spare" in notices(later, "fallback")[0]
    assert KEY not in repr(spare.requests) and "the-spare-key" not in repr(first.requests)


def test_a_bad_key_is_not_hidden_by_the_fallback(waldo):
    with Model(Error(401)) as first, Model("done") as spare:
        assert first.run(waldo, env=fallback_to(spare)).returncode == 1
    assert not spare.requests


def test_turns_at_once_do_not_cross(waldo):
    with Model(then=lambda request: request.json["messages"][-1]["content"].split()[-1]) as model:
        clients = [waldo.spawn("run", f"say {number}", env=model.env()) for number in range(12)]
        assert [client.communicate()[0].strip() for client in clients] == [str(number) for number in range(12)]
