"""A crash leaves one line in the log."""

import pytest

from support.windows import ACTOR


@pytest.mark.parametrize("process", ["hands", "brain"])
def test_a_crash_is_logged_in_one_line(waldo, machine, process):
    waldo("start", check=True)
    machine.run(ACTOR, "crash", str(waldo.status()[f"{process}_pid"]), check=True)
    (line,) = (line for line in waldo.log().splitlines() if "crashed" in line)
    assert f"waldo-{process}.exe crashed: exception 0xc0000005 at 0000000000000010" in line
    assert "Unhandled" not in waldo.log()
