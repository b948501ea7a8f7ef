"""The worker's compiled programs, and their outcomes for one object."""

from collections import Counter
from collections.abc import Collection
from functools import lru_cache

import msgspec

from webhook.policies.cel.dialect import may_follow_a_loop
from webhook.policies.cel.protocol import NO_PARAMS, PASSED, Checks, Job, Outcomes, Program
from webhook.policies.cel.running import Compiled, Together, activation

# Compiling checks together pays only once they have come this often.
_OFTEN = 50
_MOST_COUNTED = 200
_SHORT = 500
_MOST_TOGETHER = 100

_decode_params = lru_cache(maxsize=64)(msgspec.json.decode)


class Programs:
    def __init__(self) -> None:
        self._compiled: dict[int, Compiled] = {}
        # These have been in doubt, and would hide the answers of the others.
        self._apart: set[int] = set()
        self._counts: Counter[Checks] = Counter()
        self._together: dict[Checks, Together] = {}

    def add(self, number: int, program: Program) -> None:
        """It raises Invalid."""
        self._compiled[number] = Compiled(program)
        self._start_over()

    def run(self, job: Job) -> Outcomes:
        inputs, outcomes = msgspec.json.decode(job.inputs), {}
        activations = {NO_PARAMS: activation(inputs, None)}
        together = self._together.get(job.checks) or self._together_if_frequent(job.checks)
        passing: Collection[int] = together.passing(activations[NO_PARAMS]) if together else ()
        for position, (number, params) in enumerate(job.checks):
            if position in passing:
                continue
            if params not in activations:
                activations[params] = activation(inputs, _decode_params(params))
            if (outcome := self._compiled[number].run(activations[params])) is not PASSED:
                outcomes[position] = outcome
                if outcome.doubt and number not in self._apart:
                    self._apart.add(number)
                    self._start_over()
        return outcomes

    def _together_if_frequent(self, checks: Checks) -> Together | None:
        if len(checks) > 1 and (checks in self._counts or len(self._counts) < _MOST_COUNTED):
            self._counts[checks] += 1
        if self._counts[checks] == _OFTEN:
            short = {
                position: self._compiled[number]
                for position, (number, params) in enumerate(checks[:_MOST_TOGETHER])
                if params == NO_PARAMS and self._may_join(number)
            }
            self._together[checks] = Together(short)
        return self._together.get(checks)

    def _may_join(self, number: int) -> bool:
        source = self._compiled[number].all_tests
        return number not in self._apart and 0 < len(source) <= _SHORT and may_follow_a_loop(source)

    def _start_over(self) -> None:
        self._counts.clear()
        self._together.clear()
