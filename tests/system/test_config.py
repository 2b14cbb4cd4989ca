"""waldo config, and the file that it edits."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.harness import ROOT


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
        ("[waldo]\r\nmodel_retries = 1", "[waldo]\r\nmodel_retries = 1\r\nmodel = b\r\n"),
        ("  model = a\nmax_steps = 3\nmodel = c\n", "  model = b\nmax_steps = 3\n"),
        ("model = ; none yet\n", "model = b ; none yet\n"),
        ("model = a  # cheap\n", "model = b  # cheap\n"),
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
    [("max_steps", "many"), ("model", "a\nsandbox = host"), ("model", "a ; b"), ("model", "x" * 5000), ("modle", "a")],
    ids=["type", "two lines", "comment", "long", "name"],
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


def test_changes_at_the_same_moment_all_stay(waldo):
    names = ["max_steps", "turn_seconds", "journal_days", "history_days", "max_commands", "model_retries"]
    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(lambda name: waldo("config", "set", name, "17", check=True), names))
    assert {name for name, setting in settings(waldo).items() if setting["value"] == "17"} == set(names)


def test_the_listing_is_a_config_file(waldo, config):
    waldo.configure(model="a", tools="read, grep", journal_size="2G")
    before = settings(waldo)
    config.write_text(waldo("config").stdout)
    assert settings(waldo) == before


def test_the_manual_has_a_row_for_every_setting_and_no_other(waldo):
    def cell(text):
        return f" `{text}` " if text else " "

    rows = {
        f"| `{name}` |{cell(setting['default'])}|{cell(setting.get('variable'))}|"
        for name, setting in settings(waldo).items()
    }
    table = (ROOT / "docs/settings.md").read_text().split("## All settings")[1]
    assert set(re.findall(r"^\| `(?:[^|]*\|){3}", table, re.M)) == rows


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
