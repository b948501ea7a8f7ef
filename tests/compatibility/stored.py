"""The objects that the audit's samples are about."""

from hack.cluster import identify
from hack.cluster.crds import real, schemaless
from tests.objects import config_map, job

NAMESPACE = "shop"
REPORT = identify("openreports.io/v1alpha1", "Report", "draftmark", NAMESPACE)


def store(plane):
    """Serve the report kind, and store three objects with a fault each. Gives their uids by name."""
    crd = schemaless("openreports.io", "Report", ("v1alpha1",))
    plane.define(real(crd) or crd)
    plane.api.create(identify("v1", "Namespace", NAMESPACE)).check()
    unserved = [{"apiVersion": "v1", "kind": "Deployment", "name": "web", "uid": "web"}]
    objects = (
        job("load", {"namespace": NAMESPACE}, parallelism=5, completions=2),
        config_map("settings", namespace=NAMESPACE, ownerReferences=unserved),
        config_map("password", namespace=NAMESPACE, ownerReferences=unserved) | {"kind": "Secret"},
    )
    stored = [plane.api.create(each).check()["metadata"] for each in objects]
    return {each["name"]: each["uid"] for each in stored}
