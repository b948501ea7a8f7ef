"""From a review's bytes to the object that is to be judged."""

import re
from functools import cache, lru_cache, partial
from typing import Any

import msgspec

from webhook.admission.decoding import Decoder, Request, TypeName
from webhook.admission.slimming import SMALL_BODY, large_request
from webhook.engine import Plan
from webhook.engine.allowance import Allowance
from webhook.kube.kinds import EVERY_KIND, Kind
from webhook.kube.projection import IDENTITY
from webhook.kube.schema import merge
from webhook.kube.values import dig, mapping, text
from webhook.rules.model import Stage, Subject

# The API server writes `request.kind` near the start. Only speed rests on finding it there.
_KIND_AHEAD = re.compile(rb'"kind": ?(\{[^{}]{0,400}\})')
_BYTES_AHEAD = 1024
_JUDGED_OPERATIONS = ("CREATE", "UPDATE", "DELETE")


class ReviewReader:
    def __init__(self, plan: Plan) -> None:
        self._types = plan.contexts[Stage.ADMISSION].types
        self._fields = {True: plan.decoded, False: plan.decoded_without_expansions}
        # The engine reads marks and times of any object, whatever the rules declare.
        self._metadata = merge(*(mapping(each).get("metadata", {}) for each in plan.decoded.values()))
        self._decoders = cache(self._make_decoder)

    def read(self, body: bytes | bytearray, allowance: Allowance) -> tuple[Request[Any], Subject | None]:
        """There is no subject if no rule applies to this kind of request."""
        may_expand = b"$" in body  # The API server never escapes a dollar sign.
        ahead = _KIND_AHEAD.search(body, 0, _BYTES_AHEAD)
        expected = _kind_named(bytes(ahead[1])) if ahead else EVERY_KIND
        decoder = self.decoder(expected, may_expand)
        request = _request(body, decoder, allowance)
        subject = _subject_of(request, decoder)
        if subject is None or subject.kind == expected:
            return request, subject
        decoder = self.decoder(subject.kind, may_expand)
        del request, subject
        request = _request(body, decoder, allowance)
        return request, _subject_of(request, decoder)

    def decoder(self, kind: Kind, may_expand: bool = True) -> Decoder:
        return self._decoders(kind if kind in self._fields[may_expand] else EVERY_KIND, may_expand)

    def _make_decoder(self, kind: Kind, may_expand: bool) -> Decoder:
        fields = merge(IDENTITY, {"metadata": self._metadata}, self._fields[may_expand][kind])
        return Decoder(fields, self._types.schema(kind) if self._types else {})


@lru_cache(maxsize=2)
def reader_for(plan: Plan) -> ReviewReader:
    return ReviewReader(plan)


@lru_cache(maxsize=256)
def _kind_named(written: bytes) -> Kind:
    try:
        name = msgspec.json.decode(written, type=TypeName)
    except (ValueError, RecursionError):
        return EVERY_KIND
    return Kind(name.group or "", name.kind or "")


def _request(body: bytes | bytearray, decoder: Decoder, allowance: Allowance) -> Request[Any]:
    return decoder.request(body) if len(body) <= SMALL_BODY else large_request(body, decoder, allowance)


def _subject_of(request: Request[Any], decoder: Decoder) -> Subject | None:
    is_deletion = request.operation == "DELETE"
    body = (decoder.old_body(request) or None) if is_deletion else request.object
    if request.operation not in _JUDGED_OPERATIONS or type(body) is not dict:
        return None
    if request.sub_resource and request.sub_resource != "scale":
        return None
    if request.kind and request.kind.kind:
        api_version, kind = request.kind.api_version, Kind(request.kind.group or "", request.kind.kind)
    else:
        api_version = text(body.get("apiVersion"))
        kind = Kind.of(api_version, text(body.get("kind")))
    user = request.user_info
    subject = Subject(
        body,
        api_version,
        kind,
        request.namespace or text(dig(body, "metadata", "namespace")),
        partial(decoder.old_body, request) if request.operation != "CREATE" else None,
        (user and user.username) or "",
        (user and user.groups) or (),
    )
    subject.is_well_typed = request.is_well_typed and not is_deletion
    subject.field_manager = (request.options and request.options.field_manager) or ""
    if request.sub_resource and request.resource:
        subject.scaled = (request.resource.api_version, request.resource.resource or "")
    return subject
