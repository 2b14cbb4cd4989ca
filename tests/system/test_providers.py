"""Every wire format carries a task, and a conversation can move between them."""

import base64
import json
import re

import pytest

from support.harness import Task, call
from support.model import KEY, PNG, Error, Model
from support.wires import WIRES

every_provider = pytest.mark.parametrize("provider", WIRES)
SUM = call("shell", command="echo $((40 + 2))")
PRODUCT = call("shell", command="echo $((111 * 3))")
KEY_HEADERS = {"anthropic": "x-api-key", "gemini": "x-goog-api-key"}


def history(request):
    return next(request.json[name] for name in ("messages", "input", "contents") if name in request.json)


def streamed(task, kind):
    return "".join(event["text"] for event in task.of(kind))


@every_provider
def test_parallel_calls_run_and_their_results_return(waldo, provider):
    with Model({"text": "wörking ✓", "reasoning": "think", "calls": [SUM, PRODUCT]}, "done") as model:
        task = model.run(waldo, provider)
    assert (task.returncode, task.answer) == (0, "done")
    assert (streamed(task, "text"), streamed(task, "reasoning")) == ("wörking ✓done", "think")
    assert re.search("42.*333", json.dumps(history(model.requests[1])[-2:]))
    usage = task.of("usage")[0]
    assert (usage["input_tokens"], usage["output_tokens"]) == (100, 7)
    assert usage.get("cached_tokens", 0) == (0 if provider == "ollama" else 40)


@every_provider
def test_the_key_travels_in_its_header_only(waldo, provider):
    with Model("done") as model:
        task = model.run(waldo, provider, env={"WALDO_KEY_VARIABLE": "MINE", "MINE": "my-own-key"})
    [request] = model.requests
    assert request.headers.pop(KEY_HEADERS.get(provider, "authorization")).removeprefix("Bearer ") == "my-own-key"
    assert not re.search(f"my-own-key|{KEY}", repr(request) + task.stdout + task.stderr + waldo.log())


def test_a_key_comes_from_the_vault(waldo):
    waldo("secret", "set", "ANTHROPIC_API_KEY", input="from-the-vault\n", check=True)
    with Model("done") as model:
        model.run(waldo, "anthropic", env={"ANTHROPIC_API_KEY": None})
    assert model.requests[0].headers["x-api-key"] == "from-the-vault"


@every_provider
def test_each_request_extends_the_last_on_one_connection(waldo, provider):
    with Model({"reasoning": "a", "calls": [SUM]}, PRODUCT, "one", "two") as model:
        model.run(waldo, provider)
        assert model.run(waldo, provider, flags=["--continue"]).answer == "two"
    for before, after in zip(model.requests, model.requests[1:], strict=False):
        assert history(after)[: len(history(before))] == history(before)
        assert [name for name in before.json if before.json[name] != after.json[name]] in (
            ["messages"],
            ["input"],
            ["contents"],
        )
    assert [request.connection for request in model.requests] == [1, 1, 1, 1]


SEAL = "sealed000000"
ECHOES = {
    "openai": {"reasoning_content": "my thought"},
    "openai-responses": {"type": "reasoning", "id": "rs_0", "encrypted_content": SEAL},
    "anthropic": {"type": "thinking", "thinking": "my thought", "signature": SEAL},
    "gemini": {"functionCall": {"name": "shell", "args": SUM["arguments"]}, "thoughtSignature": SEAL},
    "ollama": {"thinking": "my thought"},
}


@every_provider
def test_reasoning_goes_back_as_its_provider_requires(waldo, provider):
    with Model({"reasoning": "my thought", "calls": [SUM]}, "done") as model:
        model.run(waldo, provider)
    reply = next(item for item in history(model.requests[1]) if item.get("role") not in ("system", "user"))
    first = {"anthropic": "content", "gemini": "parts"}.get(provider)
    assert ECHOES[provider].items() <= (reply[first][0] if first else reply).items()


def test_a_conversation_moves_through_every_provider(waldo):
    for turn, provider in enumerate([*WIRES, "openai"]):
        calls = [{**call("shell", command=f"echo $((7000 + {turn}))"), "id": f"odd:id.{turn}"}]
        with Model({"reasoning": f"thought{turn}", "calls": calls}, f"answer{turn}") as model:
            task = model.run(waldo, provider, flags=["--continue"] if turn else [])
        assert task.answer == f"answer{turn}"
        sent = json.dumps(history(model.requests[0]))
        assert all(f"700{past}" in sent and f"answer{past}" in sent for past in range(turn))
        own = [0] if turn == len(WIRES) else []
        assert [past for past in range(turn) if f"thought{past}" in sent or f"odd:id.{past}" in sent] == own
        assert "sealed" not in sent
        ids = re.findall(r'"(?:id|call_id|tool_call_id|tool_use_id)": "([A-Za-z0-9]{9})"', sent)
        if provider == "gemini":
            assert sent.count("skip_thought_signature_validator") == turn
        else:
            assert ids[::2] == ids[1::2] and len(set(ids)) == turn - len(own)


