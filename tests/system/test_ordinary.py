"""Ordinary work just works at level A: offline, with no question and no denial."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.harness import BIN, call, running_waldo, temporary_home
from support.trees import plant

C = {"a.c": '#include <stdio.h>\nint main(void) { puts("works"); }\n'}
CRATE = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
POM = "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId>" + (
    "<version>1</version></project>"
)
GO_TEST = 'package a\nimport ("testing"; "net/http"; "net/http/httptest")\nfunc TestA(t *testing.T) {\n' + (
    "s := httptest.NewServer(http.NotFoundHandler()); defer s.Close()\n"
    "if _, e := http.Get(s.URL); e != nil { t.Fatal(e) } }\n"
)
SERVER_TEST = """
import http.server, threading, urllib.request
def test_it(tmp_path):
    server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    assert urllib.request.urlopen(f"http://localhost:{server.server_port}").status == 200
"""
POOLS = """
import multiprocessing, multiprocessing.shared_memory
if __name__ == "__main__":
    for method in "fork", "spawn", "forkserver":
        with multiprocessing.get_context(method).Pool(2) as pool:
            assert pool.map(abs, [-1]) == [1]
    with multiprocessing.Manager() as manager:
        manager.dict()["a"] = 1
    multiprocessing.shared_memory.SharedMemory(create=True, size=9).unlink()
