"""What the tests ask of helper processes. It imports little, so that they start quickly."""

import errno
import logging
import os
import threading


def converse(ask):
    print("noise on stdout")
    logging.getLogger("upreel.errand").warning("100% sure")
    return os.getpid(), ask(20) + 1


def fail():
    class UnpicklableError(Exception):
        pass

    raise UnpicklableError("outer") from OSError(errno.ENOSPC, "full")


def die():
    os._exit(7)


def hang(report):
    report(os.getpid())
    threading.Event().wait()
