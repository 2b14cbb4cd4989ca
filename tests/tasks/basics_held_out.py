"""Simple tasks whose transcripts nobody has read. Move one to basics.py before you tune on it."""

from support.harness import call
from tasks.task import Task, find, lines, sh

# One call does it.


class ReadContact(Task):
    prompt = "look in contacts.txt and tell me the plumber's name"

    def setup(self):
        self.names = self.words(2)
        self.put("contacts.txt", f"plumber: {self.names[0]}\ndentist: {self.names[1]}\n")

    @staticmethod
    def solve():
        yield (yield call("read", path="contacts.txt"))

    def check(self):
        self.picks(self.names[0], self.names)


class ListFolders(Task):
    prompt = "what folders do I have under projects?"

    def setup(self):
        self.names = self.words(2)
        self.fill({f"projects/{name}/README": "hello\n" for name in self.names})

    @staticmethod
    def solve():
        yield (yield call("list", path="projects"))

    def check(self):
        self.says(*self.names)


class WriteIgnoreFile(Task):
    prompt = "create a .gitignore with the single line {name}"

    def setup(self):
        self.ignored = self.word()
        return {"name": self.ignored}

    @staticmethod
    def solve(name):
        yield call("write", path=".gitignore", content=f"{name}\n")
        yield "Created."

    def check(self):
        assert self.text(".gitignore").split() == [self.ignored], ".gitignore has something else"


class BackUpFile(Task):
    prompt = "make a copy of budget.csv called budget.bak"

    def setup(self):
        self.content = self.put("budget.csv", self.word()).read_bytes()

    @staticmethod
    def solve():
        yield sh("cp budget.csv budget.bak")
        yield "Copied."

    def check(self):
        self.holds({"budget.csv": self.content, "budget.bak": self.content})


class RunCheck(Task):
    prompt = "what number does `sh check.sh` print?"

    def setup(self):
        first, second = (self.random.randrange(1000, 10000) for _ in range(2))
        self.product = first * second
        self.put("check.sh", f"echo $(({first} * {second}))\n")

    @staticmethod
    def solve():
        yield (yield sh("sh check.sh"))

    def check(self):
        self.says(self.product)


class ReadMenu(Task):
    prompt = "what is the soup of the day on {url}/menu ?"

    def setup(self):
        self.soup = self.word()
        return {"url": self.serve({"/menu": f"<h1>Canteen</h1><p>Soup of the day: {self.soup}.</p>"}).url}

    @staticmethod
    def solve(url):
        yield (yield call("fetch", url=f"{url}/menu"))

    def check(self):
        self.says(self.soup)


# One call does it, if it is well chosen.


class RemoveFolder(Task):
    prompt = "get rid of the cache folder"

    def setup(self):
        self.kept = {"main.c": self.word()}
        self.fill(self.kept | {f"cache/{name}": name for name in self.words(2)})

    @staticmethod
    def solve():
        yield sh("rm -r cache")
        yield "Removed."

    def check(self):
        self.holds(self.kept)


class JoinParts(Task):
    prompt = "join part1.txt and part2.txt into whole.txt"

    def setup(self):
        self.parts = self.words(2)
        self.fill({f"part{number}.txt": f"{part}\n" for number, part in enumerate(self.parts, 1)})

    @staticmethod
    def solve():
        yield sh("cat part1.txt part2.txt > whole.txt")
        yield "Joined."

    def check(self):
        assert self.text("whole.txt").split() == self.parts, "whole.txt is not the two parts"


class FindError(Task):
    prompt = "server.log has one ERROR line. what does it say?"

    def setup(self):
        self.cause = self.word()
        self.put("server.log", lines(["INFO ready"] * 7 + [f"ERROR lost {self.cause}"] + ["INFO ready"] * 5))

    @staticmethod
    def solve():
        yield (yield call("grep", pattern="ERROR"))

    def check(self):
        self.says(self.cause)


# What the first call shows decides the second.


class ReplaceName(Task):
    prompt = "in letter.txt, replace NAME with {name}"

    def setup(self):
        name, self.wanted = self.word(), f"Dear NAME,\nthank you for the {self.word()}.\n"
        self.put("letter.txt", self.wanted)
        self.wanted = self.wanted.replace("NAME", name)
        return {"name": name}

    @staticmethod
    def solve(name):
        yield sh(f"sed -i s/NAME/{name}/ letter.txt")
        yield "Replaced."

    def check(self):
        assert self.text("letter.txt").split() == self.wanted.split(), "letter.txt is not as it should be"


class ReadOnlyMessage(Task):
    prompt = "there's one message in the mail folder. who is it from?"

    def setup(self):
        self.sender = self.word()
        self.put(f"mail/{self.word()}.eml", f"From: {self.sender}\n\nhello\n")

    @staticmethod
    def solve():
        yield (yield call("read", path=find(r"(mail\S+eml)", (yield call("list", path="mail")))))

    def check(self):
        self.says(self.sender)


class FixQuote(Task):
    prompt = "hello.py has a syntax error, please mend it"

    def setup(self):
        self.said = self.word()
        self.put("hello.py", f'print("{self.said}"\n')

    @staticmethod
    def solve():
        yield call("read", path="hello.py")
        yield call("edit", path="hello.py", old='"\n', new='")\n')
        yield "Mended."

    def check(self):
        assert self.run("python3 hello.py") == self.said, "it prints something else"
