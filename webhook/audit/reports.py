"""Keeping findings in the cluster: one report named `draftmark` in each namespace, and one for the rest."""

import json
from collections import Counter
from typing import NamedTuple

from webhook.audit.result import Audit
from webhook.cluster.client import Cluster, path_of
from webhook.cluster.errors import ClusterError
from webhook.errors import Failure
from webhook.kube.discovery import Catalog, Resource
from webhook.kube.kinds import Kind
from webhook.kube.paths import format_path
from webhook.kube.values import Object, dig, mapping, mappings, text
from webhook.output.report import Entry
from webhook.rules.model import Mode
from webhook.text import counted

SOURCE = "draftmark"
_MANAGED_BY = "app.kubernetes.io/managed-by"
_VERSION = "draftmark/format-version"
_TRUNCATED = "draftmark/truncated"
# etcd takes 1.5 MiB, and a report is rewritten whole.
MOST_RESULTS = 1000
_MOST_BYTES = 700_000
_APIS = (
    ("openreports.io/v1alpha1", "Report", "ClusterReport"),
    ("wgpolicyk8s.io/v1alpha2", "PolicyReport", "ClusterPolicyReport"),
)


class _Api(NamedTuple):
    namespaced: Resource
    cluster_wide: Resource | None

    def resource(self, namespace: str) -> Resource | None:
        return self.namespaced if namespace else self.cluster_wide


def write_reports(cluster: Cluster, *audits: Audit) -> str:
    """Bring the reports up to date, and say what was done. Failures go into each audit's errors."""
    apis = _served(audits[0].discovery.catalog)
    if not apis:
        return f"No reports written: the cluster serves neither {_APIS[0][0]} nor {_APIS[1][0]}."
    counts: Counter[str] = Counter()
    for audit in audits:
        results: dict[str, list[Object]] = {}
        for entry in audit.for_tenants:
            results.setdefault(entry.namespace, []).append(_result(entry))
        writer = _Writer(cluster, audit)
        for api in apis:
            # Only the newest report API gets results. Our reports under an older one would go stale.
            writer.reconcile(api, results if api is apis[0] else {})
        counts += writer.done
    done = ", ".join(f"{count} {what}" for what, count in counts.items()) or "none needed"
    return f"Reports ({apis[0].namespaced.api_version}): {done}."


def _served(catalog: Catalog) -> list[_Api]:
    return [
        _Api(namespaced, catalog.find(api_version, cluster_kind))
        for api_version, kind, cluster_kind in _APIS
        if (namespaced := catalog.find(api_version, kind))
    ]


class _Writer:
    def __init__(self, cluster: Cluster, audit: Audit) -> None:
        self._cluster = cluster
        self._audit = audit
        self.done: Counter[str] = Counter()

    def reconcile(self, api: _Api, results: dict[str, list[Object]]) -> None:
        try:
            stored = self._stored(api)
        except ClusterError as error:
            self._audit.report.errors.append(Failure(f"cannot list the reports: {error}"))
            return
        for namespace in sorted(stored.keys() | results.keys()):
            try:
                self._write(api, namespace, stored.get(namespace), results.get(namespace, []))
            except ClusterError as error:
                if error.status != 404 and "NamespaceTerminating" not in json.dumps(error.body):
                    self._fail(namespace, str(error))

    def _stored(self, api: _Api) -> dict[str, Object]:
        namespace = self._audit.namespace
        return {
            text(dig(report, "metadata", "namespace")): report
            for resource in (api.namespaced, None if namespace else api.cluster_wide)
            if resource
            for report in self._cluster.list(
                resource, None, namespace, fieldSelector=f"metadata.name={SOURCE}"
            )
        }

    def _write(self, api: _Api, namespace: str, stored: Object | None, results: list[Object]) -> None:
        resource = api.resource(namespace)
        is_foreign = stored is not None and dig(stored, "metadata", "labels", _MANAGED_BY) != SOURCE
        if resource is None or is_foreign:
            if results:
                self._fail(
                    namespace,
                    f"another tool's report is named {SOURCE}" if is_foreign else "its CRD is missing",
                )
            return
        path = path_of(resource, namespace, SOURCE)
        wanted = _report(resource, namespace, stored, self._with_unseen(results, stored))
        if stored is None:
            self._cluster.request("POST", path_of(resource, namespace), body=wanted)
            self.done["created"] += 1
        elif not wanted["results"]:
            preconditions = {field: stored["metadata"][field] for field in ("uid", "resourceVersion")}
            self._cluster.request("DELETE", path, body={"preconditions": preconditions})
            self.done["deleted"] += 1
        elif wanted != stored:
            self._cluster.request("PUT", path, body=wanted)
            self.done["updated"] += 1
        else:
            self.done["unchanged"] += 1

    def _with_unseen(self, results: list[Object], stored: Object | None) -> list[Object]:
        """A partial scan must not erase results for what it did not see."""
        found = {_identity(result) for result in results}
        kept = []
        for _, result in mappings(dig(stored, "results")):
            subject = _subject(result)
            kind = Kind.of(text(subject.get("apiVersion")), text(subject.get("kind")))
            missed = self._audit.may_have_missed(text(result.get("policy")), kind, text(subject.get("uid")))
            if missed and _identity(result) not in found:
                kept.append(result)
        return results + kept

    def _fail(self, namespace: str, reason: str) -> None:
        where = f"the report of namespace {namespace}" if namespace else "the cluster's report"
        self._audit.report.errors.append(Failure(f"cannot write {where}: {reason}"))


