"""Compiling and evaluating a policy's expressions with the library."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any, TypeAlias

from cel_expr_python import cel

from webhook.policies.cel import addresses, quantities, strings, versions
from webhook.policies.cel.dialect import FIELDS_OF, NAMESPACE_NAME, NULLABLE, USER_INFO
from webhook.policies.cel.overloads import Overload, declarations
from webhook.policies.cel.protocol import LONGEST_MESSAGE, PASSED, Expression, Outcome, Program
from webhook.policies.cel.tokens import Invalid

_EXTENSIONS = ("bindings", "lists", "optional", "sets", "strings", "two-var-comprehensions")
_VARIABLES = ("object", "request", "authorizer", USER_INFO, NAMESPACE_NAME, *NULLABLE)
# They only let a policy compile: `authorizer` never has a value.
_AUTHORIZER = {
    "map string": "path group resource subresource namespace name check fieldSelector labelSelector",
    "map string string": "serviceAccount",
    "map": "allowed reason errored error",
}
_MIXED_NUMBERS = re.compile(r"overload for '_[<>]=?_' applied to '\((u?int|double), (u?int|double)\)'")
_UNBOUND = re.compile(r'No value with name "(\w+)"')
_NO_NAMESPACE = "its Namespace is unknown; add that to --policies, or use a cluster"
_WHY_UNBOUND = {
    "authorizer": "it asks the authorizer, which only the API server can",
    USER_INFO: "it reads request.userInfo, and who writes the object is unknown",
}
_LONGEST_ERROR = 200
_UNMATCHED = Outcome(is_matched=False)
_ERROR = cel.Type.ERROR

# An expression, or why it cannot be run.
_Compiled: TypeAlias = cel.Expression | str


@cache
def _environment() -> cel.Env:
    overloads = [*addresses.OVERLOADS, *quantities.OVERLOADS, *strings.OVERLOADS, *versions.OVERLOADS]
    for parameters, names in _AUTHORIZER.items():
        overloads += [Overload(f".{name}", parameters, "dyn", _ask_authorizer) for name in names.split()]
    return cel.NewEnv(
        config=cel.NewEnvConfigFromYaml(f"extensions: {[{'name': name} for name in _EXTENSIONS]}"),
        variables=dict.fromkeys((*_VARIABLES, *(FIELDS_OF + name for name in NULLABLE)), cel.Type.DYN),
        functions=[*declarations(overloads)],
    )


def _ask_authorizer(*arguments: object) -> None:
    raise NotImplementedError(_WHY_UNBOUND["authorizer"])


def activation(inputs: dict[str, Any], params: object) -> cel.Activation:
    """It converts the object once, for all the expressions that it is used with."""
    values = inputs | {"oldObject": None, "params": params}
    values |= {FIELDS_OF + name: values[name] or {} for name in NULLABLE if name in values}
    return _environment().Activation(values)


class Compiled:
    def __init__(self, program: Program) -> None:
        """It raises Invalid, with the cause and the expression's path."""
        for variable in program.variables:
            _compile(variable)
        self._conditions = [*map(_compile, program.conditions)]
        self._validations = [(_compile(test), text and _compile(text)) for test, text in program.validations]
        self._annotations = [*map(_compile, program.annotations)]
        tests = [*program.conditions, *(test for test, _ in program.validations)]
        # It is true only where `run` gives PASSED. Empty if there are annotations, as they too can fail.
        self.all_tests = ""
        if not program.annotations:
            self.all_tests = " && ".join(f"({each.rewritten.source})" for each in tests)

    def run(self, values: cel.Activation) -> Outcome:
        doubt = ""
        for condition in self._conditions:
            answer = _truth(condition, values)
            if answer is False:
                return _UNMATCHED
            if isinstance(answer, str):
                doubt = doubt or answer
        if doubt:
            return Outcome(doubt=doubt)
        failed = []
        for number, (test, message) in enumerate(self._validations):
            answer = _truth(test, values)
            if answer is False:
                failed.append((number, _message(message, values)))
            elif answer is not True:
                doubt = doubt or f"validations[{number}]: {answer}"
        for number, annotation in enumerate(self._annotations):
            if not doubt and (error := _error(annotation, values)):
                doubt = f"auditAnnotations[{number}]: {error}"
        return Outcome(tuple(failed), doubt) if failed or doubt else PASSED


class Together:
    """Several programs in one call of the library. For a short one, the call takes longer than the work."""

    def __init__(self, programs: Mapping[int, Compiled]) -> None:
        self._keys = [*programs]
        self._answers: cel.Expression | None = None
        with suppress(RuntimeError):
            self._answers = _environment().compile(
                f"[{', '.join(each.all_tests for each in programs.values())}]"
            )

    def passing(self, values: cel.Activation) -> set[int]:
        """The keys of those that surely pass. One error hides all the answers."""
        with suppress(RuntimeError):
            if self._answers and (result := self._answers.eval(values)).type() != _ERROR:
                return {
                    key for key, each in zip(self._keys, result.value(), strict=True) if each.value() is True
                }
        return set()


def _compile(expression: Expression) -> _Compiled:
    source, _, obstacle = expression.rewritten
    if obstacle:
        return obstacle
    try:
        compiled = _environment().compile(source)
    except RuntimeError as error:
        causes = re.findall(r"ERROR: <input>:[-\d:]+ (.*)", str(error))
        if "recursion" in str(error) or not causes:
            return "it is too deeply nested or too long for Draftmark"
        if real := [each for each in causes if not _MIXED_NUMBERS.search(each)]:
            cause = real[0].replace("k8s_", "").removesuffix(" (in container '')")
            raise Invalid(cause, expression.path) from None
        # Only the library's type checker objects to `1 < 1.5`.
        return _environment().compile(source, disable_check=True)
    if expression.result and (result := compiled.return_type().name()) not in (expression.result, "DYN"):
        raise Invalid(f"it gives {result.lower()}, not {expression.result.lower()}", expression.path)
    return compiled


def _truth(expression: _Compiled, values: cel.Activation) -> bool | str:
    """The answer, or why there is none."""
    if isinstance(expression, str):
        return expression
    try:
        result = expression.eval(values)
        answer = result.value()
    except RuntimeError as error:
        return _explained(str(error))
    if type(answer) is bool:
        return answer
    return _explained(answer) if result.type() == _ERROR else "it gives neither true nor false"


def _error(expression: _Compiled, values: cel.Activation) -> str:
    """Why it fails, or may."""
    if isinstance(expression, str):
        return expression
    try:
        result = expression.eval(values)
    except RuntimeError as error:
        return _explained(str(error))
    return _explained(result.value()) if result.type() == _ERROR else ""


def _explained(error: str) -> str:
    if unbound := _UNBOUND.search(error):
        return _WHY_UNBOUND.get(unbound[1], _NO_NAMESPACE)
    return re.sub(r"^[A-Z_]+: |k8s_", "", error.partition("\n")[0])[:_LONGEST_ERROR]


def _message(expression: _Compiled | None, values: cel.Activation) -> str:
    """Nothing where the API server would fall back on the fixed message."""
    if expression is None or isinstance(expression, str):
        return ""
    try:
        result = expression.eval(values)
    except RuntimeError:
        return ""
    message: str = result.value().strip() if result.type() == cel.Type.STRING else ""
    return "" if "\n" in message or len(message.encode()) > LONGEST_MESSAGE else message
