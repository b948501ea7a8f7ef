"""What `field-type` says to a value of each type, in any field of any kind.

A field is written `spec.containers.[].resources.limits.*`: `[]` is any item, and `*` any key.
"""

from webhook.engine import Engine
from webhook.kube.schema import Each, MapOf
from webhook.rules.facts import Facts
from webhook.rules.model import Subject

VALUES = {"boolean": True, "integer": 7, "negative": -7, "fraction": 1.5, "text": "x", "list": [], "map": {}}
ANY_KIND = "*/*"
_STEPS = {"[]": 0, "*": "some-key"}


def declared_fields(all_reads):
    """By `GROUP/KIND`."""
    fields = {}
    for reads in all_reads:
        for kind, schema in reads.items():
            fields.setdefault(f"{kind.group}/{kind.name}", set()).update(_fields(schema))
    return fields


def _fields(schema):
    if isinstance(schema, MapOf):
        yield "*"
    elif isinstance(schema, Each):
        yield "*"
        yield from (f"*.{rest}" for rest in _fields(schema.items))
    elif isinstance(schema, list | dict):
        for step, inner in schema.items() if isinstance(schema, dict) else [("[]", schema[0])]:
            step = step.replace(".", "~")
            yield step
            yield from (f"{step}.{rest}" for rest in _fields(inner))


def outcomes(engine: Engine, kind, field):
    """The outcome for each of VALUES that has a finding in this field."""
    group, name = ("example.com", "Widget") if kind == ANY_KIND else kind.split("/")
    path = tuple(_STEPS.get(step, step.replace("~", ".")) for step in field.split("."))
    found = {}
    for label, body in VALUES.items():
        for step in reversed(path):
            body = [body] if step == 0 else {step: body}
        subject = Subject.of(body | {"apiVersion": f"{group}/v1".lstrip("/"), "kind": name})
        for finding in engine.validate(subject, Facts()):
            if (finding.rule, finding.path) == ("field-type", path):
                found[label] = finding.outcome
    return found
