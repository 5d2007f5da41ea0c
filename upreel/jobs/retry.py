"""Waiting out a database that is down, so that finished work is not lost because its commit failed."""

import logging
import time
from collections.abc import Callable
from itertools import count
from typing import ParamSpec, TypeVar

from upreel.storage.sql.database import DatabaseDownError

log = logging.getLogger(__name__)

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def retry_while_down(
    call: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    """Repeat a call until the database answers. A failed call may have committed, so make it idempotent."""
    tries = count()
    while True:
        try:
            return call(*args, **kwargs)
        except DatabaseDownError as error:
            if next(tries) % 60 == 0:
                log.warning("%s; waiting for it", error)
            time.sleep(1)
