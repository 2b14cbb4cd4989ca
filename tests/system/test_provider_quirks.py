"""Servers that call themselves compatible with Chat Completions differ. Each of these ways is taken."""

import json

import pytest

from support.harness import call
from support.model import Broken, Error, Model, Raw
from support.wires import WIRES, render, sse
from support.wires import chat_chunk as chunk

ONE, TWO = '{"command": "echo one"}', '{"command": "echo two"}'
DONE = sse("[DONE]")
END = [chunk({}, "tool_calls"), DONE]


def piece(arguments=None, name=None, **fields):
    function = {key: value for key, value in {"name": name, "arguments": arguments}.items() if value is not None}
    return chunk({"tool_calls": [{**fields, "function": function}]})


def split(arguments, first, rest):
    return [piece(arguments[:9], "shell", **first), piece(arguments[9:], **rest)]


def both(first, second, rest=None):
    return [*split(ONE, first, rest or {}), *split(TWO, second, rest or {}), *END]


PLAIN = render("openai", {"calls": [call("shell", command="echo one"), call("shell", command="echo two")]})
WHOLE = [{"id": "a", "function": {"name": "shell", "arguments": text}} for text in (ONE, TWO)]
TWO_CALLS = {
    "no index": both({"id": "a"}, {"id": "b"}),
    "index always 0": both({"index": 0, "id": "a"}, {"index": 0, "id": "b"}, {"index": 0}),
    "no index or id": both({}, {}),
    "null index and id": both(*[{"index": None, "id": None}] * 3),
    "empty ids": both(*[{"index": 0, "id": ""}] * 3),
    "one id for all": both(*[{"index": 0, "id": "a"}] * 3),
    "a new id with each piece": both({"index": 0, "id": "a"}, {"index": 0, "id": "b"}, {"index": 0, "id": "c"}),
    "the name with each piece": both({"id": "a"}, {"id": "b"}, {"name": "shell"}),
    "the name and a new id with each piece": both({"id": "a"}, {"id": "b"}, {"id": "c", "name": "shell"}),
    "an empty name after the first piece": both({"id": "a"}, {"id": "b"}, {"name": ""}),
    "interleaved by index": [
        *(piece(text[:9], "shell", index=index + 5, id="a") for index, text in enumerate([ONE, TWO])),
        *(piece(text[9:], index=index + 5) for index, text in enumerate([ONE, TWO])),
        *END,
    ],
    "interleaved by id": [
        *(piece(text[:9], "shell", id=text) for text in (ONE, TWO)),
        *(piece(text[9:], id=text) for text in (ONE, TWO)),
        *END,
    ],
    "arguments as objects": [piece(json.loads(ONE), "shell"), piece(json.loads(TWO), "shell"), *END],
    "empty braces before the arguments": [piece("{}", "shell", id="a"), piece(ONE), piece(TWO, "shell"), *END],
    "the name after the id": [piece(id="a"), piece(ONE, "shell"), piece(TWO, "shell", id="b"), *END],
    "both in one delta": [chunk({"tool_calls": WHOLE}, "tool_calls"), DONE],
    "stop beside calls": [text.replace('"tool_calls"}', '"stop"}') for text in PLAIN],
    "empty choices and nulls": [chunk(), sse({"choices": None, "error": None}), chunk({"tool_calls": None}), *PLAIN],
    "comments and CRLF": [": ping\r\n\r\n" + text.replace("\n", "\r\n") for text in PLAIN],
    "no space after data": [text.replace("data: ", "data:") for text in PLAIN],
    "no blank lines": [text.removesuffix("\n") for text in PLAIN],
    "no DONE": PLAIN[:-1],
    "no finish reason": [*PLAIN[:-3], DONE],
    "no last line end": [*PLAIN[:-3], PLAIN[-3].rstrip()],
    "not streamed": [json.dumps({"choices": [{"message": {"tool_calls": WHOLE}, "finish_reason": "stop"}]}, indent=1)],
}


