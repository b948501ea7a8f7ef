"""Owner references that are wrong in themselves."""

from collections.abc import Iterator

from webhook.kube.discovery import WELL_KNOWN, is_api_version
from webhook.kube.kinds import CRON_JOB, EVERY_KIND, JOB, NODE, WORKLOAD
from webhook.kube.owners import IDENTITY_FIELDS, OWNERS, OWNERS_PATH, UNCOLLECTED_KINDS, OwnerReference
from webhook.kube.schema import STRING
from webhook.kube.values import dig, is_blank
from webhook.rules import repairs
from webhook.rules.declare import rule
from webhook.rules.facts import Facts
from webhook.rules.model import Change, Handling, Harm, Mode, Reads, Subject, Violation
from webhook.text import quote

READS: Reads = {EVERY_KIND: OWNERS}
# The references are read of every kind, by the rules above.
WORKLOAD_READS: Reads = {WORKLOAD: {}}
_INSTANTIATE = "cronjob.kubernetes.io/instantiate"
BLOCK_READS: Reads = {**READS, JOB: {"metadata": {"annotations": {_INSTANTIATE: STRING}}}}


@rule(
    "owner-fields",
    Harm.OWNERS,
    default=Mode.DENY,
    reads=READS,
    judges_additions=True,
    judges_by_value=True,
    repair=repairs.built_in_api_version,
)
def fields(subject: Subject, facts: Facts) -> Iterator[Violation]:
    """An owner reference that is incomplete, malformed or at odds with another.

    It finds an empty apiVersion, kind, name or uid; an apiVersion that is neither `v1` nor
    `group/version`; two controllers; an object that owns itself; and one uid in differing entries.
    The garbage collector cannot follow such a reference, so the object leaks or its deletion hangs.
    The collector ignores Events, so their references pass this and the other owner rules.
    """
    if not collected_by(subject):
        return
    for owner in subject.added_owners:
        if not owner.is_complete:
            yield from _malformed(owner)
        if points_at_itself(owner, subject):
            yield Violation(
                owner.path(),
                f"{owner} is this object itself, so it is never collected and foreground deletion can hang",
                "remove the reference",
                key=(*owner.key, "itself"),
            )
        elif owner.name and owner.name == subject.name and owner.is_of(subject.kind):
            yield Violation(
                owner.path(),
                f"{owner} has the name of this object itself, so it leads to no owner, and with no other "
                "the object is deleted or leaked",
                "remove the reference",
                key=(*owner.key, "itself"),
                # With a uid that is not the object's, the collector drops it if another owner lives.
                handling=Handling.ADVISORY.when(
                    len(subject.owners) > 1 and bool(dig(subject.body, "metadata", "uid"))
                ),
            )
    if len(subject.owners) > 1:
        yield from _conflicts(subject)


def collected_by(subject: Subject) -> list[OwnerReference]:
    """The references that the write adds, if the garbage collector will act on them."""
    return [] if subject.kind in UNCOLLECTED_KINDS else subject.added_owners


def points_at_itself(owner: OwnerReference, subject: Subject) -> bool:
    return bool(owner.uid) and owner.uid == dig(subject.body, "metadata", "uid")


def _malformed(owner: OwnerReference) -> Iterator[Violation]:
    for field in IDENTITY_FIELDS:
        if is_blank(owner.fields.get(field)):
            yield Violation(
                owner.path(field),
                "it is empty, so the reference names no owner and the API server refuses it",
                f"copy the owner's {field}",
                key=(*owner.key, field),
            )
    if owner.api_version and not is_api_version(owner.api_version):
        meant = WELL_KNOWN.likeliest(owner.api_version, owner.kind)
        yield Violation(
            owner.path("apiVersion"),
            f"{quote(owner.api_version)} is neither v1 nor group/version, so the garbage collector cannot "
            "find the owner and the object leaks",
            f"write {meant.api_version}" if meant else "copy the owner's apiVersion",
            key=(*owner.key, "apiVersion"),
        )


