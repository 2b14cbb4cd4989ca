"""Hands holds a brain to what the settings allow of a plug-in's resources and prompts."""

import pytest

from support.plugins import configure
from system.test_brain_authority import ECHO, begin, brain, brains, plugin_call, plugin_hears, waldo  # noqa: F401

METHODS = "resources/list", "resources/templates/list", "resources/read"


def request(method, params="{}"):
    return f'{{"id":1,"method":"{method}","params":{params}}}'


@pytest.mark.parametrize("setting", ["tools_denied=mcp__echo__mcp_resources", "tools=mcp__echo__list"])
def test_resources_that_are_off_are_neither_listed_nor_read(begin, setting):  # noqa: F811
    barred, free = begin(servers=ECHO, settings=[setting]), begin(servers=ECHO)
    for line in map(request, METHODS):
        assert plugin_hears(barred, line) == "denied" and plugin_hears(free, line) == line + "\n"
    assert plugin_hears(barred, request("tools/list\\u0000resources/read")) == "invalid"
    assert plugin_hears(free, request("resources/subscribe")) == "denied"


def test_a_prompt_with_a_space_in_its_name_obeys_the_settings(begin):  # noqa: F811
    line = request("prompts/get", '{"name":"Code Review"}')
    assert plugin_hears(begin(servers=ECHO, settings=["tools_denied=mcp__echo__Code_Review"]), line) == "denied"
    assert plugin_hears(begin(servers=ECHO), line) == line + "\n"


@pytest.mark.parametrize("switch", [{"disabled": True}, {"disabledTools": ["drop"]}])
def test_a_brain_cannot_keep_what_was_switched_off_by_not_asking_for_the_list(begin, waldo, switch):  # noqa: F811
    configure(waldo, echo={"command": "cat"})
    turn = begin()
    job = turn.start("plugins").result().plugins[0].job
    assert turn.start("job", id=job, input=plugin_call("drop") + "\n").outcome() == "result"
    configure(waldo, echo={"command": "cat"} | switch)
    assert turn.next().start("job", id=job, input=plugin_call("drop") + "\n").outcome() == "denied"
