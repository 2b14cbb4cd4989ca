"""The model is told what a colleague would know, and nothing that it was told is ever rewritten."""

import time

import pytest

from support import plugins
from support.agent import contents, shell, tool_names
from support.harness import call
from support.model import Model
from support.talk import talking
from support.trees import plant


def test_the_date_and_gits_state_are_told_and_news_of_them_leaves_the_cache_alone(waldo, user):
    user("git init -qb trunk; touch kept; git add .; git commit -qm one; touch loose")
    with talking(waldo, then="done") as talk:
        talk.say("one")
        talk.say("two")
        user("git switch -qc topic; echo x > kept")
        talk.say("three")
    first, second, third = (request.json["messages"] for request in talk.model.requests)
    assert all(word in first[0]["content"] for word in (time.strftime("%Y-"), "trunk", "loose"))
    assert second[: len(first)] == first and third[: len(second)] == second
    assert second[-1]["content"] == "two"
    assert all(word in third[-1]["content"] for word in ("topic", "kept")) and third[-1]["content"].endswith("three")
    assert waldo("sessions", "export", talk.id).stdout.count("three") == 1


@pytest.mark.parametrize(
    "work",
    [
        call("read", path="pkg/web/a.js"),
        call("list", path="pkg/web"),
        shell("ls", cwd="./pkg/web/"),
        shell("sed -n 1p 'pkg/web/a.js'|cat"),
        shell("cd pkg/web && ls"),
        call("exec", argv=["cat", "pkg/web/a.js"]),
        call("read", file_path="pkg/web/a.js"),
    ],
    ids=["read", "list", "cwd", "word", "cd", "argv", "mended"],
)
def test_a_subfolders_instructions_come_once_when_the_model_first_works_there(waldo, workspace, work):
    files = {"pkg/AGENTS.md": "Outer rule.", "pkg/web/CLAUDE.md": "Inner rule.", "other/AGENTS.md": "Far rule."}
    plant(workspace, files | {"pkg/web/a.js": "x", "top": "x"})
    with Model(call("read", path="top"), work, call("read", path="pkg/web/a.js"), "done", work, "done") as model:
        model.run(waldo)
        waldo("stop")
        model.run(waldo, flags=["--continue"])
    assert "rule." not in model.requests[1].text
    note = contents(model.requests[2], "user")[-1]
    assert note.index("Outer rule.") < note.index("Inner rule.")
    assert model.requests[-1].text.count(" rule.") == 2


def test_a_subfolders_instructions_come_again_after_a_summary(waldo, workspace):
    plant(workspace, {"pkg/AGENTS.md": "Outer rule.", "pkg/a": "x"})
    look = call("read", path="pkg/a")
    with talking(waldo, look, "done", "a summary", look, "done") as talk:
        talk.say()
        talk.say(None, kind="compact")
        talk.say()
    assert ["Outer rule." in request.text for request in talk.model.requests[-2:]] == [False, True]


SKILL = "---\nname: deploy\ndescription: Ships it.\n---\nShip $ARGUMENTS with care.\n"


@pytest.mark.parametrize("kind", ["prompt", "command"])
def test_a_skill_is_a_name(waldo, workspace, kind):
    with talking(waldo, "hello", "shipped") as talk:
        talk.say()
        plant(workspace, {".claude/skills/deploy/SKILL.md": SKILL})
        talk.say("/deploy the shop", kind=kind)
        assert [prompt.text for prompt in talk.ask("prompts").prompts] == ["go", "/deploy the shop"]
    assert "Ship the shop with care." in contents(talk.model.requests[1], "user")[-1]
    assert [(each.name, each.description) for each in talk.of("named_prompts")[0].prompts] == [("deploy", "Ships it.")]


def test_a_name_that_is_unknown_is_a_prompt_unless_it_must_be_a_command(waldo, workspace):
    (workspace / "a").touch()
    with talking(waldo, shell("rm a"), "removed", "it is") as talk:
        talk.say()
        waldo("undo", check=True)
        assert "did you mean /review?" in talk.say("/reveiw", kind="command").reason
        assert talk.say("/tmp is full").answer == "it is"
    said = contents(talk.model.requests[-1], "user")[-1]
    assert said.endswith("/tmp is full") and "The user undid" in said and "reveiw" not in talk.model.requests[-1].text


@pytest.mark.parametrize("name", ["review", "init"])
def test_a_review_cannot_change_a_file_and_init_can(waldo, workspace, user, name):
    plugins.configure(waldo, u=plugins.unruly(waldo))
    user("git init -q; git add .; git commit -qm one; touch -d yesterday mcp_server.py")
    steps = shell("git diff"), shell("touch a"), call("write", path="b", content=""), plugins.use("pid")
    with talking(waldo, "hello", *steps, "done") as talk:
        talk.say()
        talk.say(f"/{name} the parser")
    first, second = talk.model.requests[:2]
    assert contents(second, "user")[-1].endswith("\nthe parser") and tool_names(first) == tool_names(second)
    assert [bool(result.failed) for result in talk.of("tool_result")] == [False, *[name == "review"] * 3]
    assert "denied" not in talk.results()[0] and (workspace / "a").exists() == (name == "init")


def test_a_plug_ins_prompt_is_a_name_and_outside_content(waldo):
    plugins.configure(waldo, u=plugins.unruly(waldo, "prompting"))
    with talking(waldo, "one", shell("true"), "two") as talk:
        assert talk.say("/u:greet", kind="command").reason == "expected /u:greet who [how]"
        talk.say('/u:greet "Ann Lee" with all due warmth')
        talk.say("/greet Bo")
    assert contents(talk.model.requests[-1], "user") == [
        "Greet {'who': 'Ann Lee', 'how': 'with all due warmth'}",
        "Greet {'who': 'Bo'}",
    ]
    assert [(each.name, each.operands) for each in talk.of("named_prompts")[0].prompts] == [("u:greet", "who [how]")]
    assert "the plug-in u" in waldo("audit", "--json").stdout


def test_mcp_lists_the_plug_ins_with_no_model_and_the_session_goes_on(waldo):
    plugins.configure(waldo, u=plugins.unruly(waldo, "prompting"), broken=plugins.unruly(waldo, "die"))
    with Model("hello") as model:
        listing = model.run(waldo, prompt="/mcp").answer
        assert not model.requests
        assert model.run(waldo, prompt="the real task", flags=["--continue"]).answer == "hello"
    assert all(word in listing for word in ("a.count", "/u:greet", "the disk is on fire"))
    assert "the real task" in waldo("sessions").stdout


def test_going_on_with_a_review_is_still_read_only(waldo, workspace):
    with Model(shell("true"), shell("touch changed"), "ok") as model:
        assert model.run(waldo, prompt="/review", flags=["--max-steps", 1]).returncode == 3
        waldo("run", "--continue", env=model.env())
    assert not (workspace / "changed").exists()
