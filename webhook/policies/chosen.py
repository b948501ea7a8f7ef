"""The fields whose values the API server chooses, so that a file does not show them."""

from collections.abc import Iterator

from webhook.kube import kinds
from webhook.kube.discovery import is_built_in_group
from webhook.kube.kinds import Kind
from webhook.kube.paths import Path, parse_keys
from webhook.kube.values import Object, dig, mapping, mappings

_OF_EVERY_KIND = "metadata.uid metadata.creationTimestamp metadata.generation metadata.managedFields"
_CHOSEN = {
    kind: [*map(parse_keys, f"{_OF_EVERY_KIND} {paths}".split())]
    for kind, paths in {
        kinds.EVERY_KIND: "",
        kinds.POD: "status.qosClass spec.priority spec.preemptionPolicy",
        kinds.JOB: "spec.selector",
        kinds.SERVICE: "spec.clusterIP spec.clusterIPs spec.ipFamilies",
        kinds.CRD: "spec.names.singular spec.names.listKind spec.conversion",
        kinds.CSI_DRIVER: "spec.volumeLifecycleModes",
    }.items()
}
# The server fills in the second of each pair if the first is there.
_CHOSEN_WITH = {
    kind: [(parse_keys(given), parse_keys(chosen)) for given, chosen in pairs]
    for kind, pairs in {
        kinds.POD: [
            ("spec.resources.limits", "spec.resources.requests"),
            ("spec.runtimeClassName", "spec.overhead"),
        ],
        kinds.CLAIM: [("spec.dataSource", "spec.dataSourceRef"), ("spec.dataSourceRef", "spec.dataSource")],
        kinds.HORIZONTAL_POD_AUTOSCALER: [
            ("spec.behavior", f"spec.behavior.{direction}.{field}")
            for direction in ("scaleUp", "scaleDown")
            for field in ("policies", "selectPolicy")
        ],
    }.items()
}
# It is mounted unless the pod or its account says otherwise.
_TOKEN = ("spec", "volumes", 0, "projected", "sources", 0, "serviceAccountToken")


def chosen_once_stored(kind: Kind, body: Object) -> Iterator[Path]:
    """For a parameter or a Namespace, which a policy sees as it is stored."""
    yield from chosen_by_server(kind, body)
    if not dig(body, "metadata", "resourceVersion"):
        yield "metadata", "resourceVersion"


def chosen_by_server(kind: Kind, body: Object) -> Iterator[Path]:
    for path in _CHOSEN.get(kind) or _CHOSEN[kinds.EVERY_KIND]:
        if dig(body, *path) is None:
            yield path
    for given, path in _CHOSEN_WITH.get(kind, ()):
        if dig(body, *given) is not None and dig(body, *path) is None:
            yield path
    spec = mapping(body.get("spec"))
    if spec and "status" not in body and is_built_in_group(kind.group):
        yield ("status",)
    if kind == kinds.POD and spec.get("automountServiceAccountToken") is not False:
        yield _TOKEN
    if kind == kinds.SERVICE and spec.get("type") in ("NodePort", "LoadBalancer"):
        for at, port in mappings(spec.get("ports")):
            if not port.get("nodePort"):
                yield "spec", "ports", at, "nodePort"
        if spec.get("externalTrafficPolicy") == "Local" and "healthCheckNodePort" not in spec:
            yield "spec", "healthCheckNodePort"
