"""The matchConditions of the hooks, derived from what the rules read.

The cheapest call is none, so the API server sends only what some rule could fault. An error in a
condition skips the hook when failing open and refuses the write when failing closed, so no expression
here may raise on any object. Each hook has one condition, since the API server evaluates all of a list
while `&&` stops at the first false.
"""

from collections.abc import Iterator, Mapping

from webhook.engine import Plan
from webhook.kube import kinds
from webhook.kube.discovery import is_built_in_group
from webhook.kube.kinds import EVERY_KIND, Kind
from webhook.kube.owners import IDENTITY_FIELDS
from webhook.kube.schema import Schema
from webhook.kube.values import mapping
from webhook.rules.leniency import ONLY_WARNED_KINDS, SCALING_CONTROLLERS

# Service accounts in kube-system. Others there, such as add-ons, are judged like anyone else.
_CONTROLLERS = (
    "cronjob-controller",
    "daemon-set-controller",
    "deployment-controller",
    "endpoint-controller",
    "endpointslice-controller",
    "endpointslicemirroring-controller",
    "ephemeral-volume-controller",
    "generic-garbage-collector",
    "job-controller",
    "namespace-controller",
    "node-controller",
    "pod-garbage-collector",
    "replicaset-controller",
    "replication-controller",
    "resource-claim-controller",
    "statefulset-controller",
)
_CONTROL_PLANE = ("system:apiserver", "system:kube-controller-manager", "system:kube-scheduler")
# Pairwise comparison of longer lists could pass the API server's CEL cost limit.
_MOST_COMPARED_OWNERS = 50

# Cheaper tests than "a field that we read changed", for the kinds that a rule can patch.
_MAY_NEED_PATCH = {
    kinds.JOB: (
        "object.?spec.?completions.orValue(0) >= 1 &&\n"
        "  object.?spec.?parallelism.orValue(1) > object.spec.completions"
    ),
}
# A Scale has no spec.replicas at zero.
_SCALE_GROWS = "object.?spec.?replicas.orValue(0) > oldObject.?spec.?replicas.orValue(0)"
_SCALE_SHRINKS = _SCALE_GROWS.replace(" > ", " < ")
_NON_BLOCKING_CONTROLLER = """\
request.operation == 'CREATE' && object.?metadata.?ownerReferences.orValue([]).exists(owner,
  owner.?controller.orValue(false) == true && owner.?blockOwnerDeletion.orValue(false) != true &&
  !(owner.?apiVersion.orValue('') == 'v1' && owner.?kind.orValue('') == 'Node'))"""


def validating_conditions(plan: Plan) -> dict[str, str]:
    judged = (kind for kind in plan.judged if kind not in (EVERY_KIND, *ONLY_WARNED_KINDS))
    by_kind = {kind: _changed(kind, plan) for kind in judged} | {kinds.SCALE: _SCALE_GROWS}
    names = ",\n".join(f"  '{kind.group}/{kind.name}'" for kind in by_kind)
    has_rules = f"request.kind.group + '/' + request.kind.kind in [\n{names}]"
    could_object = f"({has_rules} && (oldObject == null || (\n{_by_kind(by_kind)}))) ||\n{_adds_an_owner()}"
    return {"a-rule-could-object": f"{_not_the_control_plane()} &&\n({could_object})"}


def advising_conditions(plan: Plan) -> dict[str, str]:
    """A workload can always shrink and a limit can always change. An autoscaler's shrinking is not sent."""
    is_autoscaler = f"request.userInfo.?username.orValue('').matches('^({SCALING_CONTROLLERS})$')"
    by_kind = {kinds.SCALE: f"{_SCALE_SHRINKS} &&\n  !{is_autoscaler}"}
    for kind in filter(plan.judged.__contains__, ONLY_WARNED_KINDS):
        # One that adds an owner goes to the other hook.
        by_kind[kind] = f"(oldObject == null || {_changed(kind, plan)}) &&\n  !{_adds_an_owner()}"
    return {"a-rule-could-warn": f"{_not_the_control_plane()} &&\n({_by_kind(by_kind)})"}


