"""Package servers and a git host on an island, and the home of a developer whose tools use them.

Every kind of package is published under each of NAMES. It has one function, which returns its name."""

import base64
import hashlib
import io
import json
import subprocess
import tarfile
import zipfile
from pathlib import Path

from support.harness import CACHE
from support.trees import plant

NAMES = ("first", "second", "third")
PACKAGES, FORGE = "pkg.test", "other.test"
TOOLS = f"{CACHE}/tools/node_modules/.bin:{CACHE}/tools/python/bin"
MAVEN_PLUGINS = Path("/usr/share/maven-repo")
GIT = "git -c user.name=Test -c user.email=test@pkg.test"

SETTINGS = {
    ".gitconfig": "[user]\nname = Ada\nemail = ada@example.org\n[init]\ndefaultBranch = main\n",
    ".npmrc": f"registry=http://{PACKAGES}/npm/\n",
    ".config/pip/pip.conf": f"[global]\nindex-url = http://{PACKAGES}/simple\ntrusted-host = {PACKAGES}\n",
    ".config/uv/uv.toml": f'index-url = "http://{PACKAGES}/simple"\n',
    ".config/go/env": f"GOPROXY=http://{PACKAGES}/go\nGOSUMDB=off\n",
    ".cargo/config.toml": '[source.crates-io]\nreplace-with = "own"\n'
    f'[source.own]\nregistry = "http://{PACKAGES}/crates.git"\n',
    ".m2/settings.xml": "<settings><mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf>"
    f"<url>http://{PACKAGES}/maven</url></mirror></mirrors></settings>",
}

