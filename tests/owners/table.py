"""Owner references that the API server accepts, with what the garbage collector and we make of each."""

from collections.abc import Callable
from typing import NamedTuple

from hack.cluster import identify
from tests.objects import config_map, deployment, owner_reference


class Scene:
    """A Deployment to be the owner, and an object that will point at it."""

    def __init__(self, plane, cluster_scoped=False):
        self.plane, self.api = plane, plane.api
        self.namespace = plane.new_namespace()
        self.owner = self.new_owner(self.namespace)
        role = identify("rbac.authorization.k8s.io/v1", "ClusterRole", self.namespace)
        self.child = self.api.create(
            role if cluster_scoped else config_map("child", namespace=self.namespace)
        ).check()

    def new_owner(self, namespace):
        return self.api.create(deployment("web", {"namespace": namespace}, replicas=0)).check()

    def reference(self, **changes):
        return owner_reference(self.owner, **changes)

    def point(self, references):
        return self.api.patch(self.child, {"metadata": {"ownerReferences": references}})


class Row(NamedTuple):
    name: str
    references: Callable[[Scene], list]
    # What the collector does to the object, with no webhook.
    fate: str
    # Our finding and words of its message, or none.
    rule: str | None = None
    outcome: str | None = None
    words: str = ""
    cluster_scoped: bool = False


def _cycle(scene):
    partner = config_map("partner", namespace=scene.namespace, ownerReferences=[owner_reference(scene.child)])
    return [owner_reference(scene.api.create(partner).check())]


def _elsewhere(scene):
    return [owner_reference(scene.new_owner(scene.plane.new_namespace()))]


def _its_namespace(scene):
    return [owner_reference(scene.api.get(identify("v1", "Namespace", scene.namespace)).check())]


def _core_with_a_slash(scene):
    scene.owner = scene.api.create(config_map("owner", namespace=scene.namespace)).check()
    return [scene.reference(apiVersion="/v1")]


def _on_an_event(**changes):
    def references(scene):
        event = identify("v1", "Event", "child", scene.namespace)
        scene.child = scene.api.create(event | {"involvedObject": {"namespace": scene.namespace}}).check()
        return [scene.reference(**changes)]

    return references


def _changed(**changes):
    return lambda scene: [scene.reference(**changes)]


_DELETED = ("deleted", "owner-missing", "deny", "is deleted")
_LEAKED = ("leaked", "owner-kind", "deny", "is leaked")

ROWS = [
    Row("stale uid", _changed(uid="stale"), *_DELETED),
    Row("wrong name", _changed(name="other"), *_DELETED),
    Row("wrong real kind", _changed(kind="StatefulSet"), *_DELETED),
    Row("owner in another namespace", _elsewhere, *_DELETED),
    Row(
        "one live owner and one absent",
        lambda scene: [scene.reference(), scene.reference(name="gone", uid="gone")],
        "reference dropped",
        "owner-missing",
        "warn",
        "is dropped",
    ),
    Row("core group", _changed(apiVersion="v1"), *_LEAKED),
    Row("removed version", _changed(apiVersion="extensions/v1beta1"), *_LEAKED),
    Row("plural kind", _changed(kind="Deployments"), *_LEAKED),
    Row(
        "unserved and blocking",
        _changed(apiVersion="v1", blockOwnerDeletion=True),
        "owner's deletion hangs",
        "owner-kind",
        "deny",
        "hangs",
    ),
    Row(
        "itself, blocking",
        lambda scene: [owner_reference(scene.child, blockOwnerDeletion=True)],
        "own deletion hangs",
        "owner-fields",
        "deny",
        "hang",
    ),
    Row("namespaced owner", _changed(), "leaked", "owner-scope", "deny", "is leaked", cluster_scoped=True),
    Row("lower-case kind", _changed(kind="deployment"), "collected with its owner"),
    Row("/v1", _core_with_a_slash, "collected with its owner"),
    Row("/v1, absent", _changed(apiVersion="/v1", kind="ConfigMap"), *_DELETED),
    Row("Event, absent owner", _on_an_event(uid="stale", controller=True), "kept"),
    Row("Event, unserved owner", _on_an_event(apiVersion="v1"), "kept"),
    Row("cluster-scoped owner", _its_namespace, "kept"),
    Row("cycle of two", _cycle, "kept", "owner-cycle", "warn", "cycle of 2"),
]
