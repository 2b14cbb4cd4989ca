"""Commands use a project's secrets, and the model does not see their values."""

import base64
import os
import random
import subprocess

import pytest

from support.agent import shell
from support.harness import call
from support.model import Model
from support.trees import plant

MASK = "[hidden secret]"
BODY = base64.b64encode(random.Random(1).randbytes(5 * 48 + 24)).decode()
LINES = [BODY[at : at + 64] for at in range(0, len(BODY), 64)]


def block(label="PRIVATE KEY", indent=""):
    return "".join(f"{indent}{line}\n" for line in [f"-----BEGIN {label}-----", *LINES, f"-----END {label}-----"])


def shown(waldo, *calls, **options):
    return [result["text"] for result in waldo.play(*calls, "done", **options).results]


def test_a_key_is_masked_by_its_form_and_a_certificate_is_not(waldo, workspace):
    calls = [
        shell("cat -n values.yml"),
        shell("diff -u /dev/null values.yml >&2"),
        shell("""python3 -c 'import json; print(json.dumps(open("values.yml").read()))'"""),
        shell("dd if=values.yml bs=7 status=none"),
        call("read", path="values.yml"),
        call("read", path="values.yml", offset=4, limit=2),
        call("grep", pattern="^  ", path="values.yml"),
    ]
    plant(workspace, {"values.yml": "tls: |\n" + block("CERTIFICATE", "  ")})
    assert all(LINES[1] in text for text in shown(waldo, *calls))
    plant(workspace, {"values.yml": "tls: |\n" + block("PRIVATE KEY", "  ")})
    for text in shown(waldo, *calls):
        assert MASK in text and not any(line in text for line in LINES)
    assert waldo.sh("cat values.yml").stdout == (workspace / "values.yml").read_text()


@pytest.mark.parametrize(
    "look",
    [
        shell("cat apps/api/.env"),
        shell("grep -r API_KEY ."),
        shell("mv apps/api/.env moved; cat moved"),
        shell("cp apps/api/.env copy; cat copy"),
        shell(". apps/api/.env; echo API_KEY=$API_KEY"),
        call("read", path="apps/api/.env"),
        call("grep", pattern="API_KEY"),
    ],
)
def test_a_dotenv_is_learnt_at_any_depth(waldo, workspace, look):
    plant(workspace, {"apps/api/.env": "API_KEY=deep-s3cret\n"})
    assert f"API_KEY={MASK}" in shown(waldo, look)[0]


def test_the_repositorys_dotenv_is_learnt_from_a_subfolder(waldo, workspace):
    plant(workspace, {".env": "API_KEY=t0p-secret\n", "sub/notes": ""})
    subprocess.run(["git", "init", "-q", workspace], check=True)
    assert shown(waldo, shell("cat ../.env"), cwd=workspace / "sub")[0].startswith(f"API_KEY={MASK}")


def test_the_scribe_has_every_value_before_the_file_is_printed(waldo, workspace):
    rows = "".join(f"site,ann,pa55word-{n}\n" for n in range(5000))
    plant(workspace, {"old/passwords.csv": "url,username,password\n" + rows})
    assert shown(waldo, shell("tail -n 1 old/passwords.csv"))[0].startswith(f"site,ann,{MASK}\n")


@pytest.mark.parametrize("folder", [".", "deep"])
@pytest.mark.parametrize(("rows", "why"), [(3, None), (4000, "too many"), (12000, "too large")])
def test_the_user_is_told_once_of_secrets_that_are_not_masked(waldo, workspace, folder, rows, why):
    plant(workspace, {f"{folder}/.env": "".join(f"API_KEY=s3cret-{n:080}\n" for n in range(rows))})
    task = waldo.play(shell(f"tail -n 1 {folder}/.env"), shell(f"tail -n 1 {folder}/.env"), "done")
    told = [notice["text"] for notice in task.of("notice") if "not masked" in notice["text"]]
    assert (MASK in task.results[0]["text"]) == (not why)
    assert [why in text and f"{workspace / folder}/.env" in text for text in told] == [True] * bool(why)


