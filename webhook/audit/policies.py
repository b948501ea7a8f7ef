"""Holding stored objects against the user's policies. Only the kinds that one matches are read whole."""

from collections.abc import Iterator
from functools import partial

from webhook.audit.groups import StoredGroups
from webhook.audit.result import Audit
from webhook.cluster.client import Cluster
from webhook.cluster.errors import ClusterError
from webhook.config import Config
from webhook.engine import Skipped
from webhook.errors import Failure
from webhook.kube.discovery import Resource
from webhook.kube.kinds import SECRET
from webhook.kube.schema import ANY, Schema
from webhook.kube.values import dig, text
from webhook.objects.subject import Subject
from webhook.output.examined import ObjectId
from webhook.output.report import Entry, SkippedKind
from webhook.policies import requests
from webhook.policies.admitting import Candidate
from webhook.policies.judging import Judging
from webhook.policies.library import Library
from webhook.policies.model import Policy
from webhook.policies.stored import Stored
from webhook.policies.surroundings import Surroundings
from webhook.rules.facts import Facts

# An annotation of a Secret may hold its data.
_OF_A_SECRET: Schema = {"metadata": dict.fromkeys(("name", "namespace", "uid", "labels"), ANY)}
# Whole objects may be a megabyte each.
_PAGE_SIZE = 100


class PolicyAudit:
    def __init__(self, library: Library, cluster: Cluster, config: Config) -> None:
        self._library, self._cluster, self._config = library, cluster, config
        self._surroundings = Surroundings(library, Stored(cluster))

    def extend(self, audit: Audit, stored: set[Resource], facts: Facts, groups: StoredGroups) -> None:
        """`stored` are the resources of which the scan has seen an object."""
        report = audit.report
        judging = Judging[str](self._library, self._config, self._surroundings)
        for resource in audit.discovery.preferred():
            is_closed = any(each.covers(resource.group_kind) for each in report.skipped_kinds)
            if resource in stored or is_closed:
                for version, candidates in self._by_version(judging, resource):
                    if is_closed or not self._list(
                        audit, judging, version, candidates, version == resource, groups
                    ):
                        reason = f"{resource.full_name} could not be listed, so they are not judged"
                        report.skipped += [Skipped(each.policy.id, reason) for each in candidates]
        audit.blind_rules |= {each.rule for each in self._library.skipped}
        for subject, group, findings, unjudged in judging.conclude(report, facts):
            uid, lasting = text(dig(subject.body, "metadata", "uid")), ObjectId.of_stored(subject)
            report.examined.leave_unjudged(lasting, unjudged)
            audit.unjudged |= {(rule, uid) for rule in unjudged}
            identity = subject.api_version, subject.kind.name, subject.namespace or "", subject.name, uid
            for finding in findings:
                entry = Entry(finding, *identity, group=group, lasting_name=lasting.name)
                (report.excepted if finding.excuse else report.findings).append(entry)
                audit.for_tenants.append(entry)

    def _by_version(
        self, judging: Judging[str], preferred: Resource
    ) -> Iterator[tuple[Resource, list[Candidate]]]:
        """Each version to list, with its policies. A policy sees objects in the version that it names."""
        versions = [*dict.fromkeys((preferred, *self._surroundings.versions(preferred.group_kind)))]
        offers = [(version, each) for version in versions for each in judging.admission.candidates(version)]
        # If its bindings allow only versions that it does not name, one of those says that it is not judged.
        offers.sort(key=lambda offer: offer[1].needs_conversion)
        chosen: dict[Policy, tuple[Resource, Candidate]] = {}
        for version, candidate in offers:
            chosen.setdefault(candidate.policy, (version, candidate))
        for version in versions:
            candidates = [each for its_version, each in chosen.values() if its_version == version]
            if candidates or (version == preferred and judging.is_about_pods_of(version.group_kind)):
                yield version, candidates

    def _list(
        self,
        audit: Audit,
        judging: Judging[str],
        resource: Resource,
        candidates: list[Candidate],
        with_pods: bool,
        groups: StoredGroups,
    ) -> bool:
        """Whether all could be read."""
        kind = resource.group_kind
        try:
            schema = _OF_A_SECRET if kind == SECRET else None
            for body in self._cluster.list(resource, schema, audit.namespace, _PAGE_SIZE):
                subject = Subject(body, resource.api_version, kind, text(dig(body, "metadata", "namespace")))
                request = partial(requests.of_stored, resource, body)
                judging.add(subject, groups.of(subject), request, candidates, with_pods=with_pods)
        except ClusterError as error:
            audit.report.errors.append(Failure(f"cannot list {resource.full_name} for the policies: {error}"))
            audit.report.skipped_kinds.append(SkippedKind(resource.api_version, kind.name, "listing failed"))
            return False
        return True
