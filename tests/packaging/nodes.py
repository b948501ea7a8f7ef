"""The writes by which a cluster gets a new node, each with an owner as its controller sets it."""

from hack.cluster import identify
from hack.cluster.crds import schemaless
from tests.objects import config_map, deployment, owner_reference

KARPENTER = "system:serviceaccount:karpenter:karpenter"
CLUSTER_API = "system:serviceaccount:capi-system:capi-manager"
CILIUM = "system:serviceaccount:cilium:cilium"
ADD_ON = "system:serviceaccount:kube-system:add-on"


def node_writes(plane):
    """By description, functions that send one as a dry run. Their keywords change the owner reference."""
    plane.define(
        schemaless("cilium.io", "CiliumNode", ("v2",), scope="Cluster"),
        *(schemaless("karpenter.sh", kind, ("v1",), scope="Cluster") for kind in ("NodePool", "NodeClaim")),
        *(schemaless("cluster.x-k8s.io", kind, ("v1beta1",)) for kind in ("MachineSet", "Machine")),
    )
    # So that the webhook can tell that an owner is missing.
    plane.kubectl("create", "clusterrole", "nodes", "--verb=get", "--resource=nodepools,machinesets")
    plane.kubectl(
        "create",
        "clusterrolebinding",
        "nodes",
        "--clusterrole=nodes",
        "--serviceaccount=draftmark-system:draftmark",
    )
    node, pool, machines, settings = (
        plane.api.create(each).check()
        for each in (
            identify("v1", "Node", "new"),
            identify("karpenter.sh/v1", "NodePool", "default"),
            identify("cluster.x-k8s.io/v1beta1", "MachineSet", "workers"),
            config_map("add-on"),
        )
    )

    def write(user, obj, owner):
        def send(**changes):
            # A controller that does not block deletion is one that `mutate` would be asked about.
            owners = [owner_reference(owner, controller=True, **changes)]
            owned = obj | {"metadata": obj["metadata"] | {"ownerReferences": owners}}
            return plane.api.as_user(user, "system:masters").create(owned, dry_run=True)

        return send

    return {
        "a CNI's node": write(CILIUM, identify("cilium.io/v2", "CiliumNode", "new"), node),
        "a node claim": write(KARPENTER, identify("karpenter.sh/v1", "NodeClaim", "new"), pool),
        "a node with an owner": write(KARPENTER, identify("v1", "Node", "newer"), pool),
        "a machine": write(CLUSTER_API, identify("cluster.x-k8s.io/v1beta1", "Machine", "new"), machines),
        "its bootstrap data": write(CLUSTER_API, identify("v1", "Secret", "new"), machines),
        "a node's lease": write(CILIUM, identify("coordination.k8s.io/v1", "Lease", "new"), node),
        "an add-on's object": write(ADD_ON, config_map("new"), settings),
        "an add-on's workload": write(ADD_ON, deployment("new"), settings),
    }
