"""The corners of LimitRanges and quotas, as the real API server treats them and as `check` predicts."""

import pytest

from tests.between.build import container, deployment, inside, stream
from tests.between.reports import only
from tests.pods.build import CLASSES, apart, asking, cpus, limits, quota, scope
from tests.pods.live import admit, pod_of, prepare
from tests.pods.verdicts import predicted
from tests.versions import can_be_stored

LIMITS, QUOTA, ALL = (0, "LimitRange"), "ResourceQuota", (4, None)
ONE, TWO = {"cpu": "1"}, {"cpu": "2"}
ACROSS = quota({"pods": 1}, **scope("CrossNamespacePodAffinity"))
PREFERRED = {
    "podAffinity": {
        "preferredDuringSchedulingIgnoredDuringExecution": [
            {"weight": 1, "podAffinityTerm": {"topologyKey": "zone", "namespaceSelector": {}}}
        ]
    }
}


def whole(**resources):
    """Four pods with resources of their own, and none in their container."""
    return asking(4, resources=resources)


CASES = {
    "pod-level requests count in a quota": (whole(requests=ONE), [quota({"cpu": 2})], (2, QUOTA)),
    "a pod-level limit stands in for the request": (whole(limits=ONE), [quota({"cpu": 3})], (3, QUOTA)),
    "unless a container has one": (
        cpus(4, "500m", resources={"limits": TWO}),
        [quota({"cpu": 1})],
        (2, QUOTA),
    ),
    "any pod-level resource lifts every demand": (
        whole(requests=ONE),
        [quota({"limits.memory": "1Gi"})],
        ALL,
    ),
    "and makes a pod more than best effort": (
        whole(requests=ONE),
        [quota({"pods": 1}, scopes=["BestEffort"])],
        ALL,
    ),
    "a Pod item tests the pod-level limit": (
        whole(limits=TWO),
        [limits({"type": "Pod", "max": ONE})],
        LIMITS,
    ),
    "and is content with it": (whole(limits=ONE), [limits({"type": "Pod", "max": ONE})], ALL),
    "containers get defaults all the same": (whole(requests=ONE), [limits({"defaultRequest": TWO})], LIMITS),
    "a default limit above the pod's": (
        whole(limits=ONE),
        [limits({"default": TWO, "defaultRequest": {"cpu": "100m"}})],
        LIMITS,
    ),
    "overhead counts in a quota": (cpus(4, runtimeClassName="sandbox"), [quota({"cpu": 4})], (3, QUOTA)),
    "also in its limits": (
        asking(4, limits=ONE, runtimeClassName="sandbox"),
        [quota({"limits.cpu": 4})],
        (3, QUOTA),
    ),
    "but not in a LimitRange": (
        asking(4, limits=ONE, runtimeClassName="sandbox"),
        [limits({"type": "Pod", "max": ONE})],
        ALL,
    ),
    "the default class is in scope": (
        asking(4),
        [quota({"pods": 1}, **scope("PriorityClass", "In", "usual"))],
        (1, QUOTA),
    ),
    "so its pods do have a class": (
        asking(4),
        [quota({"pods": 1}, **scope("PriorityClass", "NotIn", "usual"))],
        ALL,
    ),
    "affinity within the namespace": (asking(4, affinity=apart()), [ACROSS], ALL),
    "a term that lists namespaces": (asking(4, affinity=apart(namespaces=["other"])), [ACROSS], (1, QUOTA)),
    "a preferred term with an empty selector": (asking(4, affinity=PREFERRED), [ACROSS], (1, QUOTA)),
    "one LimitRange's default meets another's bound": (
        asking(4),
        [limits({"default": TWO}), limits({"type": "Pod", "max": ONE}, name="pods")],
        LIMITS,
    ),
    "a default request of a GPU, with no limit": (
        asking(4),
        [limits({"defaultRequest": {"example.com/gpu": 1}})],
        LIMITS,
    ),
    "a sidecar adds to the pod, and an init container does not": (
        deployment(
            4,
            containers=[container(resources={"requests": ONE})],
            initContainers=[
                container("setup", {"requests": TWO}),
                container("proxy", {"requests": ONE}, restartPolicy="Always"),
            ],
        ),
        [quota({"cpu": 6})],
        (3, QUOTA),
    ),
}


@pytest.fixture(scope="module")
def namespaces(real):
    return dict(zip(CASES, prepare(real, *(others for _, others, _ in CASES.values())), strict=True))


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if can_be_stored(case)])
def test_the_pods_that_get_in(real, namespaces, check, name):
    workload, others, answer = CASES[name]
    assert admit(real, namespaces[name], workload) == answer
    assert predicted(check, workload, *others, *CLASSES) == answer


def test_of_two_defaults_either_may_apply(real, check):
    others = [limits({"default": {"cpu": "500m"}}, name="small"), limits({"default": TWO}, name="large")]
    (pod,) = inside(*prepare(real, others), pod_of(cpus(1), "pod"))
    # The order is that of a Go map, which favours one of two about seven times in eight.
    assert {real.api.create(pod, dry_run=True).ok for _ in range(150)} == {True, False}
    check.write("config.yaml", "rules: {limit-range: deny}")
    finding = only(check(stream(cpus(1), *others), "--complete", "--config", "config.yaml"), "limit-range")
    assert (finding["outcome"], "on some tries" in finding["message"]) == ("warn", True)
