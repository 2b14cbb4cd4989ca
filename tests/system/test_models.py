"""Limits, abilities and prices come from the provider's listing and the catalogue. All figures here are made up."""

import json
import re
import sqlite3
import threading

import pytest

from support.harness import Task, call, wait_for
from support.hosted import hosted
from support.model import KEY, PNG, Error, Model
from support.terminal import Terminal, chat, say

YES, NO = {"supported": True}, {"supported": False}
ANTHROPIC = {
    "data": [
        {
            "id": "big-20300101",
            "type": "model",
            "max_input_tokens": 1_000_000,
            "max_tokens": 64_000,
            "capabilities": {"image_input": YES, "thinking": YES},
        },
        {"id": "blind", "max_input_tokens": 100_000, "max_tokens": 4096, "capabilities": {"image_input": NO}},
    ]
}
TIER = {"tier": {"type": "context", "size": 200_000}, "input": 6, "output": 22.5, "cache_read": 0.6}
CATALOGUE = {
    "anthropic": {
        "models": {
            "big": {
                "id": "big",
                "tool_call": True,
                "limit": {"context": 200_000, "output": 8000},
                "cost": {"input": 3, "output": 15, "cache_read": 0.3, "cache_write": 3.75, "tiers": [TIER]},
            }
        }
    },
    "openai": {"models": {"split": {"id": "split", "limit": {"context": 40_000, "input": 12_000, "output": 28_000}}}},
}
DOCUMENTS = {"/v1/models": ANTHROPIC, "/api.json": CATALOGUE}


def run(waldo, *args, **options):
    done = waldo("run", "--json", *args, **options)
    return Task(done.returncode, done.stdout, done.stderr)


def listed(waldo, *args, **options):
    return json.loads(waldo("models", "--json", *args, check=True, **options).stdout)


def paths(model):
    return [request.path.partition("?")[0] for request in model.fetched]


def stored(waldo, sql):
    with sqlite3.connect(waldo.dir / "brain/conversations.db") as store:
        try:
            return store.execute(sql).fetchall()
        except sqlite3.OperationalError:
            return []


def once_tried(waldo, step):
    """A reply that waits until the brain has had the listing, or its failure."""
    return lambda _: wait_for(lambda: stored(waldo, "SELECT 1 FROM model_sources")) and step


FREE = {"input": 0, "output": 0}
ROUTED = {
    "id": "m",
    "context_length": 300_000,
    "top_provider": {"context_length": 200_000, "max_completion_tokens": 50_000},
    "architecture": {"input_modalities": ["text"], "output_modalities": ["text"]},
    "supported_parameters": ["tools", "reasoning"],
    "pricing": {
        "prompt": "0.000003",
        "completion": "0.000015",
        "input_cache_read": "0.0000003",
        "overrides": [{"min_prompt_tokens": 100_000, "prompt": "0.000006"}],
    },
}
STUDIO = {"type": "llm", "key": "m", "max_context_length": 262_144, "capabilities": {"trained_for_tool_use": True}}
SHOWN = {
    "capabilities": ["completion", "tools"],
    "model_info": {"general.architecture": "q", "q.context_length": 131_072},
}
SERVERS = {
    "anthropic": (
        "anthropic",
        {"/v1/models": {"data": [ANTHROPIC["data"][0] | {"id": "m"}]}},
        {"window": 1_000_000, "reply": 64_000, "images": True, "reasoning": True},
    ),
    "gemini": (
        "gemini",
        {
            "/v1beta/models": {
                "models": [
                    {"name": "models/m", "inputTokenLimit": 900_000, "outputTokenLimit": 65_536, "thinking": True},
                    {"name": "models/embedder", "supportedGenerationMethods": ["embedContent"]},
                ]
            }
        },
        {"window": 900_000, "reply": 65_536, "reasoning": True},
    ),
    "openrouter": (
        "openai",
        {"/v1/models": {"data": [ROUTED]}},
        {"window": 200_000, "reply": 50_000, "tools": True, "images": False, "reasoning": True}
        | {"prices": {"input": 3, "output": 15, "cache_read": 0.3, "tiers": [{"above": 100_000, "input": 6}]}},
    ),
    "a router with no price": (
        "openai",
        {"/v1/models": {"data": [{"id": "m", "pricing": {"prompt": "-1", "completion": "-1"}}]}},
        {},
    ),
    "groq": (
        "openai",
        {"/v1/models": {"data": [{"id": "m", "context_window": 131_072, "max_completion_tokens": 32_768}]}},
        {"window": 131_072, "reply": 32_768},
    ),
    "together": (
        "openai",
        {
            "/v1/models": [
                {
                    "id": "m",
                    "type": "chat",
                    "context_length": 32_768,
                    "pricing": {"hourly": 0, "input": 1, "output": 2},
                },
                {"id": "painter", "type": "image", "pricing": {"hourly": 0, "input": 0, "output": 0}},
            ]
        },
        {"window": 32_768, "prices": {"input": 1, "output": 2}},
    ),
    "together, by the hour": (
        "openai",
        {"/v1/models": [{"id": "m", "type": "chat", "pricing": {"hourly": 4, "input": 0, "output": 0}}]},
        {},
    ),
    "mistral": (
        "openai",
        {
            "/v1/models": {
                "data": [
                    {
                        "id": "m",
                        "max_context_length": 256_000,
                        "capabilities": {"completion_chat": True, "function_calling": True, "vision": False},
                    }
                ]
            }
        },
        {"window": 256_000, "tools": True, "images": False},
    ),
    "vllm": (
        "openai",
        {"/v1/models": {"data": [{"id": "m", "owned_by": "vllm", "max_model_len": 24_000}]}},
        {"window": 24_000, "prices": FREE},
    ),
    "llama.cpp": (
        "openai",
        {
            "/v1/models": {"data": [{"id": "m", "owned_by": "llamacpp", "meta": {"n_ctx_train": 131_072}}]},
            "/props": {"default_generation_settings": {"n_ctx": 8192}, "modalities": {"vision": False}},
        },
        {"window": 8192, "images": False, "prices": FREE},
    ),
    "lm studio": (
        "openai",
        {
            "/v1/models": {"data": [{"id": "m", "owned_by": "organization_owner"}]},
            "/api/v1/models": {"models": [STUDIO | {"loaded_instances": [{"config": {"context_length": 4096}}]}]},
        },
        {"window": 4096, "tools": True, "prices": FREE},
    ),
    "ollama": (
        "ollama",
        {"/api/tags": {"models": [{"name": "m", "digest": "1"}]}, "/api/show": SHOWN},
        {"window": 131_072, "tools": True, "images": False, "reasoning": False, "prices": FREE},
    ),
    "ollama, passing requests on": (
        "ollama",
        {"/api/tags": {"models": [{"name": "m", "digest": "1", "remote_host": "https://far.test"}]}},
        {},
    ),
    "nonsense": (
        "openai",
        {"/v1/models": {"data": [7, {"id": "\x1b[2J"}, {"id": "m", "context_length": -5, "pricing": "free"}]}},
        {},
    ),
}


