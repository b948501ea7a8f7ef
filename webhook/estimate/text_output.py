"""A forecast for people."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence

import click

from webhook.estimate.demand import Name, Note
from webhook.estimate.estimation import KEPT_APART, Estimate
from webhook.estimate.forecast import Forecast, Row
from webhook.estimate.inventory import Split
from webhook.kube.quantity import format_amount
from webhook.text import counted, plain, printable

_BAR_WIDTH = 30
_MOST_NAMED = 5


def render(forecast: Forecast) -> Iterator[str]:
    """With colour codes, for the writer to keep or strip."""
    sections = [
        _workloads(forecast),
        *map(_split, forecast.splits),
        *(_estimate(estimate, forecast.has_cluster) for estimate in forecast.estimates),
        _notes(forecast.notes),
        _ending(forecast),
    ]
    for index, lines in enumerate(filter(None, map(list, sections))):
        yield from (f"{line}\n" for line in ([""] if index else []) + lines)


def _workloads(forecast: Forecast) -> Iterator[str]:
    rows = [row for row in forecast.rows if row.pending or not forecast.has_cluster]
    counts = ["REPLICAS", "PENDING"] if forecast.has_cluster else ["REPLICAS"]
    if rows:
        header = ["KIND", "NAMESPACE", "NAME", *counts, "CPU", "MEMORY", ""]
        header[-1] = "OTHER" if any(row.requests.keys() - {"cpu", "memory"} for row in rows) else ""
        cells = [_cells(row, forecast.has_cluster) for row in rows]
        title, *lines = _table([header, *cells], right=range(3, len(header) - 1))
        yield click.style(title, bold=True)
        yield from lines
    if settled := len(forecast.rows) - len(rows):
        yield f"Not shown: {counted(settled, 'workload')} with no pod to place."
    if not (forecast.rows or forecast.errors):
        yield "No workload found."


def _cells(row: Row, has_cluster: bool) -> list[str]:
    counts = [f"{row.replicas:,}", f"{row.pending:,}"] if has_cluster else [f"{row.replicas:,}"]
    if row.per_node:
        counts[0] = f"(1 a node) {counts[0]}"
    others = dict(row.requests)
    basics = [others.pop(name, "-") for name in ("cpu", "memory")]
    names = map(plain, (row.name.kind.name, row.name.namespace, row.name.name))
    return [*names, *counts, *basics, ", ".join(f"{plain(name)}={size}" for name, size in others.items())]


def _split(split: Split) -> Iterator[str]:
    balancer, (placed, missing, overflow) = split.balancer, split.placement
    policy = "in proportion" if balancer.order is None else "by priority"
    yield click.style(f"{split.name}: {counted(balancer.replicas, 'replica')} {policy}", bold=True)
    rows = []
    for target, pods in placed.items():
        (kind, workload), stuck = balancer.workloads[target], balancer.shares[target].stuck
        remark = f"{counted(stuck, 'pod')} stuck" if stuck else ""
        rows.append(["", plain(target), f"{pods:,}", f"{plain(kind.name)} {plain(workload)}", remark])
    yield from _table(rows, right=(2,))
    if missing:
        yield click.style(
            f"  missing {missing:,}: the minimums add up to more than the replicas", fg="yellow"
        )
    if overflow:
        yield click.style(f"  overflow {overflow:,}: no target takes these replicas", fg="yellow")


def _estimate(estimate: Estimate, has_cluster: bool) -> Iterator[str]:
    nodes = counted(estimate.nodes, "more node" if has_cluster or estimate.upcoming else "node")
    beyond = f" beyond {estimate.upcoming:,} upcoming" if estimate.upcoming else ""
    title = f"Shape {plain(estimate.shape)}: {nodes}{beyond} (lower bound {estimate.lower_bound:,})"
    yield click.style(title, bold=True)
    if has_cluster:
        existing = counted(estimate.pods_on_existing, "pod")
        yield f"  {existing} on existing nodes, {estimate.pods_on_new:,} on new ones"
    rows = [
        [
            "",
            plain(name),
            f"[{('#' * -(-_BAR_WIDTH * requested // allocatable)).ljust(_BAR_WIDTH, '-')}]",
            f"{100 * requested // allocatable}%",
            f"{_rounded(name, requested)} of {_rounded(name, allocatable)}",
            click.style("<- binds", fg="yellow") if name == estimate.binds else "",
        ]
        for name, (requested, allocatable) in estimate.fill.items()
    ]
    yield from _table(rows, right=(3,))
    if estimate.binds == KEPT_APART:
        yield click.style(f"  No resource binds: {KEPT_APART} keep pods apart.", fg="yellow")
    for demand, pods, reason in estimate.unschedulable:
        yield f"  {click.style('unschedulable', fg='red')} {demand.name}, {counted(pods, 'pod')}: {reason}"


def _rounded(resource: str, amount: int) -> str:
    """A sum is seldom a short quantity, and a bar needs no more than its size."""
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


def _ending(forecast: Forecast) -> Iterator[str]:
    if forecast.stranded:
        yield f"{click.style('Fits no shape:', fg='red', bold=True)} {_some(forecast.stranded)}"
    if forecast.errors:
        yield f"This estimate is incomplete: {counted(len(forecast.errors), 'error')} in the input."


def _some(names: Sequence[Name]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(map(str, names[:_MOST_NAMED])) + (f" and {rest:,} more" if rest > 0 else "")


def _table(rows: Sequence[Sequence[str]], right: Container[int]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.rjust(widths[index]) if index in right else cell.ljust(widths[index])
            for index, cell in enumerate(row)
        )
        yield "  ".join(cells).rstrip()
