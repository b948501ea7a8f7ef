"""The timer can pause a review at any line. What reviews share must be in order wherever it does."""

import json
import sys
from contextlib import contextmanager
from functools import partial
from itertools import count
from unittest.mock import Mock

import gevent
from cachetools import TTLCache

from tests.objects import job, review
from webhook.admission.review import Reviewer
from webhook.admission.settling.settler import Settler
from webhook.config_file.reading import parse_config
from webhook.engine import Engine
from webhook.engine.settings import SettingsFinder
from webhook.rules.facts import Facts
from webhook.rules.model import Subject
from webhook.rules.registry import RULES
from webhook.server import meter


@contextmanager
def at_each_line(package, action):
    def trace(frame, event, _):
        if not frame.f_globals["__name__"].startswith(package):
            return None
        if event == "line":
            action(frame)
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(before)


def test_a_review_is_not_interrupted_inside_a_shared_cache(monkeypatch):
    monkeypatch.setattr(meter, "_OUTERMOST", __name__)
    answers = []

    def tick():
        answers.append(meter._may_interrupt(sys._getframe(1)))
        return 0

    TTLCache(1, 1, timer=tick)["key"] = "value"
    assert answers and not any(answers)
    tick()
    assert answers[-1]


def test_the_settler_hears_of_a_fault_wherever_the_timer_ticks():
    engine, metrics = Engine(parse_config(b"rules: {job-parallelism: warn}", "config")), Mock()
    settler = Settler(None, lambda: engine, Facts, meter.Meter, metrics, 60, posts_events=True)
    reviewer = Reviewer(lambda: engine, metrics, allowance=meter.Meter, settle=settler.expect)
    body = json.dumps(review(job(parallelism=5, completions=2))).encode()
    chore = gevent.spawn(lambda: (settler(), settler()))
    try:
        gevent.sleep(0)
        with at_each_line("webhook.admission", partial(meter._tick, 0)):
            _, answer = reviewer.answer("validate", body)
        gevent.sleep(0.01)
    finally:
        chore.kill()
    assert b"[job-parallelism]" in answer
    metrics.settling.set.assert_called_with(1)


def test_a_namespace_whose_labels_change_during_a_pause_gets_the_settings_of_the_new_ones():
    config = parse_config(b"overrides: [{namespaceLabels: {trial: 'yes'}, enforce: false}]", "config")
    subject = Subject.of(job(metadata={"namespace": "shop"}))

    def is_enforced(finder, labels):
        facts = Facts()
        facts.reader = Mock()
        facts.reader.seen_from().namespace.return_value = Subject.of({"metadata": {"labels": labels}})
        return finder.find(subject, facts, True).enforce

    def pauses_at(line):
        finder, lines = SettingsFinder(config, RULES[:1]), count()

        def another_review(_):
            if next(lines) == line:
                assert not is_enforced(finder, {"trial": "yes"})

        with at_each_line("webhook.engine.settings", another_review):
            assert is_enforced(finder, {})
        assert not is_enforced(finder, {"trial": "yes"})
        return next(lines) > line

    assert [*map(pauses_at, range(200))][::199] == [True, False]
