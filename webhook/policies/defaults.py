"""What the API server makes of a built-in object before a policy sees it."""

from collections.abc import Callable
from typing import Any

from webhook.capacity.defaults import item_defaults
from webhook.kube import kinds
from webhook.kube.discovery import is_built_in_group
from webhook.kube.kinds import Kind
from webhook.kube.values import Object, dig, items, mapping, mappings, text
from webhook.policies.matching import NAME_LABEL
from webhook.policies.pod_defaults import (
    canonical_amounts,
    default_claim_spec,
    default_pod,
    default_pod_spec,
    fill,
)

# Go cannot tell these from absent when they are false or 0. Other flags and counts are pointers.
_DROPPED_IF_ZERO = frozenset(
    ("hostNetwork", "hostPID", "hostIPC", "hostPort", "readOnly", "stdin", "stdinOnce", "tty", "paused")
) | {"initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"} | {
    "minReadySeconds", "nodePort", "publishNotReadyAddresses", "unschedulable", "targetPort", "globalDefault"
}  # fmt: skip
# An empty value is kept in these.
_KEPT_IF_EMPTY = frozenset(("storageClassName", "apiGroup", "ingressClassName", "runtimeClassName"))
# Their keys are the user's, and null is an empty string there.
FREE_MAPS = frozenset(
    ("labels", "annotations", "data", "binaryData", "matchLabels", "nodeSelector", "parameters")
)
# No policy can depend on what a uid is, only on its being there.
SOME_UID = "3f2b8c1e-7a54-4d09-9b6e-c1d2a7e4f580"
_SCALARS = (str, int, bool)
_ADMISSION = "admissionregistration.k8s.io"
_RBAC = "rbac.authorization.k8s.io"
_CLAIM = {"spec": {"volumeMode": "Filesystem"}, "status": {"phase": "Pending"}}
_JOB = {"parallelism": 1, "completionMode": "NonIndexed", "suspend": False, "manualSelector": False}
_DEFAULTS: dict[Kind, Object] = {
    kinds.DEPLOYMENT: {
        "spec": {
            "replicas": 1,
            "revisionHistoryLimit": 10,
            "progressDeadlineSeconds": 600,
            "strategy": {"type": "RollingUpdate"},
        },
        "status": {},
    },
    kinds.STATEFUL_SET: {
        "spec": {
            "replicas": 1,
            "revisionHistoryLimit": 10,
            "serviceName": "",
            "podManagementPolicy": "OrderedReady",
            "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
        }
    },
    kinds.DAEMON_SET: {
        "metadata": {"annotations": {"deprecated.daemonset.template.generation": "1"}},
        "spec": {"revisionHistoryLimit": 10, "updateStrategy": {"type": "RollingUpdate"}},
    },
    kinds.REPLICA_SET: {"spec": {"replicas": 1}},
    kinds.REPLICATION_CONTROLLER: {"spec": {"replicas": 1}},
    kinds.CRON_JOB: {
        "spec": {
            "concurrencyPolicy": "Allow",
            "suspend": False,
            "successfulJobsHistoryLimit": 3,
            "failedJobsHistoryLimit": 1,
            "jobTemplate": {"metadata": {}},
        }
    },
    kinds.SERVICE: {"spec": {"type": "ClusterIP", "sessionAffinity": "None"}, "status": {"loadBalancer": {}}},
    kinds.NAMESPACE: {"spec": {"finalizers": ["kubernetes"]}, "status": {"phase": "Active"}},
    kinds.CLAIM: _CLAIM,
    kinds.CSI_DRIVER: {
        "spec": {"attachRequired": True, "fsGroupPolicy": "ReadWriteOnceWithFSType"}
        | dict.fromkeys(("podInfoOnMount", "requiresRepublish", "seLinuxMount", "storageCapacity"), False)
    },
    kinds.VOLUME: {"spec": {"volumeMode": "Filesystem", "persistentVolumeReclaimPolicy": "Retain"}},
    kinds.STORAGE_CLASS: {"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"},
    kinds.HORIZONTAL_POD_AUTOSCALER: {"spec": {"minReplicas": 1}},
    kinds.NETWORK_POLICY: {"spec": {"podSelector": {}}},
    kinds.PRIORITY_CLASS: {"preemptionPolicy": "PreemptLowerPriority"},
    Kind(_RBAC, "Role"): {"rules": None},
    Kind(_RBAC, "ClusterRole"): {"rules": None},
}
_TEMPLATES = {
    kinds.CRON_JOB: ("spec", "jobTemplate", "spec", "template"),
    kinds.POD_TEMPLATE: ("template",),
    **dict.fromkeys(
        (kinds.DEPLOYMENT, kinds.STATEFUL_SET, kinds.DAEMON_SET, kinds.REPLICA_SET, kinds.JOB),
        ("spec", "template"),
    ),
    kinds.REPLICATION_CONTROLLER: ("spec", "template"),
}
_WEBHOOK = {
    "failurePolicy": "Fail",
    "matchPolicy": "Equivalent",
    "namespaceSelector": {},
    "objectSelector": {},
    "timeoutSeconds": 10,
}


