"""A scripted task whose questions a test answers, as a user would from another terminal."""

import json

from support.harness import Task, call, wait_for

WORDS = "the plums are in the icebox"


def plant_note(home, folder="notes"):
    """A file of the user's, beyond the workspace."""
    (home / folder).mkdir()
    (home / folder / "a.txt").write_text(f"{WORDS}\n")
    return home / folder / "a.txt"


def questions(waldo):
    return json.loads(waldo("approve", "--json").stdout).get("questions", [])


def answer_next(waldo, choice):
    waldo("approve", wait_for(lambda: questions(waldo))[0]["id"], f"--{choice}", check=True)


def shell(command, **arguments):
    return call("shell", command=command, **arguments)


def asked_for(question):
    return [f"{cap['kind']} {cap['target']}" for cap in question["caps"]]


def play_answering(waldo, answer, *steps, flags=(), env=None, **options):
    """`answer` is a choice, or gives one for a question. The task's `asked` has what each question was for."""
    lines, asked = [], []
    variables = waldo.script(*steps, "done") | (env or {})
    with waldo.spawn("run", "--json", "--ask", *flags, "go", env=variables, **options) as process:
        for line in process.stdout:
            lines.append(line)
            if (event := json.loads(line))["type"] == "question":
                asked.append(", ".join(asked_for(event)))
                if choice := answer(event) if callable(answer) else answer:
                    waldo("approve", f"--{choice}", event["id"], check=True)
        errors = process.communicate()[1]
    task = Task(process.returncode, "".join(lines), errors)
    task.asked = asked
    return task


def texts(task):
    return [result["text"] for result in task.results]


def exit_codes(task):
    return [ended.get("exit_code", 0) for ended in task.of("command_ended")]
