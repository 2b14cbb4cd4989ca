"""Real clients work unchanged with a grant, and fail without one."""

import io
import json
import subprocess
import tarfile
from pathlib import Path

import pytest

from support.harness import wait_for
from support.island import REMOTE, grants, remote_grants
from support.registries import GIT, git_reply, zipped


@pytest.fixture
def granted(waldo):
    """Runs the script without the flags, then with them."""

    def run(script, flags=None, env=None, without=()):
        denied = waldo.sh(script, flags=without, env=env)
        assert denied.returncode != 0 and "waldo: denied" in denied.stderr, denied.stderr
        done = waldo.sh(script, flags=flags or remote_grants(), env=env, check=True)
        assert "--allow-host" not in done.stderr
        return done.stdout

    return run


def serve_files(island, files, **options):
    def respond(request):
        kind = "text/html" if request.path.endswith("/") else "application/json"
        return (200, {"Content-Type": kind}, files[request.path]) if request.path in files else (404, {}, "")

    return island.web(respond, **options)


@pytest.fixture
def repository(island):
    script = f"""git init -q -b main lib && cd lib && mkdir src && touch src/lib.rs &&
        printf '[package]\\nname = "lib"\\nversion = "0.1.0"\\n' >Cargo.toml && git add . && {GIT} commit -qm first &&
        git clone -q --bare . ../lib.git"""
    island.run("sh", "-c", script, check=True)
    return island.folder / "lib.git"


@pytest.fixture
def git_server(island, repository):
    island.web(lambda request: git_reply(island.folder, request))


@pytest.mark.parametrize(
    "client",
    [
        "curl -sS --cacert $SSL_CERT_FILE https://pkg.test/hello",
        "node --use-openssl-ca -e \"fetch('https://pkg.test/hello').then(r => r.text()).then(console.log)\"",
        "python3 -c \"import urllib.request as u; print(u.urlopen('https://pkg.test/hello').read().decode())\"",
    ],
    ids=["curl", "node", "python"],
)
def test_https_is_verified_end_to_end(island, granted, client):
    serve_files(island, {"/hello": "hello"}, address=(REMOTE, 443), secure=True)
    assert granted(client, env={"SSL_CERT_FILE": island.certificate}).strip() == "hello"


def test_java(island, granted, workspace):
    serve_files(island, {"/hello": "hello"})
    (workspace / "Get.java").write_text("""class Get { public static void main(String[] arguments) throws Exception {
        java.net.NetworkInterface.getNetworkInterfaces();
        java.net.URI.create("http://pkg.test/hello").toURL().openStream().transferTo(System.out); } }""")
    assert granted("java Get.java") == "hello"


def test_git_over_http(git_server, granted):
    assert granted("git clone -q http://pkg.test/lib.git && git -C lib log --format=%s") == "first\n"


def test_cargo(git_server, granted, workspace):
    (workspace / "Cargo.toml").write_text(
        '[package]\nname = "app"\nversion = "0.1.0"\n[lib]\npath = "lib.rs"\n'
        '[dependencies]\nlib = { git = "http://pkg.test/lib.git" }\n'
    )
    assert "git+http://pkg.test/lib.git#" in granted("CARGO_NET_RETRY=0 cargo fetch && cat Cargo.lock")


def test_pip(island, granted):
    wheel = {
        "tiny.py": "print('tiny')",
        "tiny-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n",
        "tiny-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "tiny-1.dist-info/RECORD": "",
    }
    name = "/tiny-1-py3-none-any.whl"
    serve_files(island, {"/tiny/": f"<!doctype html><a href={name}>{name[1:]}</a>", name: zipped(wheel)})
    options = "-q --retries 0 --disable-pip-version-check --trusted-host pkg.test -i http://pkg.test -t lib"
    assert granted(f"/usr/bin/python3 -m pip install {options} tiny && python3 lib/tiny.py") == "tiny\n"


def test_npm(island, granted, workspace):
    manifest = {"name": "tiny", "version": "1.0.0", "dist": {"tarball": "http://pkg.test/tiny.tgz"}}
    (island.folder / "package.json").write_text(json.dumps(manifest))
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        archive.add(island.folder / "package.json", "package/package.json")
    index = {"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": manifest}}
    serve_files(island, {"/tiny": json.dumps(index), "/tiny.tgz": data.getvalue()})
    (workspace / "package.json").write_text("{}")
    granted("npm install --registry http://pkg.test --fetch-retries 0 --no-audit --no-update-notifier tiny")
    assert (workspace / "node_modules/tiny/package.json").exists()


