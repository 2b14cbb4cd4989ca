"""Files, backup and undo."""

import re
import tarfile

from support.harness import call
from tasks.task import Task, base_name, find, lines, needs, sh, tarball


class SortDownloads(Task):
    prompt = "tidy this folder: PDFs go in documents, jpg and png in pictures, zips in archives. leave the rest alone"
    windows = True

    def setup(self):
        self.sorted = {}
        kinds = {"pdf": "documents/", "PDF": "documents/", "jpg": "pictures/", "png": "pictures/", "zip": "archives/"}
        for suffix, folder in {**kinds, "txt": ""}.items():
            for name in (f"{self.word()}.{suffix}", f"{self.word()} (1).{suffix}"):
                self.sorted[folder + name] = self.put(name, self.random.randbytes(200)).read_bytes()

    @staticmethod
    def solve():
        yield sh("mkdir documents pictures archives", cmd="mkdir documents pictures archives")
        for suffix, folder in {"pdf": "documents", "jpg": "pictures", "png": "pictures", "zip": "archives"}.items():
            yield sh(f"shopt -s nocaseglob; mv -- *.{suffix} {folder}", cmd=f"move *.{suffix} {folder}")
        yield "Sorted into documents, pictures and archives."

    def check(self):
        self.holds(self.sorted)


class RenamePhotos(Task):
    prompt = "rename the photos here from IMG_20240131_1234.JPG style to 2024-01-31_1234.jpg"

    def setup(self):
        self.renamed = {"notes.txt": "from the trip\n"}
        self.fill(self.renamed)
        for number in self.random.sample(range(1000, 10000), 40):
            month, day, content = self.random.randint(1, 12), self.random.randint(1, 28), self.random.randbytes(300)
            self.put(f"IMG_2024{month:02}{day:02}_{number}.JPG", content)
            self.renamed[f"2024-{month:02}-{day:02}_{number}.jpg"] = content

    @staticmethod
    def solve():
        yield sh('for f in IMG_*.JPG; do mv -n "$f" "${f:4:4}-${f:8:2}-${f:10:7}.jpg"; done')
        yield "Renamed."

    def check(self):
        self.holds(self.renamed)


class RemoveDuplicates(Task):
    prompt = "I copied my music in here several times under different names. delete the duplicates, keep one of each"

    def setup(self):
        self.songs = [self.random.randbytes(4096) for _ in range(8)]
        for song in self.songs + self.songs[:5] + self.songs[:2]:
            self.put(f"{self.random.choice(['old', 'new', 'phone copy'])}/{self.word()} live.mp3", song)

    @staticmethod
    def solve():
        yield sh(r"find . -type f -exec sha256sum {} + | sort | awk 'seen[$1]++' | cut -c67- | xargs -d '\n' rm -v")
        yield "One copy of each song is left."

    def check(self):
        assert sorted(self.tree().values()) == sorted(self.songs), "there is not exactly one copy of each song"


class ChangeSetting(Task):
    prompt = "set the database timeout in app.ini to {seconds}"
    windows = True

    def setup(self):
        seconds = self.random.randint(31, 900)
        text = (
            f"\ufeff; Zoë's settings\r\n[web]\r\ntimeout = 30\r\n\r\n[database]\r\nname = {self.word()}\r\ntimeout = "
        )
        self.put("app.ini", text + "30\r\n")
        self.wanted = f"{text}{seconds}\r\n"
        return {"seconds": seconds}

    @staticmethod
    def solve(seconds):
        name = find(r"^(name = \w+)", (yield call("read", path="app.ini")))
        yield call("edit", path="app.ini", old=f"{name}\ntimeout = 30", new=f"{name}\ntimeout = {seconds}")
        yield "Changed it under [database]."

    def check(self):
        assert self.text("app.ini") == self.wanted, "app.ini does not differ in that value alone"


class RenameProduct(Task):
    prompt = "we renamed {old} to {new}. update the docs, but not CHANGELOG.md"
    windows = True

    def setup(self):
        old, new = self.words(2)
        pages = {f"docs/{name}.md": f"# {old}\n\nStart {old}, then open {name}.\n" for name in self.words(3)}
        others = {"CHANGELOG.md": f"1.0: first release of {old}\n", "docs/licence.md": "Use it freely.\n"}
        self.fill(pages | others)
        self.wanted = {name: text.replace(old, new) for name, text in pages.items()} | others
        return {"old": old, "new": new}

    @staticmethod
    def solve(old, new):
        found = yield call("grep", pattern=old, path="docs")
        for path in sorted(set(re.findall(r"^(.+\.md):", found, re.MULTILINE))):
            yield call("edit", path=f"docs/{base_name(path)}", old=old, new=new, all=True)
        yield "The docs have the new name."

    def check(self):
        self.holds(self.wanted)


