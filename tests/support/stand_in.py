"""A brain that has been taken over: hands starts it as any other, and the test then speaks for it."""

import contextlib
import os
import shutil
import socket
import sys

from support.client import Client, dial
from support.harness import BIN, ROOT, running_waldo

PROGRAM = """#!{python} -B
import sys
sys.path.insert(0, {tests!r})
from support.stand_in import main
main({meeting!r})
"""


def main(meeting):
    """Says hello, gives the test its connection, and stays until the test lets go, whatever hands does."""
    token = os.read(0, 64)
    with dial(sys.argv[1]) as hands, dial(meeting) as test:
        hands.hello(token.decode())
        test.send(token + hands.unread, [hands.socket.fileno()])
        hands.close()
        test.socket.settimeout(None)
        test.is_closed()


class StandIns:
    def __init__(self, waldo, meeting, stack):
        self.waldo = waldo
        self.meeting = meeting
        self.stack = stack

    def next(self):
        """The connection of the brain that hands starts next, with its `token` and `pid`."""
        link = self.stack.enter_context(self.meeting.accept()[0])
        data, (handle,), _, _ = socket.recv_fds(link, 1 << 20, 1)
        brain = self.stack.enter_context(Client(socket.socket(fileno=handle)))
        brain.token, brain.unread = data[:64].decode(), bytearray(data[64:])
        brain.pid = int.from_bytes(link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)[:4], sys.byteorder)
        next(brain.ids)
        return brain


@contextlib.contextmanager
def stand_ins(home):
    programs, meeting = home.parent / "bin", str(home.parent / "meeting.sock")
    shutil.copytree(BIN, programs, ignore=shutil.ignore_patterns("waldo-brain"))
    program = programs / "waldo-brain"
    program.write_text(PROGRAM.format(python=sys.executable, tests=str(ROOT / "tests"), meeting=meeting))
    program.chmod(0o755)
    with running_waldo(home, programs) as waldo, contextlib.ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(meeting, family=socket.AF_UNIX))
        listener.settimeout(60)
        yield StandIns(waldo, listener, stack)
        print(waldo.log())


def next_think(brain):
    while (request := brain.next_incoming()).type != "think":
        pass
    return request
