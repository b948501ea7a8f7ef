"""The flags that bring in the user's own policies."""

import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeVar

import click

from webhook.errors import Failure, UsageError

if TYPE_CHECKING:
    from webhook.cluster.client import Cluster
    from webhook.policies.library import Definition, Library

_Command = TypeVar("_Command", bound=Callable[..., None])
_EXTRA = "cel-expr-python==0.1.4"


def _install_command() -> str:
    """It names this Python, since the `pip` on the PATH is not that of a pipx install. uv's have no pip."""
    python = shlex.quote(sys.executable)
    if find_spec("pip"):
        return f"{python} -m pip install {_EXTRA}"
    return f"uv pip install --python {python} {_EXTRA}"


def _require_extra(context: click.Context, option: click.Parameter, value: object) -> object:
    if value and not context.resilient_parsing and find_spec("cel_expr_python") is None:
        raise UsageError(f"policies need the extra `policies`; install it with `{_install_command()}`")
    return value


def policy_options(command: _Command) -> _Command:
    click.option(
        "--cluster-policies",
        is_flag=True,
        callback=_require_extra,
        help="Also run the ValidatingAdmissionPolicies that are installed.",
    )(command)
    return click.option(
        "--policies",
        "policy_paths",
        metavar="PATH",
        multiple=True,
        callback=_require_extra,
        help="Also run the ValidatingAdmissionPolicies in this file or folder. Repeats.",
    )(command)


def load_policies(paths: Sequence[str], installed_in: "Cluster | None") -> "Library | None":
    """None if none are asked for. The command's end closes it."""
    if not (paths or installed_in):
        return None
    from webhook.policies.library import Library
    from webhook.policies.model import POLICY

    definitions = [*_written(paths)]
    if not (installed_in or any(each.subject.kind == POLICY for each in definitions)):
        raise UsageError("--policies has no ValidatingAdmissionPolicy; give the file or folder that has them")
    if installed_in:
        from webhook.policies.stored import installed_policies

        definitions += installed_policies(installed_in)
    library = Library(definitions)
    click.get_current_context().call_on_close(library.close)
    return library


def _written(paths: Sequence[str]) -> Iterator["Definition"]:
    from webhook.loader.document import Document
    from webhook.loader.manifests import load
    from webhook.policies.library import Definition

    for loaded in load(paths):
        if isinstance(loaded, Failure):
            raise UsageError(str(loaded))
        if isinstance(loaded, Document) and not loaded.is_patch:
            yield Definition(loaded.subject(), loaded.position)