def test_each_servers_listing_is_read_as_it_spells_it(waldo):
    for name, (provider, documents, facts) in SERVERS.items():
        with Model(documents=documents) as model:
            found = listed(waldo, "--refresh", env=model.env(provider))["models"]
        assert found == [{"id": "m", "sources": ["listing"], **facts}], name


def test_a_turn_learns_a_hosted_models_limits_without_waiting_for_them(waldo):
    asked = threading.Event()

    def first(request):
        asked.set()
        return once_tried(waldo, call("shell", command="true"))(request)

    documents = DOCUMENTS | {"/v1/models": lambda _: asked.wait(30) and ANTHROPIC}
    with hosted(waldo, "ANTHROPIC_API_KEY", first, then="done", documents=documents) as model:
        assert run(waldo, "-m", "big", "go").of("usage")[-1]["context_size"] == 1_000_000
        waldo("stop")
        run(waldo, "-m", "big", "go")
        run(waldo, "-m", "not-listed", "go")
        task = run(waldo, "-m", "big", "--set", "context_tokens=50000", "--set", "reply_tokens=900", "go")
    assert [request.json["max_tokens"] for request in model.requests] == [32_000, 64_000, 64_000, 32_000, 900]
    assert task.of("usage")[0]["context_size"] == 50_000
    assert paths(model) == ["/v1/models"] and model.fetched[0].headers["x-api-key"] == KEY


def test_a_listing_that_fails_is_remembered_and_stops_nothing(waldo):
    with hosted(waldo, "ANTHROPIC_API_KEY", then=once_tried(waldo, "done")) as model:
        tasks = [run(waldo, "go") for _ in range(2)]
        assert paths(model) == ["/v1/models"]
        assert all(task.answer == "done" and not task.of("notice") for task in tasks)
        stored(waldo, "UPDATE model_sources SET tried = tried - 3600000")
        model.steps.append(lambda _: wait_for(lambda: len(model.fetched) == 2) and "asked again")
        assert run(waldo, "go").answer == "asked again"


def test_a_listing_that_never_comes_holds_up_neither_a_turn_nor_slash_model(waldo):
    over = threading.Event()
    documents = dict.fromkeys(DOCUMENTS, lambda _: over.wait(60) and ANTHROPIC)
    with hosted(waldo, "ANTHROPIC_API_KEY", then="answered", documents=documents) as model, Terminal(waldo) as terminal:
        terminal.expect("›")
        say(terminal, "one", "answered")
        terminal.enter("/model")
        wait_for(lambda: "/api.json" in paths(model))
        terminal.expect("Which model?")
        terminal.enter("big")
        terminal.expect("is now big")
        say(terminal, "two", "answered", 2)
        over.set()
    assert model.requests[1].json["model"] == "big"


