"""Each row both ways: what the real garbage collector does without us, and our verdict."""

import pytest

from hack.cluster import wait_until
from tests.objects import config_map, owner_reference
from tests.owners.table import ROWS, Scene

each_row = pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)


def is_gone(scene, obj):
    return scene.api.get(obj).status == 404


def let_the_collector_catch_up(scene):
    """It works in order, so it has seen all that came before an object that it has since collected."""
    for _ in range(3):
        references = [scene.reference(name="absent", uid="absent")]
        marker = config_map("marker", namespace=scene.namespace, ownerReferences=references)
        scene.api.create(marker).check()
        wait_until(lambda marker=marker: is_gone(scene, marker), "the collector")


@each_row
def test_what_the_collector_does(plane, row):
    scene = Scene(plane, row.cluster_scoped)
    scene.point(row.references(scene)).check()
    api, child, owner = scene.api, scene.child, scene.owner
    let_the_collector_catch_up(scene)

    if row.fate == "deleted":
        wait_until(lambda: is_gone(scene, child), "the object to be deleted")
        assert not is_gone(scene, owner)
    elif row.fate == "reference dropped":
        live = [owner_reference(owner)]
        wait_until(lambda: api.get(child).check()["metadata"]["ownerReferences"] == live, "the drop")
    elif row.fate.endswith("deletion hangs"):
        deleted = child if row.fate == "own deletion hangs" else owner
        api.delete(deleted, propagationPolicy="Foreground").check()
        let_the_collector_catch_up(scene)
        assert api.get(deleted).check()["metadata"]["finalizers"] == ["foregroundDeletion"]
    else:
        assert not is_gone(scene, child)
        api.delete(owner).check()
        let_the_collector_catch_up(scene)
        if row.fate == "collected with its owner":
            wait_until(lambda: is_gone(scene, child), "the object to follow its owner")
        else:
            assert not is_gone(scene, child)


@each_row
def test_our_verdict(guarded, row):
    scene = Scene(guarded, row.cluster_scoped)
    answer = scene.point(row.references(scene))

    if row.outcome == "deny":
        assert answer.status == 403
        assert f"[{row.rule}]" in answer.message and row.words in answer.message
        assert row.name != "stale uid" or scene.owner["metadata"]["uid"] not in answer.message
    elif row.rule == "owner-missing":
        assert answer.ok
        (warning,) = answer.warnings
        assert warning.endswith(f"[{row.rule}]") and row.words in warning
    else:  # A cycle shows only in an audit.
        assert answer.ok and answer.warnings == []
