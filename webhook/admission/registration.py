"""The webhook configurations, made from what the rules declare."""

from collections.abc import Iterable, Mapping, Sequence

from webhook.admission.conditions import advising_conditions, mutating_conditions, validating_conditions
from webhook.engine import Plan
from webhook.kube.kinds import BALANCER, Kind
from webhook.kube.values import Object
from webhook.rules.leniency import ONLY_WARNED_KINDS

NAME = "draftmark"
NAMESPACE = "draftmark-system"
PORT = 8443
# Never sent, with the webhook's own namespace, so that it cannot block the cluster's repair or its own.
SYSTEM_NAMESPACES = ("kube-system", "kube-node-lease")
_TIMEOUT_SECONDS = 3
_WRITES = ("CREATE", "UPDATE")


def configurations(plan: Plan, namespace: str = NAMESPACE) -> list[Object]:
    """Both, failing open. They hold no caBundle, so applying them again keeps the one in the cluster.

    The rules match every resource, because any object can have an owner, and the matchConditions do the
    narrowing. An object costs at most one call in each phase.
    """
    everything = _rule("*", ["*"], _WRITES)
    # "*" matches no subresource, so no request matches two rules.
    scales = _rules_for([*plan.workload_kinds.scalable, BALANCER], "/scale", ("UPDATE",))
    limits = _rules_for([kind for kind in ONLY_WARNED_KINDS if kind in plan.judged], "", _WRITES)
    mutate = _hook("mutate", "/mutate", namespace, [everything], mutating_conditions(plan))
    validate = _hook("validate", "/validate", namespace, [everything, *scales], validating_conditions(plan))
    # For the writes that are only ever warned of. It stays open when the others fail closed.
    advise = _hook("advise", "/validate", namespace, [*limits, *scales], advising_conditions(plan))
    return [
        _configuration("MutatingWebhookConfiguration", [mutate | {"reinvocationPolicy": "Never"}]),
        _configuration("ValidatingWebhookConfiguration", [validate, advise]),
    ]


def _configuration(kind: str, hooks: list[Object]) -> Object:
    return {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": kind,
        "metadata": {"name": NAME},
        "webhooks": hooks,
    }


def _hook(role: str, path: str, namespace: str, rules: list[Object], conditions: Mapping[str, str]) -> Object:
    left_out = {
        "key": "kubernetes.io/metadata.name",
        "operator": "NotIn",
        "values": [*SYSTEM_NAMESPACES, namespace],
    }
    return {
        "name": f"{role}.{NAME}.{namespace}.svc",
        "admissionReviewVersions": ["v1"],
        "clientConfig": {"service": {"name": NAME, "namespace": namespace, "port": PORT, "path": path}},
        "failurePolicy": "Ignore",
        "timeoutSeconds": _TIMEOUT_SECONDS,
        "sideEffects": "None",
        "namespaceSelector": {"matchExpressions": [left_out]},
        "rules": rules,
        "matchConditions": [{"name": name, "expression": test} for name, test in conditions.items()],
    }


def by_group(kinds: Iterable[Kind]) -> dict[str, list[str]]:
    """The kinds' resources, sorted."""
    groups: dict[str, list[str]] = {}
    for kind in sorted(set(kinds)):
        groups.setdefault(kind.group, []).append(kind.plural)
    return groups


def _rules_for(kinds: Iterable[Kind], suffix: str, operations: Sequence[str]) -> list[Object]:
    return [
        _rule(group, [each + suffix for each in plurals], operations)
        for group, plurals in by_group(kinds).items()
    ]


def _rule(group: str, resources: list[str], operations: Sequence[str]) -> Object:
    # `scope` is the default, but left unsaid it would make a server-side apply conflict.
    return {
        "apiGroups": [group],
        "apiVersions": ["*"],
        "resources": resources,
        "operations": [*operations],
        "scope": "*",
    }
