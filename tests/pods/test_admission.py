"""Verdicts on real writes, where the rules deny and the controllers keep the quotas' status."""

import pytest

from hack import cluster
from hack.cluster import identify, wait_until
from hack.cluster.install import CONFIGURATIONS
from tests.between.build import autoscaler, changed, container, inside, job, owned
from tests.between.live import Namespace, denial, silence, warning
from tests.pods.build import RULES, apart, asking, cpus, limits, quota, scope
from tests.versions import not_in_older

FIT = "quota-fit"


@pytest.fixture(scope="module")
def denying(real):
    cluster.install(real, config={"rules": dict.fromkeys(RULES, "deny")}, fail_closed=True)
    yield real
    for each in CONFIGURATIONS:
        real.api.delete(each).check()
    # The other modules show what happens with no webhook.
    wait_until(lambda: real.api.create(asking(limits={"memory": "1"}), dry_run=True).ok, "the hooks to go")


@pytest.fixture
def shop(denying):
    return Namespace(denying)


def wait_for_use(shop, used):
    team = shop.own(quota({}))
    wait_until(lambda: shop.plane.api.get(team).body["status"].get("used") == used, f"a use of {used}")


def test_a_running_workload_is_held_to_the_room_that_is_left(shop):
    shop.store(quota({"cpu": 8}), cpus(4), cpus(2, name="api"))
    wait_for_use(shop, {"cpu": "6"})
    silence(shop.scale(cpus(4), 6))
    assert "6 of 7 replicas fit" in warning(shop.scale(cpus(4), 7), FIT)
    assert "6 of 9 replicas fit" in denial(shop.scale(cpus(4), 9), FIT)
    assert "6 of 10 replicas fit" in denial(shop.create(autoscaler()), FIT)
    told = warning(shop.patch(quota({}), {"spec": {"hard": {"cpu": 3}}}), FIT)
    assert 'Deployment "web"' in told and 'Deployment "api"' in told


def pods_in(shop):
    return shop.plane.api.list("v1", "Pod", shop.name)


def a_pod_of_web(shop):
    name = next(pod["metadata"]["name"] for pod in pods_in(shop) if pod["metadata"]["labels"]["app"] == "web")
    return identify("v1", "Pod", name, shop.name)


def assert_room_for(shop, write, replicas, others):
    """`write` takes a count. One more than fits shows what is held against the rest of the namespace."""
    silence(write(replicas))
    assert f"other pods take {others}," in warning(write(replicas + 1), FIT)


@pytest.fixture
def web(shop):
    """Four pods of 1 cpu beside another workload's one, under a quota of 7."""
    web = changed(cpus(4), strategy={"type": "Recreate"})
    shop.store(quota({"cpu": 7}))
    wait_for_use(shop, {"cpu": "0"})
    shop.store(web, cpus(1, name="api"))
    wait_until(lambda: sum("nodeName" in pod["spec"] for pod in pods_in(shop)) == 5, "five bound pods")
    wait_for_use(shop, {"cpu": "5"})
    return web


def test_its_terminating_pods_are_its_own(shop, web):
    shop.plane.api.patch(shop.own(web), {"spec": {"replicas": 1}}, "scale").check()
    wait_until(lambda: shop.plane.api.get(shop.own(web)).body["status"].get("replicas") == 1, "one replica")
    assert sum("deletionTimestamp" in pod["metadata"] for pod in pods_in(shop)) == 3
    assert_room_for(shop, lambda replicas: shop.scale(web, replicas), 6, others=1)


def test_the_pods_that_it_will_adopt_are_its_own(shop, web):
    shop.plane.kubectl("delete", "deployment", "web", "-n", shop.name, "--cascade=orphan")
    assert len(pods_in(shop)) == 5
    assert_room_for(shop, lambda replicas: shop.create(changed(web, replicas=replicas)), 6, others=1)


@not_in_older("a pod cannot be resized")
def test_its_pods_that_were_resized_in_place_are_its_own(shop, web):
    pod = a_pod_of_web(shop)
    larger = [{"op": "replace", "path": "/spec/containers/0/resources/requests/cpu", "value": "3"}]
    shop.plane.api.patch(pod, larger, "resize", type="json").check()
    wait_for_use(shop, {"cpu": "7"})
    assert_room_for(shop, lambda replicas: shop.scale(web, replicas), 6, others=1)

    # The kubelet has granted that, and not yet the way back.
    granted = {"name": "main", "image": "app:1", "imageID": "", "ready": True, "restartCount": 0}
    granted |= {"resources": {"requests": {"cpu": "3"}}, "state": {"running": {}}}
    shop.plane.api.patch(pod, {"status": {"containerStatuses": [granted]}}, "status").check()
    shop.plane.api.patch(pod, [larger[0] | {"value": "1"}], "resize", type="json").check()
    wait_for_use(shop, {"cpu": "7"})
    assert_room_for(shop, lambda replicas: shop.scale(web, replicas), 6, others=1)


