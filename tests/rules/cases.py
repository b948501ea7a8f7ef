"""The rule fixtures as plain objects, for every replay.

`fixtures/RULE.yaml` has a list of `cases`, a default `base`, and perhaps defaults for `needs`, `config`
and `beside`. Other keys at its top only hold anchors.
A case has a `name`, and any of:

    base       an object of bases.yaml. It is named "subject"
    example    `bad`: in place of a base, the rule's own example with its neighbours. One case must have it
    object     changes to the base, in order, as {dotted.path.0: value}; null removes. `owners` is short for
               metadata.ownerReferences, and `is: NAME` in an entry stands for an owner of owners.yaml
    old        other changes to the base, giving the stored object. The case is then an UPDATE
    config     a name in configs.yaml. Also `user`, `groups`, `namespace` and the field `manager`
    each       {variable: [values]}: one case for each combination, with $variable filled in
    version    the one Kruise version to use, in place of both
    expect     {"OUTCOME PATH": words that the message holds}; "OUTCOME PATH [RULE]" names another rule.
               `held` is silence at admission, and in `check` and `audit` a finding by the rule's mode
    beside     the stored objects around it, each a `base` and changes, named "web" unless it says otherwise.
               They are all that the namespace holds, so `[]` is an empty one. In their `owners`,
               `is: subject` is the object. On the real API server all cases share the cluster-scoped
               ones, so give those names of their own, and list no Nodes
    at_rest    what `check --complete` and `audit` find, where that is not `expect`: admission is lenient,
               and tells a neighbour's fault at the write that causes it. "OUTCOME Kind/name:PATH" is a
               finding on a neighbour. Other neighbours are compared only if nothing is expected
    patched    what the fixes change, written like `object`. Nothing else may change
    refused    words of the API server's own refusal, which comes before the validating webhook
    needs      `cluster`: the verdict takes lookups, so only the real API server replays it
               `nodes`: its neighbours include Nodes, so only the engine replays it
               `check`: the rule runs only on files
               `audit`: the object is stored, with its status, and audited.
    unread     the update changes nothing that rules read, so the registration may keep it from us

Only findings of the file's rule, and of those that `expect` names, are compared. So a new rule disturbs no
fixture, unless it denies what a case expects to be allowed.
"""

import copy
import itertools
import re
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml

from webhook.config_file.reading import parse_config
from webhook.kube.discovery import IS_NAMESPACED
from webhook.kube.kinds import Kind
from webhook.rules.registry import RULES_BY_ID

HERE = Path(__file__).parent
EXAMPLES_DIR = HERE.parents[1] / "webhook" / "rules" / "examples"

NAMESPACE = "fixtures"
# Stands for the uid of the object under test, as owners.yaml's do for the owners.
SUBJECT_UID = "00000000-0000-4000-8000-00000000000f"

_KRUISE_VERSIONS = ("v1alpha1", "v1beta1")
_NEEDS = (None, "cluster", "nodes", "check", "audit")
_VARIABLE = re.compile(r"\$(\w+)")
_EXPECTATION = re.compile(r"(deny|warn|fix|held) (\S+)(?: \[([a-z-]+)\])?")


def _load(file):
    return yaml.load(file.read_bytes(), yaml.CSafeLoader)


BASES = _load(HERE / "bases.yaml")
CONFIGS = _load(HERE / "configs.yaml")
OWNERS = _load(HERE / "owners.yaml")


@dataclass(frozen=True)
class Expected:
    rule: str
    outcome: str
    path: str
    words: tuple[str, ...]


