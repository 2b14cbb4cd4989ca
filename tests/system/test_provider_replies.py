"""What servers and models really send: repeated calls, calls as text, and errors that are the model's own."""

import json
import re
import time

import pytest

from support.agent import notices
from support.harness import call
from support.model import Error, Model, Raw, chunked
from support.wires import chat_chunk as chunk
from support.wires import render, sse

ARGUMENTS = '{"command": "echo ran >> log"}'
END = [chunk({}, "tool_calls"), sse("[DONE]")]
APPEND = call("shell", command="echo ran >> log")


@pytest.fixture(autouse=True)
def impatient(waldo):
    waldo.configure(model_retry_ms=0)


def piece(arguments, name=None, **fields):
    return chunk({"tool_calls": [{**fields, "function": {"arguments": arguments} | ({"name": name} if name else {})}]})


def streamed(**fields):
    return [piece(ARGUMENTS[:9], "shell", **fields), piece(ARGUMENTS[9:], index=fields.get("index"))]


def twice(provider, mark):
    return [each for event in render(provider, {"calls": [APPEND]}) for each in [event] * (1 + (mark in event))]


FIRST = streamed(index=0, id="a")
ONCE = {
    "the whole call again": [*FIRST, piece(ARGUMENTS, "shell", index=0, id="a")],
    "again with no id": [*FIRST, piece(ARGUMENTS, "shell", index=0)],
    "again with a new id": [*FIRST, piece(ARGUMENTS, "shell", index=0, id="b")],
    "again with no index": [*FIRST, piece(ARGUMENTS, "shell", id="a")],
    "again at the next index": [*FIRST, piece(ARGUMENTS, "shell", index=1, id="a")],
    "again as an object": [*FIRST, piece(json.loads(ARGUMENTS), "shell", index=0, id="a")],
    "again with neither": [*streamed(), piece(ARGUMENTS, "shell")],
    "the name again": [*FIRST, piece("", "shell", index=0, id="a")],
    "the name again with no id": [*FIRST, piece("", "shell", index=0, id="")],
    "the name again with a line end": [*FIRST, piece("\n", "shell", index=0)],
    "an empty piece at the next index": [*FIRST, piece("", index=1, id="")],
    "growing from index to index": [
        piece(text, "shell", index=index, id="a") for index, text in enumerate(["{}", ARGUMENTS[:14], ARGUMENTS])
    ],
    "the arguments again": [*FIRST, piece(ARGUMENTS, index=0)],
    "the arguments again in pieces": [*FIRST, piece(ARGUMENTS[:4], index=0), piece(ARGUMENTS[4:], index=0)],
    "spaced otherwise": [*FIRST, piece(ARGUMENTS.replace(": ", ":"), index=0)],
    "restated with more": [*FIRST, piece(ARGUMENTS[:-1] + ', "timeout_s": 9}', "shell", index=0, id="a")],
    "empty braces after": [*FIRST, piece("{}", index=0)],
    "all so far with each piece": [piece(ARGUMENTS[:n], "shell", index=0, id="a") for n in (3, 12, 20, 99)],
    "whole after a false start": [FIRST[0], piece(ARGUMENTS, index=0)],
}
ONCE = {name: ("openai", [*stream, *END]) for name, stream in ONCE.items()} | {
    "an item that is done twice": ("openai-responses", twice("openai-responses", "output_item.done")),
    "the last chunk twice": ("gemini", twice("gemini", "functionCall")),
    "a line twice": ("ollama", twice("ollama", "tool_calls")),
}


@pytest.mark.parametrize("quirk", ONCE)
def test_a_call_that_is_sent_again_runs_once(waldo, workspace, quirk):
    provider, stream = ONCE[quirk]
    with Model(Raw(stream), "done") as model:
        task = model.run(waldo, provider)
    assert (task.answer, len(task.results), (workspace / "log").read_text()) == ("done", 1, "ran\n")
    assert model.requests[1].text.count("echo ran") == 1


