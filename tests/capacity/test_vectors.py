"""The answers of the Balancer's controller, the cluster autoscaler and the scheduler."""

import pytest

from tests.capacity.build import asking, balancer, estimated, in_order, nodes_for, weighted, workload
from tests.objects import job
from tests.vectors import each_case
from webhook.capacity.balancers import Unplaceable, read_balancer


@each_case("balancer_placement")
def test_balancer_placement(case):
    policy = in_order(*case["order"]) if case["policy"] == "priority" else weighted(case["proportions"])
    body = balancer(case["replicas"], {}, policy)
    body["spec"]["targets"] = [
        {"name": each["name"], "minReplicas": each["min"], "maxReplicas": each["max"]}
        for each in case["targets"]
    ]
    if case["expected"] == "panic":
        with pytest.raises(Unplaceable, match="is not a target"):
            read_balancer(body)
        return
    read = read_balancer(body)
    shares = {
        each["name"]: read.shares[each["name"]]._replace(total=each["total"], stuck=each["stuck"])
        for each in case["targets"]
    }
    placed, missing, overflow = read._replace(shares=shares).place()
    assert {"placement": placed, "missing": missing, "overflow": overflow} == case["expected"]


@each_case("job_replicas")
def test_job_replicas(case):
    body = job(parallelism=case["parallelism"], completions=case["completions"])
    (found,) = estimated(body | {"status": {"succeeded": case["succeeded"]}})["workloads"]
    assert found["replicas"] == case["expected"]


@each_case("binpacking")
def test_bin_packing(case):
    groups = [
        workload(
            f"group-{index}",
            asking(f"{each['cpuMilli']}m", each["memoryBytes"], each["hostPort"]),
            replicas=each["count"],
        )
        for index, each in enumerate(case["podGroups"])
    ]
    node = "cpu={cpuMilli}m,memory={memoryBytes},pods={pods}".format(**case["node"])
    assert nodes_for(*groups, node=node, upcoming=case["upcomingNodes"]) == case["nodes"]


@each_case("scheduler_fit")
def test_scheduler_fit(case):
    def estimate(replicas):
        body = workload("w", case["podSpec"], replicas=replicas)
        return estimated(body, node=[case["node"]])["estimates"][0]

    # The scheduler was offered 12 pods.
    on_one_node = [count for count in range(1, 13) if estimate(count)["nodes"] == 1]
    assert len(on_one_node) == case["bound"]
    assert bool(estimate(12)["unschedulable"]) == (case["bound"] == 0)
