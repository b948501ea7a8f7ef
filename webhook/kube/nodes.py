"""Node shapes: what one empty node offers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from webhook.kube.quantity import scheduler_units
from webhook.text import did_you_mean, quote

TAINT_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
DEFAULT_PODS = 110
HOSTNAME = "kubernetes.io/hostname"
OPERATING_SYSTEM = "kubernetes.io/os"
# A node's name is matched like a label, under a key that no label can have.
NODE_NAME = "/name"
# Every real node has these, so a shape that leaves one out sets no limit on it.
BASIC_RESOURCES = ("cpu", "memory", "ephemeral-storage")
UNLIMITED = 1 << 256


def resource_fault(name: str) -> str | None:
    """Why no node offers a resource of this name. A slip would leave the real resource with no limit."""
    standard = (*BASIC_RESOURCES, "pods")
    if name in standard or "/" in name or name.startswith(("hugepages-", "attachable-volumes-")):
        return None
    return (
        f"{quote(name)} is not a resource{did_you_mean(name, standard)}; "
        f"use {', '.join(standard)}, hugepages-SIZE or a name such as nvidia.com/gpu"
    )


class Taint(NamedTuple):
    key: str
    value: str
    effect: str

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"


@dataclass(frozen=True)
class NodeShape:
    name: str
    allocatable: Mapping[str, int]  # In billionths, as parse_quantity gives them.
    labels: Mapping[str, str] = field(default_factory=dict)
    taints: tuple[Taint, ...] = ()
    # The labels in which the real nodes of this shape differ. None stands for a node without the label.
    varying: Mapping[str, frozenset[str | None]] = field(default_factory=dict)
    # False where a label that is not listed may still be there.
    labels_known: bool = True

    @cached_property
    def room(self) -> Mapping[str, int]:
        """The allocatable resources in the scheduler's units."""
        listed = {name: scheduler_units(name, nanos) for name, nanos in self.allocatable.items()}
        return dict.fromkeys(BASIC_RESOURCES, UNLIMITED) | {"pods": DEFAULT_PODS} | listed
