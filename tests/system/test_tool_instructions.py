"""AGENTS.md files and the index of skills."""

import pytest

from support.tool import Tool
from support.trees import plant

SKILL = "---\nname: deploy\ndescription: Ships the café's site.\n---\nThe body stays on disk.\n"


@pytest.fixture
def tool(home, workspace):
    return Tool(home, workspace)


def test_with_nothing_to_say_the_text_is_empty(tool, workspace):
    assert tool.ok("instructions") == ""
    plant(workspace, {"AGENTS.md": "\n \n", ".agents/skills/none/README": "x"})
    assert tool.ok("instructions") == ""


def test_files_come_from_the_root_of_the_repository_down(tool, home, workspace):
    plant(home, {"AGENTS.md": "above"})
    plant(workspace, {"AGENTS.md": "root", "a/b/CLAUDE.md": "near", "a/c/AGENTS.md": "beside"})
    (workspace / "a/b/AGENTS.md").symlink_to("CLAUDE.md")
    near = "Instructions from AGENTS.md:\n\nnear\n"
    assert tool.ok("instructions", cwd=workspace / "a/b") == near
    plant(workspace, {".git": "gitdir: elsewhere"})
    assert (
        tool.ok("instructions", cwd=workspace / "a/b") == f"Instructions from {workspace}/AGENTS.md:\n\nroot\n\n{near}"
    )


def test_skills_are_indexed_and_the_nearer_one_wins(tool, home, workspace):
    plant(workspace, {".agents/skills/x/SKILL.md": SKILL})
    plant(home, {".agents/skills/y/SKILL.md": SKILL, ".agents/skills/bare/SKILL.md": "No front matter."})
    assert tool.ok("instructions").splitlines()[1:] == [
        "- deploy: Ships the café's site. (.agents/skills/x/SKILL.md)",
        f"- bare ({home}/.agents/skills/bare/SKILL.md)",
    ]


@pytest.mark.parametrize(
    "member",
    [
        "description: It's a: b",
        "Description :  It's a: b  # a comment",
        'description: "It\'s a: b"',
        "description: 'It''s a: b'",
        "description: >-\n  It's\n\n  a: b",
        "description: |\n  It's a: b",
        "description:\n  It's\n  a: b",
        "metadata:\n  description: no\ndescription: It's a: b",
    ],
)
def test_a_description_may_be_written_in_any_yaml_style(tool, workspace, member):
    plant(workspace, {".agents/skills/x/SKILL.md": f"---\n{member}\nname: n\n---\ndescription: no\n"})
    assert "- n: It's a: b (" in tool.ok("instructions")


@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_files_mean_the_same_however_they_were_saved(tool, workspace, encoding, end):
    files = {"AGENTS.md": "# Règles\n\nUse tabs.\n", ".agents/skills/x/SKILL.md": SKILL}
    plant(workspace, files)
    plain = tool.ok("instructions")
    plant(workspace, {name: f"\n{text}\n".replace("\n", end).encode(encoding) for name, text in files.items()})
    assert tool.ok("instructions") == plain


def test_a_huge_file_does_not_crowd_out_the_others(tool, workspace):
    plant(workspace, {".git": "", "AGENTS.md": "long " * 10**6, "a/AGENTS.md": "Keep this whole."})
    plant(workspace, {f".agents/skills/{n:03}/SKILL.md": SKILL.replace("deploy", f"s{n}") for n in range(100)})
    text = tool.ok("instructions", cwd=workspace / "a", max_bytes=4000)
    assert 3000 < len(text.encode()) <= 4000
    assert all(part in text for part in ("only the start", "Keep this whole.", "- s0:", "more skills did not fit"))


def test_claude_md_counts_only_in_a_folder_that_has_no_agents_md(tool, workspace):
    plant(workspace, {".git": "", "AGENTS.md": "ours", "CLAUDE.md": "theirs", "a/CLAUDE.md": "near"})
    assert tool.ok("instructions", cwd=workspace / "a") == (
        f"Instructions from {workspace}/AGENTS.md:\n\nours\n\nInstructions from CLAUDE.md:\n\nnear\n"
    )


def test_a_link_or_an_import_doubles_nothing(tool, workspace):
    plant(workspace, {".git": "", "AGENTS.md": "ours", "a/b/CLAUDE.md": "@../../AGENTS.md\r\n"})
    (workspace / "a/CLAUDE.md").symlink_to("../AGENTS.md")
    assert tool.ok("instructions", cwd=workspace / "a/b") == f"Instructions from {workspace}/AGENTS.md:\n\nours\n"


def test_claude_md_imports_markdown_from_within_the_repository(tool, home, workspace):
    kept = "Rules.\n@../outside.md\n@link.md\n@.env\n@missing.md\n```\n@docs/code.md\n```"
    plant(home, {"outside.md": "no"})
    plant(workspace, {"CLAUDE.md": f"@docs/a.md\n{kept}", ".env": "no", "docs/code.md": "no"})
    plant(workspace, {"docs/a.md": "A\n@b.md", "docs/b.md": "B\n@a.md\n@../CLAUDE.md"})
    (workspace / "link.md").symlink_to(home / "outside.md")
    assert tool.ok("instructions").split("Instructions from ")[1:] == [
        f"CLAUDE.md:\n\n{kept}\n\n",
        "docs/a.md:\n\nA\n\n",
        "docs/b.md:\n\nB\n",
    ]


def test_skills_are_found_in_claudes_folders_too(tool, home, workspace):
    plant(workspace, {".agents/skills/x/SKILL.md": SKILL, ".claude/skills/x/SKILL.md": SKILL})
    plant(home, {"work/.claude/skills/near/SKILL.md": "x", ".claude/skills/far/SKILL.md": "x"})
    assert tool.ok("instructions").splitlines()[1:] == [
        "- deploy: Ships the café's site. (.agents/skills/x/SKILL.md)",
        "- near (.claude/skills/near/SKILL.md)",
        f"- far ({home}/.claude/skills/far/SKILL.md)",
    ]
