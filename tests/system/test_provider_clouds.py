"""Services by name, the three clouds, and keys that a command prints. Every server here is the test's own."""

import dataclasses
import json
import signal

import pytest

from support.bedrock import Bedrock, frame, frames
from support.harness import alive, call, files_holding, wait_for
from support.model import KEY, PNG, Error, Model, Raw
from support.wires import USAGE

SECRET = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"
AWS = {"AWS_ACCESS_KEY_ID": "AKIDEXAMPLE", "AWS_SECRET_ACCESS_KEY": SECRET}
UNSET = {"WALDO_BASE_URL": "", "OPENAI_API_KEY": "", "GEMINI_API_KEY": ""}


@pytest.fixture(autouse=True)
def impatient(waldo):
    waldo.configure(model_retry_ms=0)


@pytest.fixture
def program(waldo, private):
    """Puts a shell script on PATH, where no command can write."""

    def make(name, script, folder=private):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
        return {"PATH": f"{folder}:{waldo.env['PATH']}"}

    return make


@pytest.fixture
def private(home):
    (home / "programs").mkdir()
    return home / "programs"


def reason(task):
    return task.stdout + task.stderr


@pytest.mark.parametrize("host", ["127.0.0.1:{}", "0.0.0.0:{}", ":{}", "http://localhost:{}/"])
def test_ollama_is_where_its_variable_says(waldo, host):
    with Model("done") as model:
        assert model.run(waldo, "ollama", env=UNSET | {"OLLAMA_HOST": host.format(model.port)}).answer == "done"


def test_a_named_service_takes_its_own_key_and_no_other(waldo):
    with Model("done") as model:
        assert model.run(waldo, env={"WALDO_PROVIDER": "Groq", "GROQ_API_KEY": "groqs-own-key"}).answer == "done"
        missing = model.run(waldo, env={"WALDO_PROVIDER": "groq", "WALDO_BASE_URL": ""})
    assert [request.headers["authorization"] for request in model.requests] == ["Bearer groqs-own-key"]
    assert "https://api.groq.com/openai/v1 needs a key: set GROQ_API_KEY" in reason(missing)


def test_a_key_that_is_set_for_downloads_chooses_no_service(waldo):
    assert "no model is connected" in waldo("run", "hello", env={"HF_TOKEN": KEY, "WALDO_MODEL": "m"}).stderr


@pytest.mark.parametrize(
    ("address", "path"),
    [
        ("/", "/openai/v1/responses"),
        ("/openai/v1/", "/openai/v1/responses"),
        ("/openai/responses?api-version=2025-04-01-preview", None),
        ("/openai/deployments/mine/chat/completions?api-version=2025-01-01-preview", None),
        (
            "/openai/deployments/mine?api-version=2024-10-21",
            "/openai/deployments/mine/chat/completions?api-version=2024-10-21",
        ),
        ("?api-version=2024-10-21", "/openai/deployments/scripted/chat/completions?api-version=2024-10-21"),
    ],
)
def test_azure_takes_each_address_that_its_portal_shows(waldo, address, path):
    with Model("done") as model:
        env = {"WALDO_PROVIDER": "azure", "AZURE_OPENAI_ENDPOINT": model.url + address, "AZURE_OPENAI_API_KEY": KEY}
        assert model.run(waldo, env=UNSET | env).answer == "done"
    (request,) = model.requests
    assert request.path == (path or address) and "max_tokens" not in request.json
    assert request.headers["api-key"] == KEY and "authorization" not in request.headers


def test_only_the_version_may_be_in_a_query(waldo):
    with Model(then="done") as model:
        url = model.url + "/openai/deployments/mine?api-version=2024-10-21"
        assert model.run(waldo, env={"WALDO_BASE_URL": url}).answer == "done"
        refused = model.run(waldo, env={"WALDO_BASE_URL": f"{url}&key={KEY}"})
    assert len(model.requests) == 1 and "key_variable" in reason(refused) and KEY not in reason(refused)


class Vertex(Model):
    def answer(self, peer, request, step, serial):
        path = request.path.replace(":streamRawPredict", "/v1/messages")
        return super().answer(peer, dataclasses.replace(request, path=path), step, serial)

    def env(self, provider=None):
        place = {"GOOGLE_CLOUD_PROJECT": "mine", "GOOGLE_CLOUD_LOCATION": "europe-west4"}
        return {"WALDO_PROVIDER": "vertex", "WALDO_BASE_URL": self.url, "WALDO_MODEL": "gemini-x"} | place


