"""Claims that neither a StorageClass nor a volume can supply."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from webhook.capacity.companions import (
    CLAIM_TEMPLATE_PLACES,
    claim_template_fields,
    claim_templates_at,
)
from webhook.kube.kinds import CLAIM, POD, STORAGE_CLASS, VOLUME, WORKLOAD
from webhook.kube.paths import Path
from webhook.kube.schema import ANY, IN_LIST, merge, reach, under
from webhook.kube.values import Object, dig, text
from webhook.kube.volumes import CLAIM_FIELDS, CLASS_ANNOTATION, VOLUME_FIELDS, class_of
from webhook.objects.reader import Absent, Coverage
from webhook.objects.references import Ref
from webhook.rules.declare import rule
from webhook.rules.facts import Facts, needs_others
from webhook.rules.model import Harm, Reads, Stage, Subject, Violation
from webhook.rules.pods.templates import HAS_CONTAINERS, templates
from webhook.rules.storage.volumes import (
    DEFAULT_CLASS_FIELDS,
    MOST_CLAIMS,
    STATIC_CLASSES,
    default_class,
    supply_for,
)
from webhook.text import listed, quote

_EPHEMERAL = ("spec", "volumes", IN_LIST, "ephemeral", "volumeClaimTemplate")
_MOST_CLASSES = 64
_PENDING = "the claim stays Pending"
_ROWS = [
    Ref(
        source,
        ".".join((*keys, "spec")).replace(".[]", "[]"),
        STORAGE_CLASS,
        _PENDING,
        name="storageClassName",
    )
    for source, keys in (
        (CLAIM, ()),
        (WORKLOAD, _EPHEMERAL),
        *((kind, ("spec", *place)) for kind, places in CLAIM_TEMPLATE_PLACES.items() for place in places),
    )
]
_READS: Reads = {
    CLAIM: merge(CLAIM_FIELDS, {"status": {"phase": ANY}}),
    WORKLOAD: merge(HAS_CONTAINERS, under(_EPHEMERAL, CLAIM_FIELDS)),
    **claim_template_fields(CLAIM_FIELDS),
}
_CONSULTS: Reads = {**DEFAULT_CLASS_FIELDS, VOLUME: VOLUME_FIELDS}


class _Claim(NamedTuple):
    path: Path
    body: Object
    # For a template, that of its claims without their ordinals.
    name: str


@rule(
    "claim-class",
    Harm.STORAGE,
    reads=_READS,
    consults=_CONSULTS,
    references=_ROWS,
    idle_without_fields=frozenset({"volumes", "volumeClaimTemplates"}),
    skip_reason=needs_others,
    only_warns_at_admission=True,
    ignores_counts=True,
)
def claim_class(subject: Subject, facts: Facts) -> Iterator[Violation]:
    """A claim or claim template that no StorageClass and no volume can supply.

    Its class does not exist, or it names none and no class is the default, and no free PersistentVolume
    has its class, size, modes and labels. The claim stays Pending, and so does every pod that mounts it.
    A claim that is bound passes. Files need a near miss, `--cluster`, or `--complete` and a class or volume
    of their own.
    """
    for claim in islice(_claims(subject, facts), MOST_CLAIMS):
        name = class_of(claim.body)
        if not _lacks_a_class(name, facts):
            continue
        supply = supply_for(claim.body, claim.name, subject.namespace, facts)
        if supply.fitting or supply.coverage > Coverage.PARTIAL or _is_made_already(claim, facts):
            continue
        yield _unsupplied(claim, name, supply.misfit, facts)


def _claims(subject: Subject, facts: Facts) -> Iterator[_Claim]:
    if subject.kind == CLAIM:
        if not subject.is_deleting and dig(subject.body, "status", "phase") in (None, "Pending"):
            yield _Claim((), subject.body, subject.name)
        return
    workloads = templates(subject, facts)
    if not workloads or (subject.kind == POD and dig(subject.body, "status", "phase") == "Running"):
        return
    for path, name, body in claim_templates_at(subject.kind, subject.spec):
        yield _Claim(path, body, f"{name}-{subject.name}")
    for workload in workloads:
        for path, body in reach(workload.template, _EPHEMERAL):
            if type(body) is dict and not workload.is_written_elsewhere:
                yield _Claim((*workload.template_path, *path), body, "")


def _lacks_a_class(name: str | None, facts: Facts) -> bool:
    if name:
        found = facts.get(STORAGE_CLASS, name)
        if isinstance(found, Subject | Absent):
            return isinstance(found, Absent)
        return found.coverage is Coverage.PARTIAL and bool(
            _knows_all_storage(facts) or facts.names_like(STORAGE_CLASS, name)
        )
    if name is None and not isinstance(default_class(facts), Absent):
        return False
    return _knows_all_storage(facts)


def _knows_all_storage(facts: Facts) -> bool:
    """Most repositories leave storage to the cluster. Complete files that define some speak for all of it."""
    if facts.has_cluster:
        return True
    defines_some = facts.names(STORAGE_CLASS) or facts.names(VOLUME)
    return bool(defines_some) and facts.list(CLAIM, limit=1).coverage is Coverage.WHOLE


def _is_made_already(claim: _Claim, facts: Facts) -> bool:
    """A controller uses a claim of the right name if there is one, whatever its template says."""
    first = f"{claim.name}-0"
    found = facts.get(CLAIM, first) if claim.path and first in facts.names(CLAIM) else None
    return isinstance(found, Subject) and (
        bool(found.spec.get("volumeName")) or class_of(found.body) != class_of(claim.body)
    )


def _unsupplied(claim: _Claim, name: str | None, misfit: str, facts: Facts) -> Violation:
    if name:
        cause = (
            f"StorageClass {quote(name)} {'does not exist' if facts.has_cluster else 'is not in the input'}"
        )
    elif name is None:
        cause = "it names no StorageClass, none is the default,"
    else:
        cause = 'the class "" turns provisioning off'
    volume = text(dig(claim.body, "spec", "volumeName"))
    if volume:
        no_volume = f"PersistentVolume {quote(volume)} {misfit or 'does not exist'}"
    else:
        no_volume = (
            f"no PersistentVolume fits (a free one {misfit})" if misfit else "no PersistentVolume fits"
        )
    is_annotated = dig(claim.body, "metadata", "annotations", CLASS_ANNOTATION) is not None
    field = ("metadata", "annotations", CLASS_ANNOTATION) if is_annotated else ("spec", "storageClassName")
    # A volume that is written by hand may be next in the same apply.
    is_static = name in STATIC_CLASSES or bool(volume or dig(claim.body, "spec", "selector"))
    return Violation(
        (*claim.path, *field),
        f"{cause} and {no_volume}, so {_PENDING}",
        _remedy(name, facts),
        key=(claim.name, name),
        may_be_late=is_static and facts.stage is Stage.ADMISSION,
    )


def _remedy(name: str | None, facts: Facts) -> str:
    if name and (near := facts.names_like(STORAGE_CLASS, name)):
        return f"did you mean {quote(near[0])}?"
    classes = facts.names(STORAGE_CLASS)
    if not classes:
        return "create a StorageClass, or a volume that fits"
    shown = listed(map(quote, sorted(set(islice(classes, _MOST_CLASSES)))), "or", len(classes))
    return f"name a class that exists ({shown}), or create a volume that fits"
