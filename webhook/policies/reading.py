"""Which fields some expressions may read. Where the text leaves it open, they may."""

import re
from collections.abc import Mapping

from webhook.kube.paths import Path
from webhook.policies.cel.wholes import TOP, Wholes
from webhook.policies.defaults import FREE_MAPS

# Whose it is, if that stands right before it, and which field. After a slash it is part of a label's key.
_METADATA = re.compile(r"(?:\b(object|params|namespaceObject)\.\??)?(?<!/)\bmetadata\b(?:\.\??(\w+))?")
_OF_REQUEST = re.compile(r"\brequest\.\??(namespace|name)\b")
_HAS_METADATA = re.compile(r"\bhas\([\w.]+\.metadata\)")


class Reading:
    def __init__(self, variables: Mapping[str, str], expressions: list[str]) -> None:
        self.text = " ".join((*variables.values(), *expressions))
        # `name` is too common to tell anything, so it goes by `metadata.name`. No field is the whole.
        self._of_metadata = {
            *_METADATA.findall(_HAS_METADATA.sub("", self.text)),
            *(("object", field) for field in _OF_REQUEST.findall(self.text)),
        }
        self._words = set(re.findall(r"\w+", self.text))
        self._wholes = Wholes(variables, expressions)

    def covers(self, path: Path, root: str = "object") -> bool:
        """`root` may also be `params` or `namespaceObject`."""
        return self._names(path, root) or self._takes_in(path)

    def _takes_in(self, path: Path) -> bool:
        """Whether a map on the way to the field is read as a whole, as in `size(object.metadata)`."""
        field, depth = TOP
        for length, step in enumerate(path, 1):
            if field in self._wholes.consumed:
                return True
            if isinstance(step, int):
                depth += 1
                continue
            if (field, depth) in self._wholes.opened:
                return True
            # What is deeper in a list's item adds no key to it: each volume has a name and one source.
            if (field, depth) in self._wholes.counted and (depth == 0 or length == len(path)):
                return True
            if step not in self._words:
                break
            field, depth = step, 0
        return False

    def _names(self, path: Path, root: str) -> bool:
        if len(path) > 1 and path[0] == "metadata":
            fields = {field for whose, field in self._of_metadata if whose in ("", root)}
            return path[1] in fields or ("" in fields and path[1] in self._words)
        for step in path:
            if isinstance(step, str) and step not in self._words:
                return False
            if step in FREE_MAPS:  # A loop reads its keys without naming them.
                break
        return True
