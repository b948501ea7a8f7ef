"""A policy and its bindings, as read from their objects."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import takewhile
from typing import NamedTuple

from webhook.kube.discovery import Resource
from webhook.kube.kinds import Kind
from webhook.kube.paths import Path
from webhook.kube.values import Object, dig, items, mapping, mappings, text
from webhook.policies.cel.dialect import Rewritten, rewrite, with_variables, without_namespace
from webhook.policies.cel.protocol import Expression, Program
from webhook.policies.cel.tokens import Invalid
from webhook.policies.matching import Match
from webhook.policies.reading import Reading
from webhook.policies.shapes import BINDING_SPEC, POLICY_SPEC, shape_faults
from webhook.rules.modes import POLICY_PREFIX, Mode
from webhook.text import quote

POLICY = Kind("admissionregistration.k8s.io", "ValidatingAdmissionPolicy")
BINDING = Kind("admissionregistration.k8s.io", "ValidatingAdmissionPolicyBinding")

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,252}")
_FIELD = re.compile(r"\b(object|variables)((?:\.\??[A-Za-z_]\w*\b(?!\()){1,32})")
_REQUEST = re.compile(r"\brequest\b")
_CHARACTER_CODE = re.compile(r"\\(x\{?0|u000|U0000000|0)|[\x00\x01]|\bbytes\b")


class Malformed(Exception):
    """The API server would refuse this policy or binding."""

    def __init__(self, path: Path, cause: str) -> None:
        self.path, self.cause = path, cause


class Binding(NamedTuple):
    name: str = ""
    policy: str = ""
    match: Match = Match()
    mode: Mode = Mode.DENY
    param_ref: Object | None = None


class Validation(NamedTuple):
    message: str
    # The field that it seems to be about.
    path: Path
    # Names it in a baseline, wherever it stands in the policy.
    key: str


@dataclass(eq=False)
class Policy:
    name: str
    match: Match
    program: Program
    validations: list[Validation]
    # The apiVersion and kind of its parameters.
    param_kind: tuple[str, str] | None
    ignores_failures: bool
    # The fields that its verdict may rest on, and those that its messages may show.
    decides_by: Reading
    shows: Reading
    reads_namespace_object: bool
    reads_request: bool
    # An expression names a low character by its code, as in "\\x00".
    has_character_codes: bool
    bindings: list[Binding] = field(default_factory=list)
    # What the evaluator knows it by.
    number: int = 0

    @property
    def id(self) -> str:
        return POLICY_PREFIX + self.name

    def bindings_for(self, resource: Resource, served: Sequence[Resource]) -> list[Binding]:
        if not self.match.covers(resource, served):
            return []
        return [each for each in self.bindings if each.match.covers(resource, served)]

    def may_read(self, path: Path) -> bool:
        return self.decides_by.covers(path) or self.shows.covers(path)

    @property
    def reads_namespaces(self) -> bool:
        matches = (self.match, *(binding.match for binding in self.bindings))
        return self.reads_namespace_object or any(each.namespaces for each in matches)


def read_policy(body: Object, is_installed: bool = False) -> Policy:
    name, spec = text(dig(body, "metadata", "name")), mapping(body.get("spec"))
    if not _NAME.fullmatch(name):
        raise Malformed(("metadata", "name"), f"{quote(name)} is no name for a policy")
    if not is_installed:
        _refuse_misshapen(spec, POLICY_SPEC)
    match = Match.read(mapping(spec.get("matchConstraints")))
    if not match.rules:
        raise Malformed(("spec", "matchConstraints"), "it has no resourceRules; say what the policy is about")
    if not (spec.get("validations") or spec.get("auditAnnotations")):
        raise Malformed(("spec",), "it has no validations")
    program = _read_program(spec, is_installed)
    variables = {each["name"]: each["expression"] for _, each in mappings(spec.get("variables"))}
    paths: dict[str, Path] = {}
    for variable, expression in variables.items():
        paths[variable] = _field_of(expression, paths)
    decides_by = Reading(variables, [_as_written(spec, each.path) for each in program.deciding()])
    messages = [_as_written(spec, each.path) for each in program.messages()]
    running = " ".join(each.rewritten.source for each in program.expressions())
    param_kind = mapping(spec.get("paramKind"))
    return Policy(
        name,
        match,
        program,
        [_read_validation(each, paths) for _, each in mappings(spec.get("validations"))],
        (text(param_kind.get("apiVersion")), text(param_kind.get("kind"))) if param_kind else None,
        spec.get("failurePolicy") == "Ignore",
        decides_by,
        Reading(variables, messages),
        "namespaceObject" in running,
        _REQUEST.search(running) is not None,
        _CHARACTER_CODE.search(decides_by.text) is not None,
    )


def read_binding(body: Object, is_installed: bool = False) -> Binding:
    spec = mapping(body.get("spec"))
    if not is_installed:
        _refuse_misshapen(spec, BINDING_SPEC)
    actions, param_ref = items(spec.get("validationActions")), mapping(spec.get("paramRef"))
    if not actions:
        raise Malformed(("spec", "validationActions"), "give a list of Deny, Warn or Audit")
    if not text(spec.get("policyName")):
        raise Malformed(("spec", "policyName"), "it names no policy")
    if param_ref and bool(param_ref.get("name")) == (param_ref.get("selector") is not None):
        raise Malformed(("spec", "paramRef"), "give either a name or a selector")
    return Binding(
        text(dig(body, "metadata", "name")),
        spec["policyName"],
        Match.read(mapping(spec.get("matchResources"))),
        Mode.DENY if "Deny" in actions else Mode.WARN,
        param_ref or None,
    )


def _refuse_misshapen(spec: Object, shape: object) -> None:
    for path, cause in shape_faults(spec, shape, ("spec",)):
        raise Malformed(path, cause)


def _read_program(spec: Object, is_installed: bool) -> Program:
    defined: dict[str, Rewritten] = {}

    def rewritten(key: str, at: int, name: str = "expression") -> Rewritten:
        if type(source := spec[key][at].get(name)) is not str:
            raise Malformed(("spec", key, at, name), "give an expression, as a string")
        try:
            return rewrite(source, defined, is_installed, is_annotation=key == "auditAnnotations")
        except Invalid as error:
            raise not_compiling(spec, ("spec", key, at, name), str(error)) from None

    def read(key: str, at: int, result: str, name: str = "expression") -> Expression:
        return Expression(("spec", key, at, name), with_variables(rewritten(key, at, name), defined), result)

    variables = []
    for at, variable in mappings(spec.get("variables")):
        if not (name := text(variable.get("name"))).isidentifier() or name in defined:
            raise Malformed(("spec", "variables", at, "name"), "give each variable an identifier of its own")
        variables.append(read("variables", at, ""))
        defined[name] = rewritten("variables", at)
    validations = []
    for at, each in mappings(spec.get("validations")):
        has_message = each.get("messageExpression")
        message = read("validations", at, "STRING", "messageExpression") if has_message else None
        validations.append((read("validations", at, "BOOL"), message))
    conditions = [read("matchConditions", at, "BOOL") for at, _ in mappings(spec.get("matchConditions"))]
    conditions = [each._replace(rewritten=without_namespace(each.rewritten)) for each in conditions]
    annotated = mappings(spec.get("auditAnnotations"))
    annotations = [read("auditAnnotations", at, "", "valueExpression") for at, _ in annotated]
    if spec.get("failurePolicy") == "Ignore":  # They must still compile.
        return Program([*variables, *annotations], conditions, validations)
    return Program(variables, conditions, validations, annotations)


def not_compiling(spec: Object, path: Path, cause: str) -> Malformed:
    if len(path) == 1:
        return Malformed(path, cause)
    expression = " ".join(_as_written(spec, path).split())
    return Malformed(path, f"`{expression[:500]}` does not compile: {cause}")


def _as_written(spec: Object, path: Path) -> str:
    _, key, at, name = path
    return text(spec[str(key)][at][name])


def _read_validation(written: Object, variables: dict[str, Path]) -> Validation:
    expression = written["expression"].strip()
    return Validation(
        text(written.get("message")).strip() or f"failed expression: {expression}",
        _field_of(expression, variables),
        sha256("".join(expression.split()).encode(errors="replace")).hexdigest()[:12],
    )


def _field_of(expression: str, variables: dict[str, Path]) -> Path:
    """What all the fields that it reads have in common. `has(object.a)` only guards `object.a.b`."""
    paths: set[Path] = set()
    for root, dotted in _FIELD.findall(expression):
        first, *rest = dotted.replace("?", "").split(".")[1:]
        paths.add((first, *rest) if root == "object" else variables.get(first, ()))
    paths -= {(), ("kind",)}
    guards = {path[:length] for path in paths for length in range(len(path))}
    columns = takewhile(lambda steps: len(set(steps)) == 1, zip(*(paths - guards), strict=False))
    return tuple(steps[0] for steps in columns)
