import pytest

from tests.between.build import stream
from tests.check.conftest import check

__all__ = ["check"]


@pytest.fixture
def judge(check):
    """`check` on some objects, under a config. It gives the JSON report."""

    def run(*bodies, config=None, flags=()):
        return check(stream(*bodies), "--config", check.write("config.yaml", config or {}), *flags)

    return run
