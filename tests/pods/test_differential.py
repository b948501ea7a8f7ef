"""Random namespaces, judged by `check` and by the real API server."""

import random
from collections import Counter

import pytest

from tests.between.build import container, deployment
from tests.pods.build import CLASSES, apart, limits, quota, scope
from tests.pods.live import admit, pod_of, prepare
from tests.pods.verdicts import predicted
from tests.versions import can_be_stored

GPU = "example.com/gpu"
# In rising order.
AMOUNTS = {
    "cpu": ["0", "50m", "0.1", "110m", "250m", "500m", "1", "1500m", "2"],
    "memory": ["0", "64Mi", "100M", "128Mi", "500M", "512Mi", "1G", "1Gi", "2Gi"],
    "ephemeral-storage": ["0", "100Mi", "200Mi", "500Mi", "1G", "1Gi", "2G", "2Gi", "3Gi"],
}
CAPS = {
    **dict.fromkeys(("cpu", "requests.cpu", "limits.cpu"), ("2500m", "4", "6")),
    **dict.fromkeys(("memory", "requests.memory", "limits.memory"), ("3G", "5Gi")),
    **dict.fromkeys(("pods", "count/pods", f"requests.{GPU}"), ("0", "2", "4")),
    **dict.fromkeys(("ephemeral-storage", "limits.ephemeral-storage"), ("2Gi", "5G")),
}
SCOPES = [
    *({"scopes": [name]} for name in ("NotBestEffort", "Terminating", "NotTerminating")),
    scope("CrossNamespacePodAffinity"),
    scope("PriorityClass"),
    scope("PriorityClass", "DoesNotExist"),
    *(scope("PriorityClass", operator, name) for operator in ("In", "NotIn") for name in ("high", "usual")),
]


def rising(rng, resource, fields, chance, least=0):
    """Some of these fields, with amounts that do not fall."""
    steps = sorted(rng.randrange(least, len(AMOUNTS[resource])) for _ in fields)
    return {
        field: AMOUNTS[resource][step]
        for field, step in zip(fields, steps, strict=True)
        if rng.random() < chance
    }


def by_field(rng, resources, fields, chance, least=0):
    found = {}
    for resource in resources:
        for field, amount in rising(rng, resource, fields, chance, least).items():
            found.setdefault(field, {})[resource] = amount
    return found


def draw_container(rng, name, chance, **fields):
    resources = by_field(rng, AMOUNTS, ("requests", "limits"), chance)
    if rng.random() < 0.15:
        resources.setdefault("limits", {})[GPU] = "1"
    return container(name, resources, **fields)


def draw_workload(rng):
    chance = rng.choice((0, 0.6, 1, 1))
    pod = {"containers": [draw_container(rng, f"main-{index}", chance) for index in range(rng.randint(1, 2))]}
    pod["initContainers"] = [
        draw_container(rng, f"init-{index}", chance, **rng.choice(({}, {"restartPolicy": "Always"})))
        for index in range(rng.choice((0, 0, 1, 2)))
    ]
    extras = {
        "activeDeadlineSeconds": 600,
        "priorityClassName": "high",
        "runtimeClassName": "sandbox",
        "affinity": apart(namespaces=["other"]),
        "resources": by_field(rng, ("cpu", "memory"), ("requests", "limits"), 0.5, least=6),
    }
    return deployment(
        5, **pod, **{field: value for field, value in extras.items() if value and rng.random() < 0.25}
    )


def draw_limits(rng):
    items = [
        by_field(rng, rng.sample([*AMOUNTS], 2), ("min", "defaultRequest", "default", "max"), 0.3, least=1)
    ]
    if rng.random() < 0.2:
        items[0]["maxLimitRequestRatio"] = {"cpu": rng.choice(("1", "1100m", "2", "5"))}
    if rng.random() < 0.3:
        items.append(
            {"type": "Pod", **by_field(rng, rng.sample([*AMOUNTS], 1), ("min", "max"), 0.6, least=3)}
        )
    return limits(*items)


def draw_quota(rng, name):
    if rng.random() < 0.15:
        return quota({"pods": "3"}, name, scopes=["BestEffort"])
    scoped = rng.choice(SCOPES) if rng.random() < 0.5 else {}
    names = [each for each in CAPS if not (scoped and "storage" in each)]
    return quota({each: rng.choice(CAPS[each]) for each in rng.sample(names, 2)}, name, **scoped)


def draw(rng, api):
    """A workload and its neighbours, each of which the API server accepts by itself."""
    while True:
        workload = draw_workload(rng)
        others = [draw_limits(rng) for _ in range(rng.random() < 0.45)]
        others += [draw_quota(rng, f"quota-{index}") for index in range(rng.choice((1, 1, 2)))]
        probes = pod_of(workload, "probe"), *others
        if can_be_stored(workload) and all(api.create(each, dry_run=True).ok for each in probes):
            return workload, others


@pytest.mark.parametrize(("seed", "count"), [(1, 60), pytest.param(2, 600, marks=pytest.mark.soak)])
def test_check_agrees_with_the_api_server(real, check, seed, count):
    rng = random.Random(seed)
    prepare(real, [limits({})])  # Drawing needs the classes and the default namespace's account.
    cases = [draw(rng, real.api) for _ in range(count)]
    answers, wrong = Counter(), []
    for namespace, (workload, others) in zip(prepare(real, *(each for _, each in cases)), cases, strict=True):
        answer = admit(real, namespace, workload)
        answers[answer[1], 0 < answer[0] < 5] += 1
        if (ours := predicted(check, workload, *others, *CLASSES)) != answer:
            wrong.append(
                (ours, answer, workload["spec"]["template"]["spec"], [each["spec"] for each in others])
            )
    assert wrong == []
    assert len(answers) == 4 and min(answers.values()) >= count // 20, answers
