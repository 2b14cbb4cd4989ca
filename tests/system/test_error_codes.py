"""Hands names the cause of a failure by its code, and each front end acts on that alone."""

import pytest

from support.web import serving


@pytest.mark.parametrize("command", [["run", "go"], ["mcp"]])
def test_a_malformed_grant_is_misuse_and_an_unknown_tier_is_not(waldo, command):
    misused = waldo(*command, "--allow-host", "not a host", env=waldo.script("done"), timeout=30)
    assert misused.returncode == 2 and "--allow-host" in misused.stderr
    assert waldo(*command, "--sandbox", "appcontainer", env=waldo.script("done"), timeout=30).returncode == 1


def test_a_malformed_grant_keeps_the_server_from_starting(waldo):
    misused = waldo("serve", "--allow-host", "not a host", timeout=30)
    assert misused.returncode == 2 and "--allow-host" in misused.stderr


def test_a_bad_config_file_is_no_fault_of_the_request(waldo):
    with serving(waldo) as server:
        assert server.get("history")["steps"] == []
        waldo.configure(max_steps="many")
        assert server.request("GET", "/v1/history").refusal == (500, "config")
    failed = waldo("undo")
    assert failed.returncode == 1 and "config.ini, line 1" in failed.stderr
