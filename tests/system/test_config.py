"""waldo config, and the file that it edits."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture
def config(waldo):
    waldo.dir.mkdir(mode=0o700)
    return waldo.dir / "config.ini"


def settings(waldo, **options):
    return json.loads(waldo("config", "--json", check=True, **options).stdout)


def test_the_environment_comes_before_the_file(waldo, config):
    assert waldo("config", "path").stdout == f"{config}\n"
    assert settings(waldo)["max_steps"]["from"] == "default"
    waldo("config", "set", "Max-Steps", "7", check=True)
    assert settings(waldo)["max_steps"]["from"] == "file"
    assert waldo("config", "get", "max_steps").stdout == "7\n"
    assert waldo("config", "get", "max_steps", env={"WALDO_MAX_STEPS": 9}).stdout == "9\n"
    assert "WALDO_MAX_STEPS is set" in waldo("config", "set", "max_steps=8", env={"WALDO_MAX_STEPS": 9}).stderr


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# mine\nmodel = a ; cheap\n\n; end\n", "# mine\nmodel = b ; cheap\n\n; end\n"),
        ("\ufeffMODEL:a\r\n# model = c\r\n", "\ufeffMODEL:b\r\n# model = c\r\n"),
        ("[waldo]\nmodel_retries = 1\n[later]", "[waldo]\nmodel_retries = 1\nmodel = b\n[later]"),
        ("# a\r\n# b\r", "# a\r\n# b\r\nmodel = b\r\n"),
        ("[waldo]\r\nmodel_retries = 1", "[waldo]\r\nmodel_retries = 1\r\nmodel = b\r\n"),
        ("  model = a\nmax_steps = 3\nmodel = c\n", "  model = b\nmax_steps = 3\n"),
        ("model = ; none yet\n", "model = b ; none yet\n"),
        ("model = a  # cheap\n", "model = b  # cheap\n"),
        ("model\u00a0= 'a # b'\u00a0# it's cheap\n", "model\u00a0= b\u00a0# it's cheap\n"),
        ("", "model = b\n"),
    ],
)
def test_set_changes_one_value_and_keeps_the_rest(waldo, config, before, after):
    config.write_bytes(before.encode())
    waldo("config", "set", "model", "b", check=True)
    assert config.read_bytes().decode() == after
    assert waldo("config", "get", "model").stdout == "b\n"


def test_set_writes_through_a_link(waldo, config, home):
    (home / "dotfile").write_text("model = a\n")
    config.symlink_to(home / "dotfile")
    waldo("config", "set", "model", "b", check=True)
    assert config.is_symlink() and (home / "dotfile").read_text() == "model = b\n"


@pytest.mark.parametrize(
    ("name", "value"),
    [("max_steps", "many"), ("model", "a\nsandbox = host"), ("model", "a\" it's ; b"), ("modle", "a")],
    ids=["type", "two lines", "comment", "name"],
)
def test_a_value_that_would_not_read_back_is_refused(waldo, config, name, value):
    config.write_text("model = kept\n")
    assert waldo("config", "set", name, value).returncode == 2
    assert config.read_text() == "model = kept\n"


def test_a_bad_line_is_named_and_can_be_mended(waldo, config):
    config.write_text("# mine\n\nmax_steps = lots\n")
    for args, status in ((["config"], 1), (["run", "go"], 1), (["exec", "true"], 125)):
        done = waldo(*args)
        assert done.returncode == status and "line 3" in done.stderr
    waldo("config", "unset", "max_steps", check=True)
    assert config.read_text() == "# mine\n\n"


def test_a_pasted_no_break_space_is_a_space_and_bare_carriage_returns_are_refused(waldo, config):
    config.write_text("tools_denied = fetch,\u00a0repl  # both\n")
    assert waldo("config", "get", "tools_denied").stdout == "fetch, repl\n"
    config.write_bytes(b"# mine\rread_home = no\r")
    assert "CR alone" in waldo("config").stderr
    assert "CR alone" in waldo("config", "set", "model", "a").stderr and b"model" not in config.read_bytes()


TYPED = {
    'model = "a # b ; c"  # why': "a # b ; c",
    "model = “a # b” ; why": "a # b",
    "model = ‘a’": "a",
    "model = „a“": "a",
    "model = Ann's # it's hers": "Ann's",
    "model = 'tis # Ann's": "'tis",
    'model = "a" # not "b"': "a",
    "model = a#b;c": "a#b;c",
    "model =#a": "#a",
    'model = "a': '"a',
    "\u00a0 model: a\u00a0# why": "a",
    "vault_key_command = pass show 'key #1' --at=\"a ; b\" # why": "pass show 'key #1' --at=\"a ; b\"",
    "guarded = “a #1”, 'b' # why": "a #1, b",
    f"model = {'x' * 5000} # {'y' * 5000}": "x" * 5000,
    "journal_size = 1.5G": "1536M",
    "journal_size = 0.25 GiB": "256M",
    "journal_size = 1,048,576": "1M",
    "max_memory = 0.0001K": "1",
    "context_tokens = 128k": "128000",
    "context_tokens = 1.5M": "1500000",
    "context_tokens = 128,000": "128000",
    "turn_tokens = 1 000\u00a0000": "1000000",
    "max_steps = 1_000": "1000",
    "max_steps = 007": "7",
}


def test_values_are_read_as_people_type_them(waldo, config):
    for line, value in TYPED.items():
        config.write_text(f"provider = mock\n{line}\n")
        assert waldo("config", "get", re.search(r"\w+", line)[0]).stdout == value + "\n", line


def test_a_number_with_two_meanings_is_refused(waldo, config):
    for name, values in {
        "context_tokens": [
            "128.000",
            "1,5k",
            "1,500k",
            "12,80",
            "0,128",
            "1234,567",
            "128kb",
            "3G",
            "2148M",
            "1.",
            "k",
        ],
        "journal_size": ["1,5G", "1,500G", "1.5", "1.5.1G", "-1G", "9999999T", "1e3"],
        "turn_seconds": ["10m", "1k", "1.5", "9" * 30],
    }.items():
        for value in values:
            config.write_text(f"{name} = {value}\n")
            assert re.search(f'line 1: {name} takes .*, not "{re.escape(value)}"', waldo("config").stderr), value


@pytest.mark.parametrize("value", ["a ; b", '#"a"', "x" * 5000], ids=["comment", "quotes", "long"])
def test_set_quotes_what_needs_it(waldo, config, value):
    config.write_text("model = a # why\n")
    waldo("config", "set", "model", value, check=True)
    assert waldo("config", "get", "model").stdout == value + "\n" and config.read_text().endswith(" # why\n")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_is_read_by_hands_too_and_kept_by_set(waldo, config, encoding):
    config.write_bytes("\ufeffmodel = a\r\n# é\r\nmax_file_size = 1.5K\r\n".encode(encoding))
    waldo("config", "set", "model", "ü", check=True)
    assert config.read_bytes().decode(encoding) == "\ufeffmodel = ü\r\n# é\r\nmax_file_size = 1.5K\r\n"
    assert waldo.sh("head -c 9999 /dev/zero >f; wc -c <f").stdout == "1536\n"
    config.write_bytes("model = a\n".encode(encoding))
    assert "save the file as UTF-8" in waldo("config").stderr


def test_changes_at_the_same_moment_all_stay(waldo):
    names = ["max_steps", "turn_seconds", "journal_days", "history_days", "max_commands", "model_retries"]
    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(lambda name: waldo("config", "set", name, "17", check=True), names))
    assert {name for name, setting in settings(waldo).items() if setting["value"] == "17"} == set(names)


def test_the_listing_is_a_config_file(waldo, config):
    waldo.configure(model="'a # b'", tools="read, grep", journal_size="2G")
    before = settings(waldo)
    config.write_text(waldo("config").stdout)
    assert settings(waldo) == before


@pytest.mark.parametrize(
    ("name", "wrong", "right"),
    [("provider", "antropic", "anthropic"), ("sandbox", "hots", "host"), ("tools_denied", "mcp__a*, shel", "shell")],
)
def test_a_misspelt_word_is_not_saved(waldo, name, wrong, right):
    refused = waldo("config", "set", name, wrong)
    assert refused.returncode == 2 and f'did you mean "{right}"' in refused.stderr
    assert waldo("config", "get", name).stdout == "\n"
    waldo("config", "set", name, right.title(), check=True)


def test_a_misspelt_tool_is_not_left_on(waldo):
    waldo.configure(tools_denied="shel")
    task = waldo.play("done")
    assert task.returncode != 0 and 'did you mean "shell"' in task.stderr
