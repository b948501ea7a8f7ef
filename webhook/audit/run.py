"""One audit: scan, then judge."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from webhook.audit.confirm import Rereader
from webhook.audit.cycles import with_dependents
from webhook.audit.facts import AuditFacts
from webhook.audit.scan import Progress, Scan, scan
from webhook.capacity.shapes import NODE_FIELDS, shapes_of
from webhook.cluster.client import Cluster, ClusterError
from webhook.cluster.discovery import Discovery, discover
from webhook.engine import Engine, Finding, Skipped
from webhook.errors import UsageError
from webhook.kube.discovery import WELL_KNOWN, is_built_in_group
from webhook.kube.kinds import BROADCAST_JOB, POD, Kind
from webhook.kube.nodes import NodeShape
from webhook.kube.owners import OWNERS_PATH
from webhook.kube.values import dig, text
from webhook.output.report import Entry, Failure, Report
from webhook.rules.facts import Facts
from webhook.rules.model import Reads, Stage, Subject, merge_reads
from webhook.text import quote


@dataclass
class Audit:
    report: Report
    discovery: Discovery
    namespace: str
    # The uids of objects about which some question stayed open.
    undecided: set[str] = field(default_factory=set)
    # Those, and what they own: a cycle may close through an owner that was not seen.
    maybe_cyclic: set[str] = field(default_factory=set)
    # Rules that are on but could not see all that they need.
    blind_rules: set[str] = field(default_factory=set)

    def may_have_missed(self, rule: str, kind: Kind, uid: str) -> bool:
        """Whether an earlier finding could still hold although this audit does not repeat it."""
        return (
            rule in self.blind_rules
            or uid in (self.maybe_cyclic if rule == "owner-cycle" else self.undecided)
            or any(skipped.covers(kind) for skipped in self.report.skipped_kinds)
        )


def run_audit(cluster: Cluster, engine: Engine, namespace: str, progress: Progress) -> Audit:
    discovery = discover(cluster)
    rereader = Rereader(cluster, namespace)
    shapes = () if engine.config.capacity.nodes else _cluster_shapes(cluster)
    facts = AuditFacts(cluster, discovery, rereader, engine.config.capacity, shapes or (), datetime.now(UTC))
    scanned = scan(cluster, discovery, _needed_reads(engine, facts), namespace, progress)
    if not scanned.listed_kinds and not scanned.errors:
        where = f" in namespace {quote(namespace)}" if namespace else ""
        raise UsageError(
            f"this account may not list anything{where}; bind it to the view ClusterRole, or give -n"
        )
    facts.learn(scanned)

    report = Report(
        len(scanned.places), [], engine.skipped(facts, Stage.AUDIT), scanned.skipped, scanned.errors
    )
    audit = Audit(report, discovery, namespace)
    _judge(audit, scanned, engine, facts, rereader)
    audit.maybe_cyclic = with_dependents(audit.undecided, scanned.owners)
    if shapes is None:
        audit.blind_rules |= {skipped.rule for skipped in report.skipped}
    if any(skipped.covers(POD) for skipped in report.skipped_kinds) and discovery.catalog.named(
        BROADCAST_JOB.name
    ):
        audit.blind_rules.add("broadcastjob-stuck")
    for resource, error in facts.unreadable.items():
        report.skipped.append(Skipped("owner-missing", f"owners of kind {resource.kind} could not be read"))
        if error.status not in (403, 404, 503):
            report.errors.append(Failure(f"cannot read an owner of kind {resource.kind}: {error}"))
    if not report.objects:
        where = f"namespace {quote(namespace)}" if namespace else "the kinds that this account may list"
        report.errors.append(Failure(f"no object found in {where}"))
    return audit


def _cluster_shapes(cluster: Cluster) -> tuple[NodeShape, ...] | None:
    try:
        return shapes_of(cluster.list(WELL_KNOWN["v1", "Node"], NODE_FIELDS))
    except ClusterError:
        return None


def _needed_reads(engine: Engine, facts: Facts) -> Reads:
    skipped = {each.rule for each in engine.skipped(facts, Stage.AUDIT)}
    return merge_reads(
        {
            kind: schema
            for kind, schema in rule.reads.items()
            # The API server has already checked the types in a built-in kind.
            if rule.id != "field-type" or not is_built_in_group(kind.group)
        }
        for rule in engine.rules(Stage.AUDIT)
        if rule.id not in skipped
    )


def _judge(audit: Audit, scanned: Scan, engine: Engine, facts: AuditFacts, rereader: Rereader) -> None:
    for body in scanned.suspects():
        uid = text(dig(body, "metadata", "uid"))
        place = scanned.places[uid]
        subject = Subject(body, place.resource.api_version, place.resource.group_kind, place.namespace)
        unknown_before = facts.unknown_lookups
        findings = engine.judge(subject, facts, Stage.AUDIT)
        if facts.unknown_lookups > unknown_before:
            audit.undecided.add(uid)
        if any(map(_is_a_miss, findings)) and _has_moved_on(subject, scanned, rereader):
            findings = [finding for finding in findings if not _is_a_miss(finding)]
        audit.report.findings += [
            Entry(finding, subject.api_version, subject.kind.name, place.namespace, place.name, uid)
            for finding in findings
        ]
    audit.report.findings.sort(key=lambda entry: (entry.namespace, entry.kind, entry.name))


def _is_a_miss(finding: Finding) -> bool:
    return finding.rule == "owner-missing"


def _has_moved_on(subject: Subject, scanned: Scan, rereader: Rereader) -> bool:
    """The owner was deleted in the ordinary way during the scan, and the collector has dealt with this."""
    uid = text(dig(subject.body, "metadata", "uid"))
    try:
        now = rereader.metadata(scanned.places[uid])
    except ClusterError:
        return False
    return (
        now is None
        or now.get("uid") != uid
        or now.get(OWNERS_PATH[1]) != dig(subject.body, *OWNERS_PATH)
        or bool(now.get("deletionTimestamp") and not now.get("finalizers"))
    )
