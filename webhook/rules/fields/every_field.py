"""An object of a file, held to the whole schema of its kind."""

import re
from collections.abc import Sequence

from webhook.kube.api_schemas import TargetApi
from webhook.kube.conformance import WholeSchema
from webhook.kube.schema import Departure, Schema, departures
from webhook.kube.variables import is_variable
from webhook.objects.subject import Subject

# What sops has encrypted, what a secret injector replaces, and what people mark for `sed` or an editor.
_PLACEHOLDER = re.compile(
    r"ENC\[|ref\+\w+://|vault:|.*(<[\w :#/.|-]+>|__\w+__|%\w+%|@\w+@|#\{\w+\}#)|[A-Z]+(_[A-Z0-9]+)+$"
)
_LONGEST_SEARCHED = 256
# By the id of the schema, which each keeps alive.
_wholes: dict[int, WholeSchema] = {}


def is_placeholder(value: object) -> bool:
    return type(value) is str and _PLACEHOLDER.match(value[:_LONGEST_SEARCHED]) is not None


def departures_from_api(subject: Subject, api: TargetApi) -> Sequence[Departure]:
    """The unknown fields and wrong types, whichever of the kind's schemas holds."""
    return subject.view(_departures, api)


def _departures(subject: Subject, api: TargetApi) -> Sequence[Departure]:
    alternatives = api.schema(subject.api_version, subject.kind.name).alternatives
    if not alternatives:
        return ()
    found = [each for each in _whole(alternatives[0]).departures(subject.body) if not _is_for_a_tool(each)]
    for other in alternatives[1:] if found else ():
        shared = {(each.path, each.is_unknown) for each in departures(subject.body, other)}
        found = [each for each in found if (each.path, each.is_unknown) in shared]
    return found


def _whole(schema: Schema) -> WholeSchema:
    return _wholes.get(id(schema)) or _wholes.setdefault(id(schema), WholeSchema(schema))


def _is_for_a_tool(departure: Departure) -> bool:
    """sops' block, a directive such as `$patch`, or what is filled in before the object is applied."""
    if departure.is_unknown:
        key = str(departure.path[-1])
        return departure.path == ("sops",) or key.startswith("$") or is_variable(key)
    value = departure.value
    return is_variable(value) or is_placeholder(value) or (type(value) is dict and "$patch" in value)
