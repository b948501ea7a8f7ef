"""Values such as `${REPLICAS:=2}`, which Flux or envsubst fills in before a file is applied."""

import re
from typing import Any

from webhook.kube.paths import Path
from webhook.kube.schema import Each, MapOf, Schema
from webhook.kube.values import Object, dig

# `$${NAME}` is the way to write the text itself.
_START = re.compile(r"(?<!\$)\$\{[{# ]{0,3}[A-Za-z_]")
_FLUX_SWITCH = "kustomize.toolkit.fluxcd.io/substitute"


def is_variable(value: object) -> bool:
    """Whether it is a string with a variable anywhere in it."""
    return type(value) is str and "${" in value and "}" in value and _START.search(value) is not None


def variables_in(body: Object) -> dict[Path, str]:
    """Each value or key that holds a variable, by its path, in the order of the file."""
    if any(dig(body, "metadata", field, _FLUX_SWITCH) == "disabled" for field in ("labels", "annotations")):
        return {}
    found: dict[Path, str] = {}
    path: list[str | int] = []
    pending: list[Any] = [iter(body.items())]
    while pending:
        for step, value in pending[-1]:
            if is_variable(step):
                found[*path, step] = step
            elif type(value) is dict or type(value) is list:
                path.append(step)
                pending.append(iter(value.items()) if type(value) is dict else enumerate(value))
                break
            elif is_variable(value):
                found[*path, step] = value
        else:
            del pending[-1], path[-1:]
    return found


def declared_at(schema: Schema, path: Path) -> Schema | None:
    """What the schema says of this field, or of a field around it that is read whole. None if not read."""
    for step in path:
        if isinstance(schema, list):
            schema = schema[0]
        elif isinstance(schema, Each):
            schema = schema.items
        elif isinstance(schema, MapOf):
            schema = schema.values
        elif not isinstance(schema, dict):
            break
        elif step in schema:
            schema = schema[str(step)]
        else:
            return None
    return schema


def reaches(schema: Schema, path: Path) -> bool:
    return declared_at(schema, path) is not None