def _conflicts(subject: Subject) -> Iterator[Violation]:
    """Each conflict is charged to an added reference, so stored ones come first."""
    added = {owner.position for owner in subject.added_owners}
    first_controller: OwnerReference | None = None
    first_with_uid: dict[str, OwnerReference] = {}
    for owner in sorted(subject.owners, key=lambda owner: owner.position in added):
        twin = first_with_uid.setdefault(owner.uid, owner) if owner.uid else owner
        if twin is not owner and _meaning(twin) == _meaning(owner):
            continue  # The API server drops an exact repeat.
        if owner.is_controller and first_controller is None:
            first_controller = owner
        if owner.position not in added:
            continue
        if twin is not owner:
            yield Violation(
                owner.path("uid"),
                f"{quote(owner.uid)} is also in entry {twin.position}, which differs, and the garbage "
                "collector treats both as one owner",
                "keep one entry for each owner",
                key=(*owner.key, "repeated"),
            )
        if owner.is_controller and first_controller is not owner:
            yield Violation(
                owner.path("controller"),
                f"{owner} and {first_controller} both claim to be the controller, and there can be only one",
                "keep controller: true on one of them",
                key=(*owner.key, "controller"),
            )


def _meaning(owner: OwnerReference) -> tuple[object, ...]:
    return owner.identity, owner.is_controller, owner.blocks_deletion


@rule("owner-controller", Harm.OWNERS, reads=WORKLOAD_READS, judges_additions=True, strict=Mode.DENY)
def controller(subject: Subject, facts: Facts) -> Iterator[Violation]:
    """A Pod or workload that has owners, none of them its controller.

    Any controller whose selector matches may adopt such an object and then scale it away, and
    `kubectl drain` and the autoscaler treat such a pod as unmanaged.
    """
    if subject.added_owners and _has_no_controller(subject):
        yield Violation(
            OWNERS_PATH,
            f"{subject.added_owners[0]} owns this object but no owner has controller: true, so another "
            "controller may adopt it",
            "set controller: true on the owner that manages it",
            handling=Handling.ADVISORY.when(subject.old is not None and _has_no_controller(subject.old)),
        )


def _has_no_controller(subject: Subject) -> bool:
    for owner in subject.owners:
        if not _is_unset(owner, "controller"):
            return False
    return bool(subject.owners)


@rule(
    "owner-block-deletion",
    Harm.OWNERS,
    reads=BLOCK_READS,
    judges_additions=True,
    strict=Mode.DENY,
    patches=(EVERY_KIND,),
    judges_by_value=True,
)
def block_deletion(subject: Subject, facts: Facts) -> Iterator[Violation]:
    """A controller reference without `blockOwnerDeletion: true`.

    Foreground deletion of the owner then does not wait for this object. A Node owner is never
    reported: mirror pods may not set the flag. Nor is the CronJob of a Job from `kubectl create job --from`,
    which has no way to set it. Mode `fix` sets it, on CREATE only; leave that mode off where
    OwnerReferencesPermissionEnforcement is on, as it can turn a valid request into a 403.
    """
    for owner in collected_by(subject):
        if owner.is_controller and _is_unset(owner, "blockOwnerDeletion") and not owner.is_of(NODE):
            if subject.kind == JOB and owner.is_of(CRON_JOB) and _is_started_by_hand(subject):
                continue
            path = owner.path("blockOwnerDeletion")
            yield Violation(
                path,
                f"it is not true, so foreground deletion of the controller, {owner}, does not wait for "
                "this object",
                "set blockOwnerDeletion: true",
                key=owner.key,
                patch=() if subject.is_update else (Change(path, True, is_new=True),),
                patch_note="sets it",
            )


def _is_started_by_hand(job: Subject) -> bool:
    return bool(dig(job.body, "metadata", "annotations", _INSTANTIATE) == "manual")


def _is_unset(owner: OwnerReference, flag: str) -> bool:
    value = owner.fields.get(flag)
    return value is None or value is False
