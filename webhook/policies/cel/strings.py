"""Kubernetes' functions for strings, lists and named formats."""

import json
import re
from functools import cache
from typing import Any

from cel_expr_python import cel

from webhook.policies.cel.overloads import Overload

_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = rf"{_LABEL}(\.{_LABEL})*"
_NAME = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
# Each with its greatest length.
_FORMATS = {
    "dns1123Label": (_LABEL, 63),
    "dns1123Subdomain": (_SUBDOMAIN, 253),
    "dns1035Label": (f"(?=[a-z]){_LABEL}", 63),
    "qualifiedName": (f"((?=[^/]{{1,253}}/){_SUBDOMAIN}/)?{_NAME}", 317),
    "labelValue": (f"({_NAME})?", 63),
    "uuid": ("(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", 36),
}
_PREFIXES = ("dns1123LabelPrefix", "dns1123SubdomainPrefix", "dns1035LabelPrefix")
# Kubernetes has these too. Validating by one is an error here.
_OTHER_FORMATS = ("uri", "byte", "date", "datetime")
_CLAUSE = re.compile(r"%(?:\.([0-9]+))?(.?)")
_SCALAR = "bool|int|double|string|bytes|list|map"


@cache
def _marking() -> cel.Expression:
    config = cel.NewEnvConfigFromYaml("extensions: [{name: optional}, {name: regex}]")
    variables = dict.fromkeys(("text", "pattern", "marked"), cel.Type.STRING)
    return cel.NewEnv(config=config, variables=variables).compile("regex.replace(text, pattern, marked)")


def _find_all(text: str, pattern: str, most: int = -1) -> list[str]:
    """With RE2, as Kubernetes does. The library's own `extractAll` gives groups, and not whole matches."""
    mark = next(char for char in map(chr, range(0xE000, 0xF8FF)) if char not in text)
    result = _marking().eval(data={"text": text, "pattern": pattern, "marked": rf"{mark}\0{mark}"})
    if result.type() == cel.Type.ERROR:
        raise ValueError("the regular expression is not valid")
    found: list[str] = result.value().split(mark)[1::2]
    return found if most < 0 else found[:most]


def _shown(value: object, is_inner: bool = False) -> str:
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False) if is_inner else value
    if value is None or isinstance(value, int):
        return json.dumps(value)
    if isinstance(value, list):
        return f"[{', '.join(_shown(each, True) for each in value)}]"
    if isinstance(value, dict):
        pairs = sorted(f"{_shown(key, True)}:{_shown(each, True)}" for key, each in value.items())
        return f"{{{', '.join(pairs)}}}"
    raise NotImplementedError("Draftmark cannot format this value")


def _format(template: str, arguments: list[Any]) -> str:
    remaining = iter(arguments)

    def fill(clause: re.Match[str]) -> str:
        precision, verb = clause.groups()
        if verb == "%":
            return "%"
        value = next(remaining)
        if verb == "s":
            return _shown(value)
        if verb in "dxXob" and type(value) is int:
            return format(value, verb)
        if verb == "f" and type(value) is float:
            return f"{value:,.{precision or 6}f}"
        raise NotImplementedError(f"Draftmark cannot format this value with %{verb}")

    return _CLAUSE.sub(fill, template)


def _unpadded(number: str) -> str:
    if number != number.strip():
        raise ValueError("a number has spaces around it")
    return number


def _within(text: str, offset: int) -> int:
    if not 0 <= offset < len(text):
        raise IndexError("the offset is outside the string")
    return offset


def _positions(values: list[Any], wanted: object) -> list[int]:
    """In Python, though not in CEL, true equals 1."""
    is_bool = type(wanted) is bool
    return [at for at, each in enumerate(values) if each == wanted and (type(each) is bool) == is_bool] or [
        -1
    ]


def _split(text: str, separator: str, most: int = -1) -> list[str]:
    if most == 0:
        return []
    if separator:
        return text.split(separator, max(most - 1, -1))
    return [*text] if most < 0 or most >= len(text) else [*text[: most - 1], text[most - 1 :]]


def _in_its_zone() -> str:
    raise NotImplementedError("the server writes a timestamp in its own zone, which the library forgets")


def _named(name: str) -> bytes:
    return name.encode() if name in (*_FORMATS, *_PREFIXES, *_OTHER_FORMATS) else b""


def _validate(named: bytes, text: str) -> list[str]:
    name = named.decode()
    if name in _PREFIXES and len(text) > 1 and text.endswith("-"):
        text = text[:-2] + "a"
    if name.removesuffix("Prefix") not in _FORMATS:
        raise NotImplementedError(f"Draftmark cannot validate the format {name}")
    pattern, longest = _FORMATS[name.removesuffix("Prefix")]
    return [] if len(text) <= longest and re.fullmatch(pattern, text) else [f"must be a valid {name}"]


OVERLOADS = [
    Overload(".find", "string string", "string", lambda text, pattern: "".join(_find_all(text, pattern, 1))),
    Overload(".findAll", "string string", "list", _find_all),
    Overload(".findAll", "string string int", "list", _find_all),
    Overload(".k8s_format", "string list", "string", _format),
    Overload(".k8s_split", "string string", "list", _split),
    Overload(".k8s_split", "string string int", "list", _split),
    Overload("k8s_in_its_zone", "", "string", _in_its_zone),
    Overload("k8s_unpadded", "string", "string", _unpadded),
    Overload(".k8s_indexOf", "string string", "int", str.find),
    Overload(
        ".k8s_indexOf", "string string int", "int", lambda text, part, at: text.find(part, _within(text, at))
    ),
    Overload(".k8s_lastIndexOf", "string string", "int", str.rfind),
    Overload(
        ".k8s_lastIndexOf",
        "string string int",
        "int",
        lambda text, part, at: text.rfind(part, 0, _within(text, at) + len(part)),
    ),
    Overload(".k8s_indexOf", f"list {_SCALAR}", "int", lambda values, one: _positions(values, one)[0]),
    Overload(".k8s_lastIndexOf", f"list {_SCALAR}", "int", lambda values, one: _positions(values, one)[-1]),
    Overload(".isSorted", "list", "bool", lambda values: values == sorted(values)),
    Overload(".sum", "list", "dyn", sum),
    Overload(".min", "list", "dyn", min),
    Overload(".max", "list", "dyn", max),
    Overload("k8s_named", "string", "bytes", _named),
    Overload(".k8s_validate", "bytes string", "list", _validate),
]
