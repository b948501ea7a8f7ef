"""One question, from the words to the answer."""

import re

from webhook.cluster.client import Cluster
from webhook.cluster.discovery import discover
from webhook.engine import Engine
from webhook.errors import UsageError
from webhook.kube import kinds
from webhook.kube.discovery import Resource
from webhook.objects.subject import Subject
from webhook.rules.model import Stage
from webhook.text import counted, plain, quote
from webhook.why import status
from webhook.why.causes import causes_in
from webhook.why.drain import Drain
from webhook.why.events import Events
from webhook.why.model import Answer, Item
from webhook.why.reader import WhyReader
from webhook.why.target import resource_named, stored
from webhook.why.walk import Walk

_ROUTES = (kinds.INGRESS, kinds.HTTP_ROUTE, kinds.GRPC_ROUTE)
_NODE_NAME = re.compile("[a-z0-9.-]+")


def ask(cluster: Cluster, engine: Engine, kind: str, name: str, namespace: str) -> Answer:
    reader = WhyReader(cluster, discover(cluster), engine)
    resource = resource_named(kind, reader.discovery)
    subject = stored(resource, namespace, name, reader)
    for error in reader.failures.values():
        raise error
    if resource.group_kind == kinds.NODE and _NODE_NAME.fullmatch(name):
        answer = _about_a_node(resource, name, subject, namespace, reader)
    elif subject is None:
        where = f" in namespace {quote(namespace)}" if resource.namespaced else ""
        raise UsageError(f"this account may not read {plain(resource.kind)} {quote(name)}{where}")
    else:
        root = Walk(reader, namespace).tree(subject)
        causes = causes_in(root, engine.rules(Stage.AUDIT))
        answer = Answer(root, _verdict(root, len(causes)), causes)
    answer.unread = sorted(reader.unread)
    answer.errors = [f"cannot read {each.resource}: {error}" for each, error in reader.failures.items()]
    return answer


def _about_a_node(
    resource: Resource, name: str, node: Subject | None, namespace: str, reader: WhyReader
) -> Answer:
    """An account that may not read the node can still learn what its own pods do to a drain."""
    root = Item(resource.api_version, kinds.NODE, "", name, state="not read")
    if node is not None:
        root.state = "cordoned" if node.spec.get("unschedulable") else ""
        root.symptoms += status.symptoms_of(node, Events(reader))
    causes = Drain(reader).obstacles(root, node, reader.pods_on(name, namespace))
    if causes:
        return Answer(root, f"cannot be drained now, for {counted(len(causes), 'reason')}", causes)
    return Answer(root, "has no pod whose eviction would be refused", causes)


def _verdict(root: Item, causes: int) -> str:
    if not causes:
        return "shows no fault, but waits for pods to start" if root.is_starting() else "shows no fault"
    needed = [need.item for need in root.needs] if root.kind in _ROUTES else [root]
    services = [each for each in needed if each.kind == kinds.SERVICE]
    if services and all(each.is_up is False or each.is_absent for each in services):
        return f"gets no traffic through, for {counted(causes, 'reason')}"
    if root.is_up is False:
        return f"does not work as it should, for {counted(causes, 'reason')}"
    return f"has {counted(causes, 'fault')}"
