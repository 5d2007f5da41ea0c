"""Redis, as the carrier of tickets. A message is JSON: a step's id and its stamp, and nothing else.

Every key starts with the fleet's id, so that a process with the wrong database can never use up another
fleet's messages.
"""

import base64
import json
import logging
import socket
import sys
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, get_args

import redis
from kombu.connection import Connection
from kombu.exceptions import OperationalError
from kombu.messaging import Producer

from upreel.errors import OptionError, UnreachableError
from upreel.storage.files.paths import redact
from upreel.storage.fleet import Fleet
from upreel.storage.sql.transaction import RANKS
from upreel.storage.sql.values import Lane, Queue, Ticket

log = logging.getLogger(__name__)

TASK = "upreel.step"
TRANSPORT_OPTIONS = {
    "socket_timeout": 5,
    "socket_connect_timeout": 2,
    # A Redis whose machine loses power closes no connection, and a worker would wait on it for ever.
    "socket_keepalive": True,
    "socket_keepalive_options": {socket.TCP_KEEPIDLE: 30} if sys.platform == "linux" else {},
    "max_retries": 0,
    "sep": ":",
    "priority_steps": list(RANKS),
}
_LANES = [Lane(queue, rank) for rank in RANKS for queue in get_args(Queue)]


class Broker:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._prefix = f"upreel.{fleet.id}."
        self._warned = False
        self.url = fleet.settings.broker_url
        self.name = redact(self.url)
        if not self.url.startswith(("redis://", "rediss://", "redis+socket://")):
            raise OptionError(f"UPREEL_BROKER_URL {self.name}: write it as redis://:PASSWORD@HOST:6379/0")

    def queue_name(self, queue: Queue) -> str:
        return self._prefix + queue

    def send_jobs(self, job_ids: Iterable[str]) -> None:
        self.send(self._fleet.backlog.tickets_of(job_ids))

    def send(self, tickets: Sequence[Ticket]) -> bool:
        """A Redis that is down is no error: the record has the steps, and reconcile will send them."""
        if not tickets:
            return True
        try:
            with self._channel() as channel:
                producer = Producer(channel, serializer="json", auto_declare=False)
                for ticket in tickets:
                    self._publish(producer, ticket)
        except UnreachableError as error:
            if not self._warned:
                log.warning("%s; the work is recorded, and will run once Redis and a worker are up", error)
            self._warned = True
            with suppress(UnreachableError):
                self._fleet.backlog.mark_unsent(tickets)
            return False
        self._warned = False
        return True

    def oldest_stamps(self) -> dict[Lane, float | None]:
        with self._channel() as channel, channel.client.pipeline() as pipeline:
            for lane in _LANES:
                pipeline.lindex(self.key_of(lane), -1)
            return {
                lane: head and _stamp_of(head) for lane, head in zip(_LANES, pipeline.execute(), strict=True)
            }

    def key_of(self, lane: Lane) -> str:
        return self.queue_name(lane.queue) + (f":{lane.rank}" if lane.rank else "")

    def announce(self, worker: str) -> None:
        """Show, for the next lease, that this fleet has a worker on this Redis."""
        with self._channel() as channel:
            lease_ms = round(self._fleet.settings.lease_seconds * 1000)
            channel.client.set(f"{self._prefix}worker.{worker}", "", px=lease_ms)

    def withdraw(self, worker: str) -> None:
        with self._channel() as channel:
            channel.client.delete(f"{self._prefix}worker.{worker}")

    def check(self) -> bool:
        """Refuse a Redis that only another fleet uses. False if our live workers seem to use another."""
        have_workers = any(worker.alive for worker in self._fleet.roster.all())
        with self._channel() as channel:
            keys = [
                key.decode(errors="replace") for key in channel.client.scan_iter("upreel.*", count=10_000)
            ]
        ours = [key for key in keys if key.startswith(self._prefix)]
        if keys and not ours:
            raise OptionError(
                f"Redis at {self.name} serves another fleet than the database {self._fleet.database.name}; "
                "check UPREEL_DATABASE_URL and UPREEL_BROKER_URL, or flush it if that fleet is gone"
            )
        return not have_workers or any(key.startswith(f"{self._prefix}worker.") for key in ours)

    def _publish(self, producer: Producer, ticket: Ticket) -> None:
        # Celery's message protocol, version 2. Sending it with kombu alone spares `submit` Celery's import.
        lane = ticket.lane
        producer.publish(
            [[ticket.step_id, ticket.sent_at, lane.queue, lane.rank], {}, {}],
            headers={"task": TASK, "id": uuid.uuid4().hex},
            routing_key=self.queue_name(lane.queue),
            priority=lane.rank,
        )

    @contextmanager
    def _channel(self) -> Iterator[Any]:
        try:
            connection = Connection(self.url, transport_options=TRANSPORT_OPTIONS)
        except ValueError:
            raise OptionError(f"UPREEL_BROKER_URL {self.name}: its host or port cannot be read") from None
        try:
            with connection:
                yield connection.default_channel
        except (OperationalError, redis.RedisError, OSError) as error:
            cause = redact(str(error)).rstrip(".")
            raise UnreachableError(f"Redis at {self.name} cannot be reached: {cause}") from None


def connect(fleet: Fleet) -> Broker:
    """For commands that queue work: check that the store and Redis are this record's."""
    broker = Broker(fleet)
    with suppress(UnreachableError):
        if not broker.check():
            log.warning("this fleet's workers are not on Redis at %s; check UPREEL_BROKER_URL", broker.name)
    fleet.join_store()
    return broker


def _stamp_of(message: bytes) -> float:
    arguments, _, _ = json.loads(base64.b64decode(json.loads(message)["body"]))
    return float(arguments[1])
