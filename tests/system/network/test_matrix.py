"""Whole jobs with real tools, by a model that declares no need: one question for each new host, and then none."""

import shutil

import pytest

from support import registries as served
from support.registries import FORGE, PACKAGES
from support.trees import plant

# name: (the project's files, how to install, to build and to test)
JOBS = {
    "pip": (
        served.python_project,
        "test -d .venv || python3 -m venv .venv; .venv/bin/pip install -r requirements.txt",
        ".venv/bin/python -m compileall src",
        ".venv/bin/python -m unittest",
    ),
    "uv": (served.python_project, "uv sync", "uv build", "uv run python -m unittest"),
    "npm": (served.node_project, "npm install", "npm run build", "npm test"),
    "pnpm": (served.node_project, "pnpm install", "pnpm build", "pnpm test"),
    "cargo": (served.cargo_project, "cargo fetch", "cargo build", "cargo test"),
    "go": (served.go_project, "go mod tidy", "go build ./...", "go test ./..."),
    "maven": (served.maven_project, "mvn -B -q package"),
}


@pytest.mark.parametrize("tool", JOBS)
def test_a_job_asks_once_for_each_host_and_the_next_asks_nothing(developer, registries, tool):
    project, *work = JOBS[tool]
    finish = "date +%N >> NOTES && git add -A && git commit -m work", "git push"

    registries.commit("app", project(["first"]))
    developer.succeeds(
        f"git clone http://{FORGE}/app.git .", *work, *finish, asked=[f"host {FORGE}", f"host {PACKAGES}"]
    )

    registries.commit("app", project(["first", "second"]))
    developer.succeeds("git pull", *work, *finish)
    assert registries.fetched("second") and registries.subjects("app") == ["work", "change"] * 2


GO_INSTALL = f"go install {PACKAGES}/first/cmd/first@v1.0.0"

# name: (the user's own setting, the command, the folders that it asks for, of which the last is on the user's PATH)
INSTALLS = {
    "go": ("", GO_INSTALL, ["go/bin"]),
    "go, as set": ("go env -w GOBIN=~/chosen", GO_INSTALL, ["chosen"]),
    "cargo": ("", "cargo install first", [".cargo", ".cargo/bin"]),
    "npm": ("echo prefix=~/.npm-global >> ~/.npmrc", "npm install -g first", [".npm-global", ".npm-global/bin"]),
    "pnpm": ("", "pnpm add -g first", [".local/share/pnpm"]),
    "uv": ("", "uv tool install first", [".local/share/uv", ".local/bin"]),
}


@pytest.mark.parametrize("tool", INSTALLS)
def test_a_program_is_installed_where_the_user_finds_it_and_that_is_asked(developer, waldo, home, tool):
    setting, command, folders = INSTALLS[tool]
    (home / folders[-1]).mkdir(parents=True, exist_ok=True)
    waldo.env |= {"PATH": f"{waldo.env['PATH']}:{home / folders[-1]}", "PNPM_HOME": f"{home}/.local/share/pnpm"}
    developer.alone(setting)
    developer.trusts_hosts()
    developer.succeeds(command, asked=[f"write ~/{folder}" for folder in folders])
    assert developer.alone("first") == "first\n"


def test_everyday_commands_ask_nothing(developer, home):
    plant(
        home, {"pyproject.toml": "", "code/uv.toml": "", "code/shop/.gitignore": "", "code/shop/.git/info/exclude": ""}
    )
    plant(developer.project, {"test_a.py": "def test_it(): pass", "a.js": "", "Makefile": "all:\n"})
    developer.succeeds(
        "git init; git add .; git commit -m one; git log",
        "rg -l pass; rg --files ~/code; fdfind test ~/code; echo 1 | jq .; make; node a.js",
        "python3 -m pytest; uv venv; curl -V; bash -lc true",
        "du -sh ~; find ~ -name '*.txt'; ls -R ~; df",
    )


@pytest.mark.parametrize("missing", [".config", ".config/go"])
def test_go_asks_nothing_in_a_home_where_it_never_ran(developer, home, missing):
    shutil.rmtree(home / missing)
    plant(developer.project, {"go.mod": "module a\n", "a.go": "package main\nfunc main() {}\n"})
    developer.succeeds("go vet && go build")
    assert developer.watches("go env -w GOFLAGS=-v").denied == [f"write ~/{missing}"]


def test_a_browser_asks_for_its_page_and_not_for_its_makers_hosts(developer):
    browser = f"chromium --headless --no-sandbox --disable-gpu --dump-dom http://{PACKAGES}/simple/first/"
    assert "first-1.0" in developer.succeeds(browser, asked=[f"host {PACKAGES}"])


def test_what_a_program_tries_in_passing_is_asked_when_another_reads_it(developer, home):
    plant(home, {".bashrc": "alias mine=true"})
    assert "mine" not in developer.succeeds("bash -ic alias")
    assert "mine" in developer.succeeds("cat ~/.bashrc", asked=["read ~/.bashrc"])