def test_its_pods_that_have_ended_take_no_room(shop, web):
    pod = a_pod_of_web(shop)
    shop.plane.api.patch(pod, {"status": {"phase": "Failed"}}, "status").check()
    wait_until(lambda: len(pods_in(shop)) == 6, "its replacement")
    wait_for_use(shop, {"cpu": "5"})
    assert_room_for(shop, lambda replicas: shop.scale(web, replicas), 6, others=1)


def test_a_new_quota_or_limit_range_names_what_it_breaks(shop):
    shop.store(cpus(3), cpus(1, "100m", "api"))
    assert "2 of 3 replicas fit" in warning(shop.create(quota({"pods": 3})), FIT)
    told = warning(shop.create(limits({"max": {"cpu": "500m"}})), "limit-range")
    assert 'Deployment "web"' in told and "api" not in told


def test_shrinking_and_an_operators_workload_are_never_denied(shop):
    _, web = shop.store(quota({"cpu": 4}), cpus(10))
    wait_for_use(shop, {"cpu": "4"})
    # Its ReplicaSet reports the failure before it has counted the pods that it did make.
    wait_until(lambda: "4 of 8" in warning(shop.scale(web, 8), FIT), "its own pods to be counted")
    account = shop.store(identify("v1", "ServiceAccount", "operator"))[0]
    warning(shop.create(owned(cpus(10, name="made"), account)), FIT)


def test_smaller_pods_do_not_help_a_rollout_into_a_full_quota(shop):
    shop.store(quota({"cpu": 2}), cpus(2))
    wait_for_use(shop, {"cpu": "2"})
    smaller = shop.patch(cpus(2), {"spec": {"template": cpus(2, "500m")["spec"]["template"]}})
    assert "never finishes" in warning(smaller, "rollout-stuck")
    silence(shop.patch(cpus(2), {"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}}))


def test_pods_of_an_earlier_template_are_not_taken_for_others(shop):
    def template(cpu):
        return {"spec": {"template": cpus(3, cpu)["spec"]["template"]}}

    policies = {"podManagementPolicy": "Parallel", "updateStrategy": {"type": "OnDelete"}}
    api, web = shop.plane.api, shop.own(changed(cpus(3, "2"), **policies) | {"kind": "StatefulSet"})
    shop.store(quota({"cpu": 6}))
    wait_for_use(shop, {"cpu": "0"})
    shop.store(web)
    wait_for_use(shop, {"cpu": "6"})
    api.patch(web, template("1")).check()
    silence(shop.patch(web, template("1500m")))


def test_a_cron_job_holds_only_the_pods_of_its_jobs(shop):
    spec = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": job(1)["spec"]}}
    shop.store(quota({"pods": 2}))
    wait_for_use(shop, {"pods": "0"})
    nightly, _ = shop.store(identify("batch/v1", "CronJob", "nightly") | {"spec": spec}, cpus(1))
    wait_for_use(shop, {"pods": "1"})
    more = shop.patch(nightly, {"spec": {"jobTemplate": {"spec": {"parallelism": 2}}}})
    assert "1 of 2 pods fit" in warning(more, FIT)
    shop.store(owned(job(1), nightly))
    wait_for_use(shop, {"pods": "2"})
    wait_until(lambda: "other pods take 1" in warning(more, FIT), "its Job's pod to be counted")


def test_scaling_up_pods_that_are_refused_is_told(shop):
    shop.store(asking(2), quota({"cpu": 4}))
    assert "the pods that this adds" in warning(shop.scale(asking(), 3), FIT)
    silence(shop.scale(asking(), 1))


def test_a_class_that_the_object_does_not_name_stays_private(shop):
    assert '"high"' not in warning(shop.create(asking(priorityClassName="hihg")), "pod-reference")


def test_the_default_class_and_the_overhead_come_from_the_cluster(shop):
    shop.store(quota({"cpu": 4}, **scope("PriorityClass", "In", "usual")))
    assert "3 of 4 replicas fit" in denial(shop.create(cpus(4, runtimeClassName="sandbox")), FIT)
    silence(shop.create(cpus(9, priorityClassName="high")))


def test_the_nodes_only_warn(shop):
    assert "3 of 4" in warning(shop.create(asking(4, affinity=apart())), "pod-spread")
    assert "3 nodes" in warning(shop.create(asking(3, affinity=apart())), "rollout-stuck")
    shop.store(asking(2, affinity=apart()))
    assert "3 of 5" in warning(shop.scale(asking(), 5), "pod-spread")


def test_a_reference_is_late_at_first_and_then_costs_no_call(shop):
    plane = shop.plane
    shop.store(asking())
    reading = [container(envFrom=[{"configMapRef": {"name": "settings"}}])]
    write = shop.patch(asking(), {"spec": {"template": {"spec": {"containers": reading}}}})
    assert "does not exist yet" in warning(write, "pod-reference")
    plane.api.create(*inside(shop.name, identify("v1", "ConfigMap", "settings"))).check()
    assert not write().warnings

    def reads():
        return plane.metric("apiserver_request_total", resource="configmaps", verb="GET")

    before = reads()
    assert all(write().ok for _ in range(20))
    assert reads() - before < 10