@pytest.mark.parametrize("folder", [".", "deep"])
@pytest.mark.parametrize("rows", [3, 4000, 12000])
def test_secrets_past_a_limit_do_not_reach_the_model(waldo, workspace, folder, rows):
    path = f"{folder}/.env"
    plant(workspace, {path: "".join(f"API_KEY=s3cret-{n:080}\n" for n in range(rows))})
    os.utime(workspace / path, (1e9, 1e9))  # old enough for hands to remember having read it
    tail = shell(f"tail -n 1 {path}")
    *looks, other = shown(waldo, tail, tail, call("read", path=path, offset=rows), shell("echo other work"))
    for text in looks:
        assert "s3cret" not in text and (MASK if rows == 3 else "cannot be masked") in text
    assert other.startswith("other work") and "s3cret" in waldo.sh(f"tail -n 1 {path}").stdout


def test_a_large_file_that_is_only_named_as_a_key_stays_open(waldo, workspace):
    plant(workspace, {"talks/slides.key": "slide\n" * 200_000})
    assert shown(waldo, shell("tail -n 1 talks/slides.key"))[0].startswith("slide\n")


def test_a_part_of_a_key_file_is_masked(waldo, workspace):
    plant(workspace, {"certs/tls.pem": block()})
    assert shown(waldo, shell("sed -n 3p certs/tls.pem"))[0].startswith(MASK)


def test_a_key_that_was_masked_by_its_form_is_not_overwritten_by_the_mask(waldo, workspace):
    text = "port: 1\ntls: |\n" + block(indent="  ")
    plant(workspace, {"values.yml": text})
    (seen,) = shown(waldo, call("read", path="values.yml"))
    _, written, edited = shown(
        waldo,
        call("read", path="values.yml"),
        call("write", path="values.yml", content=seen.replace("port: 1", "port: 3")),
        call("edit", path="values.yml", old="port: 1", new="port: 2"),
    )
    assert "was put back" in written, edited
    assert (workspace / "values.yml").read_text() == text.replace("port: 1", "port: 2")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_a_file_in_utf_16_is_masked_under_cat(waldo, workspace, encoding):
    text = "\ufeffHOST=example.org\r\nset API_KEY=très-s3cret\r\nPASSWORD=sunshine\r\n"
    (workspace / ".env").write_bytes(text.encode(encoding))
    for seen in shown(waldo, shell("cat .env"), call("read", path=".env")):
        seen = seen.replace("\ufffd", "")
        assert "HOST=example.org" in seen and f"API_KEY={MASK}" in seen and f"PASSWORD={MASK}" in seen


def test_a_password_inside_a_value_is_masked_and_commands_can_use_it(waldo, workspace):
    env = 'A="jdbc:mysql://db/x?password={0}&b=c"\nB="Server=a;Password={1};"\nSENTRY_DSN=https://{2}@example.org/1\n'
    plant(workspace, {".env": env.format("pa55word", "an0ther!", "abc123def")})
    seen, used = shown(waldo, shell("cat .env"), shell('. ./.env; echo "$B" | tr a-z A-Z'))
    assert seen.startswith(env.format(MASK, MASK, MASK)) and "AN0THER!" in used


def test_an_ordinary_word_in_a_file_garbles_no_output(waldo, workspace):
    plant(workspace, {".env": "DB_PASSWORD=postgres\nADMIN_PASSWORD=sunshine\n"})
    seen, said = shown(waldo, shell("cat .env"), shell("echo sunshine and postgres"))
    assert seen.startswith(f"DB_PASSWORD=postgres\nADMIN_PASSWORD={MASK}\n") and "sunshine and postgres" in said


def test_an_ordinary_word_in_the_environment_garbles_no_output(waldo):
    env = {"DB_PASSWORD": "postgres", "TOKEN_TYPE": "bearer", "SECRET": "development", "MY_PASS": "sunshine"}
    env |= {"DATABASE_URL": "mysql://app:shopper@db/x", "TOKEN_TTL": "3600000", "JDBC": "jdbc:x://db?password=pa55word"}
    words = "postgres bearer development sunshine shopper 3600000"
    (said,) = shown(waldo, shell(f"echo {words} pa55word $JDBC $MY_PASS."), env=env)
    assert said.startswith(f"{words} {MASK} .")


