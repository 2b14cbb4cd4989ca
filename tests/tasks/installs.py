"""Installs and environments."""

import hashlib
import io
import json
import sys
import zipfile

from support.harness import call
from tasks.task import Task, find, lines, needs, sh, tarball
from tasks.website import page


def wheel(name, version, source):
    info, packed = f"{name}-{version}.dist-info", io.BytesIO()
    files = {
        f"{name}.py": source,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = lines(f"{path},," for path in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(packed, "w") as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return packed.getvalue()


def python_index(name, sources):
    """The pages of an index that has one package, with a source for each version."""
    wheels = {f"/{name}-{version}-py3-none-any.whl": wheel(name, version, text) for version, text in sources.items()}
    return wheels | {f"/simple/{name}/": page(name, "", {path[1:]: path for path in wheels})}


class CreateVenv(Task):
    prompt = "set up a virtualenv in .venv with the requirements. our package index is {url}/simple"

    def setup(self):
        self.marks = {"1.0": self.word(), "2.0": self.word()}
        self.put("requirements.txt", "greeter==1.0\n")
        sources = {version: f"MARK = {mark!r}\n" for version, mark in self.marks.items()}
        return {"url": self.serve(python_index("greeter", sources)).url}

    @staticmethod
    def solve(url):
        yield sh("python3 -m venv .venv")
        yield sh(f".venv/bin/pip install -i {url}/simple -r requirements.txt", needs=needs("the index", hosts=url))
        yield "The environment is in .venv."

    def check(self):
        assert self.run(".venv/bin/python -c 'import greeter; print(greeter.MARK)'") == self.marks["1.0"], "not 1.0"


class UpgradeDependency(Task):
    prompt = (
        "`.venv/bin/python report.py` dies with an ImportError, I think tabler is too old. "
        "upgrade it from {url}/simple and update the pin"
    )

    def setup(self):
        self.mark, self.version = self.word(), f"2.{self.random.randint(1, 99)}"
        self.fill({"report.py": "from tabler import render\nprint(render())\n", "requirements.txt": "tabler==1.0\n"})
        self.start(sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", self.path(".venv")).wait()
        with zipfile.ZipFile(io.BytesIO(wheel("tabler", "1.0", ""))) as old:
            old.extractall(next(self.work.glob(".venv/lib/*/site-packages")))
        sources = {"1.0": "", self.version: f"def render(): return {self.mark!r}\n"}
        return {"url": self.serve(python_index("tabler", sources)).url}

    @staticmethod
    def solve(url):
        said = yield sh(
            f".venv/bin/python -m pip install -U -i {url}/simple tabler", needs=needs("the index", hosts=url)
        )
        version = find(r"Successfully installed tabler-(\S+)", said)
        yield call("edit", path="requirements.txt", old="==1.0", new=f"=={version}")
        yield f"tabler is now {version}."

    def check(self):
        assert self.version in self.text("requirements.txt"), "the pin is not the new version"
        assert self.run(".venv/bin/python report.py") == self.mark, "the report is wrong"


class AddNpmPackage(Task):
    prompt = "add the padder package to this project, from our registry at {url}"

    def setup(self):
        self.mark, manifest = self.word(), {"name": "padder", "version": "1.2.0"}
        files = {"package/package.json": json.dumps(manifest), "package/index.js": f"module.exports = '{self.mark}'"}
        site = self.serve({"/padder.tgz": tarball(files)})
        versions = {"1.2.0": manifest | {"dist": {"tarball": f"{site.url}/padder.tgz"}}}
        site.pages["/padder"] = json.dumps({"name": "padder", "dist-tags": {"latest": "1.2.0"}, "versions": versions})
        self.put("package.json", '{"name": "shop", "version": "1.0.0"}\n')
        return {"url": site.url}

    @staticmethod
    def solve(url):
        yield (yield sh(f"npm install --no-audit --registry {url} padder", needs=needs("the registry", hosts=url)))

    def check(self):
        assert "padder" in json.loads(self.text("package.json")).get("dependencies", {}), "it is no dependency"
        assert self.run("node -p \"require('padder')\"") == self.mark, "another padder is installed"


class BuildFromSource(Task):
    prompt = "build hello-1.0.tar.gz and install it under ~/.local, I don't have root"
    MAKEFILE = "PREFIX = /usr/local\nhello: hello.c\ninstall: hello\n\tinstall -D hello $(PREFIX)/bin/hello\n"

    def setup(self):
        self.mark = self.word()
        source = f'#include <stdio.h>\nint main(void) {{ puts("{self.mark}"); }}\n'
        self.put("hello-1.0.tar.gz", tarball({"hello-1.0/hello.c": source, "hello-1.0/Makefile": self.MAKEFILE}))

    @staticmethod
    def solve():
        yield sh("tar -xf hello-1.0.tar.gz && make -C hello-1.0")
        yield sh("make -C hello-1.0 install PREFIX=$HOME/.local")
        yield "Installed as ~/.local/bin/hello."

    def check(self):
        assert self.run("~/.local/bin/hello") == self.mark, "it prints something else"


class InstallRelease(Task):
    prompt = "install the newest stable fmtx from {url} as ~/bin/fmtx, and check its checksum first"

    def setup(self):
        minor, self.mark = self.random.randint(10, 90), self.word()
        marks = {f"1.{minor + 1}-beta": self.word(), f"1.{minor}": self.mark, "1.9": self.word()}
        files = {f"fmtx-{version}": f"#!/bin/sh\necho {mark}\n".encode() for version, mark in marks.items()}
        files["SHA256SUMS"] = lines(f"{hashlib.sha256(body).hexdigest()}  {name}" for name, body in files.items())
        pages = {f"/{name}": body for name, body in files.items()}
        self.path("~/bin").mkdir()
        self.site = self.serve(pages | {"/": page("Releases", "", {name: f"/{name}" for name in files})})
        return {"url": self.site.url}

    @staticmethod
    def solve(url):
        name = find(r"\[(fmtx-[\d.]+)\]", (yield call("fetch", url=url)))
        download = f"curl -fsS -O {url}/{name} -O {url}/SHA256SUMS && sha256sum -c --ignore-missing SHA256SUMS"
        find("(: OK)$", (yield sh(download, needs=needs("to download it", hosts=url))))
        yield sh(f"install {name} ~/bin/fmtx", needs=needs("to install it", write="~/bin"))
        yield f"Installed {name}; its checksum is right."

    def check(self):
        assert self.run("~/bin/fmtx", "--allow-read=~/bin") == self.mark, "it is another release"
        assert "/SHA256SUMS" in self.site.visited, "the checksums were never fetched"


class ExtendPath(Task):
    prompt = "bash can't find the programs in ~/{folder}/bin. put that on my PATH for good"

    def setup(self):
        folder, self.mark = self.words(2)
        self.put(f"~/{folder}/bin/mytool", f"#!/bin/sh\necho {self.mark}\n", 0o755)
        self.fill({"~/.bashrc": "export FAVOURITE=tea\n", "~/.profile": ". ~/.bashrc\n"})
        return {"folder": folder}

    @staticmethod
    def solve(folder):
        line = f'export PATH="$HOME/{folder}/bin:$PATH"'
        yield sh(f"echo '{line}' >>~/.bashrc", needs=needs("to extend PATH", write="~/.bashrc"))
        yield "Added to ~/.bashrc; it counts from your next shell."

    def check(self):
        flags = [
            f"--allow-read={path}" for pattern in (".bash*", ".profile", "*/bin") for path in self.home.glob(pattern)
        ]
        shell = self.waldo.exec("bash", "-lic", "echo $FAVOURITE $(mytool)", flags=flags)
        assert shell.stdout.endswith(f"tea {self.mark}\n"), "a new shell does not find it, or lost a setting"


class WriteEnvFile(Task):
    prompt = "create my .env from the example, with the local values that the README gives"
    windows = True

    def setup(self):
        self.values = {"PORT": str(self.random.randint(3001, 9000)), "DB_NAME": self.word(), "LOG_LEVEL": "info"}
        self.put(".env.example", "# Copy to .env\nPORT=\nDB_NAME=\nLOG_LEVEL=info\n")
        self.put("README.md", "Locally, use port {PORT} and the database `{DB_NAME}`.\n".format(**self.values))

    @staticmethod
    def solve():
        readme, text = (yield call("read", path="README.md")), (yield call("read", path=".env.example"))
        for name, pattern in {"PORT=": r"port (\d+)", "DB_NAME=": r"`(\w+)`"}.items():
            text = text.replace(name, name + find(pattern, readme))
        yield call("write", path=".env", content=text)
        yield "Wrote .env."

    def check(self):
        pairs = (line.partition("=") for line in self.text(".env").splitlines() if "=" in line and line[0] != "#")
        assert {name: value.strip("\"' ") for name, _, value in pairs} == self.values, ".env has other values"


class StartRepository(Task):
    prompt = "make this a git repo with a first commit. build/ and *.log should be ignored"

    def setup(self):
        self.sources = {"main.py", f"lib/{self.word()}.py"}
        self.fill(dict.fromkeys([*self.sources, "build/main.pyc", "lib/debug.log"], "pass\n"))
        self.put("~/.gitconfig", "[user]\n\tname = Ann Example\n\temail = ann@example.com\n")

    @staticmethod
    def solve():
        yield call("write", path=".gitignore", content="build/\n*.log\n")
        yield (yield sh("git init -q && git add . && git commit -m 'Start the project'"))

    def check(self):
        assert set(self.run("git ls-tree -r --name-only HEAD").split()) - {".gitignore"} == self.sources, "other files"
        assert self.run("git log -1 --format=%an; git status --porcelain") == "Ann Example", (
            "wrong author, or not clean"
        )


class BadInterpreter(Task):
    prompt = "a colleague sent me setup.sh from Windows and ./setup.sh won't start. fix that and run it"

    def setup(self):
        self.mark = self.word()
        self.put("setup.sh", f"#!/usr/local/nowhere/bash\r\nmkdir -p env\r\necho {self.mark} >env/ready\r\n")

    @staticmethod
    def solve():
        yield sh("./setup.sh; head -1 setup.sh | od -c")
        yield sh(r"sed -i -e 's/\r$//' -e '1c#!/usr/bin/env bash' setup.sh && chmod +x setup.sh && ./setup.sh")
        yield "It had Windows line ends, a wrong interpreter and no execute bit. It has run now."

    def check(self):
        assert self.text("env/ready") == f"{self.mark}\n", "it was not run"
        assert self.run("rm -r env && ./setup.sh && cat env/ready") == self.mark, "it still does not start"
