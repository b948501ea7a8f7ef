"""An expression as tokens, nested by their brackets. The library does the real parsing."""

import re
from typing import NamedTuple

_MOST_LEVELS = 100
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_TOKEN = re.compile(
    r"""\s+ | //[^\n]* | (
        [bB]?[rR] (?: '{3}.*?'{3} | "{3}.*?"{3} | '[^'\n]*' | "[^"\n]*" )
      | [bB]? (?: '{3}(?:\\.|[^\\])*?'{3} | "{3}(?:\\.|[^\\])*?"{3}
                | '(?:\\.|[^\\'\n])*' | "(?:\\.|[^\\"\n])*" )
      | 0x\w+ | \d*\.?\d+ (?:[eE][+-]?\d+)? [uU]? | \w+ | \.\? | [<>=!]= | && | \|\| | .
    )""",
    re.VERBOSE | re.DOTALL,
)


class Invalid(Exception):
    """The API server would refuse the expression."""


class Unsupported(Exception):
    """The API server may run the expression, but we cannot."""


class Group(NamedTuple):
    opening: str
    nodes: list["Node"]

    @property
    def closing(self) -> str:
        return _CLOSING[self.opening]


Node = str | Group


def tokens(expression: str) -> list[str]:
    found = []
    for match in _TOKEN.finditer(expression):
        if match[1] in ("'", '"'):
            raise Invalid("a string is never closed")
        if match[1]:
            found.append(match[1])
    return found


def nested(flat: list[str]) -> list[Node]:
    stack = [Group("(", [])]
    for token in flat:
        if token in _CLOSING:
            stack.append(Group(token, []))
            stack[-2].nodes.append(stack[-1])
            if len(stack) > _MOST_LEVELS:
                raise Unsupported("it is nested too deeply")
        elif token in _CLOSING.values():
            if len(stack) == 1 or stack.pop().closing != token:
                raise Invalid(f"'{token}' closes nothing")
        else:
            stack[-1].nodes.append(token)
    if len(stack) > 1:
        raise Invalid(f"'{stack[-1].opening}' is never closed")
    return stack[0].nodes


def literal_type(node: Node) -> str | None:
    if isinstance(node, Group):
        return None
    if node[0] in "'\"":
        return "string"
    return "int" if node.isdigit() else "bool" if node in ("true", "false") else None
