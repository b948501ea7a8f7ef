"""The fields that take a count or a percentage, by kind, each with the grammar of its own reader."""

from collections.abc import Callable
from typing import NamedTuple

from webhook.capacity.replicas import Keys
from webhook.kube import kinds
from webhook.kube.kinds import Kind
from webhook.kube.paths import parse_keys
from webhook.kube.percent import parse_count, parse_percent
from webhook.kube.schema import IN_LIST
from webhook.text import counted, quote


class _Refusal(str):
    """A consequence in which the value is turned down, not misread."""


UNUSABLE = _Refusal("Kubernetes cannot use it")
_READS_AS_ZERO = "the controller reads it as 0"
_REFUSED = _Refusal("its project's own webhook refuses it")
_OPENSHIFT_REFUSES = _Refusal("OpenShift refuses it")

Fault = tuple[str, str]


class Field(NamedTuple):
    name: str
    consequence: str = UNUSABLE
    capped: bool = False
    positive: bool = False
    decimals: bool = False
    # An integer or a string of digits, and no percentage.
    count_only: bool = False
    # Its controller reads "3" as 3%. That works and may be meant, so it only warns.
    digits_are_percent: bool = False

    @property
    def is_strict(self) -> bool:
        """Whether a string with no % is certainly refused."""
        return isinstance(self.consequence, _Refusal)


class Block(NamedTuple):
    """Fields that stand side by side in one mapping."""

    # Where that is, below `spec`.
    dotted: str
    fields: tuple[Field, ...]
    # Finds a fault in the values of all the fields together.
    together: Callable[..., Fault | None] | None = None
    # The block is not read while the field `type` of the mapping above it has this value.
    unless_type: str = ""
    # Whether v1alpha1 is the version with this path; None if all versions have it.
    in_v1alpha1: bool | None = None
    # Whether it is read at all depends on a version or a feature gate, so a fault only warns.
    may_be_unread: bool = False

    @property
    def path(self) -> Keys:
        return "spec", *parse_keys(self.dotted)


def _is_zero(value: object) -> bool:
    return 0 in (parse_count(value), parse_percent(value))


def _is_positive(value: object) -> bool:
    return bool(parse_count(value) or parse_percent(value))


def _one_budget(minimum: object, maximum: object) -> Fault | None:
    if minimum is None or maximum is None:
        return None
    problem = f"{quote(minimum)} is set beside maxUnavailable {quote(maximum)}, and a budget takes only one"
    return problem, "remove one of them"


def _can_roll(unavailable: object, surge: object) -> Fault | None:
    if _is_zero(unavailable) and _is_zero(surge):
        return "maxUnavailable and maxSurge are both 0, so a rollout can never move", "raise one of them"
    return None


def _can_roll_with_no_surge(unavailable: object, surge: object) -> Fault | None:
    return _can_roll(unavailable, 0 if surge is None else surge)


def rounds_to_zero(unavailable: object, surge: object, groups: int) -> Fault | None:
    """A LeaderWorkerSet rounds maxUnavailable down, and unlike a Deployment does not then take 1."""
    percent = parse_percent(unavailable)
    if percent and 0 < percent * groups < 100 and (surge is None or _is_zero(surge)):
        problem = f"{quote(unavailable)} of {counted(groups, 'group')} rounds down to 0 and maxSurge is 0"
        return f"{problem}, so {_REFUSED}", "write 1, or raise maxSurge"
    return None


def _rolls_one_way(unavailable: object, surge: object, harm: str = UNUSABLE) -> Fault | None:
    shown = "1 (the default)" if unavailable is None else quote(unavailable)
    unavailable, surge = 1 if unavailable is None else unavailable, 0 if surge is None else surge
    if _is_positive(unavailable) and _is_positive(surge):
        problem = f"maxUnavailable {shown} and maxSurge {quote(surge)} are both above 0, so {harm}"
        return problem, "set one of them to 0"
    return _can_roll(unavailable, surge)


def _rolls_one_way_if_written(unavailable: object, surge: object) -> Fault | None:
    """Kruise's defaults depend on the version and on the type of the update."""
    return None if unavailable is None or surge is None else _rolls_one_way(unavailable, surge, _REFUSED)


def _exact_or_bounded(replicas: object, minimum: object, maximum: object) -> Fault | None:
    if replicas is None or (minimum is None and maximum is None):
        return None
    return (
        f"{quote(replicas)} is set beside a bound, so {_REFUSED}",
        "remove it, or minReplicas and maxReplicas",
    )


def _rolling(consequence: str = UNUSABLE, caps_surge: bool = False) -> tuple[Field, Field]:
    return Field("maxUnavailable", consequence, capped=True), Field("maxSurge", consequence, caps_surge)


def _budget(consequence: str) -> Block:
    fields = tuple(Field(name, consequence, capped=True) for name in ("minAvailable", "maxUnavailable"))
    return Block("", fields, _one_budget)


def _argo(*names: str) -> tuple[Field, ...]:
    return tuple(Field(name, _READS_AS_ZERO, digits_are_percent=True) for name in names)