def test_a_key_beside_the_certificates_that_a_variable_names_stays_closed(waldo, home):
    plant(home, {"certs/ca.pem": block("CERTIFICATE"), "certs/ca-key.pem": block()})
    done = waldo.sh("cat ~/certs/ca.pem ~/certs/ca-key.pem", env={"SSL_CERT_DIR": str(home / "certs")})
    assert done.stdout == block("CERTIFICATE") and "a key" in done.stderr


# A variable that commands do not get

WITHHELD = {"DATABASE_URL": "postgres://app:pa55word@localhost/app", "NPM_TOKEN": "t0ken-of-mine", "COLOUR": "red"}


def test_the_model_is_told_the_names_of_withheld_variables(waldo):
    with Model("done") as model:
        model.run(waldo, env=WITHHELD)
    sent = model.requests[0].text
    assert "DATABASE_URL" in sent and "NPM_TOKEN" in sent and "waldo secret set" in sent
    assert "COLOUR" not in sent and "pa55word" not in sent and "t0ken" not in sent


def test_a_failed_command_names_the_withheld_variable_that_it_may_have_missed(waldo, workspace):
    plant(workspace, {"publish": "echo 'NPM_TOKEN is not set' >&2; exit 1"})
    assert waldo.exec("true", env=WITHHELD).stderr == ""
    assert waldo.exec("false", env={"NPM_TOKEN": "t0ken-of-mine"}).stderr == ""
    assert "did not get DATABASE_URL, which" in waldo.exec("false", env=WITHHELD).stderr
    assert "did not get NPM_TOKEN, which" in waldo.exec("sh", "publish", env=WITHHELD).stderr
    waldo("secret", "set", "DATABASE_URL", "--host", "localhost:5432", input=WITHHELD["DATABASE_URL"], check=True)
    given = waldo("exec", "--allow-secret", "DATABASE_URL", "--", "sh", "-c", "echo $DATABASE_URL; false", env=WITHHELD)
    assert (given.stdout.strip(), given.stderr) == (WITHHELD["DATABASE_URL"], "")


def test_the_doctor_names_the_withheld_variables(waldo):
    report = waldo("doctor", env=WITHHELD).stdout
    assert "DATABASE_URL" in report and "NPM_TOKEN" in report and "COLOUR" not in report and "pa55word" not in report


def test_a_file_that_changes_within_a_command_is_learnt_again(waldo, workspace):
    (workspace / "sub").mkdir()
    (workspace / "sub/.env").write_text("API_TOKEN=first-8f3k2m9x\n")
    (workspace / "reversed").write_text("API_TOKEN=second-4j7q1z6w"[::-1] + "\n")
    task = waldo.play(call("shell", command="cat sub/.env; rev reversed > sub/.env; cat sub/.env"), "done")
    assert task.results[0]["text"].count("API_TOKEN=") == 2 and "4j7q1z6w" not in task.stdout


def test_a_diff_masks_a_secret_of_two_short_lines(waldo, workspace):
    plant(workspace, {".env": 'PASSWORD="f1rst-half\ns3cond-half"\nPORT=1\n'})
    done = waldo.play(call("read", path=".env"), call("edit", path=".env", old="PORT=1", new="PORT=2"), "done")
    assert "s3cond-half" not in done.results[0]["text"]
    assert "s3cond-half" not in done.of("command_diff")[0]["diff"]


@pytest.mark.parametrize(
    "look",
    [
        call("read", path=".env"),
        call("read", path=".env", line_numbers=True),
        call("edit", path=".env", old="PORT=1\nHOSTNAME=localhost\nNODE_ENV=developmen\n", new="PORT=2"),
    ],
    ids=["plain", "numbered", "nearest"],
)
def test_the_model_is_not_shown_a_secret_of_two_short_lines(waldo, workspace, look):
    rest = "PORT=1\nHOSTNAME=localhost\nNODE_ENV=development\n"
    plant(workspace, {".env": f'PASSWORD="f1rst-half\ns3cond-half"\n{rest}'})
    shown = waldo.play(look, "done").results[0]["text"]
    assert "PORT=1" in shown and "-half" not in shown
