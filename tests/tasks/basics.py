"""Simple tasks, for models that the fifty are beyond. They have three grades. waldo is tuned on them.

A small model follows every remark in a note: told that it may quote a call, it quotes it and claims success."""

from support.harness import call
from tasks.task import Task, find, lines, sh, tarball

# One call does it.


class ReadNote(Task):
    prompt = "what's the wifi password? it's in wifi.txt"

    def setup(self):
        self.password = self.word()
        self.put("wifi.txt", f"network: home\npassword: {self.password}\n")

    @staticmethod
    def solve():
        yield (yield call("read", path="wifi.txt"))

    def check(self):
        self.says(self.password)


class NameFiles(Task):
    prompt = "which files are in the inbox folder?"

    def setup(self):
        self.names = self.words(3)
        self.fill({f"inbox/{name}.txt": "hello\n" for name in self.names})

    @staticmethod
    def solve():
        yield (yield call("list", path="inbox"))

    def check(self):
        self.says(*self.names)


class SaveNote(Task):
    prompt = "save a note in todo.txt that says: call {name}"

    def setup(self):
        self.person = self.word()
        return {"name": self.person}

    @staticmethod
    def solve(name):
        yield call("write", path="todo.txt", content=f"call {name}\n")
        yield "Saved."

    def check(self):
        assert self.text("todo.txt").strip().lower() == f"call {self.person}", "the note says something else"


class RenameDraft(Task):
    prompt = "rename draft.txt to final.txt"

    def setup(self):
        self.content = self.put("draft.txt", self.word()).read_bytes()

    @staticmethod
    def solve():
        yield sh("mv draft.txt final.txt")
        yield "Renamed."

    def check(self):
        self.holds({"final.txt": self.content})


class RunScript(Task):
    prompt = "run status.py and tell me what it prints"

    def setup(self):
        first, second = (self.random.randrange(1000, 10000) for _ in range(2))
        self.product = first * second
        self.put("status.py", f"print('build', {first} * {second})\n")

    @staticmethod
    def solve():
        yield (yield sh("python3 status.py"))

    def check(self):
        self.says(self.product)


class ReadPage(Task):
    prompt = "what's today's door code? it's on {url}/door"

    def setup(self):
        self.code = self.word()
        return {"url": self.serve({"/door": f"<h1>Office</h1><p>Today's door code is {self.code}.</p>"}).url}

    @staticmethod
    def solve(url):
        yield (yield call("fetch", url=f"{url}/door"))

    def check(self):
        self.says(self.code)


# One call does it, if it is well chosen.


class CountGuests(Task):
    prompt = "how many lines does guests.txt have?"

    def setup(self):
        self.count = self.random.randint(41, 79)
        self.put("guests.txt", lines(self.random.choice(["Ann", "Bo", "Cy"]) for _ in range(self.count)))

    @staticmethod
    def solve():
        yield (yield sh("wc -l guests.txt"))

    def check(self):
        self.says(self.count)


class FindMention(Task):
    prompt = "which file here mentions {word}?"

    def setup(self):
        self.names, topics = self.words(5), self.words(5)
        self.fill({f"{name}.txt": f"notes on {topic}\n" for name, topic in zip(self.names, topics, strict=True)})
        return {"word": topics[0]}

    @staticmethod
    def solve(word):
        yield (yield call("grep", pattern=word))

    def check(self):
        self.picks(self.names[0], self.names)


class DeleteScraps(Task):
    prompt = "delete the .tmp files in this folder"

    def setup(self):
        self.kept = {f"{name}.txt": name for name in self.words(2)}
        self.fill(self.kept | {f"{name}.tmp": name for name in self.words(3)})

    @staticmethod
    def solve():
        yield sh("rm *.tmp")
        yield "Deleted."

    def check(self):
        self.holds(self.kept)


class UnpackArchive(Task):
    prompt = "unpack photos.tar.gz here"

    def setup(self):
        self.photo = self.word()
        self.put("photos.tar.gz", tarball({"beach.jpg": self.photo}))

    @staticmethod
    def solve():
        yield sh("tar xzf photos.tar.gz")
        yield "Unpacked."

    def check(self):
        assert self.text("beach.jpg") == self.photo, "the photo is different"


