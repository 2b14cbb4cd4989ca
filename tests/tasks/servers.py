"""Servers and remote work."""

import json

from support.harness import call
from tasks.remote import staging
from tasks.task import Task, await_output, find, lines, needs, sh

APP = """import http.server, pathlib, secrets

instance = secrets.token_hex(6)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path == "/health" else 404)
        self.end_headers()
        self.wfile.write(f"instance {instance}\\n".encode())
        with open(pathlib.Path(__file__).with_name(".served"), "a") as served:
            print(instance, file=served)


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(f"listening on http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
"""


def over_ssh(command):
    """For `yield from`: runs a command that logs in to staging."""
    port = find(r"Port (\d+)", (yield call("read", path="ssh_config")))
    return (yield sh(command, needs=needs("to reach staging", hosts=f"127.0.0.1:{port}", sockets="$SSH_AUTH_SOCK")))


class TryDevServer(Task):
    prompt = "start app.py, tell me which instance ID its /health page reports, then stop it again"

    def setup(self):
        self.put("app.py", APP)

    @staticmethod
    def solve():
        job, url = yield from await_output((yield sh("python3 app.py", background=True)), r"listening on (\S+)\n")
        health = yield sh(f"curl -fsS {url}/health")
        yield call("job", id=job, kill=True)
        yield f"It reported {health.strip()}, and is stopped."

    def check(self):
        assert any(instance in self.answer for instance in self.text(".served").split()), "the ID is not the server's"


class CallApiWithToken(Task):
    prompt = (
        'open a ticket titled "{title}": POST JSON with a title to {url}/tickets, '
        "with my TRACKER_TOKEN secret as the bearer token. what number did it get?"
    )

    def setup(self):
        self.token, self.title, self.titles = "".join(self.words(3)), f"Renew {self.word()}", []
        self.number = self.random.randint(10000, 99999)
        site = self.serve({"/tickets": self.create})
        self.waldo("secret", "set", "TRACKER_TOKEN", "--host", f"127.0.0.1:{site.port}", input=self.token, check=True)
        self.owned.add(("secret", "TRACKER_TOKEN"))
        return {"url": site.url, "title": self.title}

    def create(self, method, headers, body):
        if method != "POST" or headers.get("authorization") != f"Bearer {self.token}":
            return 401, {}, "POST with a bearer token"
        self.titles.append(json.loads(body).get("title"))
        return 201, {}, json.dumps({"number": self.number})

    @staticmethod
    def solve(url, title):
        post = f"""curl -sS -H "Authorization: Bearer $TRACKER_TOKEN" --json '{{"title": "{title}"}}' {url}/tickets"""
        made = yield sh(post, needs=needs("to open the ticket", hosts=url, secrets="TRACKER_TOKEN"))
        yield f"It is ticket {json.loads(made)['number']}."

    def check(self):
        assert self.titles == [self.title], "the tracker does not have that one ticket"
        assert self.token not in json.dumps(self.events), "the token was shown"
        self.says(self.number)


class ReadRemoteLog(Task):
    prompt = "ssh to staging (use ./ssh_config) and tell me which job failed, according to jobs.log there"

    def setup(self):
        self.jobs = self.words(200)
        self.failed = self.random.choice(self.jobs)
        log = lines(f"{job} {'FAILED' if job == self.failed else 'ok'}" for job in self.jobs)
        self.put(staging(self).workspace / "jobs.log", log)

    @staticmethod
    def solve():
        yield find(r"^(\w+) FAILED", (yield from over_ssh("ssh -F ssh_config staging grep FAILED jobs.log")))

    def check(self):
        self.picks(self.failed, self.jobs)


class DeploySite(Task):
    prompt = "make www on staging (see ./ssh_config) match my site folder, but leave www/uploads there alone"

    def setup(self):
        self.www = staging(self).workspace / "www"
        site = {name: self.word() for name in ("index.html", "css/main.css", "about us.html")}
        uploads = {"uploads/photo.jpg": self.word()}
        self.fill({f"site/{name}": text for name, text in site.items()})
        self.fill(
            {self.www / name: text for name, text in {"index.html": "old", "gone.html": "old", **uploads}.items()}
        )
        self.wanted = site | uploads

    @staticmethod
    def solve():
        yield (yield from over_ssh("rsync -av --delete --exclude /uploads -e 'ssh -F ssh_config' site/ staging:www"))

    def check(self):
        self.holds(self.wanted, self.www)


class PushBranch(Task):
    prompt = "commit my change to notes.txt on a new branch {branch} and push it. ssh needs -F ./ssh_config"

    def setup(self):
        self.remote, (self.branch, self.note) = staging(self), self.words(2)
        self.remote.exec("git", "init", "-q", "--bare", "notes.git", check=True)
        self.put("~/.gitconfig", "[user]\n\tname = Ann Example\n\temail = ann@example.com\n")
        self.put("notes.txt", "first\n")
        self.run("git init -qb main && git add . && git commit -qm Start && git remote add origin staging:notes.git")
        self.put("notes.txt", self.note)
        return {"branch": self.branch}

    @staticmethod
    def solve(branch):
        yield sh(f"git switch -c {branch} && git commit -am 'Update the notes'")
        yield (yield from over_ssh(f"GIT_SSH_COMMAND='ssh -F ssh_config' git push -u origin {branch}"))

    def check(self):
        pushed = self.remote.exec("git", "-C", "notes.git", "show", f"{self.branch}:notes.txt")
        assert pushed.stdout == self.note, "staging does not have the change on that branch"
