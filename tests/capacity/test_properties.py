"""The fast arithmetic against the plain versions."""

from collections import Counter
from contextlib import suppress
from fractions import Fraction

import click
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.capacity import plain
from tests.capacity.build import asking, estimated, shunning, workload
from tests.rules.strategies import any_case, scrambled
from webhook.capacity.balancers import Unplaceable
from webhook.capacity.placement import Share, by_priority, by_proportion
from webhook.estimate import text_output
from webhook.estimate.forecast import forecast
from webhook.estimate.inventory import Inventory
from webhook.estimate.node_option import parse_node
from webhook.estimate.packing import Group, Run, pack
from webhook.kube.kinds import Kind
from webhook.kube.nodes import NodeShape
from webhook.kube.quantity import NANO, format_amount, parse_quantity, scheduler_units
from webhook.kube.values import INT32_MAX

thorough = settings(max_examples=150)
names = st.sampled_from(["a", "B", "t10", "t2", "z", "é", "\uff5e", "\U0001f600"])
weights = st.integers(-1, 6) | st.integers(0, INT32_MAX) | st.integers(INT32_MAX - 3, INT32_MAX)


@st.composite
def shares(draw):
    low, total = draw(st.integers(0, 10)), draw(st.integers(0, 30))
    high = min(low + draw(st.integers(0, 40) | st.just(10**9)), INT32_MAX)
    return Share(low, high, draw(weights), total, draw(st.just(0) | st.integers(0, total)))


targets = st.dictionaries(names, shares(), min_size=1, max_size=6)


@thorough
@given(st.integers(0, 300), targets)
def test_proportional_placement(replicas, targets):
    assert by_proportion(replicas, targets) == plain.place_by_proportion(replicas, targets)


@thorough
@given(st.integers(0, 300), targets, st.data())
def test_priority_placement(replicas, targets, data):
    order = data.draw(st.lists(st.sampled_from(list(targets)), unique=True))
    assert by_priority(replicas, targets, order) == plain.place_by_priority(replicas, targets, order)


@thorough
@given(st.integers(0, INT32_MAX - 200), st.integers(0, 200), targets)
def test_the_last_of_billions_go_where_the_loop_puts_them(replicas, more, targets):
    """Up here, distinct fractions round to one float. The loop goes on from the fast result."""
    healthy = {name: share._replace(stuck=0) for name, share in targets.items()}
    start = by_proportion(replicas, healthy).replicas
    resumed = {name: share._replace(low=start[name]) for name, share in healthy.items()}
    total = sum(start.values()) + more
    assert by_proportion(total, healthy) == plain.place_by_proportion(total, resumed)


amounts = st.fixed_dictionaries(
    {"pods": st.just(1)},
    optional={"cpu": st.integers(1, 13), "memory": st.integers(1, 22), "gpu": st.integers(1, 3)},
)
rooms = st.fixed_dictionaries(
    {
        "cpu": st.integers(1, 12),
        "memory": st.integers(1, 20),
        "pods": st.integers(0, 9),
        "gpu": st.integers(0, 4),
    }
)


@thorough
@given(st.lists(st.tuples(st.integers(0, 25), amounts), max_size=7), rooms, st.lists(rooms, max_size=3))
def test_packing_fills_each_node_as_one_pod_at_a_time_does(groups, room, existing):
    shape = NodeShape("any", {})
    runs = [*(Run(1, shape, free) for free in existing), Run(10**6, shape, room)]
    left = pack([Group(*group) for group in groups], runs, room)
    nodes, left_out = plain.first_fit_decreasing(groups, room, existing)

    expected = []
    for start, pods in zip([*existing, *[room] * len(nodes)], nodes, strict=False):
        used = sum((Counter(groups[index][1]) for index in pods), Counter())
        expected.append({name: size - used[name] for name, size in start.items()})
    assert left == left_out
    assert [run.free for run in runs[:-1] for _ in range(run.count)] == expected


apps = st.fixed_dictionaries(
    {
        "replicas": st.integers(0, 12),
        "cpu": st.integers(0, 9),
        "memory": st.integers(0, 17),
        "port": st.sampled_from([None, None, 80, 81]),
        "shuns": st.none() | st.integers(0, 4),
    }
)


@thorough
@given(st.lists(apps, max_size=5), st.integers(0, 4))
def test_an_estimate_with_ports_and_anti_affinity(apps, upcoming):
    def clash(one, other):
        same_port = apps[one]["port"] and apps[one]["port"] == apps[other]["port"]
        return same_port or apps[one]["shuns"] == other or apps[other]["shuns"] == one

    bodies, groups = [], []
    for index, app in enumerate(apps):
        pod = asking(app["cpu"], app["memory"], app["port"], affinity=shunning(f"app-{app['shuns']}"))
        bodies.append(workload(f"app-{index}", pod, replicas=app["replicas"]))
        groups.append((app["replicas"], {"cpu": app["cpu"], "memory": app["memory"], "pods": 1}))
    nodes, left_out = plain.first_fit_decreasing(groups, {"cpu": 8, "memory": 16, "pods": 6}, clash=clash)

    (estimate,) = estimated(*bodies, node="cpu=8,memory=16,pods=6", upcoming=upcoming)["estimates"]
    assert estimate["lowerBound"] <= estimate["nodes"] == max(0, len(nodes) - upcoming)
    assert {each["name"]: each["pods"] for each in estimate["unschedulable"]} == {
        f"app-{index}": pods for index, pods in enumerate(left_out) if pods
    }


@given(
    st.integers(0, 10**6),
    st.integers(0, 999),
    st.sampled_from([("m", Fraction(1, 1000)), ("Ki", 1024), ("e3", 1000)]),
)
def test_quantities_are_exact(whole, thousandths, unit):
    suffix, factor = unit
    assert (
        parse_quantity(f"{whole}.{thousandths:03}{suffix}")
        == (whole + Fraction(thousandths, 1000)) * factor * NANO
    )


@given(st.sampled_from(["cpu", "memory"]), st.integers(0, 2**20), st.sampled_from([1, 1000, 2**10, 2**30]))
def test_a_printed_amount_reads_back(resource, count, unit):
    assert scheduler_units(resource, parse_quantity(format_amount(resource, count * unit))) == count * unit


@thorough
@given(scrambled(any_case()))
def test_arbitrary_json_gets_a_printable_estimate(case):
    inventory = Inventory()
    with suppress(Unplaceable):
        inventory.add(Kind.of(case.object["apiVersion"], case.object["kind"]), "default", case.object)
    lines = text_output.render(forecast(inventory, [parse_node("cpu=4,memory=16Gi")], 1, []))
    assert all(click.unstyle(line).removesuffix("\n").isprintable() for line in lines)
