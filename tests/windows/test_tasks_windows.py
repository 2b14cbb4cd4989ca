"""The everyday tasks that need only the file tools and cmd.exe, on their scripted solutions."""

import pytest

from tasks.catalog import TASKS
from tasks.runner import attempt

TIERS = ["host", pytest.param("appcontainer", marks=pytest.mark.real_windows("it has no AppContainers"))]


@pytest.mark.parametrize("kind", [kind for kind in TASKS if kind.windows], ids=lambda kind: kind.name())
@pytest.mark.parametrize("tier", TIERS)
def test_the_solution_passes(waldo, tier, kind):
    if tier != "host":
        waldo.flags = ["--sandbox", tier]
    score = attempt(kind, waldo, windows=True, flags=["--max-steps", 30])
    assert not score.fault, score.transcript()
    assert {record["tier"] for record in waldo.audit() if record["type"] == "request"} == {tier}
