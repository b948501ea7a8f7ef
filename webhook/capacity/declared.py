"""What the user says of the cluster's nodes."""

from dataclasses import dataclass

from webhook.kube.nodes import NodeShape


@dataclass(frozen=True)
class Capacity:
    """The `capacity` section of the config."""

    max_nodes_per_workload: int | None = None
    nodes: tuple[NodeShape, ...] = ()
