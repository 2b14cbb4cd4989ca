"""The timeline, the review of a turn, and rewind."""

import os

from selenium.webdriver import ActionChains

from support.asking import shell
from support.harness import call, wait_for


def names(workspace):
    return sorted(os.listdir(workspace))


def test_redo_is_still_offered_after_two_undos_and_one_redo(visit, workspace):
    page = visit(shell("touch first"), shell("touch second"))
    page.run("go")
    for step in 2, 1:
        page.click(f"Undo step {step}")
        page.expect("#outcome", f"Undid step {step}.")
    page.expect("#steps", "undo (step 1)")
    for step, files in (1, ["first"]), (2, ["first", "second"]):
        page.wait("#redo")
        page.first("#redo").click()
        page.expect("#steps", f"redo (step {5 - step})")
        assert page.text("#outcome p") == f"Redid step {step}." and names(workspace) == files
    assert not page.text("#redo")


def test_a_steps_diff_is_what_it_did_though_the_files_were_edited_since(visit, workspace):
    for name in "abd":
        (workspace / name).write_text("before\n")
    page = visit(shell("echo over >a; echo appended >>b; echo made >c; sed -i s/before/replaced/ d; echo gone >e"))
    page.run("go")
    for name in "abc":
        (workspace / name).write_text("before\n")
    (workspace / "saved").write_text("by hand\n")
    (workspace / "saved").replace(workspace / "d")
    (workspace / "e").unlink()
    for label, selector in ("Diff: a", "#steps .added"), ("Review changes", ".file .added"):
        page.click(label)
        page.wait(selector, lambda shown: set(shown.split()) == {"+over", "+appended", "+made", "+replaced", "+gone"})


def test_a_conflict_can_be_cancelled_and_an_overwritten_edit_is_kept(visit, workspace):
    page = visit(shell("echo step >a.txt"))
    page.run("go")
    (text := workspace / "a.txt").write_text("my own work\n")
    page.click("Undo step 1")
    page.expect("dialog", "would overwrite later work")
    assert page.text("dialog button") == "Cancel\nSave and overwrite them"
    assert page.js("document.activeElement.innerText") == "Cancel"
    page.picture("conflict")
    page.click("Cancel")
    assert text.read_text() == "my own work\n" and len(page.server.get("history")["steps"]) == 1

    page.click("Undo step 1")
    page.click("Save and overwrite")
    page.expect("#outcome", "Your edit of a.txt is kept in step 2. Redo brings it back.")
    assert not text.exists()
    page.picture("overwritten")
    page.click("Show my edit")
    page.expect("dialog .removed", "my own work")
    page.click("Close")
    page.click("Redo", within="#outcome")
    page.expect("#outcome", "Redid")
    assert text.read_text() == "my own work\n"


def test_the_buttons_belong_to_the_conversation_and_a_double_click_is_one(visit, waldo, workspace):
    page = visit(shell("touch first"), shell("touch second"))
    page.run("go")
    waldo.exec("touch", "theirs", check=True)
    page.reload()
    page.expect("#steps", "touch second")
    assert "theirs" not in page.text("#steps")

    ActionChains(page.driver).double_click(page.find("Undo step 2")).perform()
    page.expect("#steps", "undo (step 2)")
    page.js("arguments[0].dispatchEvent(new MouseEvent('click', {detail: 2}))", page.find("Redo step 2"))
    assert page.text("#outcome p") == "Undid step 2." and names(workspace) == ["first", "theirs"]

    waldo("undo", check=True)
    page.click("Show all steps")
    page.expect("#steps", "undo (step 3)")
    page.first("#redo").click()
    page.expect("#outcome", "Redid step 2.")
    assert names(workspace) == ["first", "second"]


def test_half_an_undo_says_so_and_the_rest_can_follow(visit, waldo, workspace):
    waldo.sh("echo step | tee one two", check=True)
    (workspace / "one").write_text("my own work\n")
    page = visit()
    page.click("Undo step 1")
    page.click("Leave these")
    page.expect("#outcome", "Undid step 1, except for:")
    page.expect("#steps", "partly undone")
    page.click("Undo the rest")
    page.expect("dialog", "You have changed one since.")
    assert names(workspace) == ["one"]
    page.click("Save and overwrite")
    page.expect("#steps .undone", "tee one two")
    assert not names(workspace) and "Your edit of one is kept in step 3." in page.text("#outcome")


