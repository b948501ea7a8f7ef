"""The `references` section of the config: names that the user's own kinds hold."""

from webhook.config_file.value import ConfigValue
from webhook.config_file.workloads import read_custom_kind, read_kind, read_path
from webhook.kube.kinds import Kind
from webhook.kube.schema import IN_EACH
from webhook.objects.references import Ref

_MOST_REFERENCES = 200


def read_references(section: ConfigValue | None) -> tuple[Ref, ...]:
    rows: dict[tuple[object, ...], Ref] = {}
    for entry in section.items() if section else ():
        row = _row(entry)
        rows[row.source, row.path, row.name, row.target] = row
        if len(rows) > _MOST_REFERENCES:
            entry.fail(f"at most {_MOST_REFERENCES} references can be declared")
    return tuple(rows.values())


def _row(entry: ConfigValue) -> Ref:
    fields = entry.given(("apiVersion", "kind", "each", "name", "to"))
    for field in ("apiVersion", "kind", "name", "to"):
        if field not in fields:
            entry.fail(f"{field} is missing; a reference needs apiVersion, kind, name and to")
    source = read_custom_kind(fields["apiVersion"], fields["kind"])
    each = (*read_path(fields["each"]), IN_EACH) if "each" in fields else ()
    *holder, name = (*each, *read_path(fields["name"]))
    consequence = f"the {source.name} lacks what it names"
    return Ref(source, ".".join(holder), _target(fields["to"]), consequence, name=name, is_declared=True)


def _target(entry: ConfigValue) -> Kind:
    fields = entry.given(("apiVersion", "kind"))
    for field in ("apiVersion", "kind"):
        if field not in fields:
            entry.fail(f"{field} is missing; write it as {{apiVersion: v1, kind: ConfigMap}}")
    return read_kind(fields["apiVersion"], fields["kind"])
