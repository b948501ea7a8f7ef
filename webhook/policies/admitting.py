"""What the API server would say to one request: the policies that match it, and each one's verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

from webhook.kube import kinds
from webhook.kube.discovery import Resource
from webhook.kube.paths import Path, format_path
from webhook.kube.selectors import selects
from webhook.kube.variables import is_variable
from webhook.policies.cel.dialect import NAMESPACE_NAME
from webhook.policies.cel.protocol import NO_PARAMS, Checks, Job, Outcomes
from webhook.policies.library import Library
from webhook.policies.matching import Match
from webhook.policies.model import Binding, Policy
from webhook.policies.requests import Request
from webhook.policies.surroundings import NUL, Doubt, Surroundings, as_json, has_nul, labels_of, may_read
from webhook.rules.modes import Mode
from webhook.text import plain, quote

# The library cuts a string at a NUL. This sorts, counts and matches classes in the same way.
_STAND_IN = rb"\u0001"
_HAS_NUL = "the object has a NUL character, at which the CEL library cuts a string"
_NO_PARAMS = (NO_PARAMS,)
_NO_LABELS = "its namespace's labels are unknown; add the Namespace to --policies, or use a cluster"
_NO_SCOPE = "it is unknown whether this kind has namespaces; add its CRD to --policies, or use a cluster"
_NO_NAMESPACE = "it depends on the object's namespace, which is unknown; give -n"


class Breach(NamedTuple):
    # The number of the validation. None where the binding lacks its parameter.
    validation: int | None
    message: str
    mode: Mode
    # For a workload's pod, where its template is.
    template: Path | None


@dataclass(frozen=True, slots=True)
class Verdict:
    breaches: tuple[Breach, ...] = ()
    # Why some part of the policy has no answer.
    doubt: str = ""


# Only the policies that match have one.
Verdicts = dict[Policy, Verdict]
PASS = Verdict()
_Check = tuple[Policy, Mode, bytes]


class Candidate(NamedTuple):
    """A policy that is about some objects of a resource."""

    policy: Policy
    bindings: list[Binding]
    # Neither names, labels nor parameters have a say.
    is_about_all: bool
    # It names another version of the resource, to which the server would convert the object.
    needs_conversion: bool
    # It is only about one scope, and that of the kind is a guess.
    needs_scope: bool


class Admission:
    def __init__(self, library: Library, surroundings: Surroundings) -> None:
        self._library, self._surroundings = library, surroundings
        self.candidates = lru_cache(maxsize=None)(self._candidates)
        self._blinded = lru_cache(maxsize=256)(self._blinded_by)
        self._blinded_in = lru_cache(maxsize=256)(self._blinded_by_namespace)
        self._reads_namespace_object = any(each.reads_namespace_object for each in library.policies)
        self._reads_request = any(each.reads_request for each in library.policies)

    def submit(self, request: Request, candidates: Sequence[Candidate], verdicts: Verdicts) -> None:
        """It adds to `verdicts`, which are whole once the library's evaluator has finished."""
        checks: list[_Check] = []
        request = self._surroundings.plugins.admit(request)
        blinded = self._blinded(request.unknown)
        if self._reads_namespace_object and request.resource.namespaced:
            blinded = self._blinded_in(request.namespace) | blinded
        is_secret = request.resource.group_kind == kinds.SECRET
        for policy, bindings, is_about_all, needs_conversion, needs_scope in candidates:
            if needs_scope and not request.names_namespace:
                add_verdict(verdicts, policy, Verdict(doubt=_NO_SCOPE))
                continue
            for binding in bindings:
                try:
                    if not (is_about_all or self._selects(request, policy.match, binding.match)):
                        continue
                    if is_secret:
                        raise Doubt("Draftmark does not read Secrets")
                    if needs_conversion:
                        raise Doubt(f"it is about another version than {plain(request.resource.api_version)}")
                    if policy in blinded:
                        raise Doubt(blinded[policy])
                    for params in (
                        _NO_PARAMS if is_about_all else self._params(request, policy, binding, verdicts)
                    ):
                        checks.append((policy, binding.mode, params))
                except Doubt as doubt:
                    add_verdict(verdicts, policy, Verdict(doubt=str(doubt)))
        if not checks:
            return
        try:
            inputs = self._inputs(request)
            if has_nul(inputs):
                for check in [each for each in checks if _may_tell_nul_from_stand_in(each, inputs)]:
                    checks.remove(check)
                    add_verdict(verdicts, check[0], Verdict(doubt=_HAS_NUL))
                inputs = b"\\\\".join(part.replace(NUL, _STAND_IN) for part in inputs.split(b"\\\\"))
            job = Job(inputs, _shared(tuple([(policy.number, params) for policy, _, params in checks])))
            self._library.evaluator.submit(job, partial(_note, checks, request.template, verdicts))
        except Doubt as doubt:
            for policy, _, _ in checks:
                add_verdict(verdicts, policy, Verdict(doubt=str(doubt)))

    def _candidates(self, resource: Resource) -> list[Candidate]:
        found, served = [], self._surroundings.versions(resource.group_kind)
        knows_scope = self._surroundings.knows_scope(resource.group_kind)
        for policy in self._library.policies:
            match, bindings = policy.match, policy.bindings_for(resource, served)
            otherwise = resource._replace(namespaced=not resource.namespaced)
            needs_scope = not knows_scope and bindings != policy.bindings_for(otherwise, served)
            if bindings or needs_scope:
                matches = (match, *(each.match for each in bindings))
                selects_some = any(each.has_names or each.namespaces or each.objects for each in matches)
                is_about_all = not (selects_some or policy.param_kind)
                needs_conversion = not match.covers(resource, [resource])
                found.append(Candidate(policy, bindings, is_about_all, needs_conversion, needs_scope))
        return found

    def _blinded_by(self, unknown: tuple[Path, ...]) -> dict[Policy, str]:
        """The policies that may read one of these fields."""
        return {
            policy: _NO_NAMESPACE
            if path == ("metadata", "namespace")
            else may_read(format_path(path) or "a field")
            for policy in self._library.policies
            for path in unknown
            if policy.decides_by.covers(path)
        }

    def _blinded_by_namespace(self, name: str | None) -> dict[Policy, str]:
        return {
            policy: may_read(f"{format_path(path)} of its Namespace")
            for path in self._surroundings.unknown_of_namespace(name)
            for policy in self._library.policies
            if policy.reads_namespace_object and policy.decides_by.covers(path, "namespaceObject")
        }

    def _selects(self, request: Request, *matches: Match) -> bool:
        """It raises Doubt only if nothing rules the object out."""
        doubts = []
        for match in matches:
            try:
                if not (self._selects_object(request, match) and self._selects_namespace(request, match)):
                    return False
            except Doubt as doubt:
                doubts.append(doubt)
        if doubts:
            raise doubts[0]
        return True

    def _selects_object(self, request: Request, match: Match) -> bool:
        if match.has_names:
            if ("metadata", "name") in request.unknown and (
                request.template is None or match.names_one_starting(request.stem)
            ):
                raise Doubt("it selects objects by name, and this one's is not known yet")
            served = self._surroundings.versions(request.resource.group_kind)
            if not match.covers(request.resource, served, request.name if request.template is None else ""):
                return False
        for requirement in match.objects:
            label = ("metadata", "labels", requirement.key)
            if any(path == label[: len(path)] for path in request.unknown):
                raise Doubt(
                    f"it selects objects by the label {quote(requirement.key)}, whose value is unknown"
                )
        return not match.objects or selects(match.objects, labels_of(request.body))

    def _selects_namespace(self, request: Request, match: Match) -> bool:
        if request.resource.group_kind == kinds.NAMESPACE:
            return selects(match.namespaces, labels_of(request.body))
        if not (match.namespaces and request.resource.namespaced):
            return True
        name = None if is_variable(request.namespace) else request.namespace
        namespace = self._surroundings.namespace(name)
        answer = match.selects_namespace(name, None if namespace is None else labels_of(namespace))
        if answer is None:
            raise Doubt(_NO_LABELS if name else _NO_NAMESPACE)
        return answer

    def _params(
        self, request: Request, policy: Policy, binding: Binding, verdicts: Verdicts
    ) -> Sequence[bytes]:
        if not (policy.param_kind and binding.param_ref):
            return _NO_PARAMS
        found = self._surroundings.parameters(
            policy.param_kind, binding.param_ref, request.namespace, policy.decides_by
        )
        if found:
            return found
        is_allowed = binding.param_ref.get("parameterNotFoundAction") == "Allow" or policy.ignores_failures
        if is_allowed and self._surroundings.could_have(policy.param_kind):
            add_verdict(verdicts, policy, PASS)
            return ()
        lack = f"binding {quote(binding.name)} finds no {plain(policy.param_kind[1])} as its parameter"
        if not self._surroundings.is_complete:
            raise Doubt(f"{lack}; add it to --policies")
        # The server denies this whatever the binding's actions are.
        add_verdict(verdicts, policy, Verdict((Breach(None, lack, Mode.DENY, request.template),)))
        return ()

    def _inputs(self, request: Request) -> bytes:
        inputs: dict[str, object] = {"object": request.body}
        if self._reads_request:
            inputs["request"] = request.attributes()
        if not request.resource.namespaced:
            inputs |= {"namespaceObject": None, NAMESPACE_NAME: None}
        elif self._reads_namespace_object and request.namespace and not is_variable(request.namespace):
            inputs[NAMESPACE_NAME] = {"metadata": {"name": request.namespace}}
            if namespace := self._surroundings.namespace(request.namespace):
                inputs["namespaceObject"] = namespace
        return as_json(inputs, "the object")


@lru_cache(maxsize=64)
def _shared(checks: Checks) -> Checks:
    """One object for equal ones, which a batch then holds only once."""
    return checks


def add_verdict(verdicts: Verdicts, policy: Policy, verdict: Verdict) -> None:
    earlier = verdicts.get(policy, PASS)
    if earlier is PASS:
        verdicts[policy] = verdict
    elif verdict is not PASS:
        verdicts[policy] = Verdict(earlier.breaches + verdict.breaches, earlier.doubt or verdict.doubt)


def _may_tell_nul_from_stand_in(check: _Check, inputs: bytes) -> bool:
    policy, _, params = check
    return policy.has_character_codes or _STAND_IN in inputs or _STAND_IN in params


def _note(checks: list[_Check], template: Path | None, verdicts: Verdicts, outcomes: Outcomes) -> None:
    for position, (policy, mode, _) in enumerate(checks):
        outcome = outcomes.get(position)
        if outcome is None:
            verdicts.setdefault(policy, PASS)
        elif outcome.is_matched:
            breaches = tuple(
                Breach(number, message or policy.validations[number].message, mode, template)
                for number, message in outcome.failed
            )
            add_verdict(verdicts, policy, Verdict(breaches, outcome.doubt))
