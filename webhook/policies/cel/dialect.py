"""Rewriting an expression, so that the library answers as the API server does or fails."""

from collections.abc import Mapping
from itertools import groupby, pairwise
from typing import NamedTuple

from webhook.policies.cel.tokens import Group, Invalid, Node, Unsupported, literal_type, nested, tokens

# The server takes `oldObject.?x` and `has(oldObject.x)` on null. The library needs an empty map for them.
NULLABLE = ("oldObject", "params", "namespaceObject")
FIELDS_OF = "fields_of_"
# Of a Namespace that is out of sight, the name is still known.
NAMESPACE_NAME = "name_of_namespaceObject"
# It never has a value, so whatever depends on it is an error.
USER_INFO = "request_userInfo"

_DOTS = (".", ".?")
_REQUEST_FIELDS = frozenset(
    ("kind", "resource", "subResource", "requestKind", "requestResource", "requestSubResource")
) | {"name", "namespace", "operation", "dryRun", "options"}
# The library has functions of these names, which differ.
_REPLACED = ("format", "indexOf", "lastIndexOf")
# Kubernetes 1.34 runs these in a stored policy, but refuses them in a new one.
_NEWER = ("sort", "reverse", "distinct", "flatten", "slice", "range")
# The library lacks these or gets them wrong. Its `sortBy` has the fault that `_with_value` explains.
_MISSING = ("unwrap", "unwrapOpt", "transformMap", "transformMapEntry", "getMilliseconds", "sortBy")
_USERNAME = tokens("request.userInfo.username")
_LONGEST = 100_000


class Rewritten(NamedTuple):
    source: str
    # Those of the policy's variables that it reads, directly or not.
    variables: frozenset[str]
    # Why it cannot be run, if it cannot.
    obstacle: str = ""


def rewrite(
    expression: str, variables: Mapping[str, Rewritten], is_installed: bool, is_annotation: bool
) -> Rewritten:
    """`variables` are those that are defined before it. It raises Invalid."""
    if not expression.strip():
        raise Invalid("it is empty")
    if len(expression) > _LONGEST:
        raise Invalid(f"it has over {_LONGEST:,} characters")
    flat = tokens(expression)
    rewriter = _Rewriter(flat, variables, is_installed)
    try:
        nodes = _with_some_username(nested(flat)) if is_annotation else nested(flat)
        return Rewritten(rewriter.sequence(nodes), frozenset(rewriter.read))
    except Unsupported as obstacle:
        return Rewritten("", frozenset(), str(obstacle))


def with_variables(expression: Rewritten, variables: Mapping[str, Rewritten]) -> Rewritten:
    """Whole in itself. `cel.bind` is lazy, as Kubernetes' variables are. It is safe before any loop."""
    source = expression.source
    for name in reversed([*variables]):
        if name in expression.variables:
            source = f"cel.bind(variables_{name}, {variables[name].source}, {source})"
    return expression._replace(source=source)


def may_follow_a_loop(source: str) -> bool:
    """Whether it does without `cel.bind`, which `_with_value` explains."""
    return "cel.bind" not in source


def without_namespace(condition: Rewritten) -> Rewritten:
    """The server gives a matchCondition null for `namespaceObject`, which is what `oldObject` is."""
    nulls = dict.fromkeys((NAMESPACE_NAME, f"{FIELDS_OF}namespaceObject"), f"{FIELDS_OF}oldObject")
    nulls["namespaceObject"] = "oldObject"
    return condition._replace(source=" ".join(nulls.get(each, each) for each in tokens(condition.source)))


