"""With many tools, the model is given an index, and looks them up."""

import json

import pytest

from support.agent import asks_for_summary, contents, texts, tool_names
from support.harness import call
from support.held import HeldSession
from support.model import Error, Model
from support.plugins import configure, requests_to, scripted, tool, use

TITLED = {"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]}
KNOWN = [
    tool("createIssue", "Opens a new ticket.", TITLED),
    tool("create_issue_comment", "Adds a comment to an issue."),
    tool("list_repositories", "列出仓库"),
    tool("wipe", "Deletes everything."),
]
MANY = [tool(f"filler_{n}", f"Does chore number {n}.") for n in range(300)] + KNOWN


def find(query):
    return call("find_tools", query=query)


def through(name, arguments):
    return {"name": "use_tool", "arguments": {"name": f"mcp__u__{name}", "arguments": arguments}}


def in_full(text):
    return [json.loads(line)["name"] for line in text.splitlines() if line.startswith("{")]


@pytest.fixture
def crowded(waldo):
    configure(waldo, u=scripted(waldo, tools=MANY), small=scripted(waldo, "small", tools=[tool("ping")]))


def test_hundreds_of_tools_keep_the_request_small_and_what_is_found_can_be_called(waldo, crowded):
    with Model(find("create issues"), through("createIssue", {"title": "x"}), use("ping", "small"), "done") as model:
        task = model.run(waldo)
    found, created, pinged = texts(task)
    first, last = model.requests[0], model.requests[-1]
    assert [name for name in tool_names(first) if name.startswith("mcp__")] == ["mcp__small__ping"]
    assert len(first.body) < 14_000 and "`u` has 304 tools" in first.text and "filler_7 " in first.text
    assert json.loads(found.splitlines()[1])["parameters"] == TITLED
    assert created == 'createIssue {"title": "x"}' and pinged == "ping {}"
    assert [made["name"] for made in task.of("tool_call")][1] == "mcp__u__createIssue"
    assert last.json["tools"] == first.json["tools"] and last.json["messages"][:2] == first.json["messages"]


def test_a_lookup_takes_keywords_names_and_a_plug_ins_name(waldo, crowded):
    queries = "repository", "仓库", "ticket", "mcp__u__wipe, filler_12", "zebra", "u", "chore"
    *found, nothing, listed, vague = texts(waldo.play([find(query) for query in queries], "done"))
    assert [[name.removeprefix("mcp__u__") for name in sorted(in_full(text))] for text in found] == [
        ["list_repositories"],
        ["list_repositories"],
        ["createIssue"],
        ["filler_12", "wipe"],
    ]
    assert "No tool matches" in nothing and "mcp__u__filler_100: Does chore number 100." in listed
    assert len(in_full(vague)) == 5 and "295 more" in vague and len(vague) < 3000


def test_a_call_is_taken_in_each_form_that_has_one_meaning(waldo, crowded):
    beside = {"name": "use_tool", "arguments": {"name": "mcp__u__createIssue", "title": "x"}}
    task = waldo.play([through("createIssue", '{"title": "x"}'), beside, use("createIssue", title="x")], "done")
    assert texts(task) == ['createIssue {"title": "x"}'] * 3


def test_a_wrong_call_runs_nothing_and_is_told_what_a_lookup_would(waldo, crowded):
    nested = {"name": "use_tool", "arguments": {"name": "use_tool", "arguments": {}}}
    task = waldo.play(through("createIssue", {}), through("new_ticket", {}), nested, "done")
    missing, unknown, _ = texts(task)
    assert "`title` is required" in missing and in_full(missing) == ["mcp__u__createIssue"]
    assert "Similar tools, for `use_tool`: mcp__u__createIssue" in unknown
    assert all(result["failed"] for result in task.results) and not requests_to(waldo, "tools/call")


@pytest.mark.parametrize(("window", "offered"), [(200_000, 20), (16_000, 0)])
def test_a_few_large_tools_are_looked_up_only_in_a_small_window(waldo, window, offered):
    configure(waldo, u=scripted(waldo, tools=[tool(f"t{n}", "word " * 400) for n in range(20)]))
    with Model(use("t7"), "done") as model:
        task = model.run(waldo, flags=["--set", f"context_tokens={window}"])
    names = tool_names(model.requests[0])
    assert sum(name.startswith("mcp__") for name in names) == offered and ("find_tools" in names) != bool(offered)
    assert texts(task) == ["t7 {}"]


def test_servers_that_are_small_alone_do_not_add_up_to_too_many(waldo):
    configure(waldo, **{name: scripted(waldo, name, tools=MANY[:30]) for name in "abcde"})
    with Model(use("filler_1", "e"), "done") as model:
        task = model.run(waldo)
    assert len(tool_names(model.requests[0])) < 64 and texts(task) == ["filler_1 {}"]


@pytest.mark.parametrize("rule", [None, "tools_denied=mcp__u__wipe", "tools=mcp__u__f*"])
def test_a_tool_that_the_settings_rule_out_is_neither_found_nor_run(waldo, crowded, rule):
    task = waldo.play(find("deletes"), through("wipe", {}), "done", flags=["--set", rule] if rule else [])
    assert ("wipe" in texts(task)[0]) == bool(requests_to(waldo, "tools/call")) == (not rule)
    assert [result["failed"] for result in task.results] == [False, bool(rule)]


@pytest.mark.parametrize("read_only", [False, True])
def test_a_sub_agent_looks_tools_up_unless_it_is_read_only(waldo, crowded, read_only):
    job = call("task", prompt="wipe it", read_only=read_only)
    with Model(job, [through("wipe", {}), use("wipe")], "did it", "done") as model:
        model.run(waldo)
    assert ("find_tools" in tool_names(model.requests[1])) == ("304 tools" in model.requests[1].text) != read_only
    assert len(requests_to(waldo, "tools/call")) == (0 if read_only else 2)


def test_a_review_runs_no_tool_that_is_looked_up(waldo, crowded):
    with Model(through("wipe", {}), "done") as model:
        task = model.run(waldo, prompt="/review")
    assert "read-only" in texts(task)[0] and not requests_to(waldo, "tools/call")


def test_what_was_found_can_be_called_after_a_restart_with_the_same_prefix(waldo, crowded):
    with Model(find("wipe"), "found", through("wipe", {}), "done") as model:
        model.run(waldo)
        waldo("stop", check=True)
        task = model.run(waldo, flags=["--continue"])
    assert texts(task) == ["wipe {}"] and model.requests[2].json["tools"] == model.requests[0].json["tools"]
    assert contents(model.requests[2], "system") == contents(model.requests[0], "system")


def test_what_was_found_can_be_called_after_a_summary(waldo, crowded):
    summaries = []

    def then(request):
        if asks_for_summary(request):
            summaries.append(request)
            return "SUMMARY"
        if requests_to(waldo, "tools/call"):
            return "done"
        return through("wipe", {}) if summaries else find("word " * 300 + str(len(model.requests)))

    with Model(find("wipe"), then=then) as model:
        task = model.run(waldo, flags=["--set", "context_tokens=8000"])
    assert texts(task)[-1] == "wipe {}" and "304 tools" in model.requests[-1].text


def test_a_client_with_no_model_sees_every_tool(waldo, crowded):
    with HeldSession(waldo) as session:
        assert sum(name.startswith("mcp__") for name in session.tools()) == 305 and "use_tool" not in session.tools()


def test_tools_are_looked_up_once_an_overflow_tells_of_a_small_window(waldo):
    configure(waldo, u=scripted(waldo, tools=[tool(f"chore_{n}", "Does a chore well. " * 40) for n in range(40)]))
    with Model(Error(400, "This model's maximum context length is 8192 tokens."), then="done") as model:
        assert model.run(waldo).answer == "done"
    assert ["find_tools" in tool_names(model.requests[n]) for n in (0, -1)] == [False, True]
