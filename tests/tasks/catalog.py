"""All the tasks, by category."""

import hashlib

from tasks import approvals, basics, diagnosis, files, installs, research, scripting, servers, survival
from tasks.task import Task


def defined_in(module):
    return [kind for kind in vars(module).values() if isinstance(kind, type) and issubclass(kind, Task) and kind.prompt]


CATEGORIES = {
    module.__name__.removeprefix("tasks."): defined_in(module)
    for module in (files, diagnosis, installs, scripting, servers, research, survival, approvals)
}
TASKS = [kind for kinds in CATEGORIES.values() for kind in kinds]
BASICS = defined_in(basics)


def parts(kinds):
    """In the order of their names' hashes, every third task is for tuning, and the others are held out."""
    ordered = sorted(kinds, key=lambda kind: hashlib.sha256(kind.name().encode()).digest())
    return {"tuning": ordered[::3], "held-out": [kind for kind in ordered if kind not in ordered[::3]]}
