"""All the tasks, by category."""

from tasks import approvals, basics, basics_held_out, diagnosis, files, installs, research, scripting, servers, survival
from tasks.task import Task


def defined_in(module):
    return [kind for kind in vars(module).values() if isinstance(kind, type) and issubclass(kind, Task) and kind.prompt]


CATEGORIES = {
    module.__name__.removeprefix("tasks."): defined_in(module)
    for module in (files, diagnosis, installs, scripting, servers, research, survival, approvals)
}
TASKS = [kind for kinds in CATEGORIES.values() for kind in kinds]
BASICS = {"tuning": defined_in(basics), "held-out": defined_in(basics_held_out)}
