"""Which fields some expressions may read. Where the text leaves it open, they may."""

import re
from collections.abc import Iterable, Mapping

from webhook.kube.paths import Path
from webhook.policies.defaults import FREE_MAPS

_METADATA = re.compile(
    r"(?<!namespaceObject\.)(?<!params\.)\bmetadata\b(?:\.\??(\w+))?|\brequest\.\??(namespace|name)\b"
)
_HAS_METADATA = re.compile(r"\bhas\([\w.]+\.metadata\)")


class Reading:
    def __init__(self, variables: Mapping[str, str], expressions: Iterable[str]) -> None:
        self.text = " ".join((*variables.values(), *expressions))
        # `name` is too common to tell anything, so it goes by `metadata.name`. `metadata.` is the whole.
        of_metadata = _METADATA.findall(_HAS_METADATA.sub("", self.text))
        self._words = {*re.findall(r"\w+", self.text), *(f"metadata.{''.join(each)}" for each in of_metadata)}

    def covers(self, path: Path) -> bool:
        if len(path) > 1 and path[0] == "metadata":
            return f"metadata.{path[1]}" in self._words or {"metadata.", path[1]} <= self._words
        for step in path:
            if isinstance(step, str) and step not in self._words:
                return False
            if step in FREE_MAPS:  # A loop reads its keys without naming them.
                break
        return True
