"""A pod's node constraints: which nodes it accepts, and which accept it."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain, product
from typing import NamedTuple

from webhook.kube.nodes import HOSTNAME, NODE_NAME, OPERATING_SYSTEM, NodeShape, Taint
from webhook.kube.percent import parse_digits
from webhook.kube.selectors import Requirement, Selector, equalities, expressions
from webhook.kube.tolerations import ALWAYS_TOLERATED, tolerated_by_daemon
from webhook.kube.values import INT64_MAX, Object, dig, mappings, text

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
NAMING_KEYS = (HOSTNAME, NODE_NAME)

# A key, a value and an effect. An empty key or effect, and the value None, match any.
_Toleration = tuple[str, str | None, str]
# The kubelet sets these, so a shape that does not list them still has them.
_ON_EVERY_NODE = ("kubernetes.io/arch", "beta.kubernetes.io/arch", "beta.kubernetes.io/os")
# Prefixes of the labels that clouds and node autoscalers set, and that a configured shape seldom lists.
WELL_KNOWN_LABELS = (
    # Kubernetes' own, the clouds' and those of storage drivers.
    "topology.",
    "failure-domain.beta.kubernetes.io/",
    "node.kubernetes.io/instance-type",
    "beta.kubernetes.io/instance-type",
    "node.kubernetes.io/windows-build",
    "cloud.google.com/",
    "iam.gke.io/",
    "eks.amazonaws.com/",
    "kubernetes.azure.com/",
    "karpenter.sh/",
    "karpenter.k8s.aws/",
    "karpenter.azure.com/",
)
_MOST_COMPARED_VALUES = 64
_DECIMAL = re.compile(r"0|-?[1-9][0-9]{0,18}")


class _Comparison(NamedTuple):
    """A toleration with the operator Gt or Lt."""

    key: str
    operator: str
    value: str
    effect: str

    def tolerates(self, taint: Taint) -> bool:
        if self.key not in ("", taint.key) or self.effect not in ("", taint.effect):
            return False
        bound, number = _int64(self.value), _int64(taint.value)
        if bound is None or number is None:
            return False
        return number > bound if self.operator == "Gt" else number < bound


def _int64(value: str) -> int | None:
    return int(value) if _DECIMAL.fullmatch(value) and -INT64_MAX - 1 <= int(value) <= INT64_MAX else None


class NodeConstraints(NamedTuple):
    selector: Selector = ()
    # Required node affinity: if there are terms, one must hold.
    terms: tuple[Selector, ...] = ()
    tolerations: frozenset[_Toleration] = frozenset()
    comparisons: frozenset[_Comparison] = frozenset()

    def requirements(self) -> Iterator[Requirement]:
        return chain(self.selector, *self.terms)

    @property
    def size(self) -> int:
        """How many comparisons one shape can take."""
        return len(self.selector) + len(self.terms) + sum(map(len, self.terms)) + len(self.comparisons)

    def pins(self) -> Iterator[Requirement]:
        """The requirements that ask for nodes by name."""
        return (each for each in self.requirements() if each.key in NAMING_KEYS and each.operator == "In")

    def tolerating_all(self) -> "NodeConstraints":
        return self._replace(tolerations=frozenset({("", None, "")}))

    def tolerating(self, extended_resources: Iterable[str]) -> "NodeConstraints":
        """With what the admission plugin ExtendedResourceToleration adds, as on GKE and EKS."""
        added = {(name, None, "NoSchedule") for name in extended_resources}
        return self._replace(tolerations=self.tolerations | added) if added else self

    def without(self, is_unknown: Callable[[str], bool]) -> "NodeConstraints":
        """As if every node met the requirements on these labels."""

        def known(selector: Selector) -> Selector:
            return tuple(each for each in selector if not is_unknown(each.key))

        terms = tuple(map(known, self.terms))
        is_met = any(term and not left for term, left in zip(self.terms, terms, strict=True))
        return self._replace(selector=known(self.selector), terms=() if is_met else terms)

    def allows(self, shape: NodeShape) -> bool:
        """Whether some node of this shape may do. A label that is unknown rules nothing out."""
        return self.untolerated(shape) is None and self.selects(shape)

    def selects(self, shape: NodeShape) -> bool:
        return unmet(self.selector, shape) is None and (
            not self.terms or any(term and unmet(term, shape) is None for term in self.terms)
        )

    def untolerated(self, shape: NodeShape) -> Taint | None:
        for taint in shape.taints:
            matching = product((taint.key, ""), (taint.value, None), (taint.effect, ""))
            if taint.effect == "PreferNoSchedule" or not self.tolerations.isdisjoint(matching):
                continue
            if not any(each.tolerates(taint) for each in self.comparisons):
                return taint
        return None


def read_constraints(spec: Object, is_daemon: bool = False) -> NodeConstraints:
    selector = equalities(spec.get("nodeSelector"))
    added = tolerated_by_daemon(spec) if is_daemon else ALWAYS_TOLERATED
    tolerations: set[_Toleration] = {(key, None, effect) for key, effect in added}
    comparisons = set()
    for _, entry in mappings(spec.get("tolerations")):
        key, operator, value, effect = (text(entry.get(field)) for field in _Comparison._fields)
        if operator in ("Gt", "Lt"):
            comparisons.add(_Comparison(key, operator, value, effect))
        else:
            tolerations.add((key, value if operator in ("", "Equal") else None, effect))
    if name := text(spec.get("nodeName")):
        selector += (Requirement(NODE_NAME, "In", frozenset((name,))),)
        tolerations.add(("", None, "NoSchedule"))  # The scheduler never sees this pod.
    terms = tuple(
        expressions(term.get("matchExpressions"))
        + tuple(field._replace(key=NODE_NAME) for field in expressions(term.get("matchFields")))
        for _, term in mappings(dig(spec, "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms"))
    )
    return NodeConstraints(selector, terms, frozenset(tolerations), frozenset(comparisons))


def unmet(selector: Selector, shape: NodeShape) -> Requirement | None:
    """The first requirement that no node of this shape can meet."""
    for requirement in selector:
        if verdict(requirement, shape) is False:
            return requirement
    return None


def verdict(requirement: Requirement, shape: NodeShape) -> bool | None:
    """Whether some node of this shape meets the requirement; None if that is unknown."""
    key, operator = requirement.key, requirement.operator
    if key in shape.labels:
        return requirement.accepts(shape.labels[key])
    if (values := shape.varying.get(key)) is not None:
        if operator == "In":
            return not values.isdisjoint(requirement.values)
        if operator == "NotIn":
            return not values <= requirement.values
        if operator == "DoesNotExist":
            return None in values
        if len(values) > _MOST_COMPARED_VALUES:
            return None
        if operator == "Exists":
            return len(values) > (None in values)
        least, most = _extremes(values)
        return requirement.accepts(most if operator == "Gt" else least)
    if NODE_NAME in shape.labels:  # One real node has no label that it does not list.
        return requirement.accepts(None)
    if key in NAMING_KEYS:
        return {"Exists": True, "NotIn": True, "DoesNotExist": False}.get(operator)
    if key == OPERATING_SYSTEM:
        return requirement.accepts("linux")
    return requirement.accepts(None) if shape.labels_known and key not in _ON_EVERY_NODE else None


@lru_cache(maxsize=1024)
def _extremes(values: frozenset[str | None]) -> tuple[str | None, str | None]:
    """The least and the greatest of those that are numbers."""
    numbers = sorted((number, value) for value in values if (number := parse_digits(value)) is not None)
    return (numbers[0][1], numbers[-1][1]) if numbers else (None, None)
