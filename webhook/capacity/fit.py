"""Whether a pod fits a node, how often, and why not."""

from itertools import islice
from typing import NamedTuple

from webhook.capacity.constraints import NodeConstraints, unmet
from webhook.capacity.requests import Amounts
from webhook.kube.nodes import NODE_NAME, NodeShape
from webhook.kube.quantity import format_amount
from webhook.kube.selectors import Requirement
from webhook.text import plain

_MOST_NAMED = 3


class Obstacle(NamedTuple):
    reason: str
    remedy: str


def copies(requests: Amounts, free: Amounts) -> int:
    """How many such pods the resources allow."""
    counts = []
    for name, amount in requests.items():
        if (count := free.get(name, 0) // amount) <= 0:
            return 0
        counts.append(count)
    return min(counts)


def obstacle(
    requests: Amounts, constraints: NodeConstraints, shape: NodeShape, free: Amounts
) -> Obstacle | None:
    """Why a node of this shape, with these resources free, cannot take the pod."""
    if requirement := unmet(constraints.selector, shape):
        field = "nodeName" if requirement.key == NODE_NAME else "nodeSelector"
        return Obstacle(f"the node does not match {field} {_show(requirement)}", f"correct the {field}")
    if not constraints.selects(shape):
        failed = (unmet(term, shape) for term in constraints.terms[:_MOST_NAMED])
        terms = " or ".join(_show(each) if each else "(an empty term)" for each in failed)
        return Obstacle(f"the node does not match the required node affinity {terms}", "correct the affinity")
    if taint := constraints.untolerated(shape):
        return Obstacle(f"the pod does not tolerate the taint {plain(str(taint))}", "add a toleration")
    if reason := shortage(requests, free):
        return Obstacle(reason, "lower the requests")
    return None


def shortage(requests: Amounts, free: Amounts) -> str:
    """The resources that are too scarce for one pod, in words; empty if there is none."""
    scarce = (name for name, amount in requests.items() if amount > free.get(name, 0))
    return ", and ".join(
        "the node has room for 0 pods"
        if name == "pods"
        else f"the pod requests {plain(name)} {format_amount(name, requests[name])} "
        f"but the node offers {format_amount(name, free.get(name, 0))}"
        for name in islice(scarce, _MOST_NAMED)
    )


def _show(requirement: Requirement) -> str:
    return str(requirement._replace(key="metadata.name") if requirement.key == NODE_NAME else requirement)