def as_created(kind: Kind, body: Object) -> Object:
    """A copy with the defaults, and without the empty values that the server drops."""
    if not is_built_in_group(kind.group) or kind == kinds.CRD:
        return body | {"metadata": _cleaned(mapping(body.get("metadata")))}
    created: Object = _cleaned(body)
    if kind in (kinds.SERVICE, kinds.REPLICATION_CONTROLLER):
        _keep_selector(created, mapping(dig(body, "spec", "selector")))
    fill(created, {"metadata": {}} | _DEFAULTS.get(kind, {}))
    if kind in _TEMPLATES and (template := mapping(dig(created, *_TEMPLATES[kind]))):
        template.setdefault("metadata", {})
        default_pod_spec(mapping(template.get("spec")))
    if kind in _FURTHER:
        _FURTHER[kind](created, mapping(created.get("spec")))
    return created


def with_crd_defaults(value: Any, schema: Object) -> Any:
    """A copy with the defaults of an OpenAPI schema. A null counts as absent, unless the schema allows it."""
    if type(value) is list and schema:
        return [with_crd_defaults(each, mapping(schema.get("items"))) for each in value]
    if type(value) is not dict or not schema:
        return value
    fields, others = mapping(schema.get("properties")), mapping(schema.get("additionalProperties"))
    filled = dict(value)
    for key, field in fields.items():
        if filled.get(key) is None and not (key in filled and dig(field, "nullable")):
            filled.pop(key, None)
            if "default" in mapping(field):
                filled[key] = field["default"]
    return {
        key: with_crd_defaults(inner, mapping(fields.get(key)) or others) for key, inner in filled.items()
    }


def job_labels(name: str) -> dict[str, str]:
    """Those that the server adds to a Job's template."""
    labels = {"job-name": name, "controller-uid": SOME_UID}
    return labels | {f"batch.kubernetes.io/{key}": value for key, value in labels.items()}


def _cleaned(value: Any, field: str = "") -> Any:
    if type(value) is list:
        return [each if type(each) is str else _cleaned(each) for each in value]
    if type(value) is not dict:
        return int(value) if type(value) is float and value.is_integer() else value
    kept: Object = {}
    for key, inner in value.items():
        if key in FREE_MAPS and type(inner) is dict:
            if inner:
                kept[key] = {name: "" if each is None else each for name, each in inner.items()}
        elif inner:
            kept[key] = inner if type(inner) in _SCALARS else _cleaned(inner, key)
        elif inner in ("", []):
            if key in _KEPT_IF_EMPTY:
                kept[key] = inner
        elif inner is not None and (key not in _DROPPED_IF_ZERO or _is_a_pointer_here(key, field, value)):
            kept[key] = _cleaned(inner)
    return kept


def _is_a_pointer_here(key: str, field: str, holder: Object) -> bool:
    """In a pod's CSI volume. A PersistentVolume's, which has a handle, is like all others."""
    return key == "readOnly" and field == "csi" and "volumeHandle" not in holder


