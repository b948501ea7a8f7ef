"""The Event of a fault. Its name follows from the fault, so the API server refuses a second one."""

import hashlib
import socket
from collections.abc import Callable, Collection
from datetime import UTC, datetime

import msgspec

from webhook.admission.settling.suspects import uid_of
from webhook.cluster.client import Cluster, path_of
from webhook.cluster.errors import ClusterError
from webhook.engine import Finding
from webhook.kube.discovery import KNOWN_SCOPES, Resource
from webhook.kube.kinds import Kind
from webhook.kube.paths import format_path
from webhook.kube.schema import ANY
from webhook.kube.values import Object, dig, text
from webhook.rules.model import Rule, Subject

CONTROLLER = "draftmark"
_EVENTS = Resource("events.k8s.io/v1", "Event", "events", namespaced=True)
# The same objects, in the group in which the role `view` may read them.
_CORE_EVENTS = Resource("v1", "Event", "events", namespaced=True)
_NOTE_BYTES, _PATH_BYTES, _LEAST_PROBLEM_BYTES, _INSTANCE_BYTES = 1024, 256, 256, 128
_GAP = "..."
# A fault that is mended and comes back more often than this, within an Event's life, gets no more.
_MOST_RETURNS = 10


def name_of(finding: Finding, subject: Subject, reported_kinds: Collection[Kind], nth: int) -> str:
    """The same in every replica. The API server refuses a second Event of one name, so they need no leader.

    `nth` tells apart an object's faults that have the same key.
    """
    # The rule finds two overlapping budgets from either one, and that is one fault.
    peers = {(each.kind, each.name) for each in finding.related if each.kind in reported_kinds}
    parties = sorted({(subject.kind, subject.name), *peers}) if peers else uid_of(subject)
    fault = msgspec.json.encode(
        (finding.rule, parties, finding.key, nth), enc_hook=repr, order="deterministic"
    )
    return f"{CONTROLLER}.{hashlib.sha256(fault).hexdigest()[:24]}"


def event_for(name: str, finding: Finding, rule: Rule, subject: Subject) -> Object:
    namespace = "" if subject.is_cluster_scoped else subject.namespace
    if not namespace and _may_name_a_namespaced_object(rule, subject):
        # Whoever may read Events in `default` would learn of it.
        remedy = "run `draftmark audit` for the objects and the remedy"
        finding = finding._replace(problem=rule.summary.removesuffix("."), remedy=remedy)
    return {
        "apiVersion": _EVENTS.api_version,
        "kind": _EVENTS.kind,
        "metadata": {"name": name, "namespace": namespace or "default"},
        "eventTime": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%f}Z",
        "type": "Warning",
        "reason": "".join(word.capitalize() for word in rule.id.split("-")),
        "action": "Judge",
        "note": note_of(finding),
        "reportingController": CONTROLLER,
        "reportingInstance": _cut(socket.gethostname(), _INSTANCE_BYTES),
        "regarding": {
            "apiVersion": subject.api_version,
            "kind": subject.kind.name,
            "namespace": namespace,
            "name": subject.name,
            "uid": uid_of(subject),
        },
    }


def note_of(finding: Finding) -> str:
    """The problem gives way before the remedy does, and the rule id never."""
    if len(str(finding).encode()) <= _NOTE_BYTES:
        return str(finding)
    path, label = _cut(format_path(finding.path), _PATH_BYTES), f"[{finding.rule}]"
    room = _NOTE_BYTES - len(f"{path}:  {label}".encode())
    rest = finding.message.removeprefix(finding.problem)
    problem = _cut(finding.problem, max(room - len(rest.encode()), _LEAST_PROBLEM_BYTES))
    return f"{path}: {_cut(problem + rest, room)} {label}"


def post(cluster: Cluster, event: Object, began: float | None, confirm: Callable[[], bool]) -> bool:
    """False if the fault has its Event already. Raises ClusterError.

    An Event from before the fault `began` is of one that was mended, if `confirm` agrees. It is left as it
    is, since we may only create Events, and the next name is tried.
    """
    name, namespace = event["metadata"]["name"], event["metadata"]["namespace"]
    for returns in range(_MOST_RETURNS + 1):
        metadata = {"name": f"{name}.{returns}", "namespace": namespace}
        try:
            cluster.request("POST", path_of(_EVENTS, namespace), body=event | {"metadata": metadata})
            return True
        except ClusterError as error:
            if error.status != 409:
                raise
        if began is None or _time_of(cluster, namespace, metadata["name"]) >= began or not confirm():
            break
    return False


def _time_of(cluster: Cluster, namespace: str, name: str) -> float:
    """0 for an Event that has just expired, or that is not ours."""
    found = cluster.get(_CORE_EVENTS, namespace, name, {"eventTime": ANY})
    written = text(dig(found, "eventTime"))
    return datetime.fromisoformat(written).timestamp() if written else 0


def _may_name_a_namespaced_object(rule: Rule, subject: Subject) -> bool:
    if rule.judges_additions:
        return any(KNOWN_SCOPES.get(Kind.of(each.api_version, each.kind), True) for each in subject.owners)
    return bool(rule.references or rule.consults or rule.looks_up)


def _cut(words: str, most_bytes: int) -> str:
    content = words.encode()
    if len(content) <= most_bytes:
        return words
    return content[: most_bytes - len(_GAP)].decode(errors="ignore") + _GAP