def test_a_prompt_too_long_for_the_usual_window_waits_for_the_listing(waldo):
    with hosted(waldo, "ANTHROPIC_API_KEY", then="done", documents=DOCUMENTS):
        assert run(waldo, "-m", "big", input="word " * 250_000).answer == "done"
        assert "room for" in run(waldo, "-m", "not-listed", input="word " * 250_000).stderr


def test_what_is_said_while_a_turn_waits_for_the_listing_follows_the_prompt(waldo):
    sent = threading.Event()
    documents = {"/v1/models": lambda _: sent.wait(30) and ANTHROPIC}
    waldo.configure(context_tokens=40_000, reply_tokens=1000)
    with hosted(waldo, "ANTHROPIC_API_KEY", then="done", documents=documents) as model:
        with waldo.spawn("run", "--json", "-m", "big", "word " * 17_000) as running:
            wait_for(lambda: model.fetched)
            session = json.loads(waldo("sessions", "--json").stdout)["sessions"][0]["id"]
            waldo("send", session, "use tabs", check=True)
            sent.set()
            running.communicate()
    assert model.requests[0].text.index("word word") < model.requests[0].text.index("use tabs")


def test_models_joins_the_sources_and_gives_the_catalogue_no_key(waldo):
    with hosted(waldo, "ANTHROPIC_API_KEY", "done", documents=DOCUMENTS) as model:
        waldo.configure(model="big")
        shown = waldo("models", check=True, cwd="/").stdout
        in_use = listed(waldo)["in_use"]
        assert [each["id"] for each in listed(waldo, "BLI")["models"]] == ["blind"]
        assert sorted(paths(model)) == ["/api.json", "/v1/models"]
        assert run(waldo, "go").of("usage")[0]["priced"]
        waldo("models", "--refresh", check=True)
    assert len(model.fetched) == 4
    assert re.search(r"\nblind +100k +4k +\? +\? +-\n", shown)
    assert "From the catalogue at https://models.dev/api.json, fetched just now" in shown
    assert "uses big with a window of 1M and replies of up to 64k, at $3.00 in and $15.00 out" in shown
    assert in_use["sources"] == ["listing", "catalogue"] and in_use["prices"]["tiers"][0]["above"] == 200_000
    assert all((KEY in repr(request.headers)) == (request.headers["host"] != "models.dev") for request in model.fetched)
    assert not json.loads(waldo("sessions", "--json").stdout)["sessions"][1:]


@pytest.mark.parametrize("broken", [Error(503), b"<html>sign in</html>"], ids=["refused", "a page"])
def test_a_source_that_fails_is_named_and_what_it_said_before_is_kept(waldo, broken):
    with hosted(waldo, "ANTHROPIC_API_KEY", documents=dict.fromkeys(DOCUMENTS, broken)) as model:
        nothing = waldo("models")
        model.documents["/api.json"] = b"\xef\xbb\xbf" + json.dumps(CATALOGUE).encode()
        partly = waldo("models")
        model.documents["/api.json"] = broken
        again = waldo("models", "--refresh")
    assert nothing.returncode == 1 and "the catalogue could not be fetched: https://models.dev" in nothing.stderr
    assert partly.returncode == 0 and "the listing could not" in partly.stderr and "catalogue" not in partly.stderr
    assert again.returncode == 1 and re.search(r"\nbig +200k +8k +\$3.00 +\$15.00 +\$0.30 +\$3.75", again.stdout)


def test_the_catalogue_can_be_another_or_none(waldo):
    with hosted(waldo, "ANTHROPIC_API_KEY", documents=DOCUMENTS) as model, Model(documents=DOCUMENTS) as mirror:
        waldo.configure(model="big", catalogue_url="")
        assert "prices" not in listed(waldo)["in_use"]
        assert "prices" in listed(waldo, env={"WALDO_CATALOGUE_URL": f"{mirror.url}/api.json"})["in_use"]
        assert "catalogue_url" in waldo("models", env={"WALDO_CATALOGUE_URL": "file:///etc/passwd"}).stderr
    assert paths(model) == ["/v1/models"] and paths(mirror) == ["/api.json"]


def test_a_clouds_models_come_from_the_catalogue_alone(waldo):
    clouds = ("azure", "azure", "AZURE_OPENAI_API_KEY"), ("vertex", "google-vertex", "GOOGLE_VERTEX_API_KEY")
    catalogue = {service: CATALOGUE["anthropic"] for _, service, _ in clouds}
    with Model(documents={"/api.json": catalogue}) as model:
        waldo.configure(catalogue_url=f"{model.url}/api.json", model="big")
        for provider, _, variable in clouds:
            env = {variable: KEY, "WALDO_BASE_URL": model.url}
            assert listed(waldo, "--provider", provider, env=env)["in_use"]["prices"]["input"] == 3
    assert paths(model) == ["/api.json"]


