"""A plug-in's schema is offered in a form that every provider takes, and calls are held to the original."""

import json

import pytest

from support.agent import notices, texts
from support.model import Model
from support.plugins import configure, requests_to, scripted, tool, use
from support.schemas import HARD, NUMBER, ODD_NAMES, STRING, admits, faults, obj
from support.wires import WIRES

ROOMY = ["--set", "context_tokens=200000"]


def offered(request):
    """The plug-in's schemas by its own names for them, in any provider's request."""
    tools = request.json["tools"]
    tools = [each.get("function", each) for each in tools[0].get("functionDeclarations", tools)]
    return {
        each["name"].removeprefix("mcp__u__"): each.get("parameters")
        or each.get("input_schema")
        or each["parametersJsonSchema"]
        for each in tools
        if each["name"].startswith("mcp__u__")
    }


def serve(waldo, **schemas):
    configure(waldo, u=scripted(waldo, tools=[tool(name, schema=schema) for name, schema in schemas.items()]))


@pytest.mark.parametrize("provider", WIRES)
def test_no_provider_is_sent_a_schema_that_some_provider_refuses(waldo, provider):
    serve(waldo, **{name: schema for name, (schema, _) in HARD.items()})
    with Model("done") as model:
        task = model.run(waldo, provider, flags=ROOMY)
    assert all(faults(schema) for schema, _ in HARD.values()) and not notices(task, "warning")
    assert {name: faults(schema) for name, schema in offered(model.requests[0]).items()} == dict.fromkeys(HARD, [])


def test_a_model_that_keeps_to_the_fitted_schema_can_still_make_the_call(waldo):
    cases = {name: case for name, case in HARD.items() if name != "names"}
    serve(waldo, **{name: schema for name, (schema, _) in cases.items()})
    with Model([use(name, **value) for name, (_, value) in cases.items()], "done") as model:
        model.run(waldo, flags=ROOMY)
    for name, schema in offered(model.requests[0]).items():
        assert admits(schema, cases[name][1]), name
    got = {made["name"]: made["arguments"] for made in requests_to(waldo, "tools/call")}
    assert got == {name: value for name, (_, value) in cases.items()}


def test_what_a_fitted_schema_drops_is_told_in_words_and_still_checked(waldo):
    count = {"type": "integer", "description": "How many.", "maximum": 9, "default": 3}
    plain = obj("a", a=STRING | {"description": "A.", "enum": ["x", "y"]}, b={"type": "array", "items": NUMBER})
    serve(waldo, count=obj(n=count), either=HARD["any_of_on_top"][0], optional=HARD["optional"][0], plain=plain)
    with Model(use("count", n=10), use("either"), "done") as model:
        task = model.run(waldo)
    schemas = offered(model.requests[0])
    assert schemas["count"] == obj(n={"type": "integer", "description": "How many. (default: 3) (maximum: 9)"})
    assert '[["a"],["b"]]' in schemas["either"]["description"]
    assert schemas["optional"] == obj(a=NUMBER) and schemas["plain"] == plain
    assert "at most 9" in texts(task)[0] and "`a` is required" in texts(task)[1]
    assert not requests_to(waldo, "tools/call")


def test_arguments_that_had_to_be_renamed_reach_the_server_by_their_own_names(waldo):
    def with_all(request):
        return use("names", **{name: n for n, name in enumerate(offered(request)["names"]["properties"])})

    serve(waldo, names=HARD["names"][0])
    with Model(with_all, "done") as model:
        task = model.run(waldo)
    assert json.loads(texts(task)[0].removeprefix("names")) == {name: n for n, name in enumerate(ODD_NAMES)}
