"""waldo's Python interpreter: runs one request a line, and shows the value of a last expression."""

import sys

# The workspace is first on the path, and its own token.py or ast.py must not stand in for these.
sys.path, whole_path = [folder for folder in sys.path if folder], sys.path

# ruff: noqa: E402
import _thread
import ast
import json
import linecache
import os
import queue
import signal
import threading
import traceback
import types

sys.path = whole_path


def interrupt():
    if hasattr(signal, "pthread_kill"):  # a real signal also ends a blocking call
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    else:
        _thread.interrupt_main()


def run(code, name, scope):
    linecache.cache[name] = (len(code), None, code.splitlines(True), name)
    tree = compile(code, name, "exec", ast.PyCF_ONLY_AST)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, name, "exec"), scope)
    if last:
        sys.displayhook(eval(compile(ast.Expression(last.value), name, "eval"), scope))


def listen(lines, requests):
    """An empty line stops the request before it."""
    for line in lines:
        if line.strip():
            request = {**json.loads(line), "stop": threading.Event()}
            requests.put(request)
        else:
            request["stop"].set()
    requests.put(None)


def watch(request):
    request["stop"].wait()
    if "over" not in request:
        interrupt()


def answer(request, name, scope):
    try:
        _thread.start_new_thread(watch, (request,))
        try:
            run(request["code"], name, scope)
        finally:
            request["over"] = True
            request["stop"].set()
    except KeyboardInterrupt:
        return "timeout"
    except BaseException as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals is globals():
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames, file=sys.__stdout__)
        return "error"
    return "ok"


def main():
    lines, marks, requests = os.fdopen(os.dup(0), "rb"), os.dup(1), queue.SimpleQueue()
    empty, unused = os.pipe()  # an AppContainer may be refused the null device
    os.close(unused)
    os.dup2(empty, 0)
    os.dup2(1, 2)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    sys.stderr = sys.stdout
    driver, pid = sys.modules["__main__"], os.getpid()
    module = sys.modules["__main__"] = types.ModuleType(driver.__name__)  # so that pickle finds the code's classes
    _thread.start_new_thread(listen, (lines, requests))
    for number, request in enumerate(iter(requests.get, None), 1):
        status = answer(request, f"<call {number}>", vars(module))
        sys.__stdout__.flush()
        if os.getpid() != pid:  # the code forked
            os._exit(0)
        os.write(marks, f"\x1ewaldo:{status}:{request['mark']}".encode())


main()
