"""Pods of one workload that need a claim which only one node, or one pod, can have."""

from collections.abc import Iterator
from itertools import islice

from webhook.capacity.workloads import Workload
from webhook.kube.kinds import CLAIM, DEPLOYMENT, POD, WORKLOAD
from webhook.kube.schema import merge
from webhook.kube.values import INT32_MAX
from webhook.kube.volumes import CLAIM_FIELDS, access_modes
from webhook.objects.references import Link
from webhook.rules.declare import rule
from webhook.rules.facts import Facts, needs_others
from webhook.rules.model import Harm, Reads, Related, Subject, Violation
from webhook.rules.pods.references import CLAIM_VOLUME
from webhook.rules.pods.rollouts import STRATEGY_FIELDS, why_none_leaves
from webhook.rules.pods.templates import HAS_CONTAINERS, as_scaled, driven
from webhook.rules.reads import combine
from webhook.rules.references.by_name import required_links
from webhook.rules.scaling.counts import fewest
from webhook.rules.scaling.scalers import SCALER_FIELDS, SCALERS
from webhook.rules.storage.attaching import (
    DRIVER_FIELDS,
    MANY_NODES,
    PIN_FIELDS,
    STORAGE_FIELDS,
    attaches_to_one_node,
    is_pinned,
)
from webhook.rules.storage.volumes import DEFAULT_CLASS_FIELDS, MOST_CLAIMS

_READS: Reads = {WORKLOAD: merge(HAS_CONTAINERS, PIN_FIELDS), DEPLOYMENT: STRATEGY_FIELDS}
_CONSULTS = combine([{CLAIM: CLAIM_FIELDS}, STORAGE_FIELDS, DEFAULT_CLASS_FIELDS, SCALER_FIELDS])
_ONE_POD, _ONE_NODE = "ReadWriteOncePod", "ReadWriteOnce"


def _affected(subject: Subject, facts: Facts) -> Iterator[Subject]:
    if subject.kind in SCALERS:
        yield from driven(subject, facts)


@rule(
    "claim-shared",
    Harm.STORAGE,
    reads=_READS,
    consults=_CONSULTS,
    looks_up=DRIVER_FIELDS,
    references=(CLAIM_VOLUME,),
    affected=_affected,
    idle_without_fields=frozenset({"volumes"}),
    skip_reason=needs_others,
    only_warns_at_admission=True,
)
def claim_shared(subject: Subject, facts: Facts) -> Iterator[Violation]:
    """A workload whose replicas or rolling update need a claim that only one node or pod can have.

    A pod on a second node waits in `ContainerCreating` with a `Multi-Attach error`, and with
    ReadWriteOncePod any second pod stays Pending. A Deployment's rolling update starts the new pod before
    it stops the old one, so it hangs even with one replica. ReadWriteOnce passes where the pods are pinned
    to one node, or the storage needs no attaching, as NFS and local disks do not.
    """
    if subject.kind == POD:
        return
    # One for each pod template and claim.
    links = {(each.path[:-3], each.name): each for each in required_links(subject, facts, (CLAIM_VOLUME,))}
    for link in islice(links.values(), MOST_CLAIMS):
        claim = facts.get(CLAIM, link.name)
        if isinstance(claim, Subject) and link.workload:
            yield from _contention(link, link.workload, claim, subject, facts)


def _contention(
    link: Link, workload: Workload, claim: Subject, subject: Subject, facts: Facts
) -> Iterator[Violation]:
    modes = access_modes(claim.body)
    if _ONE_POD in modes:
        mode, waits = _ONE_POD, "stays Pending"
    elif _ONE_NODE in modes and not (modes & MANY_NODES or is_pinned(workload)):
        mode, waits = _ONE_NODE, "cannot start on another node (Multi-Attach error)"
    else:
        return
    pods, set_by = _most_pods(workload, subject, facts)
    if pods > 1:
        problem = f"{'up to ' * bool(set_by)}{pods:,} pods mount it, so a second one {waits}"
        remedy = "run one pod, give each its own claim as a StatefulSet can, or use ReadWriteMany"
    elif subject.kind == DEPLOYMENT and why_none_leaves(subject, pods):
        problem = f"a rolling update keeps the old pod until the new one is ready, which {waits}, so it hangs"
        remedy = "set strategy.type: Recreate"
    else:
        return
    if mode == _ONE_POD or attaches_to_one_node(claim, subject.namespace, facts):
        yield Violation(
            link.name_path,
            f"{claim.title} is {mode}, but {problem}",
            remedy,
            key=(link.name, pods > 1),
            related=(claim.at("spec", "accessModes"), *set_by),
        )


def _most_pods(workload: Workload, subject: Subject, facts: Facts) -> tuple[int, tuple[Related, ...]]:
    """With the scalers that decide it. The nodes of a DaemonSet are not known, so its pods count as one."""
    if workload.wanted.per_node:
        return 1, ()
    least = fewest(subject, facts)
    if least.set_by and least.ceiling < INT32_MAX and len(least.workloads) == 1:
        return least.ceiling, tuple(each._replace(path=("spec",)) for each in least.set_by)
    scaled, set_by = as_scaled(subject, facts)
    alike = (each for each in scaled if each.template_path == workload.template_path)
    return sum(each.wanted.pods for each in alike), set_by
