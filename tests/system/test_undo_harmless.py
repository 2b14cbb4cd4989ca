"""Steps, a person's edits, a live writer, renames, undos and redos, in a seeded order: no line or row that waldo's
commands did not write is ever lost. WALDO_TEST_SEEDS=N tries N seeds, rather than four."""

import contextlib
import itertools
import os
import random
import re
import sqlite3

import pytest

from support.trees import contents_of, paused_script, plant

SEEDS = range(int(os.environ.get("WALDO_TEST_SEEDS", "4")))
PADDING = "".join(f"padding {n}\n" for n in range(12000))

# A step that removes or overwrites somebody's line has lost it by itself, so none of these does.
SCRIPTS = [
    "echo {word} >> {file}",
    "sed -i '{line}i {word}' {file}",
    "text=$(sed '{line}i {word}' {file}); echo \"$text\" > {file}",
    "sed -i '/^step.*{line}$/d' {file}",
    "mv -n {file} {folder}/{word}.txt",
    "echo {word} > {folder}/{word}.txt",
    "mkdir {word}; mv -n {file} {word}",
    "chmod {mode} {file}",
    "echo {word} >> server.log",
    "python3 -c \"import sqlite3; sqlite3.connect('app.db').execute('SELECT * FROM t')\"",
    "python3 -c \"import sqlite3; sqlite3.connect('app.db').executescript('INSERT INTO t VALUES (0)')\"",
]


class Story:
    def __init__(self, waldo, seed):
        self.waldo, self.rng, self.numbers = waldo, random.Random(seed), itertools.count(1)
        self.lines, self.rows = set(), set()
        self.log = self.db = self.job = None
        self.applied = self.refused = 0
        plant(self.top, {name: "".join(self.new_line() for _ in range(12)) for name in ("a.txt", "b.txt", "d/c.txt")})
        plant(self.top, {"long.txt": PADDING + self.new_line()})
        self.start_or_stop_server()

    @property
    def top(self):
        return self.waldo.workspace

    def new_line(self):
        self.lines.add(word := f"theirs{next(self.numbers)}")
        print(" ", word)
        return word + "\n"

    def any_file(self):
        return self.rng.choice(sorted(self.top.rglob("*.txt")))

    def script(self):
        file = self.any_file().relative_to(self.top)
        script = self.rng.choice(SCRIPTS).format(
            word=f"step{next(self.numbers)}",
            file=file,
            folder=file.parent,
            line=self.rng.randrange(1, 10),
            mode=self.rng.choice(["600", "644", "755"]),
        )
        print(" ", script)
        return script

    def step(self):
        self.waldo.sh("; ".join(self.script() for _ in range(self.rng.choice([1, 1, 2]))))

    def start_or_end_job(self):
        """Whatever happens between the two happens during its step."""
        if self.job:
            self.job.communicate("\n")
        self.job = None if self.job else paused_script(self.waldo, self.script(), self.script())

    def edit(self):
        path = self.any_file()
        lines = path.read_text().splitlines(keepends=True)
        lines.insert(self.rng.choice([self.rng.randrange(min(len(lines), 15) + 1), len(lines)]), self.new_line())
        saved = self.rng.choice([path, path.with_name("saving")])
        print(" ", saved)
        saved.write_text("".join(lines))
        saved.rename(path)

    def add_file(self):
        self.any_file().with_name(f"mine{next(self.numbers)}.txt").write_text(self.new_line())

    def rename_file(self):
        path = self.any_file()
        path.rename(path.with_name(f"renamed{next(self.numbers)}.txt"))

    def rename_workspace(self):
        if not self.job:
            self.stop_server()
            self.waldo.workspace = self.top.rename(self.top.with_name(f"work{next(self.numbers)}"))

    def stop_server(self):
        for held in (self.log, self.db) if self.db else ():
            held.close()
        self.log = self.db = None

    def start_or_stop_server(self):
        if self.db:
            return self.stop_server()
        self.log = (self.top / "server.log").open("a", buffering=1)
        self.db = sqlite3.connect(self.top / "app.db", isolation_level=None)
        self.db.execute("PRAGMA journal_mode = WAL")
        self.db.execute("CREATE TABLE IF NOT EXISTS t (n)")
        return self.serve()

    def serve(self):
        if self.db:
            self.log.write(self.new_line())
            self.rows.add(row := next(self.numbers))
            self.db.execute("INSERT INTO t VALUES (?)", (row,))

    def reverse(self):
        recent = [str(self.rng.randrange(1, 25)) for _ in range(2)]
        args = self.rng.choice([["undo"]] * 3 + [["redo"]] * 2 + [["undo", *recent], ["undo", "--to", "start"]])
        done = self.waldo(*args, *self.rng.choice([[], ["--skip-conflicts"]]))
        print(done.args[1:], done.stdout, done.stderr)
        assert done.returncode in (0, 1) and "ended early" not in done.stderr
        self.applied += "did" in done.stdout
        self.refused += "nothing was changed" in done.stderr

    def check(self):
        """Closing a file drops this process's locks on it, so the database is read only through SQLite."""
        texts = [path.read_text() for path in self.top.rglob("*") if path.suffix in (".txt", ".log")]
        lost = self.lines - set(re.findall(r"^theirs\d+$", "\n".join(texts), re.MULTILINE))
        assert not lost
        assert sum(text.count("padding") for text in texts) >= PADDING.count("padding")

    def check_database(self):
        with contextlib.closing(sqlite3.connect(self.top / "app.db")) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert self.rows <= {n for (n,) in db.execute("SELECT n FROM t")}


@pytest.mark.parametrize("seed", SEEDS)
def test_no_byte_that_waldos_commands_did_not_write_is_ever_lost(waldo, seed):
    story = Story(waldo, seed)
    waldo("snapshot", "start", check=True)
    weights = {
        story.step: 6,
        story.reverse: 7,
        story.edit: 4,
        story.serve: 2,
        story.start_or_end_job: 2,
        story.start_or_stop_server: 1,
        story.add_file: 0.5,
        story.rename_file: 0.5,
        story.rename_workspace: 0.5,
    }
    for event in story.rng.choices(list(weights), list(weights.values()), k=150):
        print(event.__name__)
        event()
        story.check()
        if event == story.reverse:
            story.check_database()
    if story.job:
        story.start_or_end_job()
    story.stop_server()
    assert story.applied > 3 and story.refused and not [name for name in contents_of(story.top) if ".waldo-" in name]
