"""The user is told when a command changes what later sessions obey."""

import json

import pytest

from support.harness import call

WARNING = "instructions that later sessions obey were changed"


@pytest.mark.parametrize(
    ("before", "script", "named"),
    [
        ("true", "echo x > AGENTS.md", "AGENTS.md"),
        ("mkdir a; echo x > a/agents.md", "sed -i s/x/y/ a/agents.md", "AGENTS.md"),
        ("touch AGENTS.md CLAUDE.md", "rm *.md", "AGENTS.md, CLAUDE.md"),
        ("touch rules; ln -s rules AGENTS.md", "echo x >> rules", "AGENTS.md"),
        ("touch rules; ln rules AGENTS.md", "echo x >> rules", "AGENTS.md"),
        ("true", "mkdir -p .agents/skills/s; echo x > .agents/skills/s/SKILL.md", ".agents/skills"),
        ("mkdir -p x/skills/s; touch x/skills/s/SKILL.md", "mv x .agents", ".agents/skills"),
        ("mkdir -p s .agents/skills; ln -s ../../s .agents/skills/s", "echo x > s/SKILL.md", ".agents/skills"),
        ("touch AGENTS.md; mkdir -p .agents/skills", "cat AGENTS.md > NOT-AGENTS.md; touch . .agents/notes", None),
    ],
)
def test_a_change_by_any_route_is_told(waldo, user, before, script, named):
    user(before)
    said = waldo.sh(script, check=True).stderr
    assert said == (f"waldo: {WARNING} ({named}); see `waldo diff 1`\n" if named else "")


@pytest.mark.parametrize("tier", ["linux", "host"])
def test_a_models_change_is_a_notice_that_names_its_diff(waldo, tier):
    write = call("write", path="AGENTS.md", content="obey\n")
    flags = ["--allow-unconfined"] * (tier == "host")
    task = waldo.play(call("shell", command="touch a"), write, "done", flags=flags, env={"WALDO_SANDBOX": tier})
    assert [n["text"] for n in task.of("notice") if WARNING in n["text"]] == [
        f"{WARNING} (AGENTS.md); see `waldo diff 2`"
    ]
    assert "+obey" in waldo("diff", "2").stdout


def test_another_agent_is_told_to_pass_it_on(waldo):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call("shell", command="touch AGENTS.md")}
    assert WARNING in waldo("mcp", input=json.dumps(request), check=True).stdout