@pytest.mark.parametrize("resolver", ["go", "cgo"])
def test_go(island, granted, workspace, resolver):
    module = "module pkg.test/tiny\n"
    files = {"info": '{"Version": "v1.0.0"}', "mod": module, "zip": zipped({"pkg.test/tiny@v1.0.0/go.mod": module})}
    serve_files(island, {f"/pkg.test/tiny/@v/v1.0.0.{end}": body for end, body in files.items()})
    (workspace / "go.mod").write_text("module app\nrequire pkg.test/tiny v1.0.0\n")
    env = {"GOPROXY": "http://pkg.test", "GOSUMDB": "off", "GODEBUG": f"netdns={resolver}"}
    assert "pkg.test/tiny v1.0.0 h1:" in granted("go mod download pkg.test/tiny && cat go.sum", env=env)


def test_ssh_and_git_push_sign_by_the_agent_and_never_see_the_key(waldo, island, granted, repository, home):
    keys, agent = home / ".ssh", home / "agent"
    keys.mkdir()
    for key in keys / "id_ed25519", island.folder / "host":
        island.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key, check=True)
    (keys / "known_hosts").write_text("pkg.test " + (island.folder / "host.pub").read_text())
    options = f"-D -f /dev/null -h {island.folder}/host -o PidFile=none -o StrictModes=no -o ListenAddress={REMOTE}"
    island.start(["/usr/sbin/sshd", *options.split(), "-o", f"AuthorizedKeysFile={keys}/id_ed25519.pub"])
    island.start(["ssh-agent", "-D", "-a", agent], stdout=subprocess.DEVNULL)
    island.await_port((REMOTE, 22))
    wait_for(lambda: island.run("ssh-add", keys / "id_ed25519", env={"SSH_AUTH_SOCK": agent}).returncode == 0)

    # ssh finds its folder by the account and not by HOME.
    ssh = f"ssh -F /dev/null -o UserKnownHostsFile={keys}/known_hosts"
    env = {"SSH_AUTH_SOCK": agent, "GIT_SSH_COMMAND": ssh}
    flags = [*remote_grants(22), "--allow-socket", agent]
    assert granted(f"{ssh} pkg.test echo there", flags, env, without=remote_grants(22)) == "there\n"
    push = f"git clone -q pkg.test:{repository} && cd lib && {GIT} commit -q --allow-empty -m second && git push -q"
    granted(push, flags, env, without=flags[-2:])
    assert island.run("git", "-C", repository, "log", "-1", "--format=%s").stdout == "second\n"
    assert "Permission denied" in waldo.exec("cat", keys / "id_ed25519", flags=flags, env=env).stderr


def test_psql_by_port_by_socket_and_by_name(island, granted):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
    data = island.folder / "data"
    island.run(programs / "initdb", "--no-sync", "--auth-host=trust", "--auth-local=peer", data, check=True)
    with open(data / "pg_hba.conf", "a") as rules:
        rules.write(f"host all all {REMOTE}/32 trust\n")
    island.start([programs / "postgres", "-D", data, "-h", "*", "-k", island.folder, "-F"], stderr=subprocess.DEVNULL)
    wait_for(lambda: island.run(programs / "pg_isready", "-h", "localhost").returncode == 0)
    ways = {
        "localhost": grants("localhost:5432"),
        island.folder: ["--allow-socket", island.folder / ".s.PGSQL.5432"],
        "pkg.test": remote_grants(5432),
    }
    for host, flags in ways.items():
        assert granted(f"psql -XAt -h {host} -c 'select 6 * 7' postgres", flags) == "42\n"


def test_gh_is_given_a_vault_secret_with_its_host(waldo, island):
    token = "ghp_" + "c4n4ry" * 6
    seen = serve_files(island, {"/api/v3/user": '{"login": "ada"}'}, address=(REMOTE, 443), secure=True)
    waldo("secret", "set", "GH_ENTERPRISE_TOKEN", "--host", "pkg.test", "--host", REMOTE, input=token, check=True)
    gh = "gh", "api", "--hostname", "pkg.test", "user", "--jq", ".login"
    env = {"SSL_CERT_FILE": island.certificate, "GH_NO_UPDATE_NOTIFIER": 1}
    assert waldo.exec(*gh, flags=remote_grants(), env=env).returncode != 0 and not seen
    flags = [*remote_grants(), "--allow-secret", "GH_ENTERPRISE_TOKEN"]
    assert waldo.exec(*gh, flags=flags, env=env, check=True).stdout == "ada\n"
    assert seen[0].headers["Authorization"] == f"token {token}"
