"""Columns that line up on a terminal."""

from collections.abc import Container, Iterator, Sequence


def table(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> Iterator[str]:
    """A line for each row, with no line end. `right` has the numbers of the columns to align right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.rjust(widths[index]) if index in right else cell.ljust(widths[index])
            for index, cell in enumerate(row)
        )
        yield "  ".join(cells).rstrip()