def _pre_download(dotted: str, in_v1alpha1: bool | None = None) -> Block:
    """It becomes the parallelism of an ImagePullJob."""
    field = _IMAGE_PULL[0]._replace(name="imagePreDownloadParallelism")
    return Block(
        f"{dotted}.inPlaceUpdateStrategy",
        (field,),
        in_v1alpha1=in_v1alpha1,
        may_be_unread=True,
    )


def _embedded(name: str, blocks: tuple[Block, ...]) -> tuple[Block, ...]:
    """In a UnitedDeployment, whose version does not tell that of the embedded spec."""
    return tuple(
        block._replace(
            dotted=f"template.{name}.spec.{block.dotted}",
            in_v1alpha1=None,
            # The API server drops a StatefulSet's maxUnavailable while its feature gate is off.
            may_be_unread=block.may_be_unread or block.in_v1alpha1 is not None or blocks is _STATEFUL_SET,
        )
        for block in blocks
    )


_ROLLING = "updateStrategy.rollingUpdate"
_BROADCAST = (Field("parallelism", "no pod ever starts", positive=True),)
_IMAGE_PULL = (Field("parallelism", f"{_READS_AS_ZERO} and pulls nothing", count_only=True),)
_CLONE_SET_UPDATE = tuple(
    Field(name, _READS_AS_ZERO, decimals=name == "partition")
    for name in ("maxUnavailable", "maxSurge", "partition")
)
_NO_ROLLOUT = "a rollout cannot use it"

_DEPLOYMENT = (Block("strategy.rollingUpdate", _rolling(), _can_roll),)
_STATEFUL_SET = (Block(_ROLLING, (Field("maxUnavailable", _NO_ROLLOUT, capped=True, positive=True),)),)
_CLONE_SET = (
    Block("scaleStrategy", (Field("maxUnavailable", _READS_AS_ZERO),)),
    Block("updateStrategy", _CLONE_SET_UPDATE, in_v1alpha1=True),
    Block(_ROLLING, _CLONE_SET_UPDATE, in_v1alpha1=False),
    _pre_download("updateStrategy", in_v1alpha1=True),
    _pre_download(_ROLLING, in_v1alpha1=False),
)
_KRUISE_STATEFUL_SET = (
    Block(_ROLLING, (Field("maxUnavailable", _REFUSED, positive=True),)),
    _pre_download(_ROLLING),
    Block("scaleStrategy", (Field("maxUnavailable", _REFUSED, positive=True),), in_v1alpha1=False),
)

BLOCKS: dict[Kind, tuple[Block, ...]] = {
    kinds.BROADCAST_JOB: (Block("", _BROADCAST),),
    kinds.ADVANCED_CRON_JOB: (
        Block("template.broadcastJobTemplate.spec", _BROADCAST),
        Block("template.imageListPullJobTemplate.spec", _IMAGE_PULL),
    ),
    kinds.IMAGE_PULL_JOB: (Block("", _IMAGE_PULL),),
    kinds.IMAGE_LIST_PULL_JOB: (Block("", _IMAGE_PULL),),
    kinds.CLONE_SET: _CLONE_SET,
    kinds.KRUISE_STATEFUL_SET: _KRUISE_STATEFUL_SET,
    kinds.KRUISE_DAEMON_SET: (
        Block("", (Field("burstReplicas", "no pod is created"),)),
        Block(_ROLLING, _rolling(_NO_ROLLOUT, caps_surge=True), _rolls_one_way_if_written, "OnDelete"),
        Block(_ROLLING, (Field("partition", _REFUSED, capped=True),), unless_type="OnDelete"),
    ),
    kinds.POD_UNAVAILABLE_BUDGET: (_budget("the budget cannot be worked out"),),
    kinds.POD_DISRUPTION_BUDGET: (_budget(UNUSABLE),),
    kinds.DEPLOYMENT: _DEPLOYMENT,
    kinds.DAEMON_SET: (Block(_ROLLING, _rolling(caps_surge=True), _rolls_one_way, "OnDelete"),),
    kinds.STATEFUL_SET: _STATEFUL_SET,
    kinds.UNITED_DEPLOYMENT: (
        Block(
            f"topology.subsets.{IN_LIST}",
            tuple(Field(name, _REFUSED, capped=True) for name in ("replicas", "minReplicas", "maxReplicas")),
            _exact_or_bounded,
        ),
        *_embedded("deploymentTemplate", _DEPLOYMENT),
        *_embedded("statefulSetTemplate", _STATEFUL_SET),
        *_embedded("advancedStatefulSetTemplate", _KRUISE_STATEFUL_SET),
        *_embedded("cloneSetTemplate", _CLONE_SET),
    ),
    kinds.ROLLOUT: (
        Block("strategy.canary", _argo("maxUnavailable", "maxSurge"), _can_roll),
        Block("strategy.blueGreen", _argo("maxUnavailable")),
    ),
    kinds.LEADER_WORKER_SET: (
        Block(
            "rolloutStrategy.rollingUpdateConfiguration",
            _rolling(_REFUSED, caps_surge=True),
            _can_roll_with_no_surge,
        ),
    ),
    kinds.DEPLOYMENT_CONFIG: (
        Block("strategy.rollingParams", _rolling(_OPENSHIFT_REFUSES), _can_roll, "Recreate"),
    ),
}
