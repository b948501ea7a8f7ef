"""The fields of a pod that decide where it can run."""

from webhook.kube.schema import ANY, BOOLEAN, STRING, MapOf, Schema, merge
from webhook.kube.workloads import POD_QUANTITIES

# The fields of a pod's spec that decide whether an empty node can hold it.
FIT_FIELDS = merge(
    POD_QUANTITIES,
    dict.fromkeys(("nodeName", "affinity", "tolerations", "runtimeClassName", "schedulingGates"), ANY),
    {"nodeSelector": MapOf(STRING), "initContainers": [{"restartPolicy": ANY}]},
)
_PORTS: Schema = [{"ports": ANY}]
# The fields of a pod or template that decide how many a node can hold.
POD_TEMPLATE_FIELDS: Schema = {
    "metadata": {"labels": ANY},
    "spec": merge(FIT_FIELDS, {"hostNetwork": BOOLEAN, "containers": _PORTS, "initContainers": _PORTS}),
}