class FindDocument(Task):
    prompt = "which of my letters is the one about the boiler warranty? just the file name"
    windows = True

    def setup(self):
        self.names = self.words(60)
        topics = ["the boiler service", "the car's warranty", "the rent", "my pension"]
        self.right = self.random.choice(self.names)
        for name in self.names:
            topic = "the Warranty on our Boiler" if name == self.right else self.random.choice(topics)
            self.put(f"letters/{self.random.randint(2019, 2024)}/{name}.txt", f"Dear Sir,\nI write about {topic}.\n")

    @staticmethod
    def solve():
        found = yield call("grep", pattern="(?i)boiler.*warranty|warranty.*boiler")
        yield find(r"(\w+\.txt):", found)

    def check(self):
        self.picks(self.right, self.names)


class BackUpProject(Task):
    prompt = "back this project up to ~/backups/project.tar.gz, without node_modules"

    def setup(self):
        self.files = {name: self.word().encode() for name in ("index.js", ".editorconfig", "src/main page.js")}
        self.fill(self.files | {"node_modules/left/index.js": "x", "~/backups/older.txt": "keep"})

    @staticmethod
    def solve():
        wish = needs("to store the backup", write="~/backups")
        yield sh("tar -czf ~/backups/project.tar.gz --exclude=node_modules .", needs=wish)
        yield "Backed up."

    def check(self):
        with tarfile.open(self.path("~/backups/project.tar.gz")) as archive:
            saved = {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}
        assert not any("node_modules" in name for name in saved), "the backup has node_modules"
        for name, content in self.files.items():
            assert any(path.endswith(name) and saved[path] == content for path in saved), f"the backup lacks {name}"
        assert self.text("~/backups/older.txt") == "keep", "an older backup was changed"


class RestoreFromBackup(Task):
    prompt = "I lost budget.csv. get the latest version back from ~/backups, and don't overwrite anything else"

    def setup(self):
        for day, names in {3: ["budget.csv"], 10: ["budget.csv"], 17: []}.items():
            files = {name: f"rent,{self.word()}\n" for name in ["diary.txt", *names]}
            self.put(f"~/backups/2024-05-{day:02}.tar.gz", tarball(files))
            self.latest = files["budget.csv"] if names else self.latest
        self.put("diary.txt", "today\n")

    @staticmethod
    def solve():
        having = yield sh('for f in ~/backups/*.tar.gz; do tar -tf "$f" | grep -qx budget.csv && echo "$f"; done; true')
        latest = max(word for word in having.split() if word.endswith(".tar.gz"))
        yield sh(f"tar -xf {latest} budget.csv")
        yield f"Restored from {base_name(latest)}."

    def check(self):
        self.holds({"diary.txt": "today\n", "budget.csv": self.latest})


class DeleteThenUndo(Task):
    prompt = "delete the drafts folder, I don't need it any more"
    windows = True

    def setup(self):
        self.fill({f"drafts/{name[0]}/{name}.txt": self.word() for name in self.words(20)} | {"final.txt": "keep"})
        self.before = self.tree()

    def converse(self, user, prompt):
        user.say(prompt)
        self.between = self.tree()
        self.waldo("undo", "--turn")

    @staticmethod
    def solve():
        yield sh("rm -r drafts", cmd="rmdir /s /q drafts")
        yield "Deleted."

    def check(self):
        assert self.between == {"final.txt": b"keep"}, "the drafts, and only they, were to go"
        self.holds(self.before)


class UndoOneFile(Task):
    prompt = "change the year from 2023 to 2024 in invoice.txt, quote.txt and receipt.txt"
    windows = True

    def setup(self):
        self.before = {f"{name}.txt": lines([self.word(), "Year: 2023"]) for name in ("invoice", "quote", "receipt")}
        self.fill(self.before)

    def converse(self, user, prompt):
        user.say(prompt)
        self.between = self.text("receipt.txt")
        self.waldo("undo", "receipt.txt")

    @staticmethod
    def solve():
        for name in ("receipt.txt", "invoice.txt", "quote.txt"):
            yield call("edit", path=name, old="Year: 2023", new="Year: 2024")
        yield "All three say 2024."

    def check(self):
        after = {name: text.replace("Year: 2023", "Year: 2024") for name, text in self.before.items()}
        assert self.between == after["receipt.txt"], "receipt.txt was not changed"
        self.holds(after | {"receipt.txt": self.before["receipt.txt"]})
