import pytest

from tests.check.conftest import check, programs
from tests.policies.objects import listed

__all__ = ["check", "programs"]


@pytest.fixture
def judge(check):
    def run(policies, objects, *flags):
        check.write("policies.json", listed(*policies))
        return check(listed(*objects), "--policies", "policies.json", *flags)

    return run
