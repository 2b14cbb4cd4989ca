"""What `make dist` and `make install` give, used away from the checkout."""

import os
import shutil
import subprocess
import tarfile

import pytest

from support.harness import ROOT, call, running_waldo, temporary_home, wait_for

DIST = ROOT / "build/dist"
(DEB,) = DIST.glob("waldo_*.deb")
(TARBALL,) = DIST.glob("waldo-*.tar.gz")


def run(*argv, **options):
    return subprocess.run(argv, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


@pytest.fixture(scope="module")
def top():
    with temporary_home() as home:
        yield home


@pytest.fixture(scope="module")
def unpacked(top):
    run("dpkg-deb", "--extract", DEB, top / "deb")
    return top / "deb/usr"


@pytest.fixture(scope="module")
def cloned(top):
    """A clone of the tarball's source, built and installed, and then removed."""
    with tarfile.open(TARBALL) as archive:
        epoch, name = archive.getmembers()[0].mtime, archive.getnames()[0].split("/")[0]
    run("tar", "-xf", TARBALL, "-C", top)
    for git in ("init", "-q"), ("add", "-Af"), ("-c", "user.name=t", "-c", "user.email=t@t", "commit", "-qm", "t"):
        run("git", *git, cwd=top / name)
    run("git", "clone", "-q", f"file://{top / name}", top / "clone")
    env = {"PATH": "/usr/bin:/bin", "HOME": str(top), "SOURCE_DATE_EPOCH": str(int(epoch))}
    run("make", f"-j{os.cpu_count()}", "install", "dist", f"PREFIX={top / 'local'}", cwd=top / "clone", env=env)
    sums = (top / "clone/build/dist/SHA256SUMS").read_text()
    shutil.rmtree(top / "clone")
    return top / "local", sums


def test_the_checksums_hold_and_lintian_finds_nothing():
    run("sha256sum", "--check", "SHA256SUMS", cwd=DIST)
    assert run("lintian", "--fail-on", "error,warning", DEB) == ""


@pytest.mark.timeout(900)
def test_a_build_in_another_folder_gives_the_same_packages(cloned):
    assert cloned[1] == (DIST / "SHA256SUMS").read_text()


@pytest.mark.timeout(900)
def test_each_install_does_the_main_job_and_opens_what_the_other_stored(cloned, unpacked):
    with temporary_home() as home:
        (home / "work/a.c").write_text("int a;\nint b;\n")
        with running_waldo(home, cloned[0] / "bin") as waldo:
            task = waldo.play(call("shell", command="wc -l a.c && rm a.c"), "counted")
            assert task.returncode == 0 and "2 a.c" in task.results[0]["text"]
        with running_waldo(home, unpacked / "bin") as waldo:
            waldo("undo", check=True)
            task = waldo.play(call("read", path="a.c"), "read", flags=["--resume", task.session])
            assert task.returncode == 0 and "int b;" in task.results[0]["text"]
            waldo("audit", "verify", check=True)
            waldo("doctor", check=True)


def test_the_manual_pages_name_commands_flags_and_settings(unpacked):
    pages = [run("man", "-M", unpacked / "share/man", section, "waldo") for section in "15"]
    assert "waldo undo" in pages[0] and "--allow-write" in pages[0] and "max_steps" in pages[1]


OFFERS = [("und", "undo"), ("undo --dry", "--dry-run"), ("audit ver", "verify"), ("config set max_st", "max_steps")]


@pytest.mark.parametrize(("typed", "offered"), OFFERS)
def test_bash_and_fish_complete(unpacked, typed, offered):
    bash = f"source $0; COMP_WORDS=(waldo {typed}); COMP_CWORD={len(typed.split())}; _waldo; echo ${{COMPREPLY[@]}}"
    assert run("bash", "-c", bash, unpacked / "share/bash-completion/completions/waldo").split() == [offered]
    fish = f"source {unpacked}/share/fish/vendor_completions.d/waldo.fish; complete -C 'waldo {typed}'"
    assert run("fish", "--no-config", "-c", fish).startswith(f"{offered}\t")


def test_zsh_completes(unpacked, top):
    (top / ".zshrc").write_text(
        f"fpath=({unpacked}/share/zsh/vendor-completions $fpath); autoload compinit; compinit -u; PS1='ready> '"
    )
    tmux = ["tmux", "-S", top / "tmux"]
    run(*tmux, "new-session", "-d", f"ZDOTDIR={top} zsh")
    try:
        wait_for(lambda: "ready>" in run(*tmux, "capture-pane", "-p"))
        run(*tmux, "send-keys", "waldo und\t--dry\t")
        assert wait_for(lambda: "waldo undo --dry-run" in run(*tmux, "capture-pane", "-p"))
    finally:
        run(*tmux, "kill-server")
