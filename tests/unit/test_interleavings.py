"""What one task of a worker does while another waits."""

import errno
import json
from unittest.mock import Mock

import gevent
import pytest
from gevent.event import Event

from tests.objects import job, review
from webhook.admission.review import Reviewer
from webhook.admission.settling import settler
from webhook.cluster.live import mirror
from webhook.config_file.reading import parse_config
from webhook.engine import Engine
from webhook.engine.allowance import Allowance
from webhook.kube.kinds import DEPLOYMENT
from webhook.server import intake, shared
from webhook.server.reloading import Reloader


@pytest.mark.parametrize("second", ["web", "api"])
def test_a_review_that_waits_for_a_write_wakes_though_another_was_admitted_meanwhile(monkeypatch, second):
    monkeypatch.setattr(mirror, "_EXPECTED_SECONDS", 3600)
    expected = mirror.ExpectedWrites()
    expected.add(DEPLOYMENT, "shop", "web")
    waiting = gevent.spawn(expected.wait, "shop", frozenset([DEPLOYMENT]))
    gevent.sleep(0)
    expected.add(DEPLOYMENT, "shop", second)
    gevent.sleep(0)
    assert not waiting.ready()
    for name in ("web", second):
        expected.arrived(DEPLOYMENT, "shop", name)
    waiting.get(timeout=5)


def test_a_request_that_is_dropped_as_its_last_bytes_come_gives_them_back(monkeypatch):
    monkeypatch.setattr(intake, "_MOST_IN_ALL", 15)
    worker, drop = intake.Intake(), Mock()
    other = intake.Inflow(worker, Mock(recv=bytes), Mock())

    def recv_after_the_other(most):
        other.recv(20)
        other.release()
        return bytes(most)

    silent = intake.Inflow(worker, Mock(recv=recv_after_the_other), drop)
    silent.recv(10)
    drop.assert_called_once()
    silent.release()
    assert worker.held == 0


def test_a_change_that_could_not_be_published_is_tried_again(tmp_path, monkeypatch):
    config = shared.Published(tmp_path / "config", lambda file: file.read_bytes(), b"old")
    look = Reloader("config", lambda: b"new", config, Mock())
    look()
    with monkeypatch.context() as full:
        full.setattr(shared, "write_atomically", Mock(side_effect=OSError(errno.ENOSPC, "no space")))
        with pytest.raises(OSError, match="no space"):
            look()
    look()
    assert config.current() == b"new"


def test_a_fault_counts_as_settling_until_it_has_been_dealt_with(monkeypatch):
    monkeypatch.setattr(settler, "_LEAST_SECONDS", 0)
    engine, metrics = Engine(parse_config(b"rules: {job-parallelism: warn}", "config")), Mock()
    has_answered = Event()
    cluster = Mock(undecoded=lambda *_: has_answered.wait() and None)
    chore = settler.Settler(cluster, lambda: engine, Mock(), Allowance, metrics, 0, posts_events=True)
    reviewer = Reviewer(lambda: engine, metrics, settle=chore.expect)
    reviewer.answer("validate", json.dumps(review(job(parallelism=5, completions=2))).encode())
    task = gevent.spawn(lambda: (chore(), chore()))
    try:
        gevent.idle()
        metrics.settling.set.assert_called_with(1)
        has_answered.set()
        gevent.idle()
        metrics.settled.assert_called_with("mended", 1)
        metrics.settling.set.assert_called_with(0)
    finally:
        task.kill()
