"""Recorded answers of a real control plane."""

from tests.pods.verdicts import predicted
from tests.vectors import each_case


@each_case("pods")
def test_the_pods_admitted_and_what_refuses_the_next(check, case):
    *others, workload = case["objects"]
    assert predicted(check, workload, *others) == (case["admitted"], case["refusedBy"])