def test_vertex_serves_gemini_and_claude_with_gclouds_login(waldo, program):
    env = program("gcloud", '[ "$*" = "auth application-default print-access-token" ] && echo ya29.token')
    with Vertex(then="done") as model:
        assert model.run(waldo, env=env).answer == "done"
        assert model.run(waldo, env=env | {"WALDO_MODEL": "claude-x@20260101"}).answer == "done"
        assert model.run(waldo, env={"GOOGLE_CLOUD_PROJECT": "", "GOOGLE_VERTEX_API_KEY": "AQ.key"}).answer == "done"
    gemini, claude, express = model.requests
    below = "/v1/projects/mine/locations/europe-west4/publishers"
    assert gemini.path == f"{below}/google/models/gemini-x:streamGenerateContent?alt=sse"
    assert claude.path == f"{below}/anthropic/models/claude-x@20260101:streamRawPredict"
    assert claude.json["anthropic_version"] == "vertex-2023-10-16" and "model" not in claude.json
    assert gemini.headers["authorization"] == claude.headers["authorization"] == "Bearer ya29.token"
    assert express.path.startswith("/v1/publishers/google/") and express.headers["x-goog-api-key"] == "AQ.key"


def test_a_region_cannot_move_the_key_to_another_host(waldo):
    env = {"WALDO_PROVIDER": "bedrock", "WALDO_MODEL": "m", "AWS_REGION": "x.invalid/", "AWS_BEARER_TOKEN_BEDROCK": KEY}
    assert "AWS_REGION must be" in waldo("run", "hello", env=env).stderr


def test_awss_library_understands_the_scripted_bedrock():
    with Bedrock({"text": "hé", "calls": [call("list")]}) as model:
        events = list(model.client().converse_stream(modelId=model.MODEL)["stream"])
    deltas = [event["contentBlockDelta"]["delta"] for event in events if "contentBlockDelta" in event]
    assert "".join(delta.get("text") or delta["toolUse"]["input"] for delta in deltas) == "hé{}"


def test_bedrock_gets_signed_requests_that_awss_library_would_send(waldo, home, workspace):
    (workspace / "dot.png").write_bytes(PNG)
    first = {"text": "looking", "reasoning": "hm", "calls": [call("read", path="dot.png"), call("read", path="no")]}
    split = Raw([bytes([byte]) for byte in b"".join(frames({"text": "done"}))])
    with Bedrock(first, call("list"), split, then="witnessed") as model:
        task = model.run(waldo, env=AWS | {"AWS_SESSION_TOKEN": KEY, "WALDO_REASONING": "high"})
        own = model.requests[:]
        for request in own:
            model.client().converse_stream(modelId=model.MODEL, **request.json)["stream"].close()
    assert task.answer == "done" and task.of("usage")[-1]["input_tokens"] == USAGE["input"]
    assert {request.path for request in model.requests} == {
        "/model/us.anthropic.claude-scripted-v1%3A0/converse-stream"
    }
    assert all(model.is_signed(request, *AWS.values(), KEY) for request in own)
    assert not model.is_signed(own[0], "AKIDEXAMPLE", "another secret", KEY)
    thought = {"reasoningContent": {"reasoningText": {"text": "hm", "signature": "sealed0"}}}
    assert own[2].json["messages"][1]["content"][0] == thought and own[2].text.count("cachePoint") == 2
    assert not files_holding(home, SECRET) and not files_holding(home, KEY)


def test_bedrock_is_told_of_a_tool_whenever_the_conversation_has_calls(waldo):
    with Bedrock(call("list"), then="done") as model:
        model.run(waldo, env=AWS)
        for flags in ["--continue"], []:
            assert model.run(waldo, flags=[*flags, "--set", "tools_denied=*"], env=AWS).answer == "done"
        resumed, fresh = (request.json for request in model.requests[2:])
        model.client().converse_stream(modelId=model.MODEL, **resumed)["stream"].close()
    assert len(resumed["toolConfig"]["tools"]) == 1 and "toolConfig" not in fresh


def test_bedrock_takes_a_key_or_the_credentials_of_the_aws_command(waldo, program):
    printed = json.dumps({"Version": 1, "AccessKeyId": "ASIAOTHER", "SecretAccessKey": SECRET})
    with Bedrock(then="done") as model:
        assert model.run(waldo, env={"AWS_BEARER_TOKEN_BEDROCK": KEY}).answer == "done"
        assert model.run(waldo, env=program("aws", f"echo '{printed}'")).answer == "done"
        failed = model.run(waldo, env=program("aws", "exit 253"))
    assert model.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert model.is_signed(model.requests[1], "ASIAOTHER", SECRET) and len(model.requests) == 2
    assert "status 253" in reason(failed) and "AWS_SECRET_ACCESS_KEY" in reason(failed)


