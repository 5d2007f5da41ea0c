"""Redis and the record together, with no worker."""

import subprocess
from dataclasses import replace

import pytest
from sqlalchemy import update

from tests.servers import Redis, free_port
from upreel.errors import OptionError, UnreachableError
from upreel.jobs.reconcile import DatabaseUptime, resend_lost
from upreel.storage.fleet import Fleet
from upreel.storage.sql.tables import steps
from upreel.workers.broker import Broker, connect


def test_only_a_step_stamped_well_before_its_lanes_next_message_is_lost(each_database, yard, redis_server):
    lost = yard.add("lost")
    with yard.fleet.database.writing() as connection:
        connection.execute(update(steps).values(sent_at=steps.c.sent_at - 3600))
    (ticket,) = yard.fleet.backlog.tickets_of([lost.id])
    grace = yard.fleet.settings.grace_seconds
    for lead, resent in ((grace - 0.1, 0), (grace + 0.1, 1)):
        redis_server.client.flushall()
        yard.broker.send([replace(ticket, step_id=0, sent_at=ticket.sent_at + lead)])
        assert resend_lost(yard.fleet, yard.broker) == resent
    assert yard.fleet.claims.claim(ticket.step_id, ticket.sent_at, "holder of the old ticket", "cpu") is None


def test_leases_are_judged_only_after_a_whole_lease_of_contact():
    times = iter([0, 30, 59, 60, 120, 150, 179, 180])
    contact = DatabaseUptime(60, lambda: next(times))
    verdicts = [contact.note_write() or contact.is_unbroken() for _ in range(7)]
    assert verdicts == [False, False, True, False, False, False, True]


def test_queueing_on_another_fleets_redis_is_refused(yard, redis_server, tmp_path):
    yard.submit("a")
    elsewhere = {"database_url": f"sqlite:///{tmp_path}/other.db", "storage_url": str(tmp_path / "other")}
    other = Fleet(yard.fleet.settings.model_copy(update=elsewhere))
    with pytest.raises(OptionError, match=r"//:\*\*\*@127.0.0.1.* serves another fleet"):
        connect(other)
    redis_server.client.flushall()
    connect(other)


@pytest.mark.parametrize("url", ["memory://", "redis://:secret@127.0.0.1:port/0"])
def test_a_mistyped_broker_is_one_line_without_its_password(yard, url):
    with pytest.raises(OptionError, match="UPREEL_BROKER_URL") as refusal:
        Broker(Fleet(yard.fleet.settings.model_copy(update={"broker_url": url}))).check()
    assert "secret" not in str(refusal.value)


def test_control_commands_go_on_past_a_job_that_refuses(yard):
    job, local = yard.add("a"), yard.add("b", local=True)
    result = yard.run("cancel", "nonsense", job.id.upper(), local.id)
    assert (result.exit_code, result.stdout) == (1, f"{job.id} cancelled\n{local.id} cancelled\n")
    result = yard.run("retry", local.id, "nonsense", job.id)
    assert (result.exit_code, result.stdout) == (1, f"{local.id} retried\n{job.id} retried\n")
    assert "is a local job" in result.stderr and "the work is recorded" in result.stderr
    assert [yard.run(command).exit_code for command in ("cancel", "retry")] == [2, 2]
    assert "no such worker" in yard.run("drain", "nobody").stderr


def test_a_certificate_is_verified_unless_the_url_says_not_to(yard, tmp_path):
    def broker(url, **settings):
        return Broker(Fleet(yard.fleet.settings.model_copy(update={"broker_url": url, **settings})))

    with TlsRedis(tmp_path) as server:
        address = f"rediss://:{server.password}@127.0.0.1:{server.tls_port}/0"
        with pytest.raises(UnreachableError, match="UPREEL_BROKER_CA_FILE"):
            broker(address).check()
        assert broker(address, broker_ca_file=server.certificate).check()
        assert broker(f"{address}?ssl_cert_reqs=none").check()
        with pytest.raises(UnreachableError, match="not valid for 'localhost'"):
            broker(address.replace("127.0.0.1", "localhost"), broker_ca_file=server.certificate).check()


class TlsRedis(Redis):
    def __init__(self, folder):
        super().__init__(folder)
        self.tls_port, self.certificate, self.key = free_port(), folder / "cert.pem", folder / "key.pem"
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test"
        files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", self.key, "-out", self.certificate]
        subprocess.run(["openssl", *request.split(), *files], check=True, capture_output=True)

    def command(self):
        files = ["--tls-cert-file", self.certificate, "--tls-key-file", self.key]
        return [*super().command(), "--tls-port", self.tls_port, *files, "--tls-auth-clients", "no"]
