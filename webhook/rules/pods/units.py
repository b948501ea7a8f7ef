"""Amounts of memory that have lost their unit."""

import re
from collections.abc import Iterator

from webhook.capacity.requests import CONTAINER_LISTS
from webhook.kube.kinds import POD, WORKLOAD
from webhook.kube.paths import Path
from webhook.kube.quantity import NANO, parse_quantity
from webhook.kube.values import Object, dig, items
from webhook.kube.workloads import POD_QUANTITIES
from webhook.rules.declare import rule
from webhook.rules.facts import Facts
from webhook.rules.leniency import is_never_denied
from webhook.rules.model import Handling, Harm, Reads, Subject, Violation
from webhook.rules.pods.templates import role, templates
from webhook.text import quote

READS: Reads = {WORKLOAD: {"spec": POD_QUANTITIES}}

_LEAST_MEMORY = 100_000 * NANO
# Up to here, a bare number more likely stands for gibibytes.
_MOST_GIBIBYTES = 32 * NANO
_WITH_A_WRONG_UNIT = re.compile(r"\+?([0-9.]+)(?:[mun]|Ki)")


@rule(
    "quantity-unit",
    Harm.SLIPS,
    reads=READS,
    idle_without_fields=frozenset({"resources"}),
    judges_by_value=True,
)
def quantity_unit(subject: Subject, facts: Facts) -> Iterator[Violation]:
    """A memory request or limit above 0 and below 100 kB, such as `512` or `256m`.

    A bare number is bytes, and `m` is a thousandth of a byte. The API server accepts both. No container
    starts under such a limit, and such a request reserves nothing, so its pod is the first to be evicted.
    """
    for workload in templates(subject, facts):
        for path, written, nanos in (
            () if workload.is_written_elsewhere else _tiny_amounts(workload.pod_spec, subject.kind == POD)
        ):
            harm = "no container can start under it" if "limits" in path else "it reserves next to nothing"
            size = f"{nanos / NANO:g}"
            meant = match[1] if (match := _WITH_A_WRONG_UNIT.fullmatch(str(written))) else size
            larger = f", or {meant}Gi" if meant == size and nanos <= _MOST_GIBIBYTES else ""
            yield Violation(
                (*workload.pod_path, *path),
                f"{quote(written)} is {size} {'byte' if nanos == NANO else 'bytes'} of memory, so {harm}",
                f"write {meant}Mi if you mean mebibytes{larger}",
                key=(role(workload), path[-2], nanos),
                handling=Handling.LENIENT.when(is_never_denied(subject, facts)),
            )


def _tiny_amounts(spec: Object, is_pod: bool) -> Iterator[tuple[Path, object, int]]:
    for field in ("", *CONTAINER_LISTS):
        for index, holder in enumerate(items(spec.get(field)) if field else (spec,)):
            if type(holder) is not dict or type(resources := holder.get("resources")) is not dict:
                continue
            for side in ("requests", "limits"):
                if type(amounts := resources.get(side)) is dict and "memory" in amounts:
                    nanos = parse_quantity(amounts["memory"]) or 0
                    if not 0 < nanos < _LEAST_MEMORY:
                        continue
                    # The API server copies a Pod's limit into a request that nobody wrote.
                    if not (
                        is_pod
                        and side == "requests"
                        and dig(resources, "limits", "memory") == amounts["memory"]
                    ):
                        place = (field, index) if field else ()
                        yield (*place, "resources", side, "memory"), amounts["memory"], nanos