def test_a_merge_is_named_and_a_file_in_use_cannot_be_overwritten(visit, waldo, workspace):
    (text := workspace / "text").write_text("".join(f"{n}\n" for n in range(20)))
    (log := workspace / "log").write_text("old\n")
    waldo.sh("sed -i 1s/0/step/ text; echo step >>log", check=True)
    text.write_text(text.read_text() + "mine\n")
    with open(log, "a") as writer:
        print("live", file=writer, flush=True)
        page = visit()
        page.click("Undo step 1")
        page.wait("dialog button", lambda shown: shown == "Cancel\nLeave these, do the rest")
        page.click("Leave these")
        page.expect("#outcome", "A later edit was kept in text.")
    assert text.read_text().split() == [*map(str, range(20)), "mine"] and log.read_text() == "old\nstep\nlive\n"


def test_a_damaged_log_is_shown(visit, waldo, workspace):
    (workspace / "old").touch()
    page = visit(shell("rm old"))
    page.run("go")
    page.expect("#steps", "old")
    [log] = waldo.dir.glob("journals/*/steps/1.log")
    log.write_bytes(b"")
    page.reload()
    page.expect("#steps", "Damaged:")
    page.click("Undo step 1")
    page.expect("dialog", "the log of step 1 is damaged")
    page.click("Cancel")
    assert not page.text("#outcome")


def test_a_turn_is_reviewed_by_file_and_one_file_is_undone(visit, waldo, workspace):
    (code := workspace / "stats.py").write_text("def mean(values):\n    return 0\n")
    (workspace / "old name").write_text("moved\n")
    (workspace / "gone").write_text("bye\n")
    page = visit(
        shell("sed -i s/0/1/ stats.py; mkdir new; echo note >new/notes; rm gone"),
        shell("sed -i s/1/2/ stats.py; mv 'old name' 'new name'"),
    )
    page.run("tidy up")
    page.run("!echo later >later")
    page.click("Review changes")
    page.wait(".fold", lambda shown: shown.splitlines() == ["stats.py", "gone", "old name → new name", "new/notes"])
    assert page.text("#review-title") == "Review · tidy up"
    assert page.text("#review-summary").split() == ["4", "files", "+2", "−2"]
    assert page.text(".file .added") == "+    return 2\n+note" and page.text(".added .token-keyword") == "return"

    assert page.text(".file .differs") == "0\n2"

    page.click("Undo stats.py")
    page.expect("#outcome", "Undid stats.py.")
    page.wait(".fold", lambda shown: "stats.py" not in shown)
    assert code.read_text().endswith("return 0\n") and (workspace / "new/notes").exists()
    page.click("Undo new name")
    page.wait(".fold", lambda shown: shown == "gone\nnew/notes")
    assert names(workspace) == ["later", "new", "old name", "stats.py"]
    page.click("Redo", within="#outcome")
    page.expect(".fold", "new name")

    page.click("Undo all")
    page.expect("#review-summary", "Nothing that this turn changed still stands.")
    assert names(workspace) == ["gone", "later", "old name", "stats.py"]
    page.click("Back")
    page.reload()
    marks = "[...document.querySelectorAll('.command summary .faint')].map((e) => e.dataset.since ?? '')"
    wait_for(lambda: page.js(marks) == ["undone", "undone", ""])


def test_a_review_takes_in_earlier_turns_and_is_filtered_and_folded(visit, workspace):
    page = visit()
    for command in "echo one | tee a.c b.c", "echo two >a.c":
        page.run(f"!{command}")
    page.js("[...document.querySelectorAll('.closing button')].at(-1).click()")
    page.wait(".file .diff .added, .file .removed", lambda shown: shown == "-one\n+two")
    page.click("With all earlier turns")
    page.wait(".file .diff .added, .file .removed", lambda shown: shown == "+two\n+one")
    page.find("Filter files").send_keys("B.")
    assert page.text(".fold") == "b.c" and not page.first("#undo-turn").is_enabled()
    page.click("Fold all")
    assert not page.text(".file .diff")
    page.click("Undo b.c")
    wait_for(lambda: names(workspace) == ["a.c"])