def test_requests_keep_to_an_input_limit_below_the_window(waldo):
    with hosted(waldo, "OPENAI_API_KEY", then="done", documents={"/api.json": CATALOGUE}):
        waldo("models", check=True)
        assert run(waldo, "-m", "split", "word " * 3000).answer == "done"
        for flags in (), ("--set", "reply_tokens=500"):
            room = re.search(r"has room for (\d+)", run(waldo, "-m", "split", *flags, "word " * 15_000).stderr)
            assert 8000 < int(room[1]) < 12_000


def test_a_model_that_is_listed_as_blind_is_sent_no_image(waldo, workspace):
    (workspace / "a.png").write_bytes(PNG)
    with hosted(waldo, "ANTHROPIC_API_KEY", then="done", documents=DOCUMENTS) as model:
        waldo("models", check=True)
        for name in "big", "blind":
            run(waldo, "-m", name, "--image", "a.png", "look")
    assert ["image/png" in request.text for request in model.requests] == [True, False]


def test_a_routers_reply_is_not_as_long_as_its_window(waldo):
    auto = {"id": "openrouter/auto", "context_length": 2_000_000, "top_provider": {"max_completion_tokens": None}}
    with hosted(waldo, "OPENROUTER_API_KEY", then="done", documents={"/api/v1/models": {"data": [auto, ROUTED]}}) as m:
        waldo("models", check=True)
        run(waldo, "go")
        assert not run(waldo, "-m", "m:nitro", "go").of("usage")[0]["priced"]
    assert [request.json["max_tokens"] for request in m.requests] == [32_000, 50_000]


def test_a_server_of_ones_own_is_asked_only_on_request(waldo):
    with Model(then="done", documents=SERVERS["llama.cpp"][1]) as model:
        assert model.run(waldo).of("usage")[0]["context_size"] == 128_000 and not model.fetched
        assert [source["kind"] for source in listed(waldo, env=model.env())["sources"]] == ["listing"]
        usage = model.run(waldo).of("usage")[0]
    assert (usage["context_size"], usage["priced"], usage["cost"]) == (8192, True, 0)


def test_ollamas_listing_may_lower_its_window_but_not_raise_it(waldo):
    def show(request):
        trained = {"small:latest": 8192, "large:7b": 131_072}[request.json["model"]]
        return SHOWN | {"model_info": {"general.architecture": "q", "q.context_length": trained}}

    tags = {"models": [{"name": name, "digest": "1"} for name in ("small:latest", "large:7b")]}
    with Model(then="done", documents={"/api/tags": tags, "/api/show": show}) as model:
        unnamed = listed(waldo, env=model.env("ollama") | {"WALDO_MODEL": None})
        for name in "small", "large:7b":
            model.run(waldo, "ollama", flags=("-m", name))
    assert len(unnamed["models"]) == 2 and "in_use" not in unnamed
    assert [request.json["options"]["num_ctx"] for request in model.requests] == [8192, 16_384]


def test_slash_model_offers_the_listing_and_keeps_a_typed_name_at_the_present_server(waldo):
    documents = {"/v1/models": {"data": [ROUTED | {"id": "listed-one"}]}}
    with Model(then="answered", documents=documents) as model, Model() as other:
        waldo.configure(fallback_base_url=other.base_url(), fallback_model="spare-large")
        with chat(waldo, model) as terminal:
            for count, (typed, taken) in enumerate([("lis", "listed-one"), ("spare", "spare")], 1):
                terminal.enter("/model")
                terminal.expect("spare-large")
                terminal.expect(re.compile(r"listed-one +(200k window · \$3.00 in|used lately)"))
                terminal.enter(typed)
                terminal.expect(f"is now {taken},")
                say(terminal, "hello", "answered", count)
                say(terminal, "/model scripted", "is now scripted", count)
    assert [request.json["model"] for request in model.requests] == ["listed-one", "spare"] and not other.requests


@pytest.mark.parametrize("answer", ["", "y"])
def test_setup_contacts_the_catalogue_only_after_a_yes(waldo, answer):
    with hosted(waldo, "ANTHROPIC_API_KEY", documents=DOCUMENTS) as model, Terminal(waldo, "setup") as terminal:
        for question, reply in ("Choose 1", "1"), ("name", "big"), ("API key", ""), ("at https://models.dev", answer):
            terminal.expect(question)
            terminal.enter(reply)
        assert terminal.wait() == 0
        assert ("$3.00 in" in terminal.text()) == ("/api.json" in paths(model)) == bool(answer)
