"""Notes, the user's own instructions and the branch, on Windows."""

import json

from support.harness import call
from support.model import Model
from support.trees import plant


def test_a_later_conversation_is_told_a_note_the_users_instructions_and_the_branch(waldo):
    waldo.play(call("remember", text="Café at noon."), "done")
    plant(waldo.dir, {"AGENTS.md": "Answer in Welsh.\r\n".encode("utf-8-sig")})
    plant(
        waldo.workspace, {".git/HEAD": "ref: refs/heads/trunk\n", "CLAUDE.md": "@docs/a.md", "docs/a.md": "Use tabs."}
    )
    with Model("done") as model:
        assert waldo.run(env=model.env()).answer == "done"
    system = model.requests[0].json["messages"][0]["content"]
    assert all(part in system for part in ("Café at noon.", "Answer in Welsh.", "Use tabs.", "Git branch: trunk"))
    waldo("memory", "rm", "1", check=True)
    assert json.loads(waldo("memory", "--json", check=True).stdout)["notes"] == []
