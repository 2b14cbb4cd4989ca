"""The scripted model of the race. Its own time is in every agent's step, so its replies are written beforehand."""

import functools
import re
import socket
import subprocess
import time

from support.harness import call, script_step
from support.model import Model, chunked
from support.wires import render

STEPS = 20
ANSWER = "all-steps-seen"
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
END = b"0\r\n\r\n"
LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)


def command(step):
    """It does not spell its output."""
    return f"echo out-$(({step}*7))-end"


def output(step):
    return b"out-%d-end" % (step * 7)


def read_request(peer):
    """The body, or None once the peer has left."""
    data = b""
    while (head := data.find(b"\r\n\r\n") + 4) < 4 or len(data) < head + int((LENGTH.search(data, 0, head) or "00")[1]):
        if not (more := peer.recv(1 << 20)):
            return None
        data += more
    return data[head:]


class Echoes(Model):
    """Asks for the next step only once a request holds the last one's output."""

    def __init__(self, provider, tool, argument, extra, observe=lambda: None):
        self.stream = functools.partial(self.written, provider)
        self.offer, self.observe = f'"{tool}"'.encode(), observe
        calls = [call(tool, **{argument: command(step + 1)}, **extra) for step in range(STEPS)]
        self.replies = [self.stream(step, serial) for serial, step in enumerate([*calls, ANSWER])]
        self.times, self.bodies = [], []
        super().__init__()

    @staticmethod
    def written(provider, step, serial=99):
        return HEAD + chunked(render(provider, script_step(step), serial)) + END

    def reply(self, body, arrived):
        done = len(self.times)
        if self.offer not in body:
            return self.stream("a title")
        if done > STEPS or (done and body.rfind(output(done)) < 0):
            return self.stream("the output of the last step is missing")
        self.times.append(arrived)
        self.bodies.append(body)
        self.observe()
        return self.replies[done]

    def serve(self, peer, number):
        while (body := read_request(peer)) is not None:
            peer.sendall(self.reply(body, time.monotonic()))


def bare_loop(model, env):
    """The least that an agent could do: send each output, and run the next command with no sandbox and no records."""
    body = model.offer.ljust(6000)
    with socket.create_connection(("127.0.0.1", model.port)) as peer:
        for step in range(STEPS + 1):
            if step:
                argv = ["/bin/bash", "-c", command(step)]
                body += subprocess.run(argv, env=env, stdout=subprocess.PIPE, close_fds=False, check=True).stdout
            peer.sendall(b"POST /v1/chat/completions HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
            reply = b""
            while not reply.endswith(END):
                reply += peer.recv(65536)