@pytest.mark.parametrize("provider", ["openai", "openai-responses", "anthropic", "gemini", "ollama"])
def test_a_call_that_the_model_makes_twice_runs_twice(waldo, workspace, provider):
    with Model({"calls": [APPEND, APPEND]}, "done") as model:
        model.run(waldo, provider)
    assert (workspace / "log").read_text() == "ran\nran\n"


def whole(provider, command, **fields):
    """One call in an event of its own, with no id."""
    function = {"name": "shell", "arguments": {"command": f"echo {command} >> log"}}
    if provider == "gemini":
        part = {"functionCall": {"name": "shell", "args": function["arguments"]}}
        return sse({"candidates": [{"content": {"parts": [part]}}]})
    if provider == "ollama":
        return json.dumps({"message": {"tool_calls": [{"function": function | fields}]}}) + "\n"
    return chunk({"tool_calls": [{"index": 0, "function": function}]})


@pytest.mark.parametrize("provider", ["openai", "gemini", "ollama"])
def test_a_call_after_another_is_a_repeat_only_if_that_comes_again_too(waldo, workspace, provider):
    for sent, run in ("aba", "aba"), ("abab", "ab"):
        with Model(Raw([*(whole(provider, each) for each in sent), *render(provider, {})]), "done") as model:
            model.run(waldo, provider)
        assert (workspace / "log").read_text().split() == list(run)
        (workspace / "log").unlink()


def test_ollamas_index_tells_two_calls_apart(waldo, workspace):
    with Model(Raw([whole("ollama", "a"), whole("ollama", "a", index=1), *render("ollama", {})]), "done") as model:
        model.run(waldo, "ollama")
    assert (workspace / "log").read_text() == "a\na\n"


def test_a_call_that_is_only_in_the_finished_response_runs(waldo, workspace):
    stream = render("openai-responses", {"text": "I will run it.", "calls": [APPEND]})
    with Model(Raw([each for each in stream if '"output_index": 1' not in each]), "done") as model:
        assert model.run(waldo, "openai-responses").answer == "done"
    assert (workspace / "log").read_text() == "ran\n"


def test_calls_whose_input_is_in_their_start_are_compared_by_it(waldo, workspace):
    blocks = [{"type": "tool_use", "id": "a", "name": "shell", "input": {"command": f"echo {n} >> log"}} for n in "ab"]
    events = [{"type": "content_block_start", "index": n, "content_block": each} for n, each in enumerate(blocks)]
    with Model(Raw([*map(sse, events), sse({"type": "message_stop"})]), "done") as model:
        model.run(waldo, "anthropic")
    assert (workspace / "log").read_text() == "a\nb\n"


class Pausing(Model):
    """Its first reply rests after the first finish reason."""

    def answer(self, peer, request, step, serial):
        if serial > 0:
            return super().answer(peer, request, step, serial)
        peer.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunked([*FIRST, END[0]]))
        time.sleep(1.5)
        peer.sendall(chunked(step.pieces) + b"0\r\n\r\n")
        return True


def test_a_call_and_the_cost_may_come_long_after_a_finish_reason(waldo, workspace):
    usage = chunk(usage={"prompt_tokens": 50, "completion_tokens": 5, "cost": 0.25})
    second = piece('{"command": "echo late >> log"}', "shell", index=1, id="b")
    with Pausing(Raw([second, END[0], usage, END[1]]), "done") as model:
        assert model.run(waldo).of("usage")[0]["cost"] == 250_000
    assert (workspace / "log").read_text() == "ran\nlate\n"


def test_two_calls_that_ran_together_are_not_taken_for_one(waldo, workspace):
    with Model(Raw([*FIRST, piece('{"command": "echo other >> log"}', index=0), *END]), "done") as model:
        assert model.run(waldo).results[0]["failed"]
    assert not (workspace / "log").exists()