"""
NODE_TEST = """
const server = require("http").createServer((_, reply) => reply.end("works")).listen(0, "127.0.0.1", async () => {
  require("dep"); require("child_process").execSync("true");
  console.log(await (await fetch(`http://127.0.0.1:${server.address().port}`)).text()); process.exit();
});
"""

# name: (files, script). Each script runs under `set -e`, and is judged by its exit status.
WORK = {
    "make and gcc": (C | {"Makefile": "a: a.c\n"}, "make -j2 && ./a | grep works"),
    "ccache": (C, "for i in 1 2; do ccache gcc -c a.c; done; ccache --print-stats | grep 'direct_cache_hit.1'"),
    "sanitizers": (C, "gcc -fsanitize=address,undefined a.c && ./a.out"),
    "gdb": (C, "gcc -g a.c && gdb -batch -ex 'break main' -ex run -ex continue ./a.out | grep '^Breakpoint 1, main'"),
    "cmake": (
        C | {"CMakeLists.txt": "cmake_minimum_required(VERSION 3.10)\nproject(a C)\nadd_executable(a a.c)\n"},
        "cmake -B build && cmake --build build && build/a",
    ),
    "git": (
        C,
        "git init; git add .; git commit -m one; git checkout -b b; echo >> a.c; git stash; git stash pop;"
        "git commit -am two; git rebase -i HEAD~; git log; git diff HEAD~; git log --format=%an | grep Ada",
    ),
    "copying a repository": (
        C,
        "git init a; cp a.c a; git -C a add .; git -C a commit -m one; cp -a a b; rsync -a b/ c/; tar cf c.tar c;"
        "rm -rf c; tar xf c.tar; diff -r a c",
    ),
    "a virtual environment": ({}, "python3 -m venv .venv && .venv/bin/pip freeze"),
    "pytest with its own server": ({"test_a.py": SERVER_TEST}, "python3 -m pytest"),
    "multiprocessing": ({"a.py": POOLS}, "python3 a.py"),
    "npm": (
        {
            "package.json": '{"name": "a", "version": "1.0.0", "scripts": {"test": "node test.js"}}',
            "test.js": NODE_TEST,
            "dep/package.json": '{"name": "dep", "version": "1.0.0"}',
            "dep/index.js": "",
            "dep/.vscode/settings.json": "{}",
        },
        "npm pack ./dep && npm install --offline ./dep-1.0.0.tgz && npm test | grep works",
    ),
    "cargo": (
        {"Cargo.toml": CRATE.format("a"), "src/main.rs": "fn main() {}\n#[test]\nfn t() {}\n"},
        "cargo build && cargo test && cargo new b",
    ),
    "go": ({"go.mod": "module a\ngo 1.18\n", "a_test.go": GO_TEST}, "go test -vet=off ./..."),
    "java": ({"A.java": "class A { public static void main(String[] a) {} }"}, "javac A.java && java A"),
    "perl": ({}, "perl -MFile::Temp=tempfile -e 'tempfile(UNLINK => 1)'"),
    "sqlite": ({}, "sqlite3 a.db 'pragma journal_mode=wal; create table t(a); insert into t values(1); vacuum'"),
    "writing to /tmp": ({}, "d=$(mktemp -d /tmp/XXXXXXXX); echo x > $d/a; cp -p $d/a .; mv $d/a b; rm -r $d"),
    "ps and top": ({}, "ps aux | grep -c bash; top -bn1 | grep PID; pgrep bash; free; uptime"),
    "df and du": ({}, "df -h .; du -s ~; ls -laR ~ > /dev/null"),
    "who and where": ({}, "id; whoami; uname -a; hostname; date; nproc; getent passwd root; getent hosts localhost"),
    "archives": (C, "tar czf a.tgz a.c; mkdir x; tar -C x -xpf a.tgz; gzip x/a.c; rsync -a x/ y/; cp -a y z"),
    "text tools": (C, "sed -i s/works/x/ a.c; sort a.c -o b; diff -u a.c b > p || patch a.c p; cmp a.c b"),
    "the shell's plumbing": (
        {},
        "cat <(echo a) > /dev/stdout; echo b > /dev/stderr; cat <<< c; mkfifo p; echo d > p & cat p; wait;"
        "flock l true; install -m 755 l m; ln -s m n; ln m o",
    ),
    "job control": ({}, "sleep 60 & kill $!; wait; timeout 0.01 sleep 60 || test $? = 124; nice true"),
    "a pseudo-terminal": ({}, "script -qec 'test -t 0 && stty size' /dev/null"),
}


def works(waldo, script, **options):
    """Has a model run the script, and returns what it was told."""
    task = waldo.play(call("shell", command=f"set -e\n{script}"), "done", **options)
    [ended], text = task.of("command_ended"), task.results[0]["text"]
    assert ended.get("exit_code", 0) == 0 and not ended.get("denials"), text
    assert task.returncode == 0 and not task.of("question")
    return text


def fingerprint(folder):
    return {path: path.lstat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


@pytest.mark.parametrize("name", WORK)
def test_it_just_works(waldo, home, workspace, name):
    files, script = WORK[name]
    plant(workspace, files)
    plant(home, {".gitconfig": "[user]\nname = Ada\nemail = a@example.org\n", ".config/app": "key"})
    works(waldo, script)
    assert {path.name for path in home.iterdir()} == {"work", ".waldo", ".gitconfig", ".config"}


def test_a_headless_browser_runs_without_its_own_sandbox(waldo, home, workspace):
    plant(workspace, {"a.html": "<script>document.write(6 * 7)</script>"})
    offline = "--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"
    page = f"file://{workspace}/a.html"
    done = waldo.exec("chromium", "--headless", "--no-sandbox", "--disable-gpu", *offline, "--dump-dom", page)
    assert done.returncode == 0 and "42" in done.stdout, done.stderr
    assert not (home / ".config").exists()


def test_maven_builds_from_the_users_repository_and_leaves_it_alone(waldo, home, workspace):
    repository = home / ".m2/repository"
    repository.mkdir(parents=True)
    for group in Path("/usr/share/maven-repo").iterdir():
        (repository / group.name).symlink_to(group)
    plugins = ""
    for name in "resources", "compiler", "surefire", "jar":
        version = max(os.listdir(repository / f"org/apache/maven/plugins/maven-{name}-plugin"))
        plugins += f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>"
    pom = f"""<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId>
        <version>1</version><build><plugins>{plugins}</plugins></build><properties>
        <maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target>
        </properties></project>"""
    plant(workspace, {"pom.xml": pom, "src/main/java/A.java": "class A {}"})
    plant(home, {".m2/settings.xml": "<settings><servers><server><password>x</password></server></servers></settings>"})
    before = fingerprint(home / ".m2")
    works(waldo, "mvn -B -q -o package")
    assert (workspace / "target/a-1.jar").exists()
    assert fingerprint(home / ".m2") == before


def test_go_takes_a_module_from_the_users_cache_and_leaves_it_alone(waldo, home, workspace):
    downloads = home / "go/pkg/mod/cache/download/example.org/m/@v"
    module = {"go.mod": "module example.org/m\n", "m.go": "package m\n"}
    plant(home / "source/example.org/m@v1.0.0", module)
    plant(downloads, {"v1.0.0.mod": module["go.mod"], "v1.0.0.info": '{"Version": "v1.0.0"}'})
    shutil.make_archive(downloads / "v1.0.0", "zip", home / "source", "example.org/m@v1.0.0")
    plant(
        workspace, {"go.mod": "module a\nrequire example.org/m v1.0.0\n", "a.go": 'package a\nimport _ "example.org/m"'}
    )
    before = fingerprint(home / "go")
    works(waldo, "GONOSUMDB=example.org go build -mod=mod")
    assert fingerprint(home / "go") == before


def test_cargo_builds_from_the_users_cache_and_leaves_it_alone(waldo, home, workspace):
    dependency = home / "dependency"
    plant(dependency, {"Cargo.toml": CRATE.format("d"), "src/lib.rs": ""})
    manifest = CRATE.format("a") + f'[dependencies]\nd = {{ git = "file://{dependency}" }}\n'
    plant(workspace, {"Cargo.toml": manifest, "src/lib.rs": "pub use d;"})
    fetch = "git init; git add .; git -c user.name=a -c user.email=a@b commit -m x; cd ../work; cargo fetch"
    subprocess.run(["bash", "-ec", fetch], cwd=dependency, env=waldo.env, check=True, capture_output=True)
    shutil.rmtree(dependency)
    before = fingerprint(home / ".cargo")
    done = waldo.exec("cargo", "build")
    assert done.returncode == 0, done.stderr
    assert fingerprint(home / ".cargo") == before
    assert "[rebuildable]" in waldo("history", check=True).stdout


def test_a_tool_cache_lasts_and_belongs_to_one_workspace(waldo, home):
    (home / "other").mkdir()
    waldo.sh("mkdir -p $XDG_CACHE_HOME && touch $XDG_CACHE_HOME/kept", check=True)
    kept = waldo.sh("ls $XDG_CACHE_HOME/kept", check=True).stdout.strip()
    assert waldo.sh("test -e $XDG_CACHE_HOME/kept", cwd=home / "other").returncode == 1
    assert waldo.exec("rm", kept, cwd=home / "other").returncode == 1


def test_git_keeps_the_users_settings_and_loses_the_token(waldo, home):
    plant(
        home,
        {
            "dotfiles/gitconfig": "[include]\npath = ~/.gitconfig.local\n[core]\nexcludesFile = ~/.ignored\n",
            ".gitconfig.local": "[user]\nname = Ada\n[http]\nextraHeader = Authorization: Bearer abc\n",
            ".ignored": "*.log\n",
        },
    )
    (home / ".gitconfig").symlink_to("dotfiles/gitconfig")
    settings = works(waldo, "git init -q; git check-ignore a.log; git config --list")
    assert "user.name=Ada" in settings and "Bearer" not in settings


def test_toolchains_and_skills_in_hidden_folders_are_readable(waldo, home):
    plant(home, {".agents/skills/s/SKILL.md": "skill", ".own/bin/tool": "#!/bin/sh\n", ".extra/data": ""})
    (home / ".own/bin/tool").chmod(0o755)
    assert waldo.sh("cat ~/.extra/data").returncode == 1
    waldo.configure(toolchains="~/.extra")
    works(waldo, "cat ~/.agents/skills/s/SKILL.md ~/.extra/data; tool", env={"PATH": f"{home}/.own/bin:/usr/bin"})


@pytest.mark.parametrize("place", [".", ".hidden/project", "../beside-home"])
def test_the_workspace_can_be_anywhere(waldo, home, place):
    plant(home / place, C)
    works(waldo, "mkdir src; gcc a.c -o src/a; src/a; cd src; git init -q; git status", cwd=home / place)
    assert (home / place / "src/a").exists()


def test_all_can_be_in_tmp_with_the_programs_in_a_hidden_folder():
    with temporary_home("/tmp") as home:
        programs = shutil.copytree(BIN, home / ".programs")
        with running_waldo(home, programs) as waldo:
            task = waldo.play(call("write", path="a", content="text"), call("shell", command="cp a b"), "done")
            assert (home / "work/b").read_text() == "text", task.stdout
            assert waldo.sh("touch ~/x").returncode == 1


def test_the_sandbox_leaves_no_file_in_the_workspace(waldo, workspace):
    works(waldo, "touch a; rm a")
    assert not list(workspace.iterdir())


def test_maven_and_go_start_in_a_home_with_a_space(home):
    home = home.rename(home.with_name("Ada Lovelace"))
    plant(home / "work", {"pom.xml": POM})
    plant(home, {".m2/repository/x": ""})
    plant(home, {"go/pkg/mod/cache/download/example.org/m/@v/v1.2.3.info": '{"Version": "v1.2.3"}'})
    plant(home, {"go/pkg/mod/cache/download/example.org/m/@v/v1.2.3.mod": "module example.org/m\n"})
    with running_waldo(home) as waldo:
        assert f"repository at {waldo.dir}/" in waldo.sh("mvn -B -X -o validate", check=True).stdout
        assert "v1.2.3" in works(waldo, "GONOSUMDB=example.org GOPROXY=off go list -m example.org/m@v1.2.3")


@pytest.mark.parametrize("moved_by", ["link", "variable"])
def test_downloads_are_used_in_place_where_the_cache_was_moved(waldo, home, moved_by):
    plant(home, {".disk/ms-playwright/browser": "found"})
    if moved_by == "link":
        (home / ".cache").symlink_to(".disk")
    env = {"XDG_CACHE_HOME": home / ".disk"} if moved_by == "variable" else {}
    assert "found" in works(waldo, "cat $PLAYWRIGHT_BROWSERS_PATH/browser", env=env)


def test_a_program_on_the_path_runs_by_a_link_into_closed_home(waldo, home):
    plant(home, {"opt/tool/tool": "#!/bin/sh\n", "opt/tool/notes": "", ".local/bin/other": ""})
    (home / "opt/tool/tool").chmod(0o755)
    (home / ".local/bin/tool").symlink_to(home / "opt/tool/tool")
    (home / ".local/bin/folder").symlink_to(home / "opt")
    env = {"PATH": f"{home}/.local/bin:/usr/bin"}
    works(waldo, "tool", env=env)
    assert waldo.sh("cat ~/opt/tool/notes", env=env).returncode == 1


def test_settings_above_the_project_are_open_until_they_hold_a_credential(waldo, home):
    project = home / "code/app"
    plant(home, {"code/pyproject.toml": "", "code/notes": "", "code/shop/pyproject.toml": "", "package.json": "{}"})
    plant(project, {"test_a.py": "def test_it(): pass"})
    waldo.configure(read_home="no")
    works(waldo, "python3 -m pytest -p no:cacheprovider; cat ~/package.json", cwd=project)
    plant(home, {"code/.npmrc": "//example.org/:_authToken=abcdef123456\n"})
    for closed in "notes", "shop/pyproject.toml", ".npmrc":
        assert waldo.exec("cat", f"../{closed}", cwd=project).returncode == 1


def test_git_finds_settings_behind_a_linked_dotfiles_folder(waldo, home):
    plant(home, {".local/share/dots/gitconfig": "[user]\nname = Ada\n", ".local/share/dots/other": ""})
    (home / "dotfiles").symlink_to(".local/share/dots")
    (home / ".gitconfig").symlink_to("dotfiles/gitconfig")
    assert "Ada" in works(waldo, "git config user.name")
    assert waldo.sh("cat ~/dotfiles/other").returncode == 1


def test_git_runs_when_a_setting_in_the_environment_is_withheld(waldo):
    settings = [
        ("url.https://x:hunter2@example.org/.insteadOf", "https://example.org/"),
        ("http.proxy", "http://x:hunter2@example.org"),
        ("user.name", "Ada"),
    ]
    env = {"GIT_CONFIG_COUNT": len(settings)}
    for i, (key, value) in enumerate(settings):
        env |= {f"GIT_CONFIG_KEY_{i}": key, f"GIT_CONFIG_VALUE_{i}": value}
    assert waldo.sh("git config user.name; env | grep -c hunte[r]", env=env).stdout == "Ada\n0\n"
