"""The default class, and the PersistentVolumes, that a claim may get."""

from typing import NamedTuple

from webhook.kube.default_class import DEFAULT_MARKS, default_among
from webhook.kube.kinds import STORAGE_CLASS, VOLUME
from webhook.kube.schema import ANY
from webhook.kube.values import Object, dig, text
from webhook.kube.volumes import class_of, free_in, misfit, reserved_for
from webhook.objects.lookups import Targeting
from webhook.objects.reader import ABSENT, Absent, Coverage, Unknown
from webhook.rules.facts import Facts
from webhook.rules.model import Reads, Subject

# By custom these ask for a volume that is written by hand.
STATIC_CLASSES = ("", "manual")
DEFAULT_CLASS_FIELDS: Reads = {
    STORAGE_CLASS: {"metadata": {"annotations": dict.fromkeys(DEFAULT_MARKS[STORAGE_CLASS], ANY)}}
}
# Of one object. Each can cost a request.
MOST_CLAIMS = 64
_MOST_COMPARED = 200


def default_class(facts: Facts) -> Subject | Absent | Unknown:
    """Absent if none of the classes at hand is one."""
    classes = facts.list(STORAGE_CLASS, limit=_MOST_COMPARED)
    if chosen := default_among(STORAGE_CLASS, (each.body for each in classes.items)):
        return next(each for each in classes.items if each.body is chosen)
    is_unknown = classes.coverage > Coverage.PARTIAL or len(classes.items) > _MOST_COMPARED
    return Unknown(classes.why) if is_unknown else ABSENT


class Supply(NamedTuple):
    fitting: list[Subject]
    # Why the first of those that seem meant for the claim does not fit.
    misfit: str
    coverage: Coverage


def supply_for(claim: Object, name: str, namespace: str | None, facts: Facts) -> Supply:
    """`name` is that of the claim, or of a template's claims without their ordinals."""
    if named := text(dig(claim, "spec", "volumeName")):
        found = facts.get(VOLUME, named)
        if isinstance(found, Subject):
            return _among([found], claim, Coverage.WHOLE)
        return Supply([], "", Coverage.WHOLE if isinstance(found, Absent) else Coverage.BLIND)
    # A volume that is reserved for a claim binds to it whatever its class.
    reserved = facts.list(VOLUME, Targeting(reserved_for(name, namespace)), limit=1)
    if reserved.items:
        return Supply([*reserved.items], "", reserved.coverage)
    free = facts.list(VOLUME, Targeting(free_in(class_of(claim) or "")), _MOST_COMPARED)
    coverage = Coverage.BLIND if len(free.items) > _MOST_COMPARED else free.coverage
    return _among([each for each in free.items if not each.is_deleting], claim, coverage)


def _among(volumes: list[Subject], claim: Object, coverage: Coverage) -> Supply:
    reasons = [misfit(each.body, claim) for each in volumes]
    fitting = [volume for volume, reason in zip(volumes, reasons, strict=True) if not reason]
    return Supply(fitting, next(filter(None, reasons), ""), coverage)
