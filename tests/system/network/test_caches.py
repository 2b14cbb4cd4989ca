"""A workspace's first build uses the user's warm caches, cannot change them, and does not undo the user's own."""

import json
import shutil

import pytest

from support import registries as served
from support.registries import FORGE, PACKAGES
from support.trees import plant

# name: (the project's files, the job, the user's caches)
JOBS = {
    "cargo": (served.cargo_project, "cargo run", [".cargo"]),
    "go": (served.go_project, "go mod tidy && go build", ["go", ".cache/go-build"]),
    "maven": (served.maven_project, "mvn -B -q compile", [".m2"]),
    "npm": (served.node_project, "rm -rf node_modules && npm install --no-audit && npm test", [".npm"]),
}


@pytest.fixture
def developer(developer):
    developer.trusts_hosts()
    return developer


def contents(home, folders):
    paths = (path for folder in folders for path in (home / folder).rglob("*"))
    return {path: (path.lstat().st_ctime_ns, path.lstat().st_size) for path in paths}


@pytest.mark.parametrize("tool", JOBS)
def test_the_users_packages_serve_beside_new_ones_and_stay_as_they_are(developer, registries, home, tool):
    project, job, caches = JOBS[tool]

    def has_to_fetch(*names):
        before = contents(home, caches)
        registries.requests.clear()
        plant(developer.project, project(names))
        developer.succeeds(job)
        assert contents(home, caches) == before
        return [name for name in served.NAMES if registries.fetched(name)]

    plant(developer.project, project(["first"]))
    developer.alone(job)
    assert has_to_fetch("first", "second") == ["second"]

    plant(developer.project, project(["first", "third"]))
    developer.alone(job)
    assert has_to_fetch("first", "second", "third") == []


def test_go_compiles_nothing_that_the_user_has_compiled(developer):
    plant(developer.project, served.go_project(["first"]))
    assert f"{PACKAGES}/first\napp\n" in developer.alone("go mod tidy && go build -v")
    with open(developer.project / "app.go", "a") as source:
        source.write("func More() {}\n")
    assert developer.succeeds("go build -v 2>&1").split() == ["app"]


def test_cargo_and_the_users_own_share_what_they_have_built(developer):
    plant(developer.project, served.cargo_project(["first"]))
    assert "Compiling first" in developer.alone("cargo build")
    assert "Compiling first" not in developer.succeeds("touch src/main.rs; cargo test -p app --no-run")
    assert "Compiling first" not in developer.alone("cargo build")


def test_cargo_updates_its_own_copy_of_the_users_git_dependency(developer, registries, home):
    files = served.cargo_project(["first"])
    files["Cargo.toml"] = files["Cargo.toml"].replace('"1"', f'{{ git = "http://{FORGE}/first.git" }}')
    plant(developer.project, files)
    registries.commit("first", served.crate_files("first"))
    developer.alone("cargo fetch")
    registries.commit("first", {"src/lib.rs": 'pub fn name() -> &\'static str { println!("newer"); "first" }'})
    before = contents(home, [".cargo"])
    assert "newer" in developer.succeeds("cargo update && cargo run")
    assert contents(home, [".cargo"]) == before


def test_a_lent_file_is_changed_only_in_the_private_cache(waldo, home):
    plant(home, {".m2/repository/a/b/changed": "old", ".m2/repository/a/b/removed": "", ".m2/repository/a/kept": "k"})
    before = contents(home, [".m2"])
    script = """mvn -v >/dev/null; m=$MAVEN_USER_HOME/repository/a; echo new >> $m/b/changed; rm $m/b/removed
        touch $m/kept $m/b/added; cat $m/kept $m/b/changed; ls $m/b"""
    assert waldo.sh(script, check=True).stdout.split() == ["koldnew", "added", "changed"]
    assert waldo.sh("echo new >> ~/.m2/repository/a/b/changed").returncode != 0
    assert contents(home, [".m2"]) == before


