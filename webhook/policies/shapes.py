"""The fields of a policy and a binding. A slip in one would silently widen or narrow the policy."""

from collections.abc import Iterator

from webhook.kube.paths import Path
from webhook.kube.selectors import selector_faults
from webhook.text import did_you_mean

# A shape is `str`, a tuple of choices, a list of one shape, or a mapping of fields to shapes.
_LABELS: dict[str, object] = {}
_SELECTOR = {
    "matchLabels": _LABELS,
    "matchExpressions": [{"key": str, "operator": str, "values": [str]}],
}
_RULE = {
    "apiGroups": [str],
    "apiVersions": [str],
    "operations": [("*", "CREATE", "UPDATE", "DELETE", "CONNECT")],
    "resources": [str],
    "resourceNames": [str],
    "scope": ("*", "Cluster", "Namespaced"),
}
_MATCH = {
    "resourceRules": [_RULE],
    "excludeResourceRules": [_RULE],
    "namespaceSelector": _SELECTOR,
    "objectSelector": _SELECTOR,
    "matchPolicy": ("Equivalent", "Exact"),
}
_PARAM_KIND = {"apiVersion": str, "kind": str}
POLICY_SPEC = {
    "matchConstraints": _MATCH,
    "paramKind": _PARAM_KIND,
    "failurePolicy": ("Fail", "Ignore"),
    "matchConditions": [{"name": str, "expression": str}],
    "variables": [{"name": str, "expression": str}],
    "validations": [{"expression": str, "message": str, "messageExpression": str, "reason": str}],
    "auditAnnotations": [{"key": str, "valueExpression": str}],
}
BINDING_SPEC = {
    "policyName": str,
    "matchResources": _MATCH,
    "paramRef": {
        "name": str,
        "namespace": str,
        "selector": _SELECTOR,
        "parameterNotFoundAction": ("Allow", "Deny"),
    },
    "validationActions": [("Deny", "Warn", "Audit")],
}


def shape_faults(value: object, shape: object, path: Path) -> Iterator[tuple[Path, str]]:
    """Each with its cause. A field that is null counts as absent."""
    if isinstance(shape, dict):
        yield from _mapping_faults(value, shape, path)
    elif isinstance(shape, list):
        if not isinstance(value, list):
            yield path, "give a list"
            return
        for at, each in enumerate(value):
            yield from shape_faults(each, shape[0], (*path, at))
    elif isinstance(shape, tuple):
        if value not in shape:
            yield path, f"give one of {', '.join(shape)}"
    elif not isinstance(value, str):
        yield path, "give a string, in quotes"


def _mapping_faults(value: object, fields: dict[str, object], path: Path) -> Iterator[tuple[Path, str]]:
    if not isinstance(value, dict):
        yield path, "give a mapping"
        return
    for key, inner in value.items():
        if fields is not _LABELS and key not in fields:
            yield (*path, key), f"there is no such field{did_you_mean(key, [*fields])}"
        elif inner is not None:
            yield from shape_faults(inner, fields.get(key, str), (*path, key))
    if fields is _SELECTOR:
        for inner_path, fault in selector_faults(value):
            yield (*path, *inner_path), fault
    elif fields is _RULE:
        for key in ("apiGroups", "apiVersions", "operations", "resources"):
            if not value.get(key):
                yield (*path, key), "give a list with at least one entry"
    elif fields is _PARAM_KIND and not (value.get("apiVersion") and value.get("kind")):
        yield path, "give an apiVersion and a kind"
