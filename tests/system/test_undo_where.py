"""Which steps a request means: by the folder where it is made, and by what it names."""

import json

from support.harness import call


def step_of(waldo, script, **options):
    waldo.sh(script, check=True, **options)
    return steps(waldo, cwd=options.get("cwd"))[-1]["step"]


def steps(waldo, *args, **options):
    return [json.loads(line) for line in waldo("history", "--json", *args, check=True, **options).stdout.splitlines()]


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_redo_takes_a_step_or_its_undo(waldo, workspace):
    for name in "abc":
        waldo.sh(f"touch {name}", check=True)
    waldo("undo", 1, check=True)
    waldo("undo", 2, check=True)
    waldo("undo", 3, check=True)
    assert "Redid step 1" in waldo("redo", 1, check=True).stdout
    assert "Redid step 2" in waldo("redo", 5, check=True).stdout
    for number, why in (1, "is not undone"), (5, "is redone already"), (7, "is a redo itself"), (99, "no step 99"):
        refused = waldo("redo", number)
        assert refused.returncode == 1 and why in refused.stderr
    assert names(workspace) == ["a", "b"]


def test_redo_keeps_to_a_session(waldo, workspace):
    first, second = (waldo.play(call("shell", command=f"touch {name}"), "done").session for name in "ab")
    waldo("undo", "--session", first, check=True)
    waldo("undo", "--session", second, check=True)
    waldo("redo", "--session", first, check=True)
    assert "nothing to redo" in waldo("redo", "--session", first).stderr
    assert names(workspace) == ["a"]


def test_undo_of_an_undo_is_refused_with_the_remedy(waldo, workspace):
    waldo.sh("touch a", check=True)
    waldo("undo", check=True)
    refused = waldo("undo", 2)
    assert refused.returncode == 1 and "`waldo redo 2`" in refused.stderr and names(workspace) == []
    waldo("redo", 2, check=True)
    assert names(workspace) == ["a"]