def _keep_selector(body: Object, written: Object) -> None:
    """In these kinds it is a map of labels, which may have empty values and is dropped if it is empty."""
    spec = mapping(body.get("spec"))
    spec.pop("selector", None)
    if written:
        spec["selector"] = {key: "" if value is None else value for key, value in written.items()}


def _rolling(strategy: object, **values: object) -> None:
    if dig(strategy, "type") == "RollingUpdate":
        fill(mapping(strategy), {"rollingUpdate": values})


def _stateful_set(body: Object, spec: Object) -> None:
    if not dig(spec, "updateStrategy", "type"):
        fill(spec, {"updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {}}})
    if dig(spec, "updateStrategy", "rollingUpdate") is not None:
        _rolling(spec["updateStrategy"], partition=0)
    for _, claim in mappings(spec.get("volumeClaimTemplates")):
        fill(claim, {"apiVersion": "v1", "kind": kinds.CLAIM.name} | _CLAIM)
        default_claim_spec(mapping(claim.get("spec")))


def _job(body: Object, spec: Object) -> None:
    if "parallelism" not in spec:
        spec.setdefault("completions", 1)
    fill(spec, _JOB | {"backoffLimit": 2**31 - 1 if "backoffLimitPerIndex" in spec else 6})
    spec.setdefault("podReplacementPolicy", "Failed" if "podFailurePolicy" in spec else "TerminatingOrFailed")
    if not spec["manualSelector"]:
        labels = job_labels(text(dig(body, "metadata", "name")))
        fill(spec, {"template": {"metadata": {"labels": labels}}})
    for _, rule in mappings(dig(spec, "podFailurePolicy", "rules")):
        for _, condition in mappings(rule.get("onPodConditions")):
            condition.setdefault("status", "True")
    _inherit_labels(body, spec)


def _inherit_labels(body: Object, spec: Object) -> None:
    if labels := dig(spec, "template", "metadata", "labels"):
        mapping(body["metadata"]).setdefault("labels", labels)


def _replication_controller(body: Object, spec: Object) -> None:
    _inherit_labels(body, spec)
    if labels := dig(spec, "template", "metadata", "labels"):
        spec.setdefault("selector", labels)


def _service(body: Object, spec: Object) -> None:
    if spec.get("clusterIP") == "None" and "selector" not in spec:
        spec.setdefault("ipFamilyPolicy", "RequireDualStack")
    if spec.get("sessionAffinity") == "ClientIP":
        fill(spec, {"sessionAffinityConfig": {"clientIP": {"timeoutSeconds": 10800}}})
    for _, port in mappings(spec.get("ports")):
        fill(port, {"protocol": "TCP", "targetPort": port.get("port")})
    if spec.get("type") != "ExternalName":
        fill(spec, {"internalTrafficPolicy": "Cluster", "ipFamilyPolicy": "SingleStack"})
    if spec.get("type") in ("NodePort", "LoadBalancer") or spec.get("externalIPs"):
        spec.setdefault("externalTrafficPolicy", "Cluster")
    if spec.get("type") == "LoadBalancer":
        spec.setdefault("allocateLoadBalancerNodePorts", True)


def _network_policy(body: Object, spec: Object) -> None:
    spec.setdefault("policyTypes", ["Ingress", "Egress"] if spec.get("egress") else ["Ingress"])
    for _, rule in mappings([*items(spec.get("ingress")), *items(spec.get("egress"))]):
        for _, port in mappings(rule.get("ports")):
            port.setdefault("protocol", "TCP")


def _binding(body: Object, spec: Object) -> None:
    mapping(body.get("roleRef"))["apiGroup"] = _RBAC
    for _, subject in mappings(body.get("subjects")):
        if subject.get("kind") == "ServiceAccount":
            subject.pop("apiGroup", None)
        else:
            subject["apiGroup"] = _RBAC


def _autoscaler(body: Object, spec: Object) -> None:
    if body.get("apiVersion") == "autoscaling/v1":
        spec.setdefault("targetCPUUtilizationPercentage", 80)
        return
    target = {"type": "Utilization", "averageUtilization": 80}
    spec.setdefault("metrics", [{"type": "Resource", "resource": {"name": "cpu", "target": target}}])
    if "behavior" in spec:
        fill(spec, {"behavior": {"scaleUp": {"stabilizationWindowSeconds": 0}, "scaleDown": {}}})
    for _, metric in mappings(spec["metrics"]):
        for source in metric.values():
            canonical_amounts(dig(source, "target"), "value", "averageValue")


def _limit_range(body: Object, spec: Object) -> None:
    for _, limit in mappings(spec.get("limits")):
        for amounts in limit.values():
            canonical_amounts(amounts)
        defaults = item_defaults(limit)
        if defaults.limits:
            limit["default"] = defaults.limits
        if defaults.requests:
            limit["defaultRequest"] = defaults.requests


def _namespace(body: Object, spec: Object) -> None:
    metadata = mapping(body["metadata"])
    metadata["labels"] = mapping(metadata.get("labels")) | {NAME_LABEL: metadata.get("name")}


def _protect(body: Object, finalizer: str) -> None:
    metadata = mapping(body["metadata"])
    if finalizer not in items(metadata.get("finalizers")):
        metadata["finalizers"] = [*items(metadata.get("finalizers")), finalizer]


def _claim(body: Object, spec: Object) -> None:
    default_claim_spec(spec)
    _protect(body, "kubernetes.io/pvc-protection")


def _volume(body: Object, spec: Object) -> None:
    canonical_amounts(spec.get("capacity"))
    _protect(body, "kubernetes.io/pv-protection")
    if spec.get("storageClassName") == "":
        del spec["storageClassName"]
    mapping(spec.get("hostPath")).setdefault("type", "")


def _webhooks(body: Object, spec: Object) -> None:
    for _, webhook in mappings(body.get("webhooks")):
        fill(webhook, _WEBHOOK)
        if body.get("kind") == "MutatingWebhookConfiguration":
            webhook.setdefault("reinvocationPolicy", "Never")
        mapping(dig(webhook, "clientConfig", "service")).setdefault("port", 443)
        for _, rule in mappings(webhook.get("rules")):
            rule.setdefault("scope", "*")


def _endpoints(body: Object, spec: Object) -> None:
    for _, subset in mappings(body.get("subsets")):
        for _, port in mappings(subset.get("ports")):
            port.setdefault("protocol", "TCP")


def _endpoint_slice(body: Object, spec: Object) -> None:
    for _, port in mappings(body.get("ports")):
        fill(port, {"name": "", "protocol": "TCP"})


_FURTHER: dict[Kind, Callable[[Object, Object], object]] = {
    kinds.POD: default_pod,
    kinds.DEPLOYMENT: lambda _, spec: _rolling(spec.get("strategy"), maxUnavailable="25%", maxSurge="25%"),
    kinds.DAEMON_SET: lambda _, spec: _rolling(spec.get("updateStrategy"), maxUnavailable=1, maxSurge=0),
    kinds.STATEFUL_SET: _stateful_set,
    kinds.JOB: _job,
    kinds.REPLICATION_CONTROLLER: _replication_controller,
    kinds.SERVICE: _service,
    kinds.NETWORK_POLICY: _network_policy,
    kinds.NAMESPACE: _namespace,
    kinds.CLAIM: _claim,
    kinds.VOLUME: _volume,
    kinds.HORIZONTAL_POD_AUTOSCALER: _autoscaler,
    kinds.LIMIT_RANGE: _limit_range,
    Kind("", "Endpoints"): _endpoints,
    Kind("discovery.k8s.io", "EndpointSlice"): _endpoint_slice,
    Kind(_ADMISSION, "MutatingWebhookConfiguration"): _webhooks,
    Kind(_ADMISSION, "ValidatingWebhookConfiguration"): _webhooks,
    kinds.RESOURCE_QUOTA: lambda _, spec: canonical_amounts(spec.get("hard")),
    Kind(_RBAC, "RoleBinding"): _binding,
    Kind(_RBAC, "ClusterRoleBinding"): _binding,
}
