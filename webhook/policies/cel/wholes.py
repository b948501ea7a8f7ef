"""The values that expressions use as a whole, and so read fields of without naming them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import groupby

from webhook.policies.cel.tokens import Group, Node, Unsupported, literal_type, nested, tokens

# The last field on the way to a value, and how many lists deep in that field it is: for the `c` of
# `containers.all(c, ...)`, ("containers", 1). A list that an expression builds around it takes one off.
Place = tuple[str, int]
TOP: Place = ("", 0)
_Scope = Mapping[str, set[Place]]

_ROOTS = {name: {TOP} for name in ("object", "params", "namespaceObject")}
_BETWEEN_CLAUSES = (",", "?", ":", "&&", "||")
_EQUALITIES = ("==", "!=", "in")
_LOOPS = ("all", "exists", "exists_one", "existsOne", "filter", "map", "transformList")
_PASSING_ON = ("dyn", "of", "or", "orValue", "value")
_NOT_LOOKING_INSIDE = ("has", "hasValue", "type")


class Wholes:
    def __init__(self, variables: Mapping[str, str], expressions: list[str]) -> None:
        # Their items are looped over, or picked by a computed key.
        self.opened: set[Place] = set()
        self.counted: set[Place] = set()
        # The fields that are compared or given to a function, with all that is in them.
        self.consumed: set[str] = set()
        self._variables: dict[str, set[Place]] = {}
        for name, expression in variables.items():
            self._variables[name] = self._expression(expression)
        for expression in expressions:
            self._expression(expression)

    def _expression(self, source: str) -> set[Place]:
        with suppress(Unsupported):  # It is never run.
            return self._values(nested(tokens(source)), _ROOTS)
        return set()

    def _values(self, nodes: list[Node], scope: _Scope) -> set[Place]:
        """The places that its result may come from."""
        found: set[Place] = set()
        for clause in _split(nodes, _BETWEEN_CLAUSES):
            sides = [*_split(clause, _EQUALITIES)]
            places = {place for side in sides for place in self._operands(side, scope)}
            if len(sides) == 1:
                found |= places
            # `'uid' in metadata` names its field, and `metadata != null` reads none.
            elif not any(map(_is_scalar, sides)):
                self._consume(places)
        return found

    def _operands(self, nodes: list[Node], scope: _Scope) -> set[Place]:
        found: set[Place] = set()
        # Of the operand so far. None before its start.
        current: set[Place] | None = None
        at = 0
        while at < len(nodes):
            node, following = nodes[at], nodes[at + 1] if at + 1 < len(nodes) else ""
            if isinstance(node, Group):
                current = self._group(current, node, scope)
            elif node in (".", ".?"):
                pass
            elif not (node[-1].isalnum() or node[-1] in "_'\""):  # An operator.
                found, current = found | (current or set()), None
            elif isinstance(following, Group) and following.opening == "(":
                current = self._call(current or set(), node, following.nodes, scope)
                at += 1
            elif current is None:
                current = scope.get(node, set())
            elif at > 1 and nodes[at - 2] == "variables" and node in self._variables:
                current = self._variables[node]
            else:
                current = {(node, 0)}
            at += 1
        return found | (current or set())

    def _group(self, receiver: set[Place] | None, group: Group, scope: _Scope) -> set[Place]:
        inner = self._values(group.nodes, scope)
        if group.opening == "(":
            return inner
        if group.opening == "{":
            self._consume(inner)
            return set()
        if receiver is None:
            return _deeper(inner, -1)
        key = [node for node in group.nodes if node != "?"]
        if len(key) == 1 and literal_type(key[0]) == "string":
            return {(str(key[0]).strip("'\""), 0)}
        self.opened |= receiver
        return _deeper(receiver, 1)

    def _call(self, receiver: set[Place], name: str, arguments: list[Node], scope: _Scope) -> set[Place]:
        if name in ("optMap", "optFlatMap"):
            return self._with_bound(receiver, arguments, scope)
        if name in _LOOPS:
            self.opened |= receiver
            results = self._with_bound(_deeper(receiver, 1), arguments, scope)
            return receiver if name == "filter" else _deeper(results, -1)
        places = receiver | self._values(arguments, scope)
        if name in _PASSING_ON:
            return places
        if name == "size":
            self.counted |= places
        elif name not in _NOT_LOOKING_INSIDE:
            self._consume(places)
        return set()

    def _with_bound(self, value: set[Place], arguments: list[Node], scope: _Scope) -> set[Place]:
        """The arguments start with one name or two, as in `all(key, item, ...)`."""
        bound = dict(scope)
        while arguments[1:2] == [","]:
            bound[str(arguments[0])], arguments = value, arguments[2:]
        return self._values(arguments, bound)

    def _consume(self, places: set[Place]) -> None:
        self.consumed |= {field for field, _ in places}


def _split(nodes: list[Node], separators: tuple[str, ...]) -> Iterator[list[Node]]:
    for is_separator, part in groupby(nodes, lambda node: node in separators):
        if not is_separator:
            yield [*part]


def _is_scalar(nodes: list[Node]) -> bool:
    if nodes[0] == "oldObject":  # It is null, unless a call such as `orValue` gives it a value.
        return not any(isinstance(node, Group) for node in nodes)
    return len(nodes) == 1 and (nodes[0] == "null" or literal_type(nodes[0]) is not None)


def _deeper(places: set[Place], levels: int) -> set[Place]:
    return {(field, depth + levels) for field, depth in places}