@pytest.mark.parametrize("quirk", TWO_CALLS)
def test_both_calls_run_and_pair_with_their_results(waldo, quirk):
    with Model(Raw(TWO_CALLS[quirk]), "done") as model:
        task = model.run(waldo)
    assert task.answer == "done" and not task.of("notice")
    asked, *results = model.requests[1].json["messages"][-3:]
    assert [json.loads(call["function"]["arguments"])["command"][5:] for call in asked["tool_calls"]] == ["one", "two"]
    assert "one" in results[0]["content"] and "two" in results[1]["content"]
    ids = [result["tool_call_id"] for result in results]
    assert ids == [call["id"] for call in asked["tool_calls"]] and all(ids) and ids[0] != ids[1]


def test_an_id_that_repeats_across_steps_is_replaced(waldo):
    with Model(*(Raw([piece(text, "shell", id="call_0"), *END]) for text in (ONE, TWO)), "done") as model:
        model.run(waldo)
    ids = [message["tool_call_id"] for message in model.requests[2].json["messages"] if message["role"] == "tool"]
    assert ids[0] == "call_0" != ids[1]


@pytest.mark.parametrize("arguments", [None, "", " ", {}])
def test_no_arguments_are_an_empty_object(waldo, workspace, arguments):
    (workspace / "seen").touch()
    with Model(Raw([piece(arguments, "list", id="a"), *END]), "done") as model:
        assert "seen" in model.run(waldo).results[0]["text"]


def test_malformed_arguments_go_back_as_an_error_in_a_valid_history(waldo):
    with Model(Raw([piece('{"command": ', "shell", id="a"), *END]), "done") as model:
        task = model.run(waldo)
    assert task.results[0]["failed"] and task.answer == "done"
    assert model.requests[1].json["messages"][-2]["tool_calls"][0]["function"]["arguments"] == "{}"


@pytest.mark.parametrize("provider", WIRES)
def test_a_stream_may_be_split_at_every_byte(waldo, provider):
    stream = "".join(render(provider, {"text": "naïve 😀"})).encode()
    with Model(Raw([bytes([byte]) for byte in stream])) as model:
        assert model.run(waldo, provider).answer == "naïve 😀"


@pytest.mark.parametrize(
    ("content", "answer", "thought"),
    [
        (list("\n<think>a < b</think>\n\nyes"), "yes", "a < b"),
        (["<th", "ing> and <think>x</think>"], "<thing> and <think>x</think>", ""),
        (["<"], "<", ""),
        ([[{"type": "text", "text": "parts"}]], "parts", ""),
    ],
)
def test_only_a_leading_think_block_is_reasoning(waldo, content, answer, thought):
    with Model(Raw([*(chunk({"content": text}) for text in content), chunk({}, "stop")])) as model:
        task = model.run(waldo)
    assert (task.answer, "".join(event["text"] for event in task.of("reasoning"))) == (answer, thought)


def test_bytes_that_are_not_text_are_replaced(waldo):
    with Model(Raw([b'data: {"choices":[{"delta":{"content":"a\xff\\ud83d\\u0000z"}}]}\n\n', DONE])) as model:
        assert model.run(waldo).answer == "a\ufffd\ufffd\ufffdz"


def test_reasoning_returns_in_the_fields_that_it_came_in(waldo):
    fragments = [{"type": "reasoning.text", "index": 0, **more} for more in ({"text": "a"}, {"text": "b"})]
    sealed = {"type": "reasoning.encrypted", "data": "x"}
    stream = [
        *(chunk({"reasoning": fragment["text"], "reasoning_details": [fragment]}) for fragment in fragments),
        chunk({"reasoning_details": [{"type": "reasoning.text", "index": 0, "signature": "s"}, sealed]}),
        piece(ONE, "shell", id="a", extra_content={"google": {"thought_signature": "t"}}),
    ]
    with Model(Raw(stream + END), "done") as model:
        model.run(waldo)
    sent = model.requests[1].json["messages"][-2]
    assert sent["reasoning"] == "ab" and "reasoning_content" not in sent
    assert sent["reasoning_details"] == [{"type": "reasoning.text", "index": 0, "text": "ab", "signature": "s"}, sealed]
    assert sent["tool_calls"][0]["extra_content"] == {"google": {"thought_signature": "t"}}


@pytest.mark.parametrize("how", ["stall", "reset", "close"])
def test_a_whole_reply_stands_however_its_response_ends(waldo, how):
    with Model(Broken(how, "whole", share=1), Error(400)) as model:
        assert model.run(waldo).answer == "whole"
