import pytest

from tests.between.build import deployment
from webhook.capacity.known_workloads import KNOWN_WORKLOADS
from webhook.kube.kinds import DEPLOYMENT
from webhook.kube.selectors import equalities
from webhook.objects.index import Index
from webhook.objects.lookups import SelectedBy
from webhook.objects.subject import Subject


def selected(index, **labels):
    found = index.find(frozenset({DEPLOYMENT}), "shop", SelectedBy(equalities(labels)), None)
    return sorted(each.name for each in found)


@pytest.mark.parametrize("padding", [0, 10_000], ids=["keyed", "too large for keys"])
def test_an_object_is_found_by_its_present_labels_alone(padding):
    index, extra = Index(KNOWN_WORKLOADS), {f"label-{n}": "x" for n in range(padding)}
    index.put(Subject.of(deployment(name="other", labels={"tier": "a"})), "shop")
    index.put(Subject.of(deployment(labels={"tier": "a", **extra})), "shop")
    assert selected(index, tier="a") == ["other", "web"]
    index.put(Subject.of(deployment(labels={"tier": "b", **extra})), "shop")
    assert (selected(index, tier="a"), selected(index, tier="b")) == (["other"], ["web"])
    index.remove(DEPLOYMENT, "shop", "web")
    assert selected(index, tier="b") == []


def test_keys_that_wait_are_there_for_each_search():
    index = Index(KNOWN_WORKLOADS)
    for name, tier in (("one", "a"), ("two", "b")):
        index.add(Subject.of(deployment(name=name, labels={"tier": tier})), "shop", keys_can_wait=True)
    assert selected(index, tier="a") == ["one"]
    index.add(Subject.of(deployment(name="three", labels={"tier": "a"})), "shop", keys_can_wait=True)
    assert (selected(index, tier="a"), selected(index, tier="b")) == (["one", "three"], ["two"])
