"""A key goes to the server that it was named for, and the command that prints one runs nothing of a model's."""

import socket
import tempfile
from pathlib import Path

import pytest

from support.asking import play_answering, shell
from support.bedrock import Bedrock
from support.hosted import hosted
from support.model import KEY, Error, Model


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
    flags = ["--set", "key_command=echo has-$(env | grep -c ^TOOLS=)"]
    with Model(then="done") as model:
        model.run(waldo, flags=flags, env={"TOOLS": str(home / "tools")})
        play_answering(waldo, "always", shell("true", needs={"write": ["~/tools"]}))
        model.run(waldo, flags=flags, env={"TOOLS": str(home / "tools")})
    assert keys(model) == ["Bearer has-1", "Bearer has-0"]


def test_only_bedrocks_key_command_is_given_aws_secrets_of_the_vault(waldo):
    waldo("secret", "set", "AWS_BEARER", input="of-the-vault", check=True)
    flags = ["--set", "key_command=echo has-$AWS_BEARER"]
    with Model("done") as model:
        model.run(waldo, flags=flags)
    with Bedrock("done") as bedrock:
        bedrock.run(waldo, flags=flags)
    assert keys(model) + keys(bedrock) == ["Bearer has-", "Bearer has-of-the-vault"]


def test_a_key_command_that_names_no_server_goes_to_none(waldo):
    waldo.configure(key_command="echo whole-account")
    with hosted(waldo, "ANTHROPIC_API_KEY", then="done") as model:
        for flags in [], ["--provider", "deepseek", "--model", "m"]:
            assert "set provider or base_url" in waldo("run", *flags, "go", env={"DEEPSEEK_API_KEY": KEY}).stderr
        waldo.configure(provider="anthropic")
        waldo("run", "go", check=True)
    assert keys(model) == ["whole-account"]


@pytest.mark.parametrize("source", [{"fallback_key_command": "echo for-openai"}, {"fallback_key_variable": "WORK"}])
def test_a_fallback_that_moves_with_the_model_leaves_its_key(waldo, source):
    waldo.configure(provider="openai", model="m", fallback_model="second", model_retries=0, **source)
    with hosted(waldo, "DEEPSEEK_API_KEY", *[Error(503), "done"] * 2) as model:
        for provider in "deepseek", "openai":
            waldo("run", "--provider", provider, "go", env={"WORK": "for-openai", "OPENAI_API_KEY": KEY}, check=True)
    assert keys(model)[1::2] == [f"Bearer {KEY}", "Bearer for-openai"]


def test_another_service_at_a_given_address_does_not_get_the_files_key(waldo):
    waldo.configure(provider="openai", key_variable="WORK")
    with Model(then="done") as model:
        for provider in "vllm", "openai":
            waldo("run", "go", env=model.env() | {"WORK": "for-openai", "WALDO_PROVIDER": provider}, check=True)
    assert keys(model) == [None, "Bearer for-openai"]


def test_a_clouds_key_does_not_go_to_the_files_server(waldo):
    with Model(then="done") as filed, Model(then="done") as azure:
        waldo.configure(base_url=filed.base_url(), model="m")
        env = {"AZURE_API_KEY": KEY, "AZURE_OPENAI_ENDPOINT": azure.url}
        waldo("run", "--provider", "azure", "go", env=env, check=True)
        waldo("run", "go", env=env, check=True)
    assert len(azure.requests) == 1 and keys(filed) == [None]


def test_a_key_that_is_typed_where_its_name_belongs_is_not_repeated(waldo):
    for line in f"key_variable = {KEY}", f"api_key = {KEY}", f"OPENAI_API_KEY={KEY}":
        waldo.configure()
        (waldo.dir / "config.ini").write_text(f"provider = openai\n{line}\n")
        said = waldo("run", "go").stderr
        assert "waldo secret set" in said and KEY not in said, line


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("shop", "sh {home}/shop/key.sh"),
        ("shop", "sh ~/shop/key.sh 2> /dev/null"),
        ("shop", "dd if={home}/shop/key.sh | sh"),
        ("my shop (copy)", 'true;. "$HOME"/"my shop (copy)/key.sh"'),
        ("my shop (copy)", "sh ~/'my shop (copy)'/key.sh"),
        ("my shop (copy)", r"sh ~/my\ shop\ \(copy\)/key.sh"),
        ("Ann's", 'sh "${{HOME}}/Ann\'s/key.sh"'),
    ],
)
def test_a_key_command_that_names_a_models_file_is_refused(waldo, home, name, command):
    (home / name).mkdir()
    (home / name / "key.sh").write_text("echo the-key")
    flags = ["--set", "key_command=" + command.format(home=home)]
    with Model(then="done") as model:
        assert model.run(waldo, flags=flags).answer == "done"
        for workspace in home / name, waldo.workspace:
            task = model.run(waldo, flags=flags, cwd=workspace)
            assert "commands can write" in task.of("turn_ended")[0]["reason"]
    assert keys(model) == ["Bearer the-key"]


def test_a_key_command_loses_what_a_command_could_have_made_in_tmp(waldo):
    waldo.configure(key_command="echo has-$TOOLS-$AGENT")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as agent:
        agent.bind(str(Path(folder, "agent")))
        with Model("done") as model:
            model.run(waldo, env={"TOOLS": folder, "AGENT": agent.getsockname()})
        assert keys(model) == [f"Bearer has--{agent.getsockname()}"]


def test_a_missing_program_is_named_as_the_cause(waldo):
    with Model() as model:
        task = model.run(waldo, flags=["--set", "key_command=no-such-program"])
    assert "did not find its program" in task.of("turn_ended")[0]["reason"]


def test_the_vaults_key_command_loads_nothing_from_the_workspace(waldo, workspace):
    (workspace / "keyring.py").write_text("print('0123456789' * 3)")
    for place, stored in ("", False), (f"cd {workspace}; ", True):
        waldo.configure(vault_key_command=f"{place}python3 -S -m keyring")
        assert (waldo("secret", "set", "A", input=KEY).returncode == 0) == stored
