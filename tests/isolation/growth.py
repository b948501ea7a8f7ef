"""Objects with one field grown: each list, map and string that a rule declares, or that lies below one.

The fixtures of the rules give the objects, and a declared field that no fixture has is made up from its
type. So a new rule is searched as soon as it is registered.
"""

import copy
from itertools import cycle, islice
from typing import NamedTuple

from tests.isolation.peers import compact
from tests.rules.cases import ALL_CASES
from tests.rules.strategies import fields
from webhook.config import Config
from webhook.engine import Plan
from webhook.kube.kinds import EVERY_KIND, Kind
from webhook.kube.schema import BOOLEAN, INTEGER, QUANTITY, MapOf, trimmed
from webhook.rules.model import Stage
from webhook.rules.registry import RULES_BY_ID

PLAN = Plan.of(Config())
# Keys whose values must differ among a list's items, or the API server refuses it or rules see one item.
_IDENTIFYING = ("name", "key", "uid", "topologyKey")


class Probe(NamedTuple):
    subject: dict
    neighbours: tuple
    # The neighbour to grow, or None for the subject.
    which: int | None
    # It has the field.
    seed: dict
    path: tuple

    def __str__(self):
        role = "subject" if self.which is None else f"beside a {self.subject['kind']},"
        return f"{role} {self.seed['kind']} {'.'.join(map(str, self.path))}"

    def grown(self, size=None):
        """The seed with ten times the field, or with about `size` bytes of it."""
        result = parent = copy.deepcopy(self.seed)
        for step in self.path[:-1]:
            parent = parent[step]
        value = parent[self.path[-1]]
        times = 10 if size is None else max(1, size * 1000 // len(compact(_repeated(value, 1000))))
        while size and times > 1 and len(compact(larger := _repeated(value, times))) > size:
            times = times * size // len(compact(larger)) * 99 // 100
        parent[self.path[-1]] = _repeated(value, times) if not size or times <= 1 else larger
        return result


def _repeated(value, times):
    if isinstance(value, str):
        return value * times
    if isinstance(value, dict):
        items = islice(cycle(value.items()), len(value) * (times - 1))
        return value | {f"{key}{number}": item for number, (key, item) in enumerate(items)}
    return value + [_another(item, at) for at, item in enumerate(value * (times - 1))]


def _another(item, number):
    if isinstance(item, dict):
        return item | {key: _another(item[key], number) for key in _IDENTIFYING if key in item}
    return f"{item}{number}" if isinstance(item, str) else item


def _completed(value, schema):
    """With something in every field of the schema."""
    if isinstance(schema, dict) and isinstance(value, dict | None):
        given = value or {}
        return given | {key: _completed(given.get(key), inner) for key, inner in schema.items()}
    if isinstance(schema, list) and isinstance(value, list | None):
        first, *rest = value or [None]
        return [_completed(first, schema[0]), *rest]
    if value not in (None, {}):
        return value
    if isinstance(schema, MapOf):
        return {"example.com/a": _completed(None, schema.values)}
    return {BOOLEAN: False, INTEGER: 1, QUANTITY: "1"}.get(schema, "a")


def _growable(body, schema):
    read = trimmed(body, schema)
    for path in fields(read):
        value = read
        for step in path:
            value = value[step]
        if value and isinstance(value, str | list | dict) and path not in (("metadata",), ("spec",)):
            yield path


def _kind(body):
    return Kind.of(body["apiVersion"], body["kind"])


def _cases():
    """Those with a fault first, as they take a rule furthest."""
    cases = (case for case in ALL_CASES if Stage.ADMISSION in RULES_BY_ID[case.rule].stages)
    return sorted(
        cases, key=lambda case: (case.refused is not None, not case.expected, -len(case.beside or ()))
    )


def pairs():
    """For each kind of subject and each kind beside it, a case and that neighbour."""
    found = {}
    for case in _cases():
        for body in case.beside or ():
            found.setdefault((case.object["kind"], body["kind"]), (case, body))
    return found


def probes():
    """Each field that a fixture has, once, and then the declared fields that none has."""
    as_neighbours, seen = PLAN.needs(Stage.ADMISSION).fields, set()
    for is_made_up in (False, True):
        for case in _cases():
            neighbours = case.beside or ()
            for which, body in ((None, case.object), *enumerate(neighbours)):
                kind = _kind(body)
                declared = PLAN.decoded if which is None else as_neighbours
                schema = declared.get(kind) or declared.get(EVERY_KIND, {})
                seed = _completed(body, schema) if is_made_up else body
                # Every kind of workload has the same pod fields.
                family = "workload" if kind in PLAN.workload_kinds else kind
                for path in _growable(seed, schema):
                    keys = tuple(step for step in path if isinstance(step, str))
                    name = (which is None, family if keys[0] == "spec" else "", keys[-3:], type(path[-1]))
                    if name not in seen:
                        seen.add(name)
                        # Made-up values can spoil the rest of the object, so only this one is added.
                        alone = _with_only(body, seed, path) if is_made_up else body
                        yield Probe(case.object, neighbours, which, alone, path)


def _with_only(body, completed, path):
    if not path or type(body) is not type(completed) or body == []:
        return completed
    result = copy.copy(body)
    inner = (
        body.get(path[0], {} if isinstance(completed[path[0]], dict) else None)
        if isinstance(body, dict)
        else body[path[0]]
    )
    result[path[0]] = _with_only(inner, completed[path[0]], path[1:])
    return result
