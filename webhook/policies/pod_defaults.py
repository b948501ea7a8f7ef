"""The API server's defaults for a pod. These functions change what they are given."""

from functools import lru_cache

from webhook.capacity.requests import containers_of
from webhook.kube.quantity import MILLI, NANO, parse_quantity
from webhook.kube.tolerations import ALWAYS_TOLERATED
from webhook.kube.values import Object, dig, divide_up, items, mapping, mappings, text

_SPEC = {
    "dnsPolicy": "ClusterFirst",
    "restartPolicy": "Always",
    "schedulerName": "default-scheduler",
    "securityContext": {},
    "terminationGracePeriodSeconds": 30,
}
_CONTAINER = {
    "resources": {},
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
}
_PROBE = {"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3}
_HANDLERS: dict[str, Object] = {"httpGet": {"path": "/", "scheme": "HTTP"}, "grpc": {"service": ""}}
_VOLUMES: dict[str, Object] = {
    **{source: {"defaultMode": 0o644} for source in ("configMap", "secret", "downwardAPI", "projected")},
    "hostPath": {"type": ""},
    "ephemeral": {"volumeClaimTemplate": {"metadata": {}}},
    "iscsi": {"iscsiInterface": "default"},
    "azureDisk": {"cachingMode": "ReadWrite", "fsType": "ext4", "kind": "Shared", "readOnly": False},
}
_APP_ARMOR = "container.apparmor.security.beta.kubernetes.io/"
_PROFILES = {"runtime/default": "RuntimeDefault", "unconfined": "Unconfined"}


def fill(target: Object, defaults: Object) -> None:
    """Set what is absent, at any depth."""
    for key, default in defaults.items():
        if type(default) is not dict:
            target.setdefault(key, default)
        elif type(inner := target.setdefault(key, {})) is dict:
            fill(inner, default)


def default_pod_spec(spec: Object) -> None:
    """What a template gets too."""
    fill(spec, _SPEC)
    if account := spec.get("serviceAccountName") or spec.get("serviceAccount"):
        spec["serviceAccountName"] = spec["serviceAccount"] = account
    for _, container in containers_of(spec):
        _default_container(container)
    for _, volume in mappings(spec.get("volumes")):
        _default_volume(volume)
    for amounts in (spec.get("overhead"), *mapping(spec.get("resources")).values()):
        canonical_amounts(amounts)


def default_claim_spec(spec: Object) -> None:
    spec.setdefault("volumeMode", "Filesystem")
    for amounts in mapping(spec.get("resources")).values():
        canonical_amounts(amounts)


def default_pod(pod: Object, spec: Object) -> None:
    """With what the admission plugins that are on by default add, less the account's token volume."""
    spec.setdefault("serviceAccountName", spec.get("serviceAccount", "default"))
    default_pod_spec(spec)
    fill(pod, {"spec": {"enableServiceLinks": True}, "status": {"phase": "Pending"}})
    if "priorityClassName" not in spec:
        fill(spec, {"priority": 0, "preemptionPolicy": "PreemptLowerPriority"})
    annotations = mapping(dig(pod, "metadata", "annotations"))
    for _, container in containers_of(spec):
        if limits := mapping(dig(container, "resources", "limits")):
            fill(container["resources"], {"requests": limits})
        for _, port in mappings(container.get("ports") if spec.get("hostNetwork") else None):
            port.setdefault("hostPort", port.get("containerPort"))
        annotation = annotations.get(_APP_ARMOR + text(container.get("name")))
        if annotation and (profile := _app_armor_profile(text(annotation))):
            fill(container, {"securityContext": {"appArmorProfile": profile}})
    tolerations = spec["tolerations"] = items(spec.get("tolerations"))
    tolerated = [
        each.get("key") for _, each in mappings(tolerations) if each.get("effect") in ("NoExecute", None)
    ]
    for key, effect in ALWAYS_TOLERATED:
        if key not in tolerated and None not in tolerated:
            tolerations += [{"key": key, "operator": "Exists", "effect": effect, "tolerationSeconds": 300}]


def canonical_amounts(amounts: object, *only: str) -> None:
    """As the server writes them: 0.5 is "500m", and 1024Mi is "1Gi"."""
    if type(amounts) is dict:
        for name, written in amounts.items():
            if isinstance(written, (str, int, float)) and (not only or name in only):
                amounts[name] = _canonical(str(written))


@lru_cache(maxsize=1024)
def _canonical(written: str) -> str:
    nanos = parse_quantity(written)
    if nanos is None or "e" in written:
        return written
    number, step, suffixes = divide_up(nanos, MILLI), 1000, ["m", "", *"kMGTPE"]
    if written.endswith("i") and nanos % NANO == 0 and nanos >= 1024 * NANO:
        number, step, suffixes = nanos // NANO, 1024, ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]
    while number and number % step == 0 and len(suffixes) > 1:
        number, suffixes = number // step, suffixes[1:]
    return f"{number}{suffixes[0]}" if number else "0"


def _app_armor_profile(annotation: str) -> Object | None:
    if annotation.startswith("localhost/"):
        return {"type": "Localhost", "localhostProfile": annotation.removeprefix("localhost/")}
    return {"type": _PROFILES[annotation]} if annotation in _PROFILES else None


def _fill_present(target: Object, defaults: dict[str, Object]) -> None:
    for key, inner in target.items():
        if key in defaults and type(inner) is dict:
            fill(inner, defaults[key])


def _default_volume(volume: Object) -> None:
    if volume.keys() == {"name"}:
        volume["emptyDir"] = {}
    _fill_present(volume, _VOLUMES)
    canonical_amounts(volume.get("emptyDir"), "sizeLimit")
    if claim := mapping(dig(volume, "ephemeral", "volumeClaimTemplate", "spec")):
        default_claim_spec(claim)
    for source in (volume, *items(dig(volume, "projected", "sources"))):
        mapping(dig(source, "serviceAccountToken")).setdefault("expirationSeconds", 3600)
        for _, item in mappings(dig(source, "downwardAPI", "items")):
            _default_field_reference(item)


def _default_field_reference(source: Object) -> None:
    _fill_present(source, {"fieldRef": {"apiVersion": "v1"}, "resourceFieldRef": {"divisor": "0"}})
    canonical_amounts(source.get("resourceFieldRef"), "divisor")


def _default_container(container: Object) -> None:
    fill(container, _CONTAINER)
    name, _, digest = text(container.get("image")).partition("@")
    tag = name.rpartition("/")[2].partition(":")[2]
    is_latest = tag == "latest" or (name and not tag and not digest)
    container.setdefault("imagePullPolicy", "Always" if is_latest else "IfNotPresent")
    for _, port in mappings(container.get("ports")):
        port.setdefault("protocol", "TCP")
    for _, variable in mappings(container.get("env")):
        if source := mapping(variable.get("valueFrom")):
            _default_field_reference(source)
    for key in ("livenessProbe", "readinessProbe", "startupProbe"):
        if probe := mapping(container.get(key)):
            fill(probe, _PROBE)
            _fill_present(probe, _HANDLERS)
    for hook in mapping(container.get("lifecycle")).values():
        _fill_present(mapping(hook), _HANDLERS)
    resources = mapping(container["resources"])
    for key in ("limits", "requests"):
        if amounts := resources.get(key):
            canonical_amounts(amounts)
        else:
            resources.pop(key, None)
