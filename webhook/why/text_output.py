"""An answer for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from unicodedata import east_asian_width

from webhook.text import plain, printable
from webhook.why.model import Answer, Cause, Item

_WIDTH = 80
# In a very deep tree, lines run over rather than shrink to nothing.
_LEAST_ROOM = 30


class Lines(NamedTuple):
    branch: str
    last: str
    trunk: str


ASCII, UNICODE = Lines("|-- ", "`-- ", "|   "), Lines("├── ", "└── ", "│   ")


def render(answer: Answer, lines: Lines) -> str:
    home = answer.root.namespace
    is_partial = not answer.causes and (answer.unread or answer.errors)
    ending = ":" if answer.causes else ", in what could be read." if is_partial else "."
    out = _wrapped(f"{answer.root.title(home)} {answer.verdict}{ending}", "", "")
    for cause in answer.causes:
        out += _wrapped(_cause(cause, home), "  ", "    ")
    tree = _Tree(answer, lines)
    out += ["", *tree.draw(answer.root, "", "")]
    if answer.root.users:
        out += ["", "Used by", *tree.branches(answer.root.users, "")]
    if answer.unread:
        out += ["", *_wrapped(f"This account may not read: {', '.join(answer.unread)}", "", "  ")]
    return "\n".join(out)


def _cause(cause: Cause, home: str) -> str:
    who = cause.item.title(home) if cause.count == 1 else f"{cause.count:,} {plain(cause.item.kind.name)}s"
    if cause.count > 1 and cause.workload:
        who += f" of {cause.workload.title(home)}"
    return f"{who}: {cause.message}" + f" [{cause.rule}]" * bool(cause.rule)


class _Tree:
    def __init__(self, answer: Answer, lines: Lines) -> None:
        self._answer, self._lines = answer, lines
        self._told = {cause.message for cause in answer.causes}
        self._drawn: set[Item] = set()

    def draw(self, item: Item, first: str, indent: str) -> Iterator[str]:
        title = item.title(self._answer.root.namespace)
        if item in self._drawn:
            yield from _wrapped(f"{title} (see above)", first, indent + "  ")
            return
        self._drawn.add(item)
        below = [need.item for need in item.needs] + ([] if item is self._answer.root else item.users)
        within = indent + (self._lines.trunk[:2] if below else "  ")
        rules = "".join(f" [{rule}]" for rule in dict.fromkeys(each.rule for each in item.findings))
        yield from _wrapped(title + f" ({plain(item.state)})" * bool(item.state) + rules, first, within)
        # A finding that is a cause stands in full at the top.
        findings = [each.message for each in item.findings if not self._is_told(each.message)]
        reported = [str(each) for each in item.symptoms if not each.is_in_state]
        for said in dict.fromkeys([*reported, *findings]):
            yield from _wrapped(said, within, within + "  ")
        yield from self.branches(below, indent)

    def _is_told(self, message: str) -> bool:
        return any(message in told for told in self._told)

    def branches(self, items: Sequence[Item], indent: str) -> Iterator[str]:
        for item in items:
            if item is items[-1]:
                yield from self.draw(item, indent + self._lines.last, indent + "    ")
            else:
                yield from self.draw(item, indent + self._lines.branch, indent + self._lines.trunk)


def _wrapped(line: str, first: str, rest: str) -> list[str]:
    # textwrap counts characters, so a NUL, which printable text never has, stands for a second column.
    padded = "".join(
        each + "\0" if east_asian_width(each) in ("W", "F") else each for each in printable(line)
    )
    width = max(_WIDTH, len(rest) + _LEAST_ROOM)
    if "\0" in padded:  # A break may fall between the two.
        width -= 1
    lines = textwrap.wrap(padded, width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)
    return [each.replace("\0", "") for each in lines if each != rest + "\0"]