def _result(entry: Entry) -> Object:
    """It has no timestamp, so that the same findings make the same report."""
    denied = entry.finding.outcome is Mode.DENY
    subject = {"apiVersion": entry.api_version, "kind": entry.kind, "name": entry.name, "uid": entry.uid}
    properties = {"path": format_path(entry.finding.path), "outcome": entry.finding.outcome.value}
    if excuse := entry.finding.excuse:
        properties |= {"reason": excuse.reason} | ({"until": str(excuse.until)} if excuse.until else {})
    return {
        "source": SOURCE,
        "policy": entry.finding.rule,
        "rule": entry.finding.rule,
        "result": "skip" if excuse else "fail" if denied else "warn",
        "severity": "high" if denied else "medium",
        "scored": True,
        "message": str(entry.finding),
        "properties": properties,
        "resources": [subject | ({"namespace": entry.namespace} if entry.namespace else {})],
    }


def _subject(result: Object) -> Object:
    return next((subject for _, subject in mappings(result.get("resources"))), {})


def _identity(result: Object) -> tuple[str, ...]:
    subject = _subject(result)
    fields = (subject.get("kind"), subject.get("name"), subject.get("uid"), result.get("policy"))
    return tuple(map(text, (*fields, dig(result, "properties", "path"))))


def _order(result: Object) -> tuple[bool, bool, tuple[str, ...]]:
    return result.get("result") != "fail", result.get("result") == "skip", _identity(result)


def _report(resource: Resource, namespace: str, stored: Object | None, results: list[Object]) -> Object:
    """The stored report with these results, denials first. What others added to its metadata stays."""
    shown: list[Object] = []
    size = 0
    for result in sorted(results, key=_order):
        if len(shown) == MOST_RESULTS or (size := size + len(json.dumps(result))) > _MOST_BYTES:
            break
        shown.append(result)
    metadata = dict(mapping(dig(stored, "metadata"))) or {"name": SOURCE, "namespace": namespace}
    metadata["labels"] = mapping(metadata.get("labels")) | {_MANAGED_BY: SOURCE}
    annotations = metadata["annotations"] = mapping(metadata.get("annotations")) | {_VERSION: "1"}
    annotations.pop(_TRUNCATED, None)
    if len(shown) < len(results):
        total = counted(len(results), "result")
        annotations[_TRUNCATED] = f"truncated to {len(shown):,} of {total}; `draftmark audit` prints them all"
    counts = Counter(text(result.get("result")) for result in results)
    return (stored or {}) | {
        "apiVersion": resource.api_version,
        "kind": resource.kind,
        "metadata": metadata,
        "summary": {outcome: counts[outcome] for outcome in ("pass", "fail", "warn", "error", "skip")},
        "results": shown,
    }
