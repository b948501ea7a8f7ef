"""Reading the config file."""

from itertools import count
from pathlib import Path

import yaml

from webhook.capacity.declared import Capacity
from webhook.config import PROFILES, Config, Exemptions
from webhook.config_file.capacity import read_capacity
from webhook.config_file.enforcement import kind_slip, read_exception, read_modes, read_override, read_switch
from webhook.config_file.references import read_references
from webhook.config_file.value import ConfigValue, OnSlip
from webhook.config_file.workloads import read_workloads
from webhook.errors import UsageError
from webhook.loader.source import NOT_TEXT, encoding_of
from webhook.loader.yaml_causes import control_character, explain
from webhook.text import printable

_LARGEST_FILE = 1 << 20
_TOO_DEEP = "nested too deeply to be a config"
_KEYS = (
    "enforce",
    "profile",
    "rules",
    "overrides",
    "exceptions",
    "exempt",
    "capacity",
    "workloads",
    "references",
)


def load_config(path: Path | None, on_slip: OnSlip | None = None) -> Config:
    return Config() if path is None else parse_config(read_config(path), str(path), on_slip)


def read_config(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise UsageError(f"cannot read the config {printable(str(path))}: {error.strerror}") from None
    if len(content) > _LARGEST_FILE:
        raise UsageError(f"the config {printable(str(path))} is over 1 MiB; is it the right file?")
    return content


def parse_config(content: str | bytes, name: str, on_slip: OnSlip | None = None) -> Config:
    # A comment may be in any encoding. A value that did not decode is refused where it is read.
    text = content if isinstance(content, str) else content.decode(encoding_of(content), "replace")
    if "\0" in text[:4]:
        raise UsageError(f"{printable(name)}: {NOT_TEXT}")
    try:
        documents = [
            ConfigValue(node, printable(name), count()) for node in yaml.compose_all(text, yaml.CSafeLoader)
        ]
        documents = [document for document in documents if not document.is_null]
        if len(documents) > 1:
            documents[1].fail("a second YAML document starts here; the config is one document")
        return _config(documents[0], on_slip) if documents else Config()
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in (error.problem or ""):
            raise UsageError(printable(f"{name}: {_TOO_DEEP}")) from None
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = explain(error, "\n".join(text.split("\n")[:line][-2:]))
        raise UsageError(printable(f"{name}:{line}: {cause}")) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise UsageError(printable(f"{name}:{line}: {control_character(error)}")) from None
    except RecursionError:
        raise UsageError(printable(f"{name}: {_TOO_DEEP}")) from None


def _config(root: ConfigValue, on_slip: OnSlip | None) -> Config:
    fields = root.given(_KEYS)
    config = Config(
        profile=fields["profile"].choice("profile", PROFILES) if "profile" in fields else "default",
        rules=read_modes(fields["rules"]) if "rules" in fields else {},
        exempt=_exemptions(fields["exempt"]) if "exempt" in fields else Exemptions(),
        capacity=read_capacity(fields["capacity"]) if "capacity" in fields else Capacity(),
        workload_kinds=read_workloads(fields.get("workloads")),
        references=read_references(fields.get("references")),
        enforce=read_switch(fields["enforce"]) if "enforce" in fields else True,
        overrides=tuple(map(read_override, fields["overrides"].items())) if "overrides" in fields else (),
        exceptions=tuple(map(read_exception, fields["exceptions"].items())) if "exceptions" in fields else (),
    )
    if on_slip and config.exceptions:
        declared = {kind.name for kind in config.workload_kinds.kinds}
        for entry, exception in zip(fields["exceptions"].items(), config.exceptions, strict=True):
            if exception.kind and (slip := kind_slip(exception.kind, declared)):
                on_slip(entry.fields()["kind"], slip)
    return config


def _exemptions(section: ConfigValue) -> Exemptions:
    fields = section.fields(("namespaces", "users", "groups"))
    return Exemptions(
        **{name: tuple(item.text() for item in entry.items()) for name, entry in fields.items()}
    )
