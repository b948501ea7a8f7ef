"""Values of the wrong type: in the fields that the other rules read, and in files in every field."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain

from webhook.capacity.known_workloads import KNOWN_WORKLOADS
from webhook.capacity.subsets import mistyped_in_patches
from webhook.kube.api_schemas import TargetApi
from webhook.kube.kinds import CONFIG_MAP, SECRET, UNITED_DEPLOYMENT, WORKLOAD
from webhook.kube.paths import Path
from webhook.kube.percent import parse_digits
from webhook.kube.quantity import ACCEPTED_FORMS, lacks_digits
from webhook.kube.schema import (
    BASE64,
    BOOLEAN,
    INTEGER,
    INTEGER_OR_STRING,
    NUMBER,
    QUANTITY,
    SIGNED_QUANTITY,
    STRING,
    Each,
    Leaf,
    Schema,
    mismatches,
    typed_only,
)
from webhook.kube.workloads import POD_QUANTITIES
from webhook.rules import repairs
from webhook.rules.facts import Facts
from webhook.rules.field_types import FieldTypes
from webhook.rules.fields.every_field import departures_from_api, is_placeholder
from webhook.rules.model import Handling, Harm, Mode, Rule, Stage, Subject, Violation
from webhook.rules.reads import combine
from webhook.text import quote

FIELD_TYPE = "field-type"
_PLACEHOLDER = "a value is encrypted or a placeholder, so the rules that read it do not run"


def field_type_rule(others: Iterable[Rule]) -> Rule:
    rules = _at_admission(others)
    all_reads = [
        {WORKLOAD: {"spec": POD_QUANTITIES}},
        *(each for rule in rules for each in (rule.reads, rule.consults)),
    ]
    deniable = {
        kind for rule in rules if not rule.only_warns_at_admission for kind in (*rule.reads, *rule.consults)
    }

    @cache
    def known_types() -> FieldTypes:
        return FieldTypes(all_reads, KNOWN_WORKLOADS)

    def field_type(subject: Subject, facts: Facts) -> Iterator[Violation]:
        """A field holds the wrong type, or an invalid quantity.

        Examples are `parallelism: "3"`, `controller: "true"` and `memory: 1GB`. The API server refuses
        these in built-in kinds. It stores them in the templates of custom resources, whose controller
        then cannot decode the object. Admission and `audit` judge the fields that a rule reads, and
        admission only warns in a kind that no other rule denies, such as a route.

        `check` judges every field of the built-in kinds, and of a custom kind whose CRD is in the input
        or, with `--cluster`, installed. A type that rests on a CRD in the input only warns, as does
        a quantity with no digits, such as `Gi`, which counts as zero.
        """
        if subject.is_well_typed and subject.kind != UNITED_DEPLOYMENT:
            return iter(())
        if facts.api is None:
            return in_declared_fields(subject, facts)
        return _with_every_field(in_declared_fields(subject, facts), subject, facts.api)

    def in_declared_fields(subject: Subject, facts: Facts) -> Iterator[Violation]:
        types = facts.types or known_types()
        in_patches = list(mistyped_in_patches(subject.body)) if subject.kind == UNITED_DEPLOYMENT else []
        if subject.view(types.conforms) and not in_patches:
            return
        is_only_warned = subject.kind not in deniable and subject.kind not in facts.workload_kinds
        for path, value, wanted in chain(mismatches(subject.body, types.schema(subject.kind)), in_patches):
            if facts.api and is_placeholder(value):
                facts.skip(_PLACEHOLDER)
                continue
            handling = Handling.LENIENT.when(is_only_warned and path[:1] != ("metadata",))
            violation = _violation(subject, path, value, wanted, handling)
            yield violation.softened(Handling.ADVISORY, wanted is QUANTITY and lacks_digits(value))

    return Rule(
        FIELD_TYPE,
        field_type,
        Mode.DENY,
        combine({kind: typed_only(reads[kind]) for kind in reads} for reads in all_reads),
        harm=Harm.SLIPS,
        checks_types=True,
        judges_by_value=True,
        repair=repairs.unquote_integer,
    )


def _with_every_field(declared: Iterable[Violation], subject: Subject, api: TargetApi) -> Iterator[Violation]:
    told = set()
    for violation in declared:
        told.add(violation.path)
        yield violation
    for path, value, wanted, is_unknown in departures_from_api(subject, api):
        if not is_unknown and path not in told:
            is_enforced = api.schema(subject.api_version, subject.kind.name).is_enforced
            yield _violation(subject, path, value, wanted, Handling.ADVISORY.when(not is_enforced))


def _violation(subject: Subject, path: Path, value: object, wanted: Schema, handling: Handling) -> Violation:
    shown = _type_of(value) if _may_be_private(subject, path) else quote(value)
    return Violation(
        path,
        f"{shown} is not {_describe(wanted)}, so it is refused or misread",
        _remedy(value, wanted),
        key=(tuple(step for step in path if isinstance(step, str)), shown),
        handling=handling,
    )


def _may_be_private(subject: Subject, path: Path) -> bool:
    """Reports end up in CI logs, and a baseline stores the key."""
    if subject.kind in (SECRET, CONFIG_MAP):
        return path[0] != "metadata"
    is_env_value = "env" in path[-2:] or path[-3::2] == ("env", "value")
    return is_env_value or "data" in path or "stringData" in path


def _type_of(value: object) -> str:
    if isinstance(value, dict | list):
        return quote(value)
    return "this text" if type(value) is str else "a boolean" if type(value) is bool else "a number"


def _at_admission(rules: Iterable[Rule]) -> list[Rule]:
    return [rule for rule in rules if Stage.ADMISSION in rule.stages]


def _describe(wanted: Schema) -> str:
    if isinstance(wanted, Leaf):
        return (
            "a valid quantity"
            if wanted is QUANTITY
            else (INTEGER if wanted is INTEGER_OR_STRING else wanted).value
        )
    if isinstance(wanted, Each):
        return "a list or a mapping"
    return "a list" if isinstance(wanted, list) else "a mapping"


def _remedy(value: object, wanted: Schema) -> str:
    if isinstance(value, str) and "{{" in value:
        return "render the template first"
    if wanted is BASE64:
        return "encode it, or in a Secret move it to stringData"
    if wanted in (QUANTITY, SIGNED_QUANTITY):
        return f"write {ACCEPTED_FORMS}"
    if (wanted in (INTEGER, NUMBER) and parse_digits(value) is not None) or (
        wanted is BOOLEAN and value in ("true", "false")
    ):
        return "remove the quotes"
    if wanted is INTEGER_OR_STRING and type(value) is float:
        return "write a whole number or a string"
    if wanted is STRING and not isinstance(value, dict | list):
        return "put it in quotes"
    return f"write {_describe(wanted)}"