@dataclass(frozen=True)
class Case:
    rule: str
    name: str
    object: dict = field(repr=False)
    old: dict | None = field(repr=False)
    patched: dict = field(repr=False)  # the whole object, after the fixes
    namespace: str  # empty for a cluster-scoped object
    config: str
    user: str
    groups: tuple[str, ...]
    manager: str
    expected: tuple[Expected, ...]
    refused: str | None
    unread: bool
    example: str | None
    needs: str | None
    beside: tuple[dict, ...] | None = field(repr=False)  # None if the case says nothing of other objects
    at_rest: tuple[Expected, ...] | None

    def __str__(self):
        return f"{self.rule}: {self.name}"

    @property
    def allowed(self):
        return all(expected.outcome != "deny" for expected in self.expected)

    def compares(self, rule):
        """Whether findings of `rule` count. A good example must be free of all that it can answer for."""
        if self.example == "good" and (self.beside is not None or not RULES_BY_ID[rule].spans_objects):
            return True
        return rule in {self.rule, *(expected.rule for expected in self.expected)}

    @property
    def is_plain_create(self):
        """Neither a file nor an audit has a stored version or a requester."""
        return self.old is None and (self.user, self.groups) == ("alice", ())

    def from_a_file(self):
        """The case as `check` sees it, which denies the Balancer percentages that admission would fix."""
        if self.at_rest is not None:
            return replace(self, expected=self.at_rest)
        expected = (replace(found, outcome=self._outcome_at_rest(found)) for found in self.expected)
        return replace(self, expected=tuple(expected))

    def _outcome_at_rest(self, found):
        if found.outcome == "held":
            return str(parse_config(config_text(self.config), self.config).mode(RULES_BY_ID[found.rule]))
        return "deny" if (found.rule, found.outcome) == ("balancer-percent", "fix") else found.outcome

    def as_told(self):
        """The case as its writer sees it."""
        return replace(self, expected=tuple(found for found in self.expected if found.outcome != "held"))


@contextmanager
def naming(case):
    """For work on all cases at once, where an error would not say whose it is."""
    try:
        yield
    except Exception as error:
        error.add_note(f"in the case {case}")
        raise


def config_text(name):
    return yaml.safe_dump(CONFIGS[name])


def examples(rule):
    """What `draftmark rules` prints, bad and good: each a subject and then its neighbours."""
    return {name: list(yaml.load_all(text, yaml.CSafeLoader)) for name, text in example_texts(rule).items()}


def example_texts(rule):
    file = EXAMPLES_DIR / f"{rule}.yaml"
    halves = file.read_text().split("\n--- # good\n") if file.exists() else []
    if len(halves) != 2:
        raise ValueError(f"{file} must have bad manifests, the line `--- # good`, and good ones")
    return dict(zip(("bad", "good"), halves, strict=True))


def is_namespaced(body):
    return IS_NAMESPACED.get(Kind.of(body["apiVersion"], body["kind"]), True)


def changed(original, changes):
    """A copy of `original` with {dotted.path.0: value} applied. An index one past the end appends."""
    result = copy.deepcopy(original)
    for path, value in changes.items():
        if path == "owners":
            path, value = "metadata.ownerReferences", [_reference(entry, result) for entry in value]
        *parents, last = (int(step) if step.isdigit() else step for step in path.split("."))
        parent = result
        for step in parents:
            parent = parent[step] if isinstance(step, int) else parent.setdefault(step, {})
        if isinstance(last, int):
            parent[last : last + 1] = [] if value is None else [copy.deepcopy(value)]
        elif value is None:
            parent.pop(last, None)
        else:
            parent[last] = copy.deepcopy(value)
    return result


def _reference(entry, subject):
    known = {owner["metadata"]["name"]: owner for owner in OWNERS} | {"subject": subject}
    owner = known[entry["is"]]
    complete = {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "uid": owner["metadata"].get("uid", SUBJECT_UID),
    }
    return {key: value for key, value in (complete | entry).items() if key != "is" and value is not None}


def _filled(value, variables):
    """`value` with each $variable replaced. One that stands alone keeps its type."""
    if isinstance(value, dict):
        return {_filled(key, variables): _filled(item, variables) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, variables) for item in value]
    if not isinstance(value, str):
        return value
    if alone := _VARIABLE.fullmatch(value):
        return _filled(variables[alone[1]], {})
    return _VARIABLE.sub(lambda found: str(variables[found[1]]), value)


def _all_expected(rule, written):
    return tuple(_expected(rule, text, words) for text, words in written.items())


