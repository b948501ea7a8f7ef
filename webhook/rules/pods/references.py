"""The objects that a pod needs before it can start."""

from collections.abc import Iterator
from functools import partial

from webhook.capacity.companions import CLAIM_TEMPLATE_FIELDS, claim_templates
from webhook.capacity.requests import CONTAINER_LISTS
from webhook.capacity.workloads import Workload
from webhook.kube.kinds import (
    CLAIM,
    CONFIG_MAP,
    JOB_SET,
    POD,
    PRIORITY_CLASS,
    RUNTIME_CLASS,
    SECRET,
    SERVICE_ACCOUNT,
    WORKLOAD,
    Kind,
)
from webhook.kube.schema import ANY, IN_LIST
from webhook.kube.values import dig, items, mapping, text
from webhook.objects.references import Link, Part, Ref, Unless, Wanted
from webhook.rules.declare import rule
from webhook.rules.facts import Facts, needs_others
from webhook.rules.model import Harm, Stage, Subject, Violation
from webhook.rules.pods.mounts import MOUNT_FIELDS, mounts_of, volume_of
from webhook.rules.pods.sub_paths import EMPTY_FOLDER, ITEM_FIELDS, first_step, unlisted_sub_paths
from webhook.rules.pods.templates import templates
from webhook.rules.references.by_name import broken_references


def _replaced_volumes(workload: Workload) -> frozenset[str]:
    # A JobSet adds volumes for its claims, and replaces none.
    if workload.kind == JOB_SET:
        return frozenset()
    return claim_templates(workload.kind, mapping(workload.body.get("spec")))


def _keys_in_sub_paths(link: Link) -> Iterator[Wanted]:
    """With `items`, or among several sources, the volume's files are not just this object's keys."""
    if link.holder.get("items") or len(items(dig(volume_of(link), "projected", "sources"))) > 1:
        return
    for path, mount in mounts_of(link):
        if key := first_step(mount.get("subPath")):
            yield Wanted((*path, "subPath"), key, EMPTY_FOLDER)


_REPLACED = Unless(
    lambda link: text(volume_of(link).get("name")) in link.of_pod(_replaced_volumes),
    {WORKLOAD: {"spec": {"volumes": [{"name": ANY}]}}, **CLAIM_TEMPLATE_FIELDS},
)
# The kubelet sets up no such volume. The scheduler does wait for a claim.
_UNMOUNTED = Unless(lambda link: not mounts_of(link), {WORKLOAD: MOUNT_FIELDS})
# serviceAccount is the older spelling, and the newer one wins.
_SUPERSEDED = Unless(lambda link: link.holder.get("serviceAccountName"))
_NO_POD = "the API server refuses the pod"


def _settings(kind: Kind, field: str, key_fields: tuple[str, ...], volume_name: str) -> Iterator[Ref]:
    """A pod refers to ConfigMaps and to Secrets in the same four ways."""
    row = partial(
        Ref, WORKLOAD, target=kind, consequence="the pod's containers cannot start", optional="optional"
    )
    files = Part("key", ("items[].key",), key_fields, are_keys=True, also_wanted=_keys_in_sub_paths)
    unless = (_UNMOUNTED, _REPLACED)
    yield row(f"spec.volumes[].{field}", name=volume_name, part=files, unless=unless)
    yield row(f"spec.volumes[].projected.sources[].{field}", part=files, unless=unless)
    key = Part("key", ("key",), key_fields, are_keys=True)
    for containers in CONTAINER_LISTS:
        yield row(f"spec.{containers}[].envFrom[].{field}Ref")
        yield row(f"spec.{containers}[].env[].valueFrom.{field}KeyRef", part=key)


# The API server itself refuses a Pod that lacks one of these.
_TO_BE_ADMITTED = (
    Ref(WORKLOAD, "spec", SERVICE_ACCOUNT, _NO_POD, name="serviceAccountName"),
    Ref(WORKLOAD, "spec", SERVICE_ACCOUNT, _NO_POD, name="serviceAccount", unless=(_SUPERSEDED,)),
    Ref(WORKLOAD, "spec", PRIORITY_CLASS, _NO_POD, name="priorityClassName"),
    Ref(WORKLOAD, "spec", RUNTIME_CLASS, _NO_POD, name="runtimeClassName"),
)
CLAIM_VOLUME = Ref(
    WORKLOAD,
    "spec.volumes[].persistentVolumeClaim",
    CLAIM,
    "the pod stays Pending",
    name="claimName",
    unless=(_REPLACED,),
)
_TO_START = (
    CLAIM_VOLUME,
    *_settings(CONFIG_MAP, "configMap", ("data", "binaryData"), volume_name="name"),
    *_settings(SECRET, "secret", ("data", "stringData"), volume_name="secretName"),
    Ref(WORKLOAD, "spec.imagePullSecrets[]", SECRET, "a private image cannot be pulled"),
)
_ALL = (*_TO_BE_ADMITTED, *_TO_START)
# The fields of a pod or a container that hold a reference.
_HOLDERS = frozenset(
    next((key for key in row.keys if key not in ("spec", IN_LIST, *CONTAINER_LISTS)), row.name)
    for row in _ALL
)
ENV_SOURCES = tuple(row for row in _TO_START if "envFrom" in row.keys)


@rule(
    "pod-reference",
    Harm.PODS,
    reads={WORKLOAD: ITEM_FIELDS},
    references=_ALL,
    idle_without_fields=_HOLDERS,
    looks_up=CLAIM_TEMPLATE_FIELDS,
    skip_reason=needs_others,
    only_warns_at_admission=True,
    ignores_counts=True,
)
def pod_reference(subject: Subject, facts: Facts) -> Iterator[Violation]:
    """A pod that needs a ServiceAccount, class, claim, ConfigMap, Secret or key that does not exist.

    Without the account, PriorityClass or RuntimeClass the workload gets no pod, only a `FailedCreate` event.
    Without the claim its pods stay Pending, and without the ConfigMap, Secret or key they do not start. A
    `subPath` that names no key mounts an empty folder. These pass: what is optional, a ConfigMap or Secret
    that is not mounted, a volume that a claim template supplies, and what controllers make, such as
    `istio-ca-root-cert`. Secrets are judged only in files, and a missing one only beside a near miss. The
    rule reads keys, never values.
    """
    for workload in templates(subject, facts):
        if "volumes" in workload.pod_spec:
            yield from unlisted_sub_paths(workload)
    if subject.kind != POD:
        yield from broken_references(subject, facts, _ALL)
    elif dig(subject.body, "status", "phase") != "Running":  # One that runs has what it needed.
        is_new_in_a_file = facts.stage is Stage.CHECK and not subject.is_update
        yield from broken_references(subject, facts, _ALL if is_new_in_a_file else _TO_START)
