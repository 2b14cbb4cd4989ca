"""The event loop's waits."""

from support.windows import PROGRAMS


def test_a_wait_can_end_just_as_it_is_signalled(machine):
    racers = [machine.spawn(PROGRAMS / "waiters.exe") for _ in range(3)]
    assert [racer.finish(timeout=400).stdout for racer in racers] == ["10000\n"] * 3