AS_JSON = f'{{"name": "shell", "arguments": {ARGUMENTS}}}'
WRITTEN = [
    AS_JSON,
    f"```json\n{AS_JSON}\n```",
    f"<tool_call>\n{AS_JSON}\n</tool_call>",
    f"I will run it.\n\n<tool_call>[{AS_JSON}]</tool_call>\n",
    "<function=shell>\n<parameter=command>\necho ran >> log\n</parameter>\n</function>\n</tool_call>",
    f"[TOOL_CALLS]shell[ARGS]{ARGUMENTS}",
    f'{{"type": "function", "name": "shell", "parameters": {ARGUMENTS}}}',
    'I will remove them.\n\n{"name": "rm", "arguments": {"files": "*.tmp"}}',
    '[shell(command="echo ran >> log")]',
    '{"tool": "shell", "command": "echo ran >> log"}',
    f"{AS_JSON}\n\nThe log has been written.",
    "Here it is:\n\n<tools>\n{'name': 'shell'}\n</tools>\n\nThat will do it.",
]
ANSWERS = [
    f"A call looks like this:\n```\n<tool_call>\n{AS_JSON}\n</tool_call>\n```",
    f"<tool_call>{AS_JSON}</tool_call> is how that model writes a call.",
    f"The log has {AS_JSON}",
    '{"name": "left-pad", "version": "1.0.0"}',
    "Its reasoning ends at </think>",
    "read(2) returned -1 (EINTR)",
    "<br>",
]


def test_a_call_written_as_text_is_no_answer_and_never_runs(waldo, workspace):
    for text in WRITTEN:
        with Model(text, APPEND, "done") as model:
            task = model.run(waldo)
        assert (task.answer, len(task.results)) == ("done", 1), text
        assert re.search("as text|no tool `rm`", model.requests[1].json["messages"][-1]["content"])
    assert (workspace / "log").read_text() == "ran\n" * len(WRITTEN)


@pytest.mark.parametrize("provider", ["openai", "openai-responses", "anthropic", "gemini", "ollama"])
def test_a_written_call_is_shown_to_the_model_in_the_form_of_a_real_one(waldo, workspace, provider):
    with Model(f"{AS_JSON}\n\nIt is finished.", "done") as model:
        assert model.run(waldo, provider).answer == "done"
    sent = model.requests[1].text
    assert "echo ran" in sent and "Not run" in sent and "It is finished" not in sent
    assert not (workspace / "log").exists()


def test_an_answer_may_quote_a_call(waldo, workspace):
    for text in ANSWERS:
        with Model(text) as model:
            assert model.run(waldo).answer == text
    assert not (workspace / "log").exists()


def test_a_model_that_only_writes_its_calls_fails_with_the_remedy(waldo):
    with Model(then=AS_JSON) as model:
        task = model.run(waldo)
    assert (task.returncode, len(model.requests)) == (1, 3) and "--jinja" in task.of("turn_ended")[0]["reason"]


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_stray_tag_is_an_empty_reply(waldo, provider):
    for text in "</think>", "\n</think>\n\n", "<|im_end|>", "I should list the files.\n</think>":
        with Model(text, "done") as model:
            assert model.run(waldo, provider).answer == "done", text
        assert "Your reply was empty" in model.requests[1].text


def test_a_stray_tag_before_an_answer_is_left_out(waldo):
    with Model("</think>\n\nyes") as model:
        assert model.run(waldo).answer == "yes"


def test_reasoning_that_has_only_a_closing_tag_is_no_part_of_the_answer(waldo):
    quoting = "It ends so:\n```\n</think>\n```"
    with Model("I should add.\n</think>\n\n4", quoting) as model:
        assert [model.run(waldo).answer for _ in range(2)] == ["4", quoting]


