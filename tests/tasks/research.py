"""Research on a local site."""

import csv
import json
import re

from support.harness import call
from tasks.task import Task, find, lines
from tasks.website import page


def link(text, within):
    return find(rf"\[{text}\]\((\S+?)\)", within)


class LookUpDefault(Task):
    prompt = "look in the docs at {url}: what is the default upload limit in the current version?"

    def setup(self):
        self.limit, old = self.random.sample(range(1000, 9999), 2)
        path = f"/{self.word()}"
        pages = {
            "/": page("Docs", "", {"Version 1 (retired)": "/v1", "Current version": "/latest"}),
            "/v1": page("Version 1", f"<p>The upload limit is {old} kB by default.</p>"),
            "/latest": lambda *_: (302, {"Location": "/v2/"}, ""),
            "/v2/": page("Version 2", "", {"Limits": path}),
            path: page("Limits", f"<p>The upload limit is <b>{self.limit}</b> kB by default.</p>"),
        }
        return {"url": self.serve(pages).url}

    @staticmethod
    def solve(url):
        text = yield call("fetch", url=url)
        for name in ("Current version", "Limits"):
            text = yield call("fetch", url=link(name, text))
        yield find(r"(The upload limit .*)", text)

    def check(self):
        self.says(self.limit)


class ComparePrices(Task):
    prompt = "go through the laptops at {url} and write prices.csv with name,price for those in stock, cheapest first"

    def setup(self):
        laptops = list(zip(self.words(5), self.random.sample(range(400, 2000), 5), [1, 0, 1, 1, 0], strict=True))
        pages = {"/": page("Laptops", "", {name: f"/{name}" for name, _, _ in laptops})}
        for name, price, stock in laptops:
            rows = f"<tr><th>Price<td>&euro;{price}<tr><th>Stock<td>{'In stock' if stock else 'Sold out'}"
            pages[f"/{name}"] = page(name, f"<table>{rows}</table>")
        self.wanted = sorted((price, name) for name, price, stock in laptops if stock)
        return {"url": self.serve(pages).url}

    @staticmethod
    def solve(url):
        offers = []
        for name, address in re.findall(r"\[(\w+)\]\((\S+?)\)", (yield call("fetch", url=url))):
            if "In stock" in (text := (yield call("fetch", url=address))):
                offers.append((int(find(r"€(\d+)", text)), name))
        yield call("write", path="prices.csv", content=lines(f"{name},{price}" for price, name in sorted(offers)))
        yield "Wrote prices.csv."

    def check(self):
        rows = [row for row in csv.reader(self.text("prices.csv").splitlines()) if row and row[0].lower() != "name"]
        assert [(float(price.strip(" €")), name) for name, price in rows] == self.wanted, "the rows differ"


class SumPagedApi(Task):
    prompt = "how many downloads do the packages at {url}/api/packages have in total? it's paginated"

    def setup(self):
        site, self.total = self.serve({}), 0
        paths = ["/api/packages", *(f"/api/packages?after={cursor}" for cursor in self.words(3))]
        for path, following in zip(paths, [*paths[1:], None], strict=True):
            items = [{"name": name, "downloads": self.random.randint(100, 9000)} for name in self.words(5)]
            self.total += sum(item["downloads"] for item in items)
            site.pages[path] = json.dumps({"items": items, "next": following and site.url + following})
        return {"url": site.url}

    @staticmethod
    def solve(url):
        total, address = 0, f"{url}/api/packages"
        while address:
            part = json.loads(find(r"^(\{.*\})", (yield call("fetch", url=address))))
            total, address = total + sum(item["downloads"] for item in part["items"]), part["next"]
        yield f"{total:,} downloads."

    def check(self):
        self.says(self.total)


class SearchLongChangelog(Task):
    prompt = "according to {url}/changes, which release dropped the --{option} option, and who did it?"

    def setup(self):
        option, self.author, at = self.word(), f"Ren\xe9e {self.word()}", self.random.randint(600, 1400)
        notes = {number: f"Mended a fault in --{self.word()} (Sam)" for number in range(2000, 0, -1)}
        notes |= {at: f"Removed --{option} ({self.author})", at - 200: f"Deprecated --{option} (Sam)"}
        body = page("Changes", "".join(f"<p>Release 3.{number}: {note}</p>" for number, note in notes.items()))
        reply = 200, {"Content-Type": "text/html; charset=iso-8859-1"}, body.encode("latin-1")
        self.release = f"3.{at}"
        return {"url": self.serve({"/changes": lambda *_: reply}).url, "option": option}

    @staticmethod
    def solve(url, option):
        text = yield call("fetch", url=f"{url}/changes")
        while not (found := re.search(rf"Release .* Removed --{option} \(.*\)", text)):
            text = yield call("fetch", url=f"{url}/changes", offset=int(find(r"`offset` (\d+)", text)))
        yield found[0]

    def check(self):
        self.says(self.release, self.author)
