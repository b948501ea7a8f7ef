"""Fixture objects with arbitrary JSON put into their fields."""

import copy
from dataclasses import replace

from hypothesis import strategies as st

from tests.rules.cases import ALL_CASES, CASES, CONFIGS, changed

# Values that random JSON would seldom hit, and that have each broken some parser.
AWKWARD = [
    *(None, True, False, 0, -1, 2.0, 0.5, 2**31, 2**63, -(2**63) - 1, 10**30, 1e308),
    *("", "5", "50%", "50%\n", "\u0665%", "9" * 5000 + "%", "1e999999999", "/", "a/b~c", "\x00\x1b[2J"),
    *([], [None], [[]], [{}], {}, {"": None}),
]

json_values = st.sampled_from(AWKWARD) | st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=8), inner, max_size=3),
    max_leaves=5,
)


def fields(value, path=()):
    """The path of every value inside `value`."""
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield (*path, key)
        yield from fields(child, (*path, key))


def with_field(body, path, value):
    result = parent = copy.deepcopy(body)
    for step in path[:-1]:
        parent = parent[step]
    parent[path[-1]] = copy.deepcopy(value)
    return result


def editable(body):
    """Every field but the two that the API server routes by."""
    return [path for path in fields(body) if path not in {("apiVersion",), ("kind",)}]


@st.composite
def _scrambled(draw, body, most_edits):
    for _ in range(draw(st.integers(0, most_edits))):
        body = with_field(body, draw(st.sampled_from(editable(body))), draw(json_values))
    return body


@st.composite
def scrambled(draw, cases):
    """One of `cases` with a few fields replaced, in its object, its old object and its neighbours."""
    case = draw(cases)
    old = None if case.old is None else draw(_scrambled(case.old, 2))
    beside = case.beside and tuple(draw(_scrambled(body, 1)) for body in case.beside)
    return replace(case, object=draw(_scrambled(case.object, 3)), old=old, beside=beside)


@st.composite
def any_case(draw):
    """A rule first, or the rule with the most fixtures would crowd out the others."""
    case = draw(st.sampled_from(draw(st.sampled_from(list(_BY_RULE.values())))))
    if case.beside is not None:  # Its own config is the one under which it can be denied.
        return case
    return replace(case, config=draw(st.sampled_from([name for name in CONFIGS if name != "all-off"])))


@st.composite
def fixable_case(draw):
    """A case that expects a fix, with other numbers where the fix depends on them."""
    case = draw(st.sampled_from(_FIXED))
    if case.rule == "job-parallelism":
        completions = draw(st.integers(1, 2**30))
        changes = {
            "spec.completions": completions,
            "spec.parallelism": completions + draw(st.integers(1, 2**29)),
        }
    elif case.rule == "balancer-percent":
        share, (one, other) = (
            draw(st.integers(0, 100)),
            draw(st.lists(st.text(), min_size=2, max_size=2, unique=True)),
        )
        changes = {"spec.policy.proportions.targetProportions": {one: f"{share}%", other: f"{100 - share}%"}}
    else:
        changes = {}
    return replace(case, object=changed(case.object, changes), old=None)


# With neighbours, the engine can also run the rules that belong to `check` or `audit`.
JUDGED = [case for case in ALL_CASES if case.needs is None or case.beside is not None]
_BY_RULE = {rule: [case for case in JUDGED if case.rule == rule] for rule in sorted({c.rule for c in JUDGED})}
_FIXED = [case for case in CASES if case.patched != case.object]