def _expected(rule, text, words):
    if not (found := _EXPECTATION.fullmatch(text)):
        raise ValueError(
            f"cannot expect {text!r}; write `deny`, `warn`, `fix` or `held`, then the field's path"
        )
    outcome, path, other_rule = found.groups()
    return Expected(
        other_rule or rule, outcome, path, (words,) if isinstance(words, str) else tuple(words or ())
    )


def _cases(
    rule,
    *,
    name,
    base,
    example=None,
    version=None,
    namespace=NAMESPACE,
    object=None,
    old=None,
    config="default",
    user="alice",
    groups=(),
    manager="",
    expect=None,
    patched=None,
    refused=None,
    unread=False,
    needs=None,
    beside=None,
    at_rest=None,
):
    """The keywords are a fixture's keys, so a misspelt key is an error."""
    if needs not in _NEEDS:  # No replay would take the case.
        raise ValueError(f"`needs` is {needs!r}; write one of {', '.join(_NEEDS[1:])}, or leave it out")
    start, *shown = examples(rule)[example] if example else [_base(base)]
    metadata = {"name": "subject"} | start.get("metadata", {})
    if is_namespaced(start):
        metadata["namespace"] = namespace
    if old is not None:
        metadata["uid"] = SUBJECT_UID
    group = start["apiVersion"].rpartition("/")[0]
    versions = [None] if not group.endswith(".kruise.io") else [version] if version else _KRUISE_VERSIONS
    for served in versions:
        api_version = f"{group}/{served}" if served else start["apiVersion"]
        blank = _filled(start, {}) | {"apiVersion": api_version, "metadata": metadata}
        new = changed(blank, object or {})
        others = [*shown, *(_neighbour(new, **changes) for changes in beside or ())]
        others = tuple(_placed(body, namespace) for body in others)
        yield Case(
            rule=rule,
            name=f"{name}, {served}" if served else name,
            object=new,
            old=None if old is None else changed(blank, old),
            patched=changed(new, patched or {}),
            namespace=metadata.get("namespace", ""),
            config=config,
            user=user,
            groups=tuple(groups),
            manager=manager,
            expected=_all_expected(rule, expect or {}),
            refused=refused,
            unread=unread,
            example=example,
            needs=needs,
            beside=others or (None if beside is None else ()),
            at_rest=None if at_rest is None else _all_expected(rule, at_rest),
        )


def _base(name):
    if name not in BASES:
        raise ValueError(f"bases.yaml has no {name!r}; add it, or take one of {', '.join(BASES)}")
    return BASES[name]


def _neighbour(subject, base, owners=(), **changes):
    references = [_reference(entry, subject) for entry in owners]
    metadata = {"name": "web"} | ({"ownerReferences": references} if references else {})
    return changed(_filled(_base(base), {}) | {"metadata": metadata}, changes)


def _placed(body, namespace):
    return changed(body, {"metadata.namespace": namespace}) if is_namespaced(body) else body


def _file_cases(file):
    fixture = _load(file)
    fixture["cases"].insert(0, {"name": "the good example", "example": "good"})
    return read_cases(file.stem, fixture)


def read_cases(rule, fixture):
    for entry in fixture["cases"]:
        each = entry.pop("each", {})
        for values in itertools.product(*each.values()):
            keys = {key: fixture[key] for key in ("base", "needs", "config", "beside") if key in fixture}
            if "example" in entry and "beside" in keys:
                keys["beside"] = []  # An example brings its own.
            keys |= _filled(entry, dict(zip(each, values, strict=True)))
            keys["name"] = ", ".join([keys["name"], *map(ascii, values)])
            with naming(f"{rule}: {keys['name']}"):
                yield from _cases(rule, **keys)


# Sorted by configuration, so that a live replay changes it as seldom as it can.
ALL_CASES = sorted(
    (case for file in sorted((HERE / "fixtures").glob("*.yaml")) for case in _file_cases(file)),
    key=lambda case: list(CONFIGS).index(case.config),
)
# Those that the engine replays. Over HTTPS there is no cluster, so only those with no neighbours.
CASES = [case for case in ALL_CASES if case.needs is None]
