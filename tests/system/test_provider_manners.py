"""A server that refuses how a request is written gets it written its way, and is not made to refuse it twice."""

import itertools

import pytest

from support.agent import notices
from support.harness import call
from support.model import PNG, Error, Model


class Fussy(Model):
    """Refuses each request of which `objection` says something, and plays its steps for the others."""

    def __init__(self, objection, *steps, status=400):
        self.script, self.refused, self.taken = list(steps), [], []

        def step(request):
            words = objection(request.json)
            (self.refused if words else self.taken).append(request.json)
            return Error(status, words) if words else self.script.pop(0) if self.script else "done"

        super().__init__(then=step)


def calling(body):
    return [message for message in body["messages"] if message.get("tool_calls")]


def deepseek(body):
    replies = [message for message in body["messages"] if message["role"] == "assistant"]
    return any("reasoning_content" not in message for message in replies) and (
        "The `reasoning_content` in the thinking mode must be passed back to the API."
    )


def kimi(body):
    return any(not message.get("reasoning_content") for message in calling(body)) and (
        "thinking is enabled but reasoning_content is missing in assistant tool call message at index 2"
    )


def cerebras(body):
    return any("reasoning_content" in message for message in body["messages"]) and (
        "messages.2.assistant.reasoning_content: property 'messages.2.assistant.reasoning_content' is unsupported"
    )


def strict(body):
    detail = {"type": "extra_forbidden", "loc": ["body", "stream_options"], "msg": "Extra inputs are not permitted"}
    return "stream_options" in body and {"message": {"detail": [detail]}}


def mistral(body):
    for first, second in itertools.pairwise(message["role"] for message in body["messages"]):
        if (first, second) == ("tool", "user"):
            return "Unexpected role 'user' after role 'tool'"
        if first == second != "tool":
            return "Conversation roles must alternate user/assistant/user/assistant/..."
    return None


def short(body):
    return body["max_tokens"] > 4096 and f"max_tokens is too large: {body['max_tokens']}. It supports at most 4096"


def between(body):
    return body["max_tokens"] > 4000 and f"max_tokens (current value: {body['max_tokens']}) must be between 0 and 4000"


def google(body):
    return any("extra_content" not in message["tool_calls"][0] for message in calling(body)) and (
        "Function call is missing a thought_signature in functionCall parts. This is required for tools to work."
    )


STEPS = [{"reasoning": "hm", "calls": [call("list")]}, call("read", path="dot.png"), "", "", "done"]


@pytest.mark.parametrize("objection", [deepseek, kimi, cerebras, strict, mistral, short, between, google])
def test_a_server_gets_requests_its_way(waldo, workspace, objection):
    (workspace / "dot.png").write_bytes(PNG)
    with Fussy(objection, *STEPS, *STEPS) as model:
        first = model.run(waldo)
        refusals = len(model.refused)
        second = model.run(waldo, flags=["--continue"])
    assert (first.answer, second.answer) == ("done", "done")
    assert 1 <= refusals == len(model.refused) == len(notices(first, "retry")) <= 2
    assert "data:image/png" in str(model.taken[-1]) and str(model.taken[-1]).count("Your reply was empty") == 4


def test_a_template_may_refuse_with_a_500(waldo):
    with Fussy(mistral, "", "done", status=500) as model:
        assert model.run(waldo).answer == "done"
    assert len(model.refused) == 1


def test_an_older_azure_gets_the_older_name_of_the_limit(waldo):
    words = "Unrecognized request argument supplied: max_completion_tokens"
    with Fussy(lambda body: "max_completion_tokens" in body and words) as model:
        env = {"WALDO_PROVIDER": "azure", "WALDO_BASE_URL": f"{model.url}/openai/deployments/m?api-version=2024-06-01"}
        assert model.run(waldo, env=env | {"AZURE_API_KEY": "key"}).answer == "done"
    assert model.taken[0]["max_tokens"] == model.refused[0]["max_completion_tokens"]


def test_a_low_balance_shortens_replies_for_that_turn_alone(waldo):
    words = "This request requires more credits, or fewer max_tokens. You requested up to 8192 tokens, but can only "
    with Model(Error(402, words + "afford 3919."), then="done") as model:
        assert model.run(waldo).answer == model.run(waldo).answer == "done"
    assert [request.json["max_tokens"] for request in model.requests] == [8192, 3912, 8192]


def test_a_number_in_a_name_or_a_code_is_no_limit(waldo):
    with Model(Error(400, {"code": 1210, "message": "max_tokens is too large for large-2411"}), "done") as model:
        model.run(waldo)
    assert model.requests[1].json["max_tokens"] == 4096