# What else gathers in a home, and above a project in ~/code, where tools look for it.
CLUTTER = {
    **dict.fromkeys([".bashrc", ".profile", ".bash_history", ".node_repl_history", ".python_history"], ""),
    **dict.fromkeys([".curlrc", ".wgetrc", ".ripgreprc", ".rgignore", ".fdignore", ".gitignore", ".npmignore"], ""),
    **dict.fromkeys([".config/git/ignore", ".config/fd/ignore", ".config/pnpm/rc", ".pydistutils.cfg"], ""),
    **dict.fromkeys([".editorconfig", "code/.editorconfig", "code/.ignore", "code/.gitignore", ".yarnrc"], ""),
    **dict.fromkeys([".npm/_update-notifier-last-checked", ".npm/_logs/old.log", ".cache/pip/selfcheck/old"], ""),
    **dict.fromkeys([".cache/uv/CACHEDIR.TAG", ".local/share/pnpm/store/v10/files/00/old", ".rustfmt.toml"], ""),
    ".config/go/telemetry/mode": "local",
    ".config/uv/uv-receipt.json": "{}",
    ".local/state/pnpm/pnpm-state.json": "{}",
    ".mavenrc": 'MAVEN_OPTS="-XX:TieredStopAtLevel=1 -Duser.home=$HOME"\n',
    ".nvmrc": "20\n",
    ".python-version": "3\n",
    ".tool-versions": "",
    "package.json": '{"dependencies": {"stray": "1.0.0"}}',
    "package-lock.json": "{}",
    "node_modules/stray/package.json": '{"name": "stray", "version": "1.0.0"}',
    "node_modules/stray/index.js": "",
    "code/shop/package.json": "{}",
    "Documents/letter.txt": "Dear Ada",
}


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def tarred(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return data.getvalue()


def git_reply(root, request):
    path, _, query = request.path.partition("?")
    env = {"GIT_PROJECT_ROOT": str(root), "GIT_HTTP_EXPORT_ALL": "1", "PATH_INFO": path, "REMOTE_USER": "ada"}
    env |= {"QUERY_STRING": query, "REQUEST_METHOD": request.command}
    env["CONTENT_TYPE"] = request.headers.get("Content-Type", "")
    reply = subprocess.run(["git", "http-backend"], input=request.body, env=env, capture_output=True).stdout
    head, _, body = reply.partition(b"\r\n\r\n")
    return 200, dict(line.split(": ", 1) for line in head.decode().splitlines()), body


def wheel(name):
    info, file = f"{name}-1.0.dist-info", f"{name}-1.0-py3-none-any.whl"
    files = {
        f"{name}.py": f"def name(): return '{name}'\ndef main(): print(name())\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    return {f"/simple/{name}/": f"<!doctype html><a href=/{file}>{file}</a>", f"/{file}": zipped(files)}


def npm_package(name):
    manifest = {"name": name, "version": "1.0.0", "bin": {name: "main.js"}}
    data = tarred(
        {
            "package/package.json": json.dumps(manifest),
            "package/index.js": f"exports.name = () => '{name}'",
            "package/main.js": "#!/usr/bin/env node\nconsole.log(require('.').name())",
        }
    )
    path = f"/npm/{name}/-/{name}-1.0.0.tgz"
    integrity = "sha512-" + base64.b64encode(hashlib.sha512(data).digest()).decode()
    manifest["dist"] = {"tarball": f"http://{PACKAGES}{path}", "integrity": integrity}
    index = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": manifest}}
    return {f"/npm/{name}": json.dumps(index), path: data}


def go_module(name):
    module = f"{PACKAGES}/{name}"
    files = {
        "go.mod": f"module {module}\ngo 1.18\n",
        "a.go": f'package {name}\nfunc Name() string {{ return "{name}" }}\n',
        f"cmd/{name}/a.go": f'package main\nimport "os"\nfunc main() {{ os.Stdout.WriteString("{name}\\n") }}\n',
    }
    served = {
        "list": "v1.0.0\n",
        "v1.0.0.info": '{"Version": "v1.0.0"}',
        "v1.0.0.mod": files["go.mod"],
        "v1.0.0.zip": zipped({f"{module}@v1.0.0/{path}": text for path, text in files.items()}),
    }
    return {f"/go/{module}/@v/{path}": body for path, body in served.items()}


def crate_files(name):
    return {
        "Cargo.toml": f'[package]\nname = "{name}"\nversion = "1.0.0"\nedition = "2021"\n',
        "src/lib.rs": f'pub fn name() -> &\'static str {{ "{name}" }}\n',
        "src/main.rs": f'fn main() {{ println!("{name}") }}\n',
    }


def maven_artifact(name):
    stem = f"/maven/test/{name}/1/{name}-1"
    pom = f"<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>{name}</artifactId>"
    return {f"{stem}.pom": pom + "<version>1</version></project>", f"{stem}.jar": zipped({f"{name}.txt": name})}


class Registries:
    def __init__(self, island):
        self.island = island
        self.files = {"/npm/-/npm/v1/security/advisories/bulk": "{}"}
        index = {"config.json": json.dumps({"dl": f"http://{PACKAGES}/crates"})}
        for name in NAMES:
            crate = tarred({f"{name}-1.0.0/{path}": text for path, text in crate_files(name).items()})
            entry = {"name": name, "vers": "1.0.0", "deps": [], "features": {}}
            index[f"{name[:2]}/{name[2:4]}/{name}"] = json.dumps(entry | {"cksum": hashlib.sha256(crate).hexdigest()})
            self.files |= {f"/crates/{name}/1.0.0/download": crate}
            self.files |= wheel(name) | npm_package(name) | go_module(name) | maven_artifact(name)
        self.commit("crates", index)
        self.requests = island.web(self.respond)

    def commit(self, repository, files):
        """Adds to what either host serves as /REPOSITORY.git."""
        source = self.island.folder / repository
        update = 'git init -q -b main --bare "$0.git"; git init -q -b main "$0"; git -C "$0" pull -q "$0.git" main'
        self.island.run("sh", "-c", update, source)
        plant(source, files)
        push = f'git add .; {GIT} commit -qm change; git push -q "$0.git" main'
        self.island.run("sh", "-ec", push, source, cwd=source, check=True)

    def subjects(self, repository):
        return self.island.run("git", "-C", f"{repository}.git", "log", "--format=%s").stdout.splitlines()

    def fetched(self, name):
        """Whether that package's archive was asked for, since `requests` was last cleared."""
        archives = ".jar", ".tgz", ".whl", ".zip", "/download"
        return any(name in request.path and request.path.endswith(archives) for request in self.requests)

    def respond(self, request):
        path = request.path
        plugin = MAVEN_PLUGINS / path.removeprefix("/maven/").lstrip("/")
        if ".git/" in path:
            return git_reply(self.island.folder, request)
        if path in self.files:
            return 200, {"Content-Type": "text/html" if path.endswith("/") else "application/json"}, self.files[path]
        return (200, {}, plugin.read_bytes()) if plugin.is_file() else (404, {}, "")


def maven_project(names):
    """Its test runs in Maven's own process, since a forked one takes ten seconds longer, with or without waldo."""
    plugins = "".join(
        f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>"
        for name in ("resources", "compiler", "surefire", "jar")
        for version in [max((MAVEN_PLUGINS / f"org/apache/maven/plugins/maven-{name}-plugin").iterdir()).name]
    )
    dependencies = "".join(
        f"<dependency><groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version></dependency>"
        for group, name, version in [("junit", "junit", "4.x"), *(("test", name, 1) for name in names)]
    )
    checks = "".join(f'org.junit.Assert.assertNotNull(getClass().getResource("/{name}.txt"));' for name in names)
    return {
        "pom.xml": f"""<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>app</artifactId>
            <version>1</version><build><plugins>{plugins}</plugins></build><dependencies>{dependencies}</dependencies>
            <properties><forkCount>0</forkCount><maven.compiler.source>11</maven.compiler.source>
            <maven.compiler.target>11</maven.compiler.target></properties></project>""",
        "src/main/java/App.java": "class App {}",
        "src/test/java/AppTest.java": f"public class AppTest {{ @org.junit.Test public void it() {{ {checks} }} }}",
        ".gitignore": "target\n",
    }


def python_project(names):
    checks = "".join(f"        self.assertEqual(__import__('{name}').name(), '{name}')\n" for name in names)
    return {
        "pyproject.toml": f'[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.9"\n'
        f'dependencies = {list(names)}\n[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n',
        "requirements.txt": "\n".join(names),
        "src/app/__init__.py": "",
        "test_app.py": f"import unittest\nclass Test(unittest.TestCase):\n    def test(self):\n{checks}",
        ".gitignore": ".venv\ndist\n__pycache__\n",
    }


def node_project(names):
    scripts = {"build": "node --check test.js", "test": "node test.js"}
    manifest = {"name": "app", "version": "1.0.0", "scripts": scripts, "dependencies": dict.fromkeys(names, "1.0.0")}
    return {
        "package.json": json.dumps(manifest),
        "test.js": "".join(f"require('assert').equal(require('{name}').name(), '{name}');" for name in names),
        ".gitignore": "node_modules\n",
    }


def cargo_project(names):
    checks = "".join(f'assert_eq!({name}::name(), "{name}");' for name in names)
    dependencies = "".join(f'{name} = "1"\n' for name in names)
    return {
        "Cargo.toml": crate_files("app")["Cargo.toml"] + f"[dependencies]\n{dependencies}",
        "src/main.rs": f"fn main() {{ {checks} }}\n#[test]\nfn it() {{ main() }}\n",
        ".gitignore": "target\n",
    }


def go_project(names):
    imports = "".join(f'import "{PACKAGES}/{name}"\n' for name in names)
    checks = "".join(f'if {name}.Name() != "{name}" {{ panic(0) }}\n' for name in names)
    return {
        "go.mod": "module app\n\ngo 1.18\n",
        "app.go": f"package app\n{imports}func Check() {{\n{checks}}}\n",
        "app_test.go": 'package app\nimport "testing"\nfunc TestIt(*testing.T) { Check() }\n',
    }