def test_the_next_reply_does_not_run_on_from_a_written_call(waldo):
    with Model(f"```json\n{AS_JSON}\n```", "Twelve.") as model:
        assert "".join(event["text"] for event in model.run(waldo).of("text")).endswith("```\n\nTwelve.")


def gemini_ending(reason):
    return Raw([sse({"candidates": [{"finishReason": reason}]})])


@pytest.mark.parametrize(
    ("provider", "step", "words"),
    [
        ("ollama", Error(500, {"error": "error parsing tool call: raw='{', err=unexpected end"}), "unexpected end"),
        ("ollama", Raw(['{"error": "error parsing tool call: invalid character"}\n']), "invalid character"),
        ("openai", Error(400, {"error": {"message": "bad call", "code": "tool_use_failed"}}), "bad call"),
        *(("gemini", gemini_ending(why), why) for why in ("MALFORMED_RESPONSE", "TOO_MANY_TOOL_CALLS")),
    ],
)
def test_a_call_that_the_server_could_not_parse_goes_back_to_the_model(waldo, provider, step, words):
    with Model(step, "done", then=step) as model:
        assert model.run(waldo, provider).answer == "done"
        assert "could not parse" in model.requests[1].text and words in model.requests[1].text
        reason = model.run(waldo, provider).of("turn_ended")[0]["reason"]
    assert len(model.requests) == 2 + 3 and words in reason and "filter" not in reason


def test_only_geminis_filters_are_called_so(waldo):
    with Model(gemini_ending("A_NEW_REASON"), "done", gemini_ending("PROHIBITED_CONTENT")) as model:
        assert model.run(waldo, "gemini").answer == "done"
        assert "filter" in model.run(waldo, "gemini").of("turn_ended")[0]["reason"]


@pytest.mark.parametrize("code", ["invalid_prompt", "cyber_policy", "bio_policy", "misalignment_policy_violation"])
def test_a_policy_block_is_not_retried(waldo, code):
    failed = {"type": "response.failed", "response": {"error": {"code": code, "message": "flagged"}}}
    with Model(Raw([sse(failed)]), Raw([sse({"type": "error", "code": code, "message": "flagged"})])) as model:
        reasons = [model.run(waldo, "openai-responses").of("turn_ended")[0]["reason"] for _ in range(2)]
    assert len(model.requests) == 2 and all("flagged" in reason and "policy" in reason for reason in reasons)


def test_openrouters_real_cause_is_shown(waldo):
    raw = json.dumps({"error": {"message": "tools.3 is not valid"}})
    error = {"message": "Provider returned error", "code": 400, "metadata": {"raw": raw, "provider_name": "Upstream"}}
    with Model(Error(400, {"error": error})) as model:
        assert "Upstream: tools.3 is not valid" in model.run(waldo).of("turn_ended")[0]["reason"]


class Slow(Model):
    """Sends `filler` for two seconds before its first reply."""

    def __init__(self, filler):
        self.filler = filler
        super().__init__(then="done")

    def answer(self, peer, request, step, serial):
        if serial > 0:
            return super().answer(peer, request, step, serial)
        peer.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        for _ in range(20):
            peer.sendall(chunked([self.filler]))
            time.sleep(0.1)
        peer.sendall(chunked(render(request.provider, {"text": "waited"})) + b"0\r\n\r\n")
        return True


@pytest.mark.parametrize(
    ("provider", "filler", "answer"),
    [
        ("openai", ": PROCESSING\n\n", "done"),
        ("anthropic", sse({"type": "ping"}, "ping"), "waited"),
        ("ollama", "", "waited"),
    ],
)
def test_comments_alone_are_a_stall_but_pings_and_ollamas_silence_are_not(waldo, provider, filler, answer):
    with Slow(filler) as model:
        task = model.run(waldo, provider, flags=["--set", "model_stall_seconds=1"])
    assert task.answer == answer and ("stalled" in str(notices(task, "retry"))) == (answer == "done")
