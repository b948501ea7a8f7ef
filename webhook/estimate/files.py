"""Manifests into an inventory."""

from collections.abc import Iterator, Sequence

from webhook.capacity.balancers import Unplaceable
from webhook.capacity.known_workloads import KNOWN_WORKLOADS
from webhook.estimate.demand import Name, Note
from webhook.estimate.inventory import Inventory
from webhook.kube import kinds
from webhook.kube.paths import Path, format_path
from webhook.kube.values import dig, integer
from webhook.loader.manifests import NO_OBJECT, Document, load
from webhook.output.report import Failure
from webhook.rules.facts import Facts
from webhook.rules.model import Subject
from webhook.rules.registry import RULES_BY_ID
from webhook.text import quote


def read_files(inventory: Inventory, paths: Sequence[str], namespace: str) -> list[Failure]:
    """Returns what could not be read. An object with a fault is left out, and the others still count."""
    failures, objects = [], 0
    for loaded in load(paths):
        if isinstance(loaded, Document):
            objects += 1
            failures += [
                Failure(f"{format_path(path)}: {message}", loaded.file, loaded.position(path).line)
                for path, message in _add(inventory, loaded.subject(namespace))
            ]
        elif isinstance(loaded, Failure):
            failures.append(loaded)
    if not (objects or failures):
        return [NO_OBJECT]
    return failures


def _add(inventory: Inventory, subject: Subject) -> list[tuple[Path, str]]:
    if faults := list(_faults(subject)):
        return faults
    name = Name(subject.kind, subject.namespace or "", subject.name)
    inventory.notes += [
        Note(f"a slip at {format_path(slip.path)}: {slip.problem}; {slip.remedy}", name)
        for slip in RULES_BY_ID["manifest-typo"].check(subject, Facts())
    ]
    try:
        inventory.add(subject.kind, subject.namespace or "", subject.body)
    except Unplaceable as error:
        return [(error.path, f"{error}, so the Balancer cannot be placed; `draftmark check` says more")]
    return []


def _faults(subject: Subject) -> Iterator[tuple[Path, str]]:
    """The values that would otherwise be read as absent, and give a wrong estimate in silence."""
    workload = next(iter(KNOWN_WORKLOADS.read(subject.kind, subject.body)), None)
    if workload or subject.kind == kinds.BALANCER:
        for violation in RULES_BY_ID["field-type"].check(subject, Facts()):
            yield violation.path, f"{violation.problem}; {violation.remedy}"
    if workload is None:
        return
    count = dig(subject.body, *map(str, workload.wanted.path))
    if (integer(count) or 0) < 0:
        yield workload.wanted.path, f"{quote(count)} is not a number of pods; write 0 or more"