def test_a_file_that_cannot_go_back_alone_says_so_first(visit, workspace):
    (text := workspace / "f").write_text("old\n")
    page = visit(shell("sed -i.bak s/old/new/ f"), shell("touch other"))
    page.run("go")
    page.click("Review changes")
    page.click("Undo f.bak")
    page.expect("dialog", "f.bak: it was f before, and that name is in use")
    page.click("Cancel")
    page.click("Undo f")
    page.expect("dialog", "Undoing f takes back these too\n\nf.bak")
    assert text.read_text() == "new\n"
    page.click("Undo them all")
    page.wait(".fold", lambda shown: shown == "other")
    assert names(workspace) == ["f", "other"] and text.read_text() == "old\n"
    page.click("Back")
    page.find("Undo step 2")


def test_an_outcome_that_comes_in_another_workspace_still_acts_on_its_own(visit, waldo, home, workspace):
    (shop := home / "shop").mkdir()
    waldo.play(shell("touch theirs"), "done", prompt="open the shop", cwd=shop)
    waldo("undo", cwd=shop, check=True)
    waldo.exec("touch", "ours", check=True)
    page = visit()
    page.js("arguments[0].click(), arguments[1].click()", page.find("Undo step 1"), page.find("open the shop"))
    page.expect("#outcome", "Undid step 1.")
    page.click("Redo", within="#outcome")
    page.expect("#outcome", "Redid")
    assert (page.text("#workspace"), names(workspace), names(shop)) == ("~/shop", ["ours"], [])


def test_a_plan_that_is_rewound_comes_back_as_a_plan(visit):
    page = visit()
    page.click("Plan only")
    page.first("#prompt").click()
    page.run("look")
    page.click("Plan only")
    page.click("Rewind to before")
    page.wait("dialog")
    page.click("Rewind")
    wait_for(lambda: page.draft == "look")
    assert page.find("Plan only").is_selected()


def test_a_comment_on_selected_lines_goes_into_the_message(visit):
    page = visit(shell("printf 'one\\ntwo\\nthree\\n' >a.txt"))
    page.run("go")
    page.click("Review changes")
    page.expect(".file .added", "three")
    page.js("getSelection().selectAllChildren(document.querySelectorAll('.file .added')[1])")
    page.click("Comment on a.txt")
    assert page.draft == "In a.txt, line 2:\n> +two\n\n"
    page.say("why?")
    page.expect(".prompt", "> +two\n\nwhy?")


def test_a_rewind_says_what_goes_and_gives_the_message_back(visit, waldo, workspace):
    (text := workspace / "a.txt").write_text("above\none\n")
    page = visit(call("read", path="a.txt"), call("edit", path="a.txt", old="one", new="two"))
    page.run("change it")
    assert page.text("#log .diff").count("above") == 1
    page.click("Rewind to before “change it”")
    page.expect("dialog", "These files go back: a.txt.")
    page.picture("rewind")
    page.click("Rewind")
    page.wait("#log", lambda shown: shown == "Rewound to before “change it”.")
    wait_for(lambda: page.draft == "change it")
    assert text.read_text() == "above\none\n"

    page.click("Open the copy")
    page.expect("#log .diff", "above")
    waldo("redo", check=True)
    page.click("Review changes")
    page.expect(".file .added", "+two")


def test_a_rewind_over_later_work_asks_first(visit, workspace):
    page = visit(shell("echo step >a.txt"))
    page.run("go")
    (text := workspace / "a.txt").write_text("my own work\n")
    page.click("Rewind to before")
    page.expect("dialog", "These files go back: a.txt.")
    page.click("Rewind")
    page.expect("dialog", "would overwrite later work")
    page.click("Cancel")
    assert len(page.server.get(f"sessions/{page.session}/prompts")["prompts"]) == 1
    page.click("Rewind to before")
    page.click("Conversation only")
    page.expect("#log", "Rewound")
    assert text.read_text() == "my own work\n"
