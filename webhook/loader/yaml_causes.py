"""The usual causes of a YAML syntax error, which the parser's own words do not name."""

import re

import yaml

_CAUSES = {
    r"^ *(?:- *)?\t": "a tab is used as indentation; use spaces",
    r"^ *```": "a Markdown fence is no part of it; remove the ``` lines",
    r"^\s*(?://|/\*)": "// and /* start no comment here; remove the line, or in YAML use #",
    r"^(?:<{7}|>{7}) ": "it holds a merge conflict; resolve it",
    r"^ *(?:- *|[\w./-]+:)?\xa0": "a no-break space (U+00A0) stands where a space should; type it again",
}
_TWO_COLONS = re.compile(r"^[^:#\n]*+: [^:#\n]*+:\s.*\s*\Z", re.MULTILINE)


def explain(error: yaml.MarkedYAMLError, lines: str) -> str:
    """`lines` is the line at fault, after the one above it: a parser often notices a line late."""
    if error.context == "while scanning an alias" or "undefined alias" in (error.problem or ""):
        return "not valid YAML: a value that starts with * is read as an alias; put it in quotes"
    for line in reversed(lines.splitlines()):
        for pattern, cause in _CAUSES.items():
            if re.search(pattern, line):
                return f"not valid YAML: {cause}"
    if "mapping values are not allowed" in (error.problem or "") and _TWO_COLONS.search(lines):
        return "not valid YAML: a value holds a colon and a space; put it in quotes"
    return f"not valid YAML: {error.problem} {error.context or ''}".rstrip()


def control_character(error: yaml.reader.ReaderError) -> str:
    return f"not valid YAML: it holds the control character U+{error.character:04X}; remove it"
