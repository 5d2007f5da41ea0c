"""A helper: another Python process that runs functions for this one, and calls back while it does.

It is not a `multiprocessing` child, which would run the user's own script again. It hears no Ctrl-C, and ends
when its pipe closes, so on any system it cannot outlive a parent that is killed.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
from queue import SimpleQueue
from typing import IO, Any, NoReturn, TypeVar

Result = TypeVar("Result")

_PROGRAM = "from upreel.machine.helper import serve; serve()"
_WITHOUT_CTRL_C = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)  # Windows only


class Helper:
    """The parent's end. The process starts with the first call, and again after any call that fails."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._interrupted = False

    def call(self, function: Callable[..., Result], callbacks: Sequence[Callable[..., object]]) -> Result:
        """Run `function(*callbacks)` there. Each callback runs here, in the calling thread."""
        try:
            self._process = self._process or _start()
            self._send((function, len(callbacks)))
            while True:
                match self._receive():
                    case "callback", (index, arguments):
                        self._send(callbacks[index](*arguments))
                    case "log", (name, level, message):
                        logging.getLogger(name).log(level, "%s", message)
                    case "error", chain:
                        for error, cause in pairwise(chain):
                            error.__cause__ = cause
                        raise chain[0]
                    case "result", value:
                        result: Result = value
                        return result
        except BaseException:
            self.close()
            raise

    def interrupt(self) -> None:
        """From any thread: make the call under way, and every later one, raise KeyboardInterrupt."""
        self._interrupted = True
        if process := self._process:
            process.kill()

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:  # Leaving the block closes the pipes and waits.
                process.kill()

    def _send(self, message: object) -> None:
        assert self._process and self._process.stdin
        if self._interrupted:
            raise KeyboardInterrupt
        with suppress(OSError):  # If it has died, the next `_receive` says so.
            _write(self._process.stdin, message)

    def _receive(self) -> Any:
        assert self._process and self._process.stdout
        if message := _read(self._process.stdout):
            return pickle.loads(message)
        if self._interrupted:
            raise KeyboardInterrupt
        raise ChildProcessError(f"its process ended with status {self._process.wait()}")


def _start() -> subprocess.Popen[bytes]:
    # The idle threads of torch would spin, on cores that other helpers need.
    environment = {"OMP_WAIT_POLICY": "passive", **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
        start_new_session=True,
        creationflags=_WITHOUT_CTRL_C,
    )


def _write(pipe: IO[bytes], message: object) -> None:
    pickled = pickle.dumps(message)
    pipe.write(len(pickled).to_bytes(8) + pickled)
    pipe.flush()


def _read(pipe: IO[bytes]) -> bytes:
    """A pickled message, or nothing if the other process has ended."""
    length = int.from_bytes(pipe.read(8))
    message = pipe.read(length)
    return message if len(message) == length else b""


class _Parent(logging.Handler):
    """The helper's end, which also passes on what the helper logs."""

    def __init__(self) -> None:
        super().__init__()
        # Libraries must not touch the pipes: one that printed would corrupt a message.
        self._incoming, self._outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        for descriptor in (0, 1):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        self._inbox: SimpleQueue[bytes] = SimpleQueue()
        self._sending = threading.Lock()
        threading.Thread(target=self._listen, name="parent", daemon=True).start()

    def send(self, kind: str, content: object) -> None:
        with self._sending, suppress(OSError):  # If the parent has gone, `_listen` ends this process.
            _write(self._outgoing, (kind, content))

    def receive(self) -> Any:
        return pickle.loads(self._inbox.get())

    def call_back(self, index: int, *arguments: object) -> Any:
        self.send("callback", (index, arguments))
        return self.receive()

    def emit(self, record: logging.LogRecord) -> None:
        self.send("log", (record.name, record.levelno, record.getMessage()))

    def _listen(self) -> None:
        with suppress(OSError):
            while message := _read(self._incoming):
                self._inbox.put(message)
        os._exit(0)


def serve() -> NoReturn:
    parent = _Parent()
    logging.getLogger("upreel").addHandler(parent)
    while True:
        try:
            function, callbacks = parent.receive()
            parent.send("result", function(*(partial(parent.call_back, index) for index in range(callbacks))))
        except Exception as error:
            error.add_note(f"In a helper process:\n{traceback.format_exc()}")
            parent.send("error", _portable(error))


def _portable(error: BaseException | None) -> list[BaseException]:
    """An error and its causes, which pickling would drop. One that cannot be pickled keeps its words."""
    if error is None:
        return []
    try:
        copy = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    return [copy, *_portable(error.__cause__)]
