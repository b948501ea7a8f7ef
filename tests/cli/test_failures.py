"""Exit code 1 means "denied", so nothing else may end with it."""

import importlib

import click
import pytest
from click.testing import CliRunner

from webhook.cli.main import draftmark


def failing(monkeypatch, name, error):
    def fail():
        raise error

    monkeypatch.setattr(importlib.import_module(f"webhook.cli.{name}"), name, click.command(name)(fail))
    return CliRunner().invoke(draftmark, [name])


@pytest.mark.parametrize("name", draftmark.list_commands(None))
@pytest.mark.parametrize("error", [ValueError, EOFError, BrokenPipeError, MemoryError])
def test_an_unexpected_failure_exits_2_and_quotes_nothing(monkeypatch, name, error):
    result = failing(monkeypatch, name, error("s3cret"))
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 2
    assert error.__name__ in line and "test_failures.py" in line and "s3cret" not in line


@pytest.mark.parametrize(
    ("name", "error", "code"),
    [
        ("check", click.FileError("report"), 2),
        ("check", KeyboardInterrupt(), 130),
        ("check", SystemExit(1), 1),
        ("serve", SystemExit(1), 2),
    ],
)
def test_other_endings(monkeypatch, name, error, code):
    assert failing(monkeypatch, name, error).exit_code == code


def test_shell_completion_works():
    result = CliRunner().invoke(draftmark, env={"_DRAFTMARK_COMPLETE": "zsh_source"})
    assert result.exit_code == 0 and "_draftmark_completion" in result.stdout