@every_provider
def test_an_image_reaches_the_model(waldo, workspace, provider):
    (workspace / "dot.png").write_bytes(PNG)
    with Model(call("read", path="dot.png"), "done") as model:
        model.run(waldo, provider)
    assert base64.b64encode(PNG) in model.requests[1].body


def test_a_model_that_refuses_images_goes_on_without_them(waldo, workspace):
    (workspace / "dot.png").write_bytes(PNG)
    with Model(call("read", path="dot.png"), Error(500, "image input is not supported"), "done") as model:
        assert model.run(waldo).answer == "done"
    assert "image_url" not in model.requests[2].text and "cannot see images" in model.requests[2].text


@every_provider
@pytest.mark.parametrize("stop", ["cut", None])
def test_a_call_runs_only_if_the_reply_was_not_cut(waldo, workspace, provider, stop):
    with Model({"text": "so", "calls": [call("shell", command="touch ran")], "stop": stop}, then="done") as model:
        model.run(waldo, provider)
    assert (workspace / "ran").exists() == (stop is None)


@pytest.mark.parametrize("provider", [name for name in WIRES if name != "ollama"])
def test_a_filtered_reply_runs_nothing(waldo, workspace, provider):
    with Model({"calls": [call("shell", command="touch ran")], "stop": "refused"}) as model:
        task = model.run(waldo, provider)
    assert task.returncode == 1 and not (workspace / "ran").exists()


def test_refused_reasoning_is_dropped_for_good(waldo):
    stale = Error(400, "messages.1: the thinking block is bound to a different conversation")
    with Model({"reasoning": "old idea", "calls": [SUM]}, stale, {"reasoning": "new idea", "text": "a"}, "b") as model:
        model.run(waldo, "anthropic")
        assert model.run(waldo, "anthropic", flags=["--continue"]).answer == "b"
    assert ["old idea" in request.text for request in model.requests] == [False, True, False, False]
    assert "new idea" in model.requests[3].text


def test_a_server_that_wants_max_completion_tokens_gets_it(waldo):
    with Model(Error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead."), "done") as model:
        assert model.run(waldo, env={"WALDO_REPLY_TOKENS": 777}).answer == "done"
    assert (model.requests[0].json["max_tokens"], model.requests[1].json["max_completion_tokens"]) == (777, 777)
    assert "max_tokens" not in model.requests[1].json


def test_ollama_is_given_its_window_and_may_not_truncate(waldo):
    with Model(then="done") as model:
        model.run(waldo, "ollama")
        model.run(waldo, "ollama", env={"WALDO_CONTEXT_TOKENS": 9000})
    assert [request.json["options"]["num_ctx"] for request in model.requests] == [16384, 9000]
    assert model.requests[0].json["truncate"] is False


def test_anthropic_is_asked_to_cache(waldo):
    with Model("done") as model:
        model.run(waldo, "anthropic")
    [request] = model.requests
    assert request.json["cache_control"] == request.json["system"][0]["cache_control"] == {"type": "ephemeral"}
    assert request.headers["anthropic-version"] == "2023-06-01"


def test_with_no_model_the_error_says_how_to_connect_one(waldo):
    done = waldo("run", "hello")
    assert done.returncode == 1 and "ANTHROPIC_API_KEY" in done.stderr and "WALDO_BASE_URL" in done.stderr


def test_the_tour_runs_real_commands_and_says_that_it_is_scripted(waldo, workspace):
    (workspace / "my-own-file").touch()
    done = waldo("run", "--json", "hello", env={"WALDO_PROVIDER": "mock"}, check=True)
    task = Task(done.returncode, done.stdout, done.stderr)
    assert "scripted" in task.answer and "ANTHROPIC_API_KEY" in task.answer
    assert "my-own-file" in streamed(task, "tool_result") and not any(result.get("failed") for result in task.results)


def test_a_script_goes_on_in_the_next_turn(waldo):
    env = waldo.script("first", "second")
    answers = [waldo("run", *flags, "go", env=env).stdout.strip() for flags in ([], ["--continue"], ["--continue"])]
    assert answers == ["first", "second", "first"]


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("[\n{oops", "line 2"),
        ('{"text": "a"}', "expected an array"),
        ('[{"text": "a"}, {"txet": "b"}]', "entry 2: `txet` is unknown"),
        ('[{"calls": [{"name": 1}]}]', "entry 1: `calls[0].name` must be of type string"),
        ("[]", "no entry 1"),
        ("", "is empty"),
    ],
)
def test_a_bad_script_is_explained(waldo, workspace, script, complaint):
    (workspace / "script.json").write_text(script)
    done = waldo("run", "go", env={"WALDO_PROVIDER": "mock", "WALDO_MOCK_SCRIPT": "script.json"})
    assert done.returncode == 1 and complaint in done.stderr


def test_a_script_saved_on_windows_plays(waldo, workspace):
    (workspace / "script.json").write_bytes(b'\xef\xbb\xbf[\r\n\r\n{"text": "fine"}\r\n]\r\n')
    assert waldo("run", "go", env={"WALDO_PROVIDER": "mock", "WALDO_MOCK_SCRIPT": "script.json"}).stdout == "fine\n"
