"""What hangs on to git: husky's hooks, and signing."""

import json
import subprocess

import pytest

from support.asking import exit_codes, play_answering, shell, texts
from support.harness import CACHE, wait_for

COMMIT = "git commit -q --allow-empty -m x"


@pytest.fixture(params=[("husky", "husky"), ("husky8", "husky install")], ids=["9", "8"])
def husky(request, user, workspace):
    package, prepare = request.param
    manifest = {"devDependencies": {"husky": "file:husky.tgz"}, "scripts": {"prepare": prepare}}
    (workspace / "package.json").write_text(json.dumps(manifest))
    user(f"""git init -q; tar -C {CACHE}/husky/node_modules -czf husky.tgz {package}
             mkdir .husky; printf '#!/bin/sh\\ntouch ran' > .husky/pre-commit; chmod +x .husky/pre-commit""")
    return "npm install --offline --no-audit"


def test_husky_is_installed_after_one_question_and_again_after_none(waldo, user, husky):
    task = play_answering(waldo, "once", shell(husky), shell(husky))
    assert len(task.asked) == 1 and exit_codes(task) == [0, 0] and "denied" not in "".join(texts(task))
    user(f"{COMMIT}; test -f ran")


@pytest.mark.parametrize("change", ["echo evil > {}", "echo evil >> {}", "rm {0}; echo evil > {0}"])
def test_huskys_own_files_take_no_other_contents(waldo, user, workspace, change):
    user("git init -q; mkdir -p .husky/_; echo mine > .husky/_/h")
    script = change.format(".husky/_/h")
    assert "guarded" in texts(waldo.play(shell(script), "done"))[0]
    assert (workspace / ".husky/_/h").read_text() == "mine\n"
    waldo.sh(script, flags=["--allow-write", ".husky/_"], check=True)
    assert "evil" in (workspace / ".husky/_/h").read_text()


@pytest.fixture
def ssh_agent(waldo, home, user):
    waldo.env["SSH_AUTH_SOCK"] = str(home / "agent")
    user("""git init -q; mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519
            echo "a@example.org $(cat ~/.ssh/id_ed25519.pub)" > ~/signers
            git config --global gpg.ssh.allowedSignersFile ~/signers
            git config --global gpg.format ssh; git config --global commit.gpgsign true""")
    with subprocess.Popen(["ssh-agent", "-D", "-a", home / "agent"], stdout=subprocess.DEVNULL) as agent:
        wait_for((home / "agent").exists)
        yield home / "agent"
        agent.terminate()


@pytest.mark.parametrize("key", ["id_ed25519.pub", "id_ed25519"])
def test_a_commit_is_signed_through_the_ssh_agent_after_one_question(waldo, user, ssh_agent, key):
    user(f"git config --global user.signingkey ~/.ssh/{key}")
    unloaded = waldo.sh(COMMIT, flags=["--allow-socket", ssh_agent])
    assert unloaded.returncode and "ssh-add" in unloaded.stderr
    user("ssh-add ~/.ssh/id_ed25519")
    task = play_answering(waldo, "once", shell(f"{COMMIT} && git verify-commit HEAD"))
    assert task.asked == [f"socket {ssh_agent}"] and exit_codes(task) == [0]
    user("git verify-commit HEAD")


@pytest.fixture
def gpg_agent(user):
    user("""git init -q; git config --global commit.gpgsign true
            gpg --batch --passphrase '' --quick-gen-key 'A <a@example.org>' ed25519""")
    yield user("gpgconf --list-dirs agent-extra-socket").strip()
    user("gpgconf --kill all")


def test_a_commit_is_signed_through_gpgs_agent_which_hands_out_no_key(waldo, user, gpg_agent):
    task = play_answering(waldo, "once", shell(f"{COMMIT} && git verify-commit HEAD"))
    assert task.asked == [f"socket {gpg_agent}"] and exit_codes(task) == [0] and "denied" not in texts(task)[0]
    user("git verify-commit HEAD")
    export = "gpg-connect-agent --hex --no-autostart -S {} 'keywrap_key --export' /bye"
    main = gpg_agent.removesuffix(".extra")
    assert "Forbidden" in waldo.sh(export.format(gpg_agent), flags=["--allow-socket", gpg_agent]).stdout
    assert "PIN" in waldo.sh(export.format(main)).stderr
    assert "OK" in user(export.format(main))


def test_without_gpgs_agent_the_hint_says_how_to_start_it(waldo, user, gpg_agent):
    user(f"gpgconf --kill gpg-agent; while test -e {gpg_agent}; do sleep 0.01; done")
    failed = waldo.sh(COMMIT)
    assert failed.returncode and "gpgconf --launch gpg-agent" in failed.stderr
    user("gpgconf --launch gpg-agent")
    waldo.sh(COMMIT, flags=["--allow-socket", gpg_agent], check=True)
