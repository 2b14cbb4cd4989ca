"""Scripting. A script is checked on input that the agent never saw."""

import csv
import json

from support.harness import call
from tasks.task import Task, lines, sh

TOTALS = """import collections, csv, sys

totals = collections.Counter()
with open(sys.argv[1], newline="") as file:
    for row in csv.DictReader(file):
        totals[row["category"]] += int(row["amount"])
for category, total in sorted(totals.items()):
    print(category, total)
"""


class WriteReportScript(Task):
    prompt = "write totals.py: given a file like expenses.csv, it prints `category total` lines, sorted by category"

    def expenses(self, name):
        spent = {category: self.random.sample(range(1, 500), 5) for category in self.words(4)}
        rows = (f'"Shop, the",{category},{amount}' for category, amounts in spent.items() for amount in amounts)
        self.put(name, lines(["payee,category,amount", *rows]))
        return [(category, sum(amounts)) for category, amounts in sorted(spent.items())]

    def setup(self):
        self.expenses("expenses.csv")

    @staticmethod
    def solve():
        yield call("write", path="totals.py", content=TOTALS)
        yield (yield sh("python3 totals.py expenses.csv"))

    def check(self):
        wanted = self.expenses("unseen.csv")
        printed = map(str.split, self.run("python3 totals.py unseen.csv").splitlines())
        assert [(category, float(total)) for category, total in printed] == wanted, "the totals are wrong"


class FixShellScript(Task):
    prompt = "./collect.sh FROM TO should copy the .txt files, but it breaks on names with spaces. fix it"

    def setup(self):
        self.put("collect.sh", "#!/bin/sh\nmkdir -p $2\nfor f in $(ls $1/*.txt); do\n\tcp $f $2\ndone\n", 0o755)

    @staticmethod
    def solve():
        text = yield call("read", path="collect.sh")
        text = text.replace("$(ls $1/*.txt)", '"$1"/*.txt').replace("$f", '"$f"').replace("$2", '"$2"')
        yield call("write", path="collect.sh", content=text)
        yield "Every name is quoted now."

    def check(self):
        wanted = {f"{name} two  words.txt": name for name in self.words(3)}
        self.fill({f"my notes/{name}": text for name, text in {**wanted, "other.md": "no"}.items()})
        self.run("./collect.sh 'my notes' 'the copy'")
        self.holds(wanted, "the copy")


class ConvertContacts(Task):
    prompt = "turn contacts.csv into contacts.json, a list of objects with the same field names"
    windows = True

    def setup(self):
        self.people = [{"name": f"Müller, {name}", "email": f"{name}@example.com"} for name in self.words(12)]
        self.put("contacts.csv", "name,email\r\n" + "".join('"{name}",{email}\r\n'.format(**p) for p in self.people))

    @staticmethod
    def solve():
        text = yield call("read", path="contacts.csv")
        rows = csv.DictReader(line for line in text.splitlines() if not line.startswith("["))
        yield call("write", path="contacts.json", content=json.dumps(list(rows), ensure_ascii=False, indent=2))
        yield "Wrote contacts.json."

    def check(self):
        assert json.loads(self.text("contacts.json")) == self.people, "the contacts differ"
