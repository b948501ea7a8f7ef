"""Fields that take a count or a percentage, each with a grammar and range of its own."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from webhook.kube import kinds
from webhook.kube.kinds import Kind
from webhook.kube.percent import is_decimal_percent, parse_count, parse_digits, parse_percent
from webhook.kube.schema import ANY, STRING, Schema, merge, under
from webhook.kube.values import INT32_MAX, dig, integer
from webhook.rules.facts import Facts
from webhook.rules.model import Reads, Subject, Violation
from webhook.text import quote

_UNUSABLE = "Kubernetes cannot use it"
_READS_AS_ZERO = "the controller reads it as 0"


class _Field(NamedTuple):
    dotted: str
    consequence: str = _UNUSABLE
    capped: bool = False
    positive: bool = False
    decimals: bool = False
    # An integer or a string of digits, and no percentage.
    count_only: bool = False
    # Whether v1alpha1 is the version with this path; None if all versions have it.
    in_v1alpha1: bool | None = None

    @property
    def path(self) -> tuple[str, ...]:
        return ("spec", *self.dotted.split("."))


def _broadcast(prefix: str = "") -> _Field:
    return _Field(prefix + "parallelism", "no pod ever starts", positive=True)


def _image_pull(prefix: str = "") -> _Field:
    return _Field(prefix + "parallelism", f"{_READS_AS_ZERO} and pulls nothing", count_only=True)


def _clone_set_update(prefix: str, in_v1alpha1: bool) -> Iterator[_Field]:
    for name in ("maxUnavailable", "maxSurge", "partition"):
        yield _Field(prefix + name, _READS_AS_ZERO, decimals=name == "partition", in_v1alpha1=in_v1alpha1)


def _budget(consequence: str) -> tuple[_Field, ...]:
    return tuple(_Field(name, consequence, capped=True) for name in ("minAvailable", "maxUnavailable"))


_FIELDS: dict[Kind, tuple[_Field, ...]] = {
    kinds.BROADCAST_JOB: (_broadcast(),),
    kinds.ADVANCED_CRON_JOB: (
        _broadcast("template.broadcastJobTemplate.spec."),
        _image_pull("template.imageListPullJobTemplate.spec."),
    ),
    kinds.IMAGE_PULL_JOB: (_image_pull(),),
    kinds.IMAGE_LIST_PULL_JOB: (_image_pull(),),
    kinds.CLONE_SET: (
        _Field("scaleStrategy.maxUnavailable", _READS_AS_ZERO),
        *_clone_set_update("updateStrategy.", in_v1alpha1=True),
        *_clone_set_update("updateStrategy.rollingUpdate.", in_v1alpha1=False),
    ),
    kinds.KRUISE_DAEMON_SET: (_Field("burstReplicas", "no pod is created"),),
    kinds.POD_UNAVAILABLE_BUDGET: _budget("the budget cannot be worked out"),
    kinds.POD_DISRUPTION_BUDGET: _budget(_UNUSABLE),
    kinds.DEPLOYMENT: (
        _Field("strategy.rollingUpdate.maxUnavailable", capped=True),
        _Field("strategy.rollingUpdate.maxSurge"),
    ),
    kinds.DAEMON_SET: (
        _Field("updateStrategy.rollingUpdate.maxUnavailable", capped=True),
        _Field("updateStrategy.rollingUpdate.maxSurge", capped=True),
    ),
    kinds.STATEFUL_SET: (
        _Field(
            "updateStrategy.rollingUpdate.maxUnavailable",
            "a rollout cannot use it",
            capped=True,
            positive=True,
        ),
    ),
}
_PATHS = {kind: tuple(field.path for field in fields) for kind, fields in _FIELDS.items()}
_STRATEGY_TYPE = ("spec", "updateStrategy", "type")


def _reads(kind: Kind) -> Schema:
    strategy = under(_STRATEGY_TYPE, STRING) if kind == kinds.DAEMON_SET else {}
    return merge(strategy, *(under(path, ANY) for path in _PATHS[kind]))


READS: Reads = {kind: _reads(kind) for kind in _FIELDS}
RELEASED_READS = READS


def int_or_percent(subject: Subject, facts: Facts) -> Iterator[Violation]:
    """A count or percentage outside the grammar or range of its own field.

    OpenKruise admits `"12.5%"`, `"abc"` and `"5"` and then reads them as 0 or as 5 percent, so pods
    silently never start. A value is an int32 that is not negative, or digits followed by `%`, except:

    - BroadcastJob `parallelism`, also in an AdvancedCronJob: not zero.
    - ImagePullJob and ImageListPullJob `parallelism`: an integer or a string of digits; no percentage.
    - CloneSet `maxUnavailable`, `maxSurge` and `partition`: the last also takes decimals (`"99.99%"`).
    - Kruise DaemonSet `burstReplicas`: no further limit.
    - PodDisruptionBudget and PodUnavailableBudget: at most 100%, and not both fields.
    - Deployment: `maxUnavailable` at most 100%; it and `maxSurge` not both zero.
    - DaemonSet: at most 100%; exactly one of `maxUnavailable` and `maxSurge` not zero.
    - StatefulSet `maxUnavailable`: at most 100%, not zero.

    The API server validates the built-in kinds itself, so those serve `check`.
    """
    if subject.kind == kinds.DAEMON_SET and dig(subject.body, *_STRATEGY_TYPE) == "OnDelete":
        return  # Its rollingUpdate block is neither validated nor read.
    paths = _PATHS[subject.kind]
    values = [dig(subject.body, *path) for path in paths]
    for field, value in zip(_FIELDS[subject.kind], values, strict=True):
        if value is not None and field.in_v1alpha1 in (None, subject.api_version.endswith("/v1alpha1")):
            yield from _value_faults(field, value)
    if (pair_fault := _PAIRS.get(subject.kind)) and (fault := pair_fault(*values)):
        yield Violation(paths[0] if values[0] is not None else paths[1], *fault, key="pair")


def _value_faults(field: _Field, value: object) -> Iterator[Violation]:
    percent = None if field.count_only else parse_percent(value)
    amount = parse_count(value) if percent is None else percent
    shown = quote(value)
    if amount is None:
        if not (field.decimals and is_decimal_percent(value)) and not (
            field.count_only and parse_digits(value) is not None
        ):
            # Of two numbers out of range, the nearer one is no worse.
            number = integer(value)
            key, size = (shown, 0) if number is None else ("negative" if number < 0 else "large", abs(number))
            yield Violation(field.path, *_grammar_fault(field, value), key=(field.dotted, key), size=size)
    elif field.positive and amount == 0:
        problem = f"{shown} allows no pod, so {field.consequence}"
        yield Violation(field.path, problem, 'write at least 1 or "1%"', key=(field.dotted, 0))
    elif field.capped and percent is not None and percent > 100:
        problem = f"{shown} is above 100%, so {field.consequence}"
        yield Violation(field.path, problem, 'write at most "100%"', key=field.dotted, size=percent)


def _grammar_fault(field: _Field, value: object) -> tuple[str, str]:
    shown, counts = quote(value), f"an integer from {int(field.positive)} to {INT32_MAX}"
    if field.count_only:
        return f"{shown} is not a count, so {field.consequence}", f"write {counts}; no percentage works here"
    if (digits := parse_digits(value)) is not None:
        harm = (
            _UNUSABLE if field.consequence == _UNUSABLE else f"it is read as {digits} percent or not at all"
        )
        return f"{shown} is a string with no %, so {harm}", f'write {digits} without quotes, or "{digits}%"'
    percentage = 'a percentage such as "12.5%"' if field.decimals else 'a whole percentage such as "25%"'
    return f"{shown} is neither a count nor a valid percentage, so {field.consequence}", (
        f"write {counts}, or {percentage}"
    )


def _is_zero(value: object) -> bool:
    return 0 in (parse_count(value), parse_percent(value))


def _is_positive(value: object) -> bool:
    return bool(parse_count(value) or parse_percent(value))


def _one_budget(minimum: object, maximum: object) -> tuple[str, str] | None:
    if minimum is None or maximum is None:
        return None
    problem = f"{quote(minimum)} is set beside maxUnavailable {quote(maximum)}, and a budget takes only one"
    return problem, "remove one of them"


def _can_roll(unavailable: object, surge: object) -> tuple[str, str] | None:
    if _is_zero(unavailable) and _is_zero(surge):
        return "maxUnavailable and maxSurge are both 0, so a rollout can never move", "raise one of them"
    return None


def _rolls_one_way(unavailable: object, surge: object) -> tuple[str, str] | None:
    shown = "1 (the default)" if unavailable is None else quote(unavailable)
    unavailable, surge = 1 if unavailable is None else unavailable, 0 if surge is None else surge
    if _is_positive(unavailable) and _is_positive(surge):
        problem = f"maxUnavailable {shown} and maxSurge {quote(surge)} are both above 0, so {_UNUSABLE}"
        return problem, "set one of them to 0"
    return _can_roll(unavailable, surge)


_PAIRS: dict[Kind, Callable[[object, object], tuple[str, str] | None]] = {
    kinds.POD_UNAVAILABLE_BUDGET: _one_budget,
    kinds.POD_DISRUPTION_BUDGET: _one_budget,
    kinds.DEPLOYMENT: _can_roll,
    kinds.DAEMON_SET: _rolls_one_way,
}
