"""Having policies evaluated by a worker process, and going on when one of them ends it."""

import os
import pickle
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from webhook.errors import UsageError
from webhook.policies.cel.dialect import Rewritten
from webhook.policies.cel.protocol import (
    MOST_MEGABYTES,
    MOST_SECONDS,
    Expression,
    Job,
    Outcome,
    Outcomes,
    Program,
    Refusal,
)

_BATCH = 64
_BATCH_BYTES = 4 << 20
# Each costs seconds, so a policy that ends the worker this often is given up.
_MOST_ENDINGS = 5
_TOO_COSTLY = Outcome(
    doubt=f"it takes over {MOST_SECONDS} s or {MOST_MEGABYTES} MB, or crashes the CEL library"
)
_WHY_GIVEN_UP = f"the policy was given up, as it took too much time or memory on {_MOST_ENDINGS} objects"
_GIVEN_UP = Program((), [Expression((), Rewritten("", frozenset(), _WHY_GIVEN_UP))], ())

_Waiting = list[tuple[Job, Callable[[Outcomes], None]]]


class _Worker:
    def __init__(self) -> None:
        # -P keeps the working folder, which is the repository under review, off the module path.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "webhook.policies.cel.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(os.path.isabs, sys.path))},
        )

    def send(self, requests: Sequence[object]) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # `receive` tells.
            pickle.dump(requests, self._process.stdin)
            self._process.stdin.flush()

    def receive(self, count: int) -> list[Any] | None:
        """None if the process has ended."""
        assert self._process.stdout
        try:
            return [pickle.load(self._process.stdout) for _ in range(count)]
        except (EOFError, pickle.UnpicklingError):
            return None

    def close(self) -> None:
        self._process.kill()
        with suppress(BrokenPipeError), self._process:
            pass


class Evaluator:
    """The worker has one batch while the caller prepares the next."""

    def __init__(self) -> None:
        self._worker: _Worker | None = None
        self._programs: dict[int, Program] = {}
        self._endings: Counter[int] = Counter()
        self._next: _Waiting = []
        self._next_bytes = 0
        self._sent: _Waiting = []

    def compile(self, number: int, program: Program) -> Refusal | None:
        answers = self._ask([(number, program)])
        if answers is None:
            return ("spec",), "compiling it takes too much time or memory"
        if not answers[0]:
            self._programs[number] = program
        return next(iter(answers[0]), None)

    def submit(self, job: Job, done: Callable[[Outcomes], None]) -> None:
        """`done` is called later, by the end of `finish`."""
        self._next.append((job, done))
        self._next_bytes += len(job.inputs)
        if len(self._next) >= _BATCH or self._next_bytes >= _BATCH_BYTES:
            self._advance()

    def finish(self) -> None:
        while self._next or self._sent:
            self._advance()

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None

    def _advance(self) -> None:
        if self._sent:
            answers = self._receive(len(self._sent)) or [self._one_by_one(job) for job, _ in self._sent]
            for (_, done), outcomes in zip(self._sent, answers, strict=True):
                done(outcomes)
        self._sent, self._next, self._next_bytes = self._next, [], 0
        if self._sent:
            self._started().send([job for job, _ in self._sent])

    def _one_by_one(self, job: Job) -> Outcomes:
        """After a batch has ended the worker, this finds the check that did it."""
        outcomes = {}
        for position, (number, params) in enumerate(job.checks):
            answers = self._ask([Job(job.inputs, ((number, params),))])
            if answers is None:
                outcomes[position] = _TOO_COSTLY
                self._endings[number] += 1
                if self._endings[number] == _MOST_ENDINGS:
                    self._programs[number] = _GIVEN_UP
            elif answers[0]:
                outcomes[position] = answers[0][0]
        return outcomes

    def _ask(self, requests: Sequence[object]) -> list[Any] | None:
        self._started().send(requests)
        return self._receive(len(requests))

    def _receive(self, count: int) -> list[Any] | None:
        answers = self._started().receive(count)
        if answers is None:
            self.close()
        return answers

    def _started(self) -> _Worker:
        if self._worker is None:
            self._worker = _Worker()
            # The empty program shows that the library loads.
            programs = [(-1, Program((), (), ())), *self._programs.items()]
            self._worker.send(programs)
            if self._worker.receive(len(programs)) is None:
                self.close()
                raise UsageError("the CEL library does not start; install cel-expr-python again")
        return self._worker
