"""What Helm writes besides objects."""

import os
import re

OWN_MESSAGES = (
    "the first lines are Helm's own messages, not a manifest, so kubectl refuses them; "
    "keep only what follows the first ---, as in `helm template ... | sed -n '/^---/,$p'`"
)
_MESSAGE = re.compile(
    rb"(?:\s++|#[^\n]*+)*+"
    rb"(?:(?:Pulled|Digest|NAME|WARNING|\w+\.go:\d+): |Release \"|Getting updates |Hang tight |Saving \d)"
)
_SOURCE = re.compile(rb"^# Source: +(\S[^\r\n]*)", re.MULTILINE)
_INDEX_ENTRIES = re.compile(rb'^entries:|^ {0,4}"entries": ?\{', re.MULTILINE)


def starts_with_messages(data: bytearray) -> bool:
    return _MESSAGE.match(data) is not None


def template_above(data: bytearray, offset: int) -> str:
    """The name in the `# Source:` comment of the document whose first value is at `offset`."""
    names = _SOURCE.findall(data, data.rfind(b"\n---", 0, offset) + 1, offset)
    return names[-1].decode().rstrip() if names else ""


def is_repository_index(name: str, data: bytearray) -> bool:
    """It is not parsed to find out, as an index can run to many megabytes."""
    return (
        name.endswith(("index.yaml", "index.json"))
        and _INDEX_ENTRIES.search(data) is not None
        and not (data.startswith(b"kind:") or b"\nkind:" in data)
    )


def is_values(file: str) -> bool:
    """Such as `values-prod.yaml` or `ci/agent-values.yaml`, in a chart."""
    folder, name = os.path.split(file)
    return "values" in name and any(
        os.path.isfile(os.path.join(folder, above, "Chart.yaml")) for above in ("", os.pardir)
    )
