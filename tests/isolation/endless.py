"""A program that reviews with rules that never end, beside the real ones, and prints what came of it.

It is a process of its own, as it needs the timer and gevent as a worker has them.
"""

import json
import re
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import gevent

from tests.objects import config_map, job, review
from webhook.admission.metrics import Metrics
from webhook.admission.review import Reviewer
from webhook.config import Config
from webhook.engine import Engine
from webhook.rules.model import Mode
from webhook.rules.registry import RULES, RULES_BY_ID
from webhook.server.meter import Meter, start_timer


def loops(subject, facts):
    while True:
        pass


def swallows_errors(subject, facts):
    while True:
        with suppress(Exception):
            sorted(range(1000), key=lambda number: -number)


def backtracks(subject, facts):
    re.fullmatch("(a+)+b", "a" * 64)


def hoards(subject, facts):
    kept = []
    while True:
        kept.append(b"x" * 100_000)


ENDLESS = {check.__name__: check for check in (hoards, loops, swallows_errors, backtracks)}
ENDLESS |= {f"loops-{number}": loops for number in range(8)}


def main(folder):
    like = RULES_BY_ID["job-parallelism"]
    rules = [replace(like, id=name, check=check, default=Mode.DENY) for name, check in ENDLESS.items()]
    engine, metrics = Engine(Config(), [*rules, *RULES]), Metrics(folder, None)
    reviewer = Reviewer(lambda: engine, metrics, allowance=Meter)

    def ask(body):
        return json.loads(reviewer.answer("validate", json.dumps(review(body)).encode())[1])["response"]

    start_timer()
    began = time.process_time()
    costly = gevent.spawn(ask, job(metadata={"ownerReferences": [{}]}))
    small = []
    while not costly.ready():
        gevent.sleep(0.01)
        small.append(ask(config_map()))
    print(json.dumps({"costly": costly.get(), "small": small, "seconds": time.process_time() - began}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