class _Rewriter:
    def __init__(self, flat: list[str], variables: Mapping[str, Rewritten], is_installed: bool) -> None:
        self._variables, self._is_installed = variables, is_installed
        self.read: set[str] = set()
        self._has_timestamps = "timestamp" in flat or any(
            "timestamp" in each.source for each in variables.values()
        )
        # As in `all(params, ...)`, where the name is the loop's own.
        self._shadowed = {
            name for (before, name), after in zip(pairwise(flat), flat[2:], strict=False)
            if before == "(" and after == ","
        }  # fmt: skip

    def sequence(self, nodes: list[Node], may_mix_types: bool = False) -> str:
        done: list[str] = []
        # The operand so far, such as `object.spec.containers[0]`.
        operand: list[str] = []
        at = 0
        while at < len(nodes):
            node, ahead = nodes[at], nodes[at + 1 : at + 5]
            used = 1
            if isinstance(node, Group):
                operand.append(self._group(node, may_mix_types))
            elif node == "." and len(ahead) > 1 and isinstance(ahead[0], str) and _is_call(ahead[1]):
                operand, used = self._method(operand, ahead[0], _inside(ahead[1])), 3
            elif node in _DOTS or (operand and operand[-1] in _DOTS):
                operand.append(node)
            elif node == "`":
                raise Unsupported("it has a name in backticks")
            elif node != "in" and (node[-1].isalnum() or node[-1] in "_'\""):
                text, used = self._start(node, ahead)
                operand.append(text)
            else:
                done += [*operand, node]
                operand = []
            at += used
        return " ".join([*done, *operand])

    def _group(self, group: Group, may_mix_types: bool) -> str:
        is_flat_list = group.opening == "[" and all(each == "," for each in group.nodes[1::2])
        if is_flat_list and not may_mix_types and len({*map(literal_type, group.nodes[::2])} - {None}) > 1:
            raise Invalid("a list mixes values of several types")
        return f"{group.opening}{self.sequence(group.nodes, may_mix_types)}{group.closing}"

    def _start(self, name: str, ahead: list[Node]) -> tuple[str, int]:
        """What an operand starts with, and how many nodes that takes."""
        first, second, third, *_ = *ahead, "", "", ""
        if name in ("int", "uint", "double") and _is_call(first):  # The library passes over spaces.
            checked = "type(k8s_value) == string ? dyn(k8s_unpadded(k8s_value)) : k8s_value"
            return f"{name}({_with_value(self.sequence(_inside(first)), checked)})", 2
        if name == "string" and _is_call(first) and self._has_timestamps:
            checked = "type(k8s_value) == type(timestamp(0)) ? dyn(k8s_in_its_zone()) : k8s_value"
            return f"string({_with_value(self.sequence(_inside(first)), checked)})", 2
        if name == "has" and _inside(first)[:2] == ["variables", "."] and len(_inside(first)) in (3, 5):
            return self._presence(_inside(first)), 2
        if name in self._shadowed:
            return name, 1
        if name == "variables":
            return self._variable(first, second), 3
        if name == "request" and not (
            first in _DOTS and isinstance(second, str) and second in _REQUEST_FIELDS
        ):
            return USER_INFO, 1
        if name == "namespaceObject" and ahead == [".", "metadata", ".", "name"]:
            return f"{NAMESPACE_NAME}.metadata.name", 5
        if name in NULLABLE and (first in _DOTS or isinstance(first, Group)):
            return FIELDS_OF + name, 1
        if first == "." and _is_call(third):
            if name == "cel":
                raise Invalid("Kubernetes has no cel.bind; use spec.variables")
            if name == "format":
                wanted = self.sequence(_inside(third))
                if second == "named":
                    return f"optional.ofNonZeroValue(k8s_named({wanted}))", 4
                return f"k8s_named('{second}')", 4
        return name, 1

    def _presence(self, inside: list[Node]) -> str:
        """`has(variables.a)` is true unless it fails. `has(variables.a.b)` is false if `a` is null."""
        variable = self._variable(".", inside[2])
        if len(inside) == 3:
            return f"(size([{variable}]) == 1)"
        return f"(dyn({variable}) != null && has({self.sequence(inside)}))"

    def _variable(self, dot: Node, name: Node) -> str:
        if dot not in _DOTS or not isinstance(name, str):
            raise Unsupported("it reads `variables` as a whole")
        if name not in self._variables:
            raise Invalid(f"no variable {name} is defined before it")
        if obstacle := self._variables[name].obstacle:
            raise Unsupported(obstacle)
        self.read |= {name, *self._variables[name].variables}
        return f"variables_{name}" if dot == "." else f"optional.of(variables_{name})"

    def _method(self, operand: list[str], name: str, inside: list[Node]) -> list[str]:
        if name in _MISSING:
            raise Unsupported(f"Draftmark cannot run {name}()")
        if name in _NEWER and not self._is_installed:
            raise Unsupported(f"Kubernetes 1.34 and older refuse {name}() in a new policy")
        arguments, receiver = self.sequence(inside, may_mix_types=name == "format"), " ".join(operand)
        if name == "orValue" and ".?" not in operand:  # The server takes it on a plain value too.
            either = f"type(k8s_value) == optional_type ? k8s_value.orValue(dyn({arguments})) : k8s_value"
            return [_with_value(receiver, either)]
        if name in ("optMap", "optFlatMap"):  # The library makes these of `cel.bind`.
            mapped = f"[k8s_value.value()].map({arguments})[0]"
            present = f"optional.of({mapped})" if name == "optMap" else mapped
            return [_with_value(receiver, f"k8s_value.hasValue() ? {present} : optional.none()")]
        if name == "split" and not _is_some_text(inside[0] if inside else "''"):
            name = "k8s_split"
        if name == "validate":
            return [f"optional.ofNonZeroValue({receiver}.k8s_validate({arguments}))"]
        return [*operand, f".{'k8s_' * (name in _REPLACED)}{name}({arguments})"]


def _with_some_username(annotation: list[Node]) -> list[Node]:
    """What counts is whether an annotation fails. A name that is only joined to text has no say in that."""
    if "?" in annotation:
        return annotation
    nodes: list[Node] = []
    for _, grouped in groupby(annotation, lambda node: node == "+"):
        term = [*grouped]
        nodes += ["''"] if term == _USERNAME else term
    return nodes


def _with_value(value: str, body: str) -> str:
    """After an `all` or `exists` that ends early, the library's `cel.bind` takes that loop's item instead."""
    return f"[dyn({value})].map(k8s_value, {body})[0]"


def _is_some_text(node: Node) -> bool:
    """With such a separator the library splits as the server does, and quicker than our own function."""
    return isinstance(node, str) and literal_type(node) == "string" and node.strip("'\"") != ""


def _is_call(node: Node) -> bool:
    return isinstance(node, Group) and node.opening == "("


def _inside(node: Node) -> list[Node]:
    return node.nodes if isinstance(node, Group) else []