@pytest.mark.parametrize("removed", [".m2/repository/a", ".m2"])
def test_no_link_is_left_to_what_the_user_has_removed(waldo, home, removed):
    plant(home, {".m2/repository/a/b/c": ""})
    script = "mvn -v >/dev/null; mkdir -p $MAVEN_USER_HOME/repository/a/own; ls $MAVEN_USER_HOME/repository/a"
    assert waldo.sh(script, check=True).stdout.split() == ["b", "own"]
    shutil.rmtree(home / removed)
    assert waldo.sh(script, check=True).stdout.split() == ["own"]


def test_a_link_in_the_private_cache_does_not_lead_a_loan_into_the_workspace(waldo, home, workspace):
    plant(home, {".m2/repository/a": ""})
    waldo.sh("mkdir -p $MAVEN_USER_HOME; ln -s $PWD $MAVEN_USER_HOME/repository; mvn -v", check=True)
    assert not list(workspace.iterdir())
    waldo.sh("rm $MAVEN_USER_HOME/repository; mvn -v; test -f $MAVEN_USER_HOME/repository/a", check=True)


def test_what_lies_beside_a_lent_cache_stays_closed(waldo, home):
    plant(
        home, {".npm/_cacache/content-v2/a": "open", ".npm/_cacache/index-v5/a": "x", ".cargo/registry/src/a": "open"}
    )
    plant(home, {".cargo/credentials.toml": "x", ".m2/settings-security.xml": "x", ".m2/repository/a": "open"})
    folders = "$WALDO_CACHES ~/.npm ~/.cargo ~/.m2"
    done = waldo.sh(f"(npm -v; cargo -V; mvn -v) >/dev/null; grep -Rhx -e open -e x {folders}")
    assert done.stdout.split() == ["open"] * 6


def test_a_key_in_a_lent_folder_is_not_copied(waldo, home):
    plant(home, {"go/bin/.env": "canary", "go/bin/tool": "open"})
    script = "go version >/dev/null; cd $GOPATH/bin; mkdir $PWD/.env; touch .env; cat tool .env"
    done = waldo.sh(script, env={"PATH": f"{waldo.env['PATH']}:{home}/go/bin"})
    assert done.stdout == "open"


def test_a_link_in_place_of_the_users_cache_has_no_closed_file_copied(waldo, home, workspace):
    plant(home, {"notes/.env": "canary", "notes/plain": "open"})
    script = """mkdir -p cache/registry; ln -s ~/notes cache/registry/src; cargo -V >/dev/null
        cd $CARGO_HOME/registry/src; mkdir $PWD/.env; cat plain .env"""
    done = waldo.sh(script, flags=["--allow-read", home / "notes"], env={"CARGO_HOME": str(workspace / "cache")})
    assert done.stdout == "open"


def test_pnpm_and_the_users_own_take_turns_in_one_project(developer):
    plant(developer.project, served.node_project(["first"]))
    developer.succeeds("pnpm install")
    developer.alone("pnpm add second && pnpm install")
    developer.succeeds("pnpm install", "pnpm add third", "mkdir sub; cd sub; pnpm remove second")
    assert "Already up to date" in developer.alone("pnpm install && pnpm remove third && pnpm test")
    assert list(json.loads((developer.project / "package.json").read_text())["dependencies"]) == ["first"]
    assert not (developer.project / ".pnpm-store").exists()


def test_pnpm_records_the_store_that_the_user_has_set(developer, home):
    plant(developer.project, served.node_project(["first"]))
    plant(home, {".config/pnpm/rc": "store-dir=~/a & b\n"})
    developer.succeeds("pnpm install")
    developer.alone("pnpm add second")
    assert (home / "a & b").exists()


def test_only_a_tool_that_the_user_has_is_wrapped_and_no_command_can_change_that(waldo):
    assert waldo.sh("command -v pnpm").returncode == 1
    assert "go version" in waldo.sh("go version; ! echo >> $(command -v go)", check=True).stdout
