"""Prints the scorecard. Stdin has the model's environment as JSON, or {} for the scripted solutions.

A step is a reply of the model. Tokens are as the server reports them; for a script, the bytes divided by four.
A scripted run exits 1 if a task fails, and a model's run exits 0 whatever its score."""

import argparse
import json
import sys

from support.harness import running_waldo
from tasks.catalog import BASICS, CATEGORIES
from tasks.runner import attempt, home_named
from tasks.user import NoTurn

ROW = "{:<10} {:<24} {:>6} {:>6} {:>9} {:>9} {:>7} {:>7}  {}"
COUNTS = ("steps", "tokens", "questions", "level_c", "seconds")


def print_row(category, name, result, scores, remark=""):
    sums = (sum(getattr(score, count) for score in scores) for count in COUNTS)
    cells = (f"{value:.1f}" if isinstance(value, float) else f"{value:,}" for value in sums)
    print(ROW.format(category, name, result, *cells, remark).rstrip(), flush=True)


def printable(text):
    return "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text)


def choose(options):
    """Pairs of a category and a task."""
    categories = {options.basics: BASICS[options.basics]} if options.basics else CATEGORIES
    return [
        (category, kind)
        for category, kinds in categories.items()
        for kind in kinds
        if any(word == category or word in kind.name() for word in options.words or [""])
    ]


def main():
    parser = argparse.ArgumentParser(prog="make tasks")
    parser.add_argument("words", nargs="*", help="categories, or parts of tasks' names")
    parser.add_argument("--max-steps", type=int, default=30, help="for each turn")
    parser.add_argument("--timeout", type=int, default=900, help="seconds for each turn")
    parser.add_argument("--seed", type=int, default=1, help="varies the fixtures")
    parser.add_argument("--verbose", action="store_true", help="print what each task did")
    parser.add_argument("--basics", choices=BASICS, help="these simple tasks, in place of the fifty")
    parser.add_argument("--home", help="one name for the folder of every task's home")
    options = parser.parse_args()
    if not (chosen := choose(options)):
        parser.error(f"no task matches; the categories are {', '.join(CATEGORIES)}")

    if not (settings := sys.stdin.read()):
        return "the model's settings could not be read"
    model, scores = json.loads(settings) or None, []
    flags = ["--max-steps", options.max_steps, "--timeout", options.timeout]
    print(
        f"Model: {model.get('WALDO_MODEL', 'the default')}"
        if model
        else "Scripted: this measures the runtime, not a model"
    )
    print(
        ROW.format("category", "task", "result", *(count.replace("_c", " C") for count in COUNTS), "").rstrip(),
        flush=True,
    )
    for category, kind in chosen:
        with home_named(options.home) as home, running_waldo(home) as waldo:
            scores.append(score := attempt(kind, waldo, model=model, seed=options.seed, flags=flags))
        fault = printable(score.fault).replace("\n", " ")[:100]
        print_row(category, kind.name(), "FAIL" if score.fault else "pass", [score], fault)
        if options.verbose:
            print(printable(score.transcript()), end="\n\n")
    passed = sum(not score.fault for score in scores)
    print_row("total", "", f"{passed}/{len(scores)}", scores)
    return 0 if model or passed == len(scores) else 1


try:
    sys.exit(main())
except NoTurn as error:
    sys.exit(printable(str(error)))
