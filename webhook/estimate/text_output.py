"""A forecast for people."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence, Sized
from itertools import chain

import click

from webhook.estimate.demand import Name, Note
from webhook.estimate.estimation import KEPT_APART, Estimate
from webhook.estimate.forecast import Forecast, Row, Total, quantities
from webhook.estimate.inventory import REPEATED
from webhook.estimate.scaling import Split
from webhook.kube.quantity import format_amount
from webhook.kube.values import divide_up
from webhook.output.report import passed_over_line
from webhook.output.table import table
from webhook.text import counted, plain, printable

_BAR_WIDTH = 30
_MOST_NAMED = 5
# Of a table. The JSON output has them all.
_MOST_ROWS = 20
# The parts of a template's path that do not tell it from the object's others.
_AROUND_A_TEMPLATE = re.compile(r"^spec\.|(?<!^spec)(\.template)?(\.spec)?\.template$")


def render(forecast: Forecast) -> Iterator[str]:
    """With colour codes, for the writer to keep or strip."""
    ranked = sorted(forecast.estimates, key=_rank)
    shown = forecast.estimates if len(ranked) <= _MOST_NAMED else ranked[:_MOST_NAMED]
    sections = [
        chain(_answer(forecast, ranked), _caveats(forecast, ranked)),
        _workloads(forecast),
        _totals(forecast.totals),
        *map(_split, forecast.splits[:_MOST_NAMED]),
        _left_out(forecast.splits[_MOST_NAMED:], "Balancer"),
        *(_estimate(estimate, forecast.has_cluster) for estimate in shown),
        _left_out(ranked[_MOST_NAMED:], "shape"),
        _notes(forecast.notes),
        filter(None, [passed_over_line(forecast.passed_over)]),
    ]
    for index, lines in enumerate(filter(None, map(list, sections))):
        yield from (f"{line}\n" for line in ([""] if index else []) + lines)


def _rank(estimate: Estimate) -> tuple[int, ...]:
    """The best shape leaves the fewest pods out, and then needs the fewest nodes."""
    left_out = (estimate.unschedulable, estimate.unschedulable_at_most)
    return *(sum(one.pods for one in each) for each in left_out), estimate.nodes, estimate.nodes_at_most


def _answer(forecast: Forecast, ranked: Sequence[Estimate]) -> Iterator[str]:
    if ranked and forecast.rows:
        best = ranked[0]
        answer = f"You need {_nodes(best, forecast.has_cluster)} of shape {plain(best.shape)}"
        answer += f", the best of {len(ranked):,}" if len(ranked) > 1 else ""
        if best.nodes_at_most > best.nodes:
            answer += f", and {best.nodes_at_most:,} with every autoscaler at its maximum"
        yield click.style(f"{answer}.", bold=True)
    elif forecast.rows:
        pods = sum(total.now["pods"] for total in forecast.totals)
        most = sum(total.at_most["pods"] for total in forecast.totals)
        grown = f", and {most:,} with every autoscaler at its maximum" if most > pods else ""
        yield click.style(
            f"You need room for {counted(pods, 'pod')}{grown}. To count nodes, give --node.", bold=True
        )
    if size := forecast.cluster:
        yield f"The cluster has {counted(size.nodes, 'node')}; {size.fewest:,} would hold today's pods."


def _caveats(forecast: Forecast, ranked: Sequence[Estimate]) -> Iterator[str]:
    """What a reader must know before trusting the answer."""
    if repeated := [note.about for note in forecast.notes if note.what == REPEATED and note.about]:
        label = click.style("Counted once:", fg="yellow", bold=True)
        yield f"{label} only the last of several objects with the same name, for {_some(repeated)}"
    for demand, pods, reason in forecast.refused[:_MOST_NAMED]:
        label = click.style("Cannot be created:", fg="red", bold=True)
        which = "its pods" if demand.wanted.per_node else counted(pods, "pod")
        yield f"{label} {demand.name}, {which}: {reason}"
    yield from _left_out(forecast.refused[_MOST_NAMED:], "such workload")
    stranded = {*forecast.stranded, *forecast.stranded_at_most}
    left_out = (*ranked[0].unschedulable, *ranked[0].unschedulable_at_most) if ranked else ()
    elsewhere = [each.demand.name for each in left_out if each.demand.name not in stranded]
    held = [each.demand.name for each in forecast.refused_at_most if not each.demand.refused]
    for label, colour, names in (
        ("Fits no shape:", "red", forecast.stranded),
        ("Fits no shape once it scales up:", "red", forecast.stranded_at_most),
        ("Not in that count, as it needs another shape:", "yellow", elsewhere),
        ("Kept below its maximum by a quota or LimitRange:", "yellow", held),
    ):
        if names:
            yield f"{click.style(label, fg=colour, bold=True)} {_some([*dict.fromkeys(names)])}"
    if forecast.errors:
        yield f"This estimate is incomplete: {counted(len(forecast.errors), 'error')} in the input."


def _workloads(forecast: Forecast) -> Iterator[str]:
    rows = [row for row in forecast.rows if row.pending or not forecast.has_cluster]
    settled = len(forecast.rows) - len(rows)
    if len(rows) > _MOST_ROWS:
        rows.sort(key=lambda row: (row.pending * row.requests.get("cpu", 0), row.pending), reverse=True)
    counts = ["REPLICAS", "PENDING"] if forecast.has_cluster else ["REPLICAS"]
    if shown := rows[:_MOST_ROWS]:
        header = ["KIND", "NAMESPACE", "NAME", *counts, "CPU", "MEMORY", ""]
        header[-1] = "OTHER" if any(row.requests.keys() - {"cpu", "memory", "pods"} for row in shown) else ""
        yield from _titled(
            [header, *(_cells(row, forecast.has_cluster) for row in shown)], range(3, len(header) - 1)
        )
    yield from _left_out(rows[_MOST_ROWS:], "smaller workload")
    if settled:
        yield f"Not shown: {counted(settled, 'workload')} with no pod to place."
    if not (forecast.rows or forecast.errors):
        yield "No workload found."


def _cells(row: Row, has_cluster: bool) -> list[str]:
    counts = [f"{row.replicas:,}", f"{row.pending:,}"] if has_cluster else [f"{row.replicas:,}"]
    if row.per_node:
        counts[0] = f"(1 a node) {counts[0]}"
    elif row.most is not None and row.most > row.replicas:
        counts[0] += f" to {row.most:,}"
    others = quantities(row.requests)
    basics = [others.pop(name, "-") for name in ("cpu", "memory")]
    kind, namespace, name = map(plain, (row.name.kind.name, row.name.namespace, row.name.name))
    name += f" ({_AROUND_A_TEMPLATE.sub('', row.template)})" if row.template else ""
    return [
        kind,
        namespace,
        name,
        *counts,
        *basics,
        ", ".join(f"{plain(key)}={size}" for key, size in others.items()),
    ]


def _totals(totals: Sequence[Total]) -> Iterator[str]:
    if len(totals) < 2:
        return
    largest = sorted(totals, key=lambda total: total.now["cpu"], reverse=True)
    rows = [
        [plain(namespace), f"{now['pods']:,}", *(_rounded(name, now[name]) for name in ("cpu", "memory"))]
        for namespace, now, _ in largest[: _MOST_ROWS // 2]
    ]
    yield from _titled([["NAMESPACE", "PODS", "CPU", "MEMORY"], *rows], (1, 2, 3))
    yield from _left_out(largest[_MOST_ROWS // 2 :], "smaller namespace")


def _left_out(rest: Sized, noun: str) -> Iterator[str]:
    if len(rest):
        yield f"Not shown: {counted(len(rest), noun)}; -o json has all."


def _nodes(estimate: Estimate, has_cluster: bool) -> str:
    nodes = counted(estimate.nodes, "more node" if has_cluster or estimate.upcoming else "node")
    return f"{nodes} beyond {estimate.upcoming:,} upcoming" if estimate.upcoming else nodes


def _titled(rows: Sequence[Sequence[str]], right: Container[int]) -> Iterator[str]:
    title, *lines = table(rows, right)
    yield click.style(title, bold=True)
    yield from lines


def _split(split: Split) -> Iterator[str]:
    balancer, (placed, missing, overflow) = split.balancer, split.placement
    policy = "in proportion" if balancer.order is None else "by priority"
    yield click.style(f"{split.name}: {counted(balancer.replicas, 'replica')} {policy}", bold=True)
    rows = []
    for target, pods in placed.items():
        (kind, workload), stuck = balancer.workloads[target], balancer.shares[target].stuck
        remark = f"{counted(stuck, 'pod')} stuck" if stuck else ""
        rows.append(["", plain(target), f"{pods:,}", f"{plain(kind.name)} {plain(workload)}", remark])
    yield from table(rows, right=(2,))
    if missing:
        yield click.style(
            f"  missing {missing:,}: the minimums add up to more than the replicas", fg="yellow"
        )
    if overflow:
        yield click.style(f"  overflow {overflow:,}: no target takes these replicas", fg="yellow")


def _estimate(estimate: Estimate, has_cluster: bool) -> Iterator[str]:
    nodes = _nodes(estimate, has_cluster)
    title = f"Shape {plain(estimate.shape)}: {nodes} (lower bound {estimate.lower_bound:,})"
    yield click.style(title, bold=True)
    if has_cluster:
        existing = counted(estimate.pods_on_existing, "pod")
        yield f"  {existing} on existing nodes, {estimate.pods_on_new:,} on new ones"
    rows = [
        [
            "",
            plain(name),
            f"[{('#' * divide_up(_BAR_WIDTH * requested, allocatable)).ljust(_BAR_WIDTH, '-')}]",
            f"{100 * requested // allocatable}%",
            f"{_rounded(name, requested)} of {_rounded(name, allocatable)}",
            click.style("<- binds", fg="yellow") if name == estimate.binds else "",
        ]
        for name, (requested, allocatable) in estimate.fill.items()
    ]
    yield from table(rows, right=(3,))
    if estimate.binds == KEPT_APART:
        yield click.style(f"  No resource binds: {KEPT_APART} keep pods apart.", fg="yellow")
    now = {each.demand for each in estimate.unschedulable}
    left_out = [
        *estimate.unschedulable,
        *(each for each in estimate.unschedulable_at_most if each.demand not in now),
    ]
    for demand, pods, reason in left_out[:_MOST_NAMED]:
        which = counted(pods, "pod") + ("" if demand in now else " at its maximum")
        yield f"  {click.style('unschedulable', fg='red')} {demand.name}, {which}: {reason}"
    yield from (f"  {line}" for line in _left_out(left_out[_MOST_NAMED:], "unschedulable workload"))


def _rounded(resource: str, amount: int) -> str:
    """For the label of a bar: the exact quantity if it is short, else a rounded one."""
    exact = format_amount(resource, amount)
    if len(exact) < 7:
        return exact
    if resource == "cpu":
        return f"{amount / 1000:,.1f}"
    if resource == "pods" or "/" in resource:
        return f"{amount:,}"
    return f"{amount / 2**30:,.1f}Gi" if amount >> 30 else f"{amount / 2**20:,.1f}Mi"


def _notes(notes: Sequence[Note]) -> Iterator[str]:
    about: dict[str, list[Name]] = defaultdict(list)
    for note in notes:
        about[note.what] += [note.about] if note.about else []
    if about:
        yield click.style("Not modelled:", bold=True)
    for what, names in about.items():
        yield f"  {printable(what)}: {_some(names)}" if names else f"  {printable(what)}"


def _some(names: Sequence[Name]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(map(str, names[:_MOST_NAMED])) + (f" and {rest:,} more" if rest > 0 else "")
