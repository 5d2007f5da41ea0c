"""Everything that upreel uses of Celery, kombu and billiard beyond their documented interfaces.

Any minor release may change these, so `pyproject.toml` caps all three, and a test exercises each function.
Celery is imported inside the functions, because `submit` needs only kombu.
"""

import base64
import json
import os
import sys
import uuid
from collections.abc import Sequence
from typing import Any

from kombu.messaging import Producer
from redis import Redis

LANE_SEPARATOR = ":"


def redis_of(channel: Any) -> Redis:
    """The Redis client behind a kombu channel."""
    client: Redis = channel.client
    return client


def list_key(queue: str, priority: int) -> str:
    """The Redis list in which kombu keeps a queue's messages of one priority."""
    return f"{queue}{LANE_SEPARATOR}{priority}" if priority else queue


def publish_task(producer: Producer, task: str, arguments: Sequence[Any], queue: str, priority: int) -> None:
    """Send a task in Celery's message protocol, version 2."""
    headers = {"task": task, "id": uuid.uuid4().hex}
    producer.publish([list(arguments), {}, {}], headers=headers, routing_key=queue, priority=priority)


def task_arguments(message: bytes) -> list[Any]:
    """The arguments in a message, as kombu stores it in Redis."""
    arguments: list[Any] = json.loads(base64.b64decode(json.loads(message)["body"]))[0]
    return arguments


def is_stopping() -> bool:
    from celery.worker import state

    return state.should_stop is not None


def stop_after_task() -> None:
    """Begin a warm shutdown of this process's worker. Safe in any thread, and in a signal handler."""
    from celery.worker import state

    state.should_stop = 0  # the exit status


def pool_pids(controller: Any) -> list[int]:
    return list(controller.pool.info["processes"])


def exit_without_awaiting_results() -> None:
    """Stop a pool process from waiting 30 s at its exit for the main process to read an ignored result."""
    import billiard.pool

    billiard.pool.GUARANTEE_MESSAGE_CONSUMPTION_RETRY_LIMIT = 1


def die_with_parent() -> None:
    """Have Linux kill this process when its parent ends. Elsewhere it does nothing."""
    from celery.platforms import set_pdeathsig

    set_pdeathsig("SIGKILL")


def spawn_without_launcher() -> None:
    """Have the pool start the real interpreter, in this process's virtual environment.

    On Windows an environment's python.exe is only a launcher. billiard would hand the pool's locks to that,
    and the step process would find them invalid. This is how the standard library avoids it.
    """
    import billiard.spawn

    if sys.platform == "win32" and sys.executable != sys._base_executable:
        billiard.spawn.set_executable(sys._base_executable)
        os.environ["__PYVENV_LAUNCHER__"] = sys.executable
