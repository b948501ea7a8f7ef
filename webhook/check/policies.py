"""Holding one set of files against the user's policies."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from webhook.config import Config
from webhook.engine import Finding
from webhook.kube.discovery import IS_NAMESPACED
from webhook.loader.document import Document, PackedDocument
from webhook.objects.subject import FileSubject
from webhook.output.examined import ObjectId
from webhook.output.report import Report
from webhook.policies import requests
from webhook.policies.judging import Judging
from webhook.policies.library import Library
from webhook.policies.surroundings import Surroundings
from webhook.rules.facts import Facts

if TYPE_CHECKING:
    from webhook.cluster.client import Cluster
    from webhook.policies.stored import Stored


class PolicyCheck:
    def __init__(
        self,
        library: Library,
        stored: "Stored | None",
        config: Config,
        namespace: str | None,
    ) -> None:
        self._namespace = namespace
        self._surroundings = Surroundings(library, stored)
        self._new_judging = partial(Judging[PackedDocument], library, config, self._surroundings)
        self._judging = self._new_judging()
        self._needs_others = any(each.param_kind or each.reads_namespaces for each in library.policies)
        # A later file may have their Namespace, parameters or CRD.
        self._waiting: list[PackedDocument] = []

    def add(self, document: Document) -> None:
        if document.is_patch:
            return
        subject = document.subject(self._namespace)
        self._surroundings.add(subject)
        if subject.kind in self._surroundings.plugins.kinds_read and not self._needs_others:
            # Such as a LimitRange, which changes what the earlier objects would be. So start again.
            self._waiting += self._judging.places()
            self._judging, self._needs_others = self._new_judging(), True
        if self._needs_others or subject.kind not in IS_NAMESPACED:
            self._waiting.append(document.pack())
        else:
            self._submit(document, subject)

    def findings(self, report: Report, facts: Facts) -> Iterator[tuple[Document, FileSubject, list[Finding]]]:
        """The counts, and what is not judged, go into the report."""
        for document in map(PackedDocument.unpack, self._waiting):
            self._submit(document, document.subject(self._namespace))
        for subject, packed, findings, unjudged in self._judging.conclude(report, facts):
            report.examined.leave_unjudged(ObjectId.of(subject), unjudged)
            if findings:
                document = packed.unpack()
                written = document.subject(self._namespace)
                written.namespace = subject.namespace
                yield document, written, findings

    def _submit(self, document: Document, subject: FileSubject) -> None:
        resource = self._surroundings.resource(subject.api_version, subject.kind.name)
        candidates = self._judging.admission.candidates(resource)
        if not (candidates or self._judging.is_about_pods_of(subject.kind)):
            return
        if not resource.namespaced and not subject.is_cluster_scoped:
            subject.namespace = ""
        unknown = [*document.variables()]

        def request() -> requests.Request:
            body = self._surroundings.with_defaults(resource, subject.body)
            return requests.of_file(resource, subject.namespace, body, unknown)

        self._judging.add(subject, document.pack(), request, candidates, unknown)


def policy_checks(
    library: Library, cluster: "Cluster | None", config: Config
) -> Callable[[str | None], PolicyCheck]:
    """Makes one for each set. They share what is read from the cluster."""
    stored = None
    if cluster:
        from webhook.policies.stored import Stored

        stored = Stored(cluster)
    return partial(PolicyCheck, library, stored, config)
