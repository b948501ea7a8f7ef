"""One audit: scan, then judge."""

from collections import Counter
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from webhook.audit.confirm import Rereader
from webhook.audit.cycles import with_dependents
from webhook.audit.groups import StoredGroups
from webhook.audit.reader import AuditReader
from webhook.audit.result import Audit
from webhook.audit.scan import Progress, Scan, scan
from webhook.cluster.client import Cluster
from webhook.cluster.discovery import discover
from webhook.cluster.errors import ClusterError
from webhook.engine import Engine, Finding, Skipped
from webhook.errors import Failure, UsageError
from webhook.kube.discovery import is_built_in_group
from webhook.kube.owners import OWNERS_PATH
from webhook.kube.values import dig, text
from webhook.output.examined import ObjectId
from webhook.output.report import Audited, Entry, Report
from webhook.rules.facts import Facts
from webhook.rules.model import Reads, Stage, Subject
from webhook.rules.owners.targets import missing
from webhook.rules.reads import merge_reads
from webhook.text import quote

if TYPE_CHECKING:
    from webhook.audit.policies import PolicyAudit


class NothingListable(UsageError):
    """The account may list no kind at all."""


def run_audit(
    cluster: Cluster,
    engine: Engine,
    namespace: str,
    progress: Progress,
    group_by: str = "",
    earlier: Audit | None = None,
    policies: "PolicyAudit | None" = None,
) -> Audit:
    """An `earlier` audit, of another namespace, shares its discovery, its nodes and what it examined."""
    now, groups = datetime.now(UTC), StoredGroups(cluster, group_by)
    discovery = discover(cluster, earlier.discovery if earlier else None)
    rereader = Rereader(cluster, namespace)
    reader = AuditReader(cluster, discovery, engine.plan, rereader, earlier.shapes if earlier else None)
    facts = Facts(engine.config.capacity, reader, now)
    idle = {skipped.rule for skipped in engine.skipped(facts, Stage.AUDIT)}
    scanned = scan(
        reader, merge_reads([_needed_reads(engine, idle), groups.reads]), namespace, progress, groups
    )
    if not scanned.listed_kinds and not scanned.errors:
        where = f" in namespace {quote(namespace)}" if namespace else ""
        raise NothingListable(
            f"this account may not list anything{where}; bind it to the view ClusterRole, or give -n"
        )
    reader.learn(scanned)

    report = Report(len(scanned.places), [], [], scanned.skipped, scanned.errors)
    report.audited = Audited(cluster.context, cluster.server, now)
    report.grouping = groups.grouping
    report.exempt = _count_exempt(scanned, engine)
    if earlier:
        report.examined = earlier.report.examined
    report.examined.rules |= {rule.id for rule in engine.rules(Stage.AUDIT)} - idle
    audit = Audit(
        report, discovery, namespace, reader.shapes, blind_rules=idle if reader.shapes is None else set()
    )
    _judge(audit, scanned, engine, facts, reader, rereader, groups)
    audit.maybe_cyclic = with_dependents(audit.undecided, scanned.owners)
    report.skipped = engine.skipped(facts, Stage.AUDIT)
    if policies:
        policies.extend(audit, {place.resource for place in scanned.places.values()}, facts, groups)
    for entries in (report.findings, report.excepted):
        entries.sort(key=lambda entry: (entry.namespace, entry.kind, entry.name))
    for resource, error in reader.owners.unreadable.items():
        reason = f"owners of kind {resource.kind} could not be read"
        report.skipped += [Skipped(rule.id, reason) for rule in engine.rules(Stage.AUDIT) if rule is missing]
        if error.status not in (403, 404, 503):
            report.errors.append(Failure(f"cannot read an owner of kind {resource.kind}: {error}"))
    report.errors += [
        Failure(f"cannot read {kind.resource}: {error}") for kind, error in reader.failures.items()
    ]
    if not report.objects:
        where = f"namespace {quote(namespace)}" if namespace else "the kinds that this account may list"
        report.errors.append(Failure(f"no object found in {where}"))
    return audit


def _needed_reads(engine: Engine, idle: set[str]) -> Reads:
    return merge_reads(
        {
            kind: schema
            for kind, schema in engine.plan.reads(rule).items()
            # The API server has already checked the types in a built-in kind.
            if not rule.checks_types or not is_built_in_group(kind.group)
        }
        for rule in engine.rules(Stage.AUDIT)
        if rule.id not in idle
    )


def _count_exempt(scanned: Scan, engine: Engine) -> int:
    counts = Counter(place.namespace for place in scanned.places.values())
    return sum(count for name, count in counts.items() if engine.config.exempt.cover_namespace(name))


def _judge(
    audit: Audit,
    scanned: Scan,
    engine: Engine,
    facts: Facts,
    reader: AuditReader,
    rereader: Rereader,
    groups: StoredGroups,
) -> None:
    report = audit.report
    owner_rules = [rule.id for rule in engine.rules(Stage.AUDIT) if rule.judges_additions]
    # With a memo of their own, so that no answer about another namespace carries over.
    tenants_facts = Facts(facts.capacity, reader, facts.now)
    tenants_facts.is_for_tenants = True
    for body in scanned.suspects():
        uid = text(dig(body, "metadata", "uid"))
        place = scanned.places[uid]
        subject = Subject(body, place.resource.api_version, place.resource.group_kind, place.namespace)
        reader.owners.begin(place.namespace)
        findings = engine.verdict(subject, facts, Stage.AUDIT)
        unjudged = engine.unjudged(subject, facts)
        if reader.owners.unknown_owners:
            audit.undecided.add(uid)
            unjudged = [*unjudged, *owner_rules]
        lasting = ObjectId.of_stored(subject)
        report.examined.add(subject, unjudged, lasting)
        audit.unjudged |= {(rule, uid) for rule in facts.trace.undecided}
        if not findings:
            continue
        has_moved_on = reader.owners.missing_owners and _has_moved_on(subject, scanned, rereader)
        discreet = findings
        if place.namespace or reader.owners.foreign_holders:
            reader.owners.begin(place.namespace, hides_foreign=True)
            discreet = engine.verdict(subject, tenants_facts, Stage.AUDIT)
        if has_moved_on:
            findings, discreet = _without_owners(findings), _without_owners(discreet)
        identity = subject.api_version, subject.kind.name, place.namespace, place.name, uid
        for finding in findings:
            entry = Entry(finding, *identity, group=groups.of(subject), lasting_name=lasting.name)
            (report.excepted if finding.excuse else report.findings).append(entry)
        audit.for_tenants += [Entry(finding, *identity) for finding in discreet]


def _without_owners(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.path[:2] != OWNERS_PATH]


def _has_moved_on(subject: Subject, scanned: Scan, rereader: Rereader) -> bool:
    """Whether the object is gone or has other owners by now, as when its owner is deleted mid-scan."""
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