def test_a_passing_fault_changes_nothing_in_the_request(waldo, workspace):
    (workspace / "dot.png").write_bytes(PNG)
    faults = [
        Error(500, "The provisioned deployment of this revision failed"),
        Error(500, "The server had an error while it ran llama-11b-vision"),
        Error(503, "Capacity is on a best-effort basis. Try later, or with fewer images"),
    ]
    with Model(call("read", path="dot.png"), *faults, "done") as model:
        assert model.run(waldo, flags=["--set", "reasoning=high", "--set", "model_retry_ms=0"]).answer == "done"
    assert len({request.body for request in model.requests[1:]}) == 1


@pytest.mark.parametrize(
    ("provider", "words"),
    [
        ("openai-responses", "Item 'rs_1' of type 'reasoning' was provided without its required following item."),
        ("anthropic", "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified."),
    ],
)
def test_earlier_reasoning_that_is_refused_is_left_out(waldo, provider, words):
    with Fussy(lambda body: "sealed0" in str(body) and words, STEPS[0]) as model:
        assert model.run(waldo, provider).answer == "done"
    assert len(model.refused) == 1


@pytest.mark.parametrize("name", ["deepseek-reasoner", "Kimi-K2.5"])
def test_reasoning_content_is_there_after_a_change_of_model(waldo, name):
    with Model(call("list"), "one") as other, Fussy(deepseek) as model:
        other.run(waldo, "anthropic")
        assert model.run(waldo, flags=["--continue", "--model", name]).answer == "done"
    assert not model.refused and calling(model.taken[0])[0]["reasoning_content"] == ""


def test_reasoning_content_is_there_after_a_compaction(waldo):
    steps = [{"reasoning": "hm", "calls": [call("shell", command=f"seq {n} 3000")]} for n in range(6)]
    waldo.configure(context_tokens=9000, model_summaries="no")
    with Fussy(deepseek, *steps) as model:
        task = model.run(waldo, flags=["--model", "deepseek-chat"])
    assert task.answer == "done" and notices(task, "compaction") and not model.refused


def effort_of(body):
    thinking = body.get("generationConfig", {}).get("thinkingConfig", {})
    disabled = body.get("thinking") == {"type": "disabled"} or body.get("think") is False
    found = [body.get("reasoning", {}).get("effort"), body.get("output_config", {}).get("effort"), body.get("think")]
    found += [body.get("reasoning_effort"), thinking.get("thinkingLevel", "").lower(), disabled and "none"]
    return next(filter(None, found), None)


@pytest.mark.parametrize(
    ("provider", "asked", "known", "words", "sent"),
    [
        ("openai-responses", "none", ["low"], "Unsupported value: '%s' is not supported with the 'm' model.", "low"),
        ("openai", "max", ["low", "high"], "'reasoning_effort' does not support '%s' with this model.", "high"),
        ("openai", "high", [], "Unrecognized request argument supplied: reasoning_effort (%s)", None),
        ("anthropic", "none", ["low"], '"thinking.type.disabled" is not supported for this model (%s)', "low"),
        ("gemini", "none", ["low"], "Thinking level %s is not supported for this model.", "low"),
        ("ollama", "high", [], '"m" does not support thinking (%s)', None),
    ],
)
def test_a_refused_level_of_reasoning_gives_way_to_the_nearest(waldo, provider, asked, known, words, sent):
    with Fussy(lambda body: effort_of(body) not in [*known, None] and words % effort_of(body)) as model:
        assert model.run(waldo, provider, flags=["--set", f"reasoning={asked}"]).answer == "done"
    assert effort_of(model.taken[0]) == sent and 1 <= len(model.refused) <= 2


def test_an_account_that_may_have_no_summaries_still_reasons(waldo):
    words = "Your organization must be verified to generate reasoning summaries."
    with Fussy(lambda body: "summary" in body["reasoning"] and words) as model:
        assert model.run(waldo, "openai-responses", flags=["--set", "reasoning=high"]).answer == "done"
    assert model.taken[0]["reasoning"] == {"effort": "high"}


def test_a_complaint_about_what_was_not_sent_is_final(waldo):
    with Fussy(lambda _: "no image, reasoning_effort or reasoning_content here") as model:
        assert model.run(waldo).returncode == 1
    assert len(model.refused) == 1


def test_complaints_that_undo_each_other_come_to_an_end(waldo):
    with Fussy(lambda body: deepseek(body) or cerebras(body), call("list")) as model:
        assert model.run(waldo).returncode == 1
    assert len(model.refused) <= 13
