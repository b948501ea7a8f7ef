"""What passes between a run and its worker process."""

from collections.abc import Sequence
from typing import NamedTuple

from webhook.policies.cel.dialect import Rewritten

# Kubernetes' own limit on cost comes to about a second.
MOST_SECONDS = 1
MOST_MEGABYTES = 512
# The API server's limit on a messageExpression.
LONGEST_MESSAGE = 5 * 1024


class Expression(NamedTuple):
    # Where the policy has it, as in ("spec", "validations", 0, "expression").
    path: tuple[str | int, ...]
    rewritten: Rewritten
    # "BOOL" or "STRING". Empty for a variable.
    result: str = ""


class Program(NamedTuple):
    variables: Sequence[Expression]
    conditions: Sequence[Expression]
    # Each with the expression of its message.
    validations: Sequence[tuple[Expression, Expression | None]]
    # The server denies a request on which one of these fails.
    annotations: Sequence[Expression] = ()

    def deciding(self) -> list[Expression]:
        """Those that have a say in the verdict, with the variables that they read."""
        return [*self.conditions, *(test for test, _ in self.validations), *self.annotations]

    def messages(self) -> list[Expression]:
        return [message for _, message in self.validations if message]

    def expressions(self) -> list[Expression]:
        return [*self.variables, *self.deciding(), *self.messages()]


NO_PARAMS = b"null"
# For each, the number of a program and the JSON of its parameters.
Checks = tuple[tuple[int, bytes], ...]


class Job(NamedTuple):
    # JSON of the object, the request and what is known of the namespace, by the names that CEL has for them.
    inputs: bytes
    checks: Checks


class Outcome(NamedTuple):
    # The number of each validation that is false, and its computed message or nothing.
    failed: tuple[tuple[int, str], ...] = ()
    # Why some expression has no answer.
    doubt: str = ""
    is_matched: bool = True


PASSED = Outcome()
# By the position of the check. One that passes is left out.
Outcomes = dict[int, Outcome]
# The path of the first expression that does not compile, and why.
Refusal = tuple[tuple[str | int, ...], str]