def mutating_conditions(plan: Plan) -> dict[str, str]:
    patched = dict.fromkeys(kind for rule in plan.rules for kind in rule.patches if kind != EVERY_KIND)
    by_kind = {kind: f"oldObject == null || {_changed(kind, plan)}" for kind in patched}
    by_kind |= {
        kind: f"({test}) &&\n  ({by_kind[kind]})" for kind, test in _MAY_NEED_PATCH.items() if kind in patched
    }
    could_patch = f"({_NON_BLOCKING_CONTROLLER}) ||\n({_by_kind(by_kind)})"
    # A CronJob's Jobs are clamped too.
    sender = f"{_is(kinds.JOB)} ||\n{_not_the_control_plane()}"
    return {"a-rule-could-patch": f"({could_patch}) &&\n({sender})"}


def _not_the_control_plane() -> str:
    users = [*_CONTROL_PLANE, *(f"system:serviceaccount:kube-system:{name}" for name in _CONTROLLERS)]
    listed = ",\n".join(f"  '{user}'" for user in users)
    return (
        "!('system:nodes' in request.userInfo.?groups.orValue([])) &&\n"
        f"!(request.userInfo.?username.orValue('') in [\n{listed}])"
    )


def _adds_an_owner() -> str:
    new, old = "object.metadata.ownerReferences", "oldObject.metadata.ownerReferences"
    same = " && ".join(f"a.?{field} == b.?{field}" for field in IDENTITY_FIELDS)
    return (
        f"(object.?metadata.?ownerReferences.orValue([]) != [] && (\n"
        f"  oldObject == null || !has({old}) ||\n"
        f"  {new} != {old} && (\n"
        f"    size({new}) > size({old}) ||\n"
        f"    size({old}) > {_MOST_COMPARED_OWNERS} ||\n"
        f"    {new}.exists(a, !{old}.exists(b,\n      {same})))))"
    )


def _is(kind: Kind) -> str:
    return f"request.kind.kind == '{kind.name}' && request.kind.group == '{kind.group}'"


def _by_kind(conditions: Mapping[Kind, str]) -> str:
    return "".join(f"{_is(kind)} ? (\n  {condition}) :\n" for kind, condition in conditions.items()) + "false"


def _changed(kind: Kind, plan: Plan) -> str:
    """Whether an UPDATE changes a field that a rule reads."""
    schema = mapping(plan.judged[kind])
    metadata = {
        name: inner
        for name, inner in mapping(schema.get("metadata")).items()
        if name in ("annotations", "labels")
    }
    content = {name: inner for name, inner in schema.items() if name not in ("metadata", "status")}
    if is_built_in_group(kind.group):
        return _differs({**content, "metadata": metadata}, depth=99)
    # The API server has checked the types of a built-in kind. Inside a custom resource anything may
    # stand, so only the fields directly under `spec` are safe to select.
    malformed = "[object, oldObject].exists(o, has(o.spec) && type(o.spec) == list)"
    differs = f"object.?spec != oldObject.?spec && (\n  {malformed} ||\n  {_differs(content, depth=2)})"
    return f"{differs} ||\n  {_differs({'metadata': metadata}, depth=99)}" if metadata else differs


def _differs(schema: Schema, depth: int) -> str:
    # `map` applies the one list of fields to both objects.
    fields = ",\n    ".join(_selections("o", schema, depth))
    return (
        f"[[object, oldObject].map(o, [\n    {fields}])].exists(pair, pair[0] != pair[1])"
        if fields
        else "false"
    )


def _selections(value: str, schema: Schema, depth: int) -> Iterator[str]:
    if depth and isinstance(schema, dict):
        for name in sorted(schema):
            step = f".?{name}" if name.isidentifier() else f"[?'{name}']"
            yield from _selections(value + step, schema[name], depth - 1)
    elif depth and isinstance(schema, list) and isinstance(schema[0], dict):
        # One level into the items is enough to ignore a new image or variable.
        fields = ", ".join(_selections("item", schema[0], 1))
        yield f"optional.of(dyn({value}.orValue([]).map(item, [{fields}])))"
    else:
        yield value
