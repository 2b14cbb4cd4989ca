"""Every run ends by saying what it skipped and why. With CI set, a skip that expected_skips.txt lacks fails the run."""

import os
from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import Path

import pytest


def is_expected(test, reason):
    lines = Path(__file__).with_name("expected_skips.txt").read_text().splitlines()
    rows = (line.split(maxsplit=1) for line in lines if line and not line.startswith("#"))
    return any(fnmatchcase(test, tests) and fnmatchcase(reason, reasons) for tests, reasons in rows)


def skips(config):
    """The tests that were skipped, by whether that was expected and by reason."""
    found = defaultdict(list)
    for report in config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped", []):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        found[is_expected(report.nodeid, reason), reason].append(report.nodeid)
    return found


def pytest_terminal_summary(terminalreporter, config):
    for (expected, reason), tests in skips(config).items():
        more = f" and {len(tests) - 1} more" if tests[1:] else ""
        terminalreporter.line(f"{'skipped' if expected else 'UNEXPECTED SKIP'}: {reason} ({tests[0]}{more})")


def pytest_sessionfinish(session):
    if os.environ.get("CI") and not all(expected for expected, _ in skips(session.config)):
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
