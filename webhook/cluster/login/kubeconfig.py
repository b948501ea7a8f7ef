"""Reading and merging kubeconfig files as kubectl does. The `kubernetes` package merges them otherwise."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
import yaml

from webhook.errors import UsageError
from webhook.text import quote

_T = TypeVar("_T")


class Unusable(Exception):
    """Names the field at fault and a way round. It never holds a credential."""


class _Loader(yaml.CSafeLoader):
    """To kubectl, a date and a lone `=` are text."""


class _Dumper(yaml.SafeDumper):
    """It also quotes the text that only kubectl would misread, such as `n` or 012345678901."""


for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)
_Dumper.add_implicit_resolver("!misread", re.compile(r"[yYnN]$|[-+.0-9]"), None)


class _Named(msgspec.Struct, rename="kebab"):
    name: str | None = None


class Extension(_Named):
    extension: Any = None


class ClusterEntry(msgspec.Struct, rename="kebab", omit_defaults=True):
    server: str | None = None
    certificate_authority: str | None = None
    certificate_authority_data: str | None = None
    insecure_skip_tls_verify: bool | None = None
    tls_server_name: str | None = None
    proxy_url: str | None = None
    extensions: list[Extension] | None = None


class Variable(_Named):
    value: str | None = None


class Exec(msgspec.Struct, rename="camel"):
    # Needed only of the user that is chosen.
    command: str = ""
    api_version: str = ""
    args: list[str] | None = None
    env: list[Variable] | None = None
    install_hint: str | None = None
    interactive_mode: str | None = None
    provide_cluster_info: bool | None = None


class AuthProvider(_Named):
    config: dict[str, Any] | None = None


class User(msgspec.Struct, rename="kebab"):
    token: str | None = None
    token_file: str | None = msgspec.field(default=None, name="tokenFile")
    username: str | None = None
    password: str | None = None
    client_certificate: str | None = None
    client_certificate_data: str | None = None
    client_key: str | None = None
    client_key_data: str | None = None
    exec: Exec | None = None
    auth_provider: AuthProvider | None = None
    as_user: str | None = msgspec.field(default=None, name="as")
    as_uid: str | None = None
    as_groups: list[str] | None = None
    as_user_extra: dict[str, list[str]] | None = None


class _Context(msgspec.Struct):
    cluster: str | None = None
    user: str | None = None
    namespace: str | None = None


class _NamedCluster(_Named):
    cluster: ClusterEntry | None = None


class _NamedUser(_Named):
    user: User | None = None


class _NamedContext(_Named):
    context: _Context | None = None


class _File(msgspec.Struct, rename="kebab"):
    current_context: str | None = None
    clusters: list[_NamedCluster] | None = None
    users: list[_NamedUser] | None = None
    contexts: list[_NamedContext] | None = None


class Found(NamedTuple, Generic[_T]):
    """An entry, with the file that its relative paths start from."""

    entry: _T
    name: str
    file: Path

    def path(self, written: str) -> Path:
        # As in kubectl, `..` undoes the name before it, even if that is a link.
        return Path(os.path.abspath(self.file.parent / written))


class Selection(NamedTuple):
    context: str
    namespace: str
    cluster: Found[ClusterEntry]
    user: Found[User]


def files_for(explicit: Path | None) -> list[Path]:
    if explicit:
        return [Path(os.path.expanduser(explicit))]
    listed = os.environ.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")
    return [Path(name) for name in listed.split(os.pathsep) if name]


def select(paths: Sequence[Path], wanted: str | None) -> Selection:
    """The first file to set the current context, or to hold an entry of some name, wins."""
    files = {path: _read(path) for path in paths if os.path.exists(path)}
    name = wanted or next((file.current_context for file in files.values() if file.current_context), None)
    if not name:
        raise Unusable("it has no current-context; give --context NAME")
    contexts = (
        (path, each.name, each.context) for path, file in files.items() for each in file.contexts or ()
    )
    clusters = (
        (path, each.name, each.cluster) for path, file in files.items() for each in file.clusters or ()
    )
    users = ((path, each.name, each.user) for path, file in files.items() for each in file.users or ())
    if (found := _first(contexts, name, _Context())) is None:
        raise Unusable(f"it has no context {quote(name)}; `kubectl config get-contexts` lists them")
    context = found.entry
    if (cluster := _first(clusters, context.cluster or "", ClusterEntry())) is None:
        raise Unusable(f"it has no cluster {quote(context.cluster or '')}, which context {quote(name)} names")
    user = _first(users, context.user or "", User()) or Found(User(), "", found.file)
    return Selection(name, context.namespace or "default", cluster, user)


def document(path: Path) -> Any:
    """The file's content as it stands."""
    try:
        return from_yaml(path.read_bytes() if path.is_file() else _piped(path))
    except OSError as error:
        raise UsageError(f"cannot read the kubeconfig {path}: {error.strerror}") from None
    except (yaml.YAMLError, ValueError) as error:  # Its text could quote a line with a token.
        mark = getattr(error, "problem_mark", None)
        place = f" near line {mark.line + 1}" if mark else ""
        raise UsageError(f"cannot use the kubeconfig {path}: it is not valid YAML{place}") from None


def from_yaml(written: bytes) -> Any:
    return next(yaml.load_all(written, _Loader), None)


def as_yaml(content: Any) -> bytes:
    return yaml.dump(content, Dumper=_Dumper).encode()


@cache
def _piped(path: Path) -> bytes:
    """A pipe, such as `<(command)`, gives its content only once."""
    return path.read_bytes()


def _read(path: Path) -> _File:
    try:
        return msgspec.convert(document(path) or {}, _File)
    except msgspec.ValidationError as error:  # It names types and fields, never a value.
        raise UsageError(f"cannot use the kubeconfig {path}: it is malformed: {error}") from None


def _first(entries: Iterable[tuple[Path, str | None, _T | None]], name: str, blank: _T) -> Found[_T] | None:
    found = [Found(entry or blank, name, path) for path, each, entry in entries if (each or "") == name]
    if len(found) > 1 and found[0].file == found[1].file:
        raise Unusable(f"two entries of one list have the name {quote(name)}; remove one")
    return found[0] if found else None