def test_bedrocks_faults_are_sorted_like_any_other(waldo, workspace):
    append = call("shell", command="echo ran >> log")
    cut = list(frames({"calls": [append]}))[:-2]
    throttled = frame("throttlingException", {"message": "Too many tokens, please wait"}, "exception")
    overflow = Error(400, {"message": "Input is too long for requested model."})
    with Bedrock(Raw(cut), Raw([*cut, throttled]), Raw([b"<html>" * 9]), append, overflow, then="done") as model:
        assert model.run(waldo, env=AWS).answer == "done"
    assert (workspace / "log").read_text() == "ran\n"


def test_a_key_from_a_command_is_fetched_again_once_it_expires(waldo, home, private):
    waldo.configure(key_command=f"echo >> {private}/runs; echo expiring-key-$(wc -l < {private}/runs)")
    with Model(call("list"), Error(401), "done", then=Error(401, "bad key expiring-key-3")) as model:
        assert model.run(waldo).answer == "done"
        refused = model.run(waldo)
    assert [request.headers["authorization"][-1] for request in model.requests] == ["1", "1", "2", "3"]
    assert "[key]" in reason(refused) and "key_command" in reason(refused)
    assert not files_holding(home, "expiring-key-3")


def test_a_key_command_has_the_network(waldo):
    with Model("done") as model:
        code = f"import socket; socket.create_connection(('127.0.0.1', {model.port})); print('fetched')"
        waldo.configure(key_command=f'python3 -c "{code}" | cat')
        assert model.run(waldo).answer == "done"
    assert model.requests[0].headers["authorization"] == "Bearer fetched"


@pytest.mark.parametrize("printed", ["true", "printf 'one\\r\\nX-More: two'", "echo {}"])
def test_what_is_no_key_is_not_sent(waldo, printed):
    with Model("done") as model:
        assert "the key alone" in reason(model.run(waldo, flags=["--set", f"key_command={printed}"]))
    assert not model.requests


def test_a_key_command_runs_no_program_that_a_model_could_have_written(waldo, workspace, program, private):
    program("gcloud", "echo ya29.own")
    others = [workspace.parent / name for name in ("another", "never-a-workspace")]
    for folder in workspace, *others:
        folder.mkdir(exist_ok=True)
        program("gcloud", "echo ya29.planted", folder)
    program("bash", f"touch {private}/planted", workspace)
    waldo("run", "go", env=waldo.script("done"), cwd=others[0], check=True)
    with Vertex(then="done") as model:
        for folder in workspace, *others:
            model.run(waldo, env={"PATH": f"{folder}:{private}:{waldo.env['PATH']}"})
    assert [request.headers["authorization"][12:] for request in model.requests] == ["own", "own", "planted"]
    assert not (private / "planted").exists()


def test_an_interrupt_ends_a_key_command_that_hangs(waldo, private):
    waldo.configure(key_command=f"echo $$ > {private}/pid; exec sleep 600")
    with Model() as model, waldo.spawn("run", "go", env=model.env()) as client:
        pid = int(wait_for(lambda: (private / "pid").exists() and (private / "pid").read_text()))
        client.send_signal(signal.SIGINT)
        assert client.wait() == 130
        wait_for(lambda: not alive(pid))


def test_the_files_key_and_address_stay_with_the_files_provider(waldo):
    def seen(**env):
        return [
            waldo("config", "get", name, env=env).stdout.strip() for name in ("base_url", "key_variable", "key_command")
        ]

    waldo.configure(provider="openai", key_variable="WORK", key_command="work")
    assert seen() == seen(WALDO_PROVIDER="openai-responses") == ["", "WORK", "work"]
    assert seen(WALDO_PROVIDER="anthropic") == seen(WALDO_PROVIDER="Groq") == ["", "", ""]
    waldo.configure(provider="openai", key_variable="WORK", key_command="work", base_url="http://gateway")
    assert seen(WALDO_PROVIDER="anthropic") == ["http://gateway", "WORK", "work"]
    assert seen(WALDO_PROVIDER="groq") == ["", "", ""]
    assert "set GROQ_API_KEY" in waldo("run", "--provider", "groq", "hello", env={"WORK": KEY}).stderr