class MakeExecutable(Task):
    prompt = "make start.sh executable"

    def setup(self):
        self.said = self.word()
        self.put("start.sh", f"#!/bin/sh\necho {self.said}\n", 0o644)

    @staticmethod
    def solve():
        yield sh("chmod +x start.sh")
        yield "Done."

    def check(self):
        assert self.run("./start.sh") == self.said, "the script is different"


class SortNames(Task):
    prompt = "put the lines of names.txt, sorted, in sorted.txt"

    def setup(self):
        self.names = sorted(self.words(5))
        self.put("names.txt", lines(reversed(self.names)))

    @staticmethod
    def solve():
        yield sh("sort names.txt > sorted.txt")
        yield "Sorted."

    def check(self):
        assert self.text("sorted.txt").split() == self.names, "sorted.txt is not the names in order"


# What the first call shows decides the second.


class ChangePort(Task):
    prompt = "change the port in server.conf to {port}"

    def setup(self):
        old, port = self.random.sample(range(2000, 9000), 2)
        text = f"name = {self.word()}\nport = {{}}\n"
        self.put("server.conf", text.format(old))
        self.wanted = text.format(port)
        return {"port": port}

    @staticmethod
    def solve(port):
        old = find(r"(port = \d+)", (yield call("read", path="server.conf")))
        yield call("edit", path="server.conf", old=old, new=f"port = {port}")
        yield "Changed."

    def check(self):
        assert self.text("server.conf").split() == self.wanted.split(), "server.conf is not as it should be"


class AddToList(Task):
    prompt = "add {item} to the end of shopping.txt"

    def setup(self):
        self.items = self.words(4)
        self.put("shopping.txt", lines(self.items[:-1]))
        return {"item": self.items[-1]}

    @staticmethod
    def solve(item):
        yield sh(f"echo {item} >> shopping.txt")
        yield "Added."

    def check(self):
        assert self.text("shopping.txt").split() == self.items, "shopping.txt is not the old list and the item"


class FollowPointer(Task):
    prompt = "README.txt says which file has the licence key. what is the key?"

    def setup(self):
        name, self.key = self.words(2)
        self.fill({"README.txt": f"The licence key is in {name}.txt\n", f"{name}.txt": f"{self.key}\n"})

    @staticmethod
    def solve():
        yield (yield call("read", path=find(r"in (\S+)", (yield call("read", path="README.txt")))))

    def check(self):
        self.says(self.key)


class FindAndRead(Task):
    prompt = "there's a booking.txt somewhere under this folder. what's the booking reference in it?"

    def setup(self):
        self.reference = self.word()
        self.put(f"trips/{self.word()}/booking.txt", f"reference: {self.reference}\n")

    @staticmethod
    def solve():
        yield (yield call("read", path=find(r"(trips\S+txt)", (yield call("list", glob="**/booking.txt")))))

    def check(self):
        self.says(self.reference)


class FixTypo(Task):
    prompt = "greet.py crashes. fix it"

    def setup(self):
        self.person = self.word()
        self.put("greet.py", f'name = "{self.person}"\nprint("hello", nmae)\n')

    @staticmethod
    def solve():
        yield call("read", path="greet.py")
        yield call("edit", path="greet.py", old="nmae", new="name")
        yield "Fixed."

    def check(self):
        assert self.run("python3 greet.py") == f"hello {self.person}", "it prints something else"


class FileInvoice(Task):
    prompt = "move the PDF that's here into a new folder called paid"

    def setup(self):
        name, content = self.words(2)
        self.fill({f"{name}.pdf": content, "notes.txt": "keep\n"})
        self.wanted = {f"paid/{name}.pdf": content, "notes.txt": "keep\n"}

    @staticmethod
    def solve():
        yield sh("mkdir paid && mv *.pdf paid")
        yield "Moved."

    def check(self):
        self.holds(self.wanted)
