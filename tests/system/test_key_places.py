"""A key goes to the server that it was named for, and the command that prints one runs nothing of a model's."""

import pytest

from support.asking import play_answering, shell
from support.bedrock import Bedrock
from support.hosted import hosted
from support.model import KEY, Model


def keys(model):
    return [request.headers.get("authorization") or request.headers.get("x-api-key") for request in model.requests]


@pytest.mark.parametrize("prefix", ["", "fallback_"])
def test_a_key_command_stays_with_the_server_beside_it(waldo, prefix):
    with Model(then="done") as own, Model(then="done") as other:
        waldo.configure(**{f"{prefix}base_url": own.base_url("openai"), f"{prefix}key_command": "echo for-its-own"})
        if prefix:
            with Model() as gone:
                waldo.configure(base_url=gone.base_url("openai"), model_retries=0, model_retry_ms=0)
        moved = other.base_url("openai")
        waldo("run", "go", check=True)
        waldo("run", "go", env={f"WALDO_{prefix.upper()}BASE_URL": moved}, check=True)
        waldo("run", "--set", f"{prefix}base_url={moved}", "go", check=True)
        waldo("run", "--set", f"{prefix}key_command=echo said", "--set", f"{prefix}base_url={moved}", "go", check=True)
        waldo("run", "--set", f"{prefix}key_variable=MINE", "go", env={"MINE": KEY}, check=True)
    assert keys(own) == ["Bearer for-its-own", f"Bearer {KEY}"] and keys(other) == [None, None, "Bearer said"]


@pytest.mark.parametrize("source", [{"key_command": "echo for-openai"}, {"key_variable": "WORK"}])
def test_another_provider_gets_its_own_key(waldo, source):
    waldo.configure(provider="openai", **source)
    with hosted(waldo, "ANTHROPIC_API_KEY", then="done") as model:
        for provider in "openai-responses", "anthropic":
            waldo("run", "--provider", provider, "go", env={"WORK": "for-openai"}, check=True)
    assert keys(model) == ["Bearer for-openai", KEY]


def test_a_wire_format_brings_its_model_to_a_service_that_has_none(waldo):
    with hosted(waldo, "ANTHROPIC_API_KEY", then="done") as model:
        waldo.configure(provider="anthropic", base_url="https://api.deepseek.com/anthropic")
        waldo("run", "go", check=True)
    assert keys(model) == [KEY] and model.requests[0].json["model"].startswith("claude")


def test_an_azure_address_that_is_none_is_refused(waldo):
    done = waldo("run", "--provider", "azure", "go", env={"AZURE_OPENAI_ENDPOINT": "mine.invalid?from=https://portal"})
    assert "base_url" in done.stderr


def test_a_key_command_loses_a_variable_with_a_writable_path_among_its_words(waldo, home, workspace):
    forms = "--require {}/a.js", '-a "{}/a b"', "--import=file://{}/a.mjs", "-w -r{}/a", "/usr/a.so {}/b.so"
    waldo.configure(key_command="echo has-$(env | grep -c ^OPTIONS_)")
    with Model(then="done") as model:
        for folder in workspace, home / "elsewhere":
            model.run(waldo, env={f"OPTIONS_{i}": form.format(folder) for i, form in enumerate(forms)})
    assert keys(model) == ["Bearer has-0", f"Bearer has-{len(forms)}"]


def test_a_key_command_loses_a_folder_that_commands_may_always_write(waldo, home):
    (home / "tools").mkdir()
    waldo.configure(key_command="echo has-$(env | grep -c ^TOOLS=)")
    with Model(then="done") as model:
        model.run(waldo, env={"TOOLS": str(home / "tools")})
        play_answering(waldo, "always", shell("true", needs={"write": ["~/tools"]}))
        model.run(waldo, env={"TOOLS": str(home / "tools")})
    assert keys(model) == ["Bearer has-1", "Bearer has-0"]


def test_only_bedrocks_key_command_is_given_aws_secrets_of_the_vault(waldo):
    waldo("secret", "set", "AWS_BEARER", input="of-the-vault", check=True)
    waldo.configure(key_command="echo has-$AWS_BEARER")
    with Model("done") as model:
        model.run(waldo)
    with Bedrock("done") as bedrock:
        bedrock.run(waldo)
    assert keys(model) + keys(bedrock) == ["Bearer has-", "Bearer has-of-the-vault"]
