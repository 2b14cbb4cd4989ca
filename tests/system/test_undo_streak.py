"""Changes in quick succession, over which a warden keeps the journal's lock."""

import os
import subprocess

from support.harness import wait_for
from support.trees import differences, fingerprint, history, plant

MOVING = """
import os
for n in range(200):
    os.mkdir(f"a{n}")
    folder = os.open(f"a{n}", os.O_RDONLY)
    for name in "123":
        os.close(os.open(name, os.O_CREAT, dir_fd=folder))
    os.rename(f"a{n}", f"b{n}")
    os.close(os.open("4", os.O_CREAT, dir_fd=folder))
    os.close(folder)
"""

# Each time, just after making a file, it sets the mode of another.
RESTYLING = """
import os, sys
done = 0
for n, path in enumerate(sys.argv[1:]):
    old = os.open(path, os.O_RDONLY)
    os.close(os.open(f"new{n}", os.O_CREAT | os.O_WRONLY, 0o644))
    try:
        os.fchmod(old, 0o755)
        done += 1
    except PermissionError:
        pass
    os.close(old)
print(done)
"""

ENDLESS = "import os\nwhile True: os.mkdir('busy'); os.rmdir('busy')"


def test_a_folder_that_moves_in_a_streak_is_recorded_where_it_is(waldo, workspace):
    waldo.exec("python3", "-c", MOVING, check=True)
    assert history(waldo)[0]["added"] == 800
    waldo("undo", check=True)
    assert not os.listdir(workspace)


def test_only_the_file_just_made_goes_unrecorded(waldo, workspace):
    names = [f"old{n}" for n in range(200)]
    plant(workspace, dict.fromkeys(names, "x"))
    before = fingerprint(workspace)
    assert waldo.exec("python3", "-c", RESTYLING, *names, check=True).stdout == "200\n"
    waldo("undo", check=True)
    assert not differences(workspace, before)


def test_only_the_file_just_made_goes_unguarded(waldo, workspace):
    subprocess.run(["git", "init", "-q"], cwd=workspace, check=True)
    plant(workspace, {".git/hooks/pre-commit": "x"})
    argv = ["python3", "-c", RESTYLING, *[".git/hooks/pre-commit"] * 200]
    assert waldo.exec(*argv).stdout == "0\n"
    assert subprocess.check_output(argv, cwd=workspace) == b"200\n"


def test_an_endless_streak_lets_other_commands_and_undo_take_their_turn(waldo, workspace):
    with waldo.spawn("exec", "--", "python3", "-c", ENDLESS) as busy:
        try:
            wait_for(lambda: list(waldo.dir.glob("journals/*/steps/1.log")))
            waldo.exec("touch", "note", check=True)
            waldo("undo", check=True)
            assert not (workspace / "note").exists() and busy.poll() is None
        finally:
            busy.kill()
