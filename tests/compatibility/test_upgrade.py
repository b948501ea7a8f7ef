"""From the release to today, failing closed, with writes flowing."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from hack.cluster import NAMESPACE, identify, wait_until
from hack.cluster.install import apply_manifests, managed_flags, probe_job
from tests.compatibility.release import NotInHistory, Release
from tests.faults.fleet import Fleet, keep_writing
from tests.faults.workloads import autoscaler, budget, workload
from tests.objects import metric

ANSWERED = 'draftmark_review_duration_seconds_count{phase="validate"}'


@pytest.fixture
def release(tmp_path):
    try:
        return Release(tmp_path)
    except NotInHistory as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


@pytest.fixture
def fleet(release, new_plane):
    """The release, installed, with two replicas."""
    with new_plane() as plane:
        release.apply_manifests(plane)
        service = plane.api.get(identify("v1", "Service", "draftmark", NAMESPACE)).check()
        plane.service_address = service["spec"]["clusterIP"]
        # With OpenSSL 3.4 or newer, a caller that hangs up early makes the release drop another's call.
        with Fleet(plane, *managed_flags(plane), "--shutdown-delay=2", hangs_up_early=False) as fleet:
            fleet.start(2, env=release.env)
            yield fleet


def newer_writes(plane):
    """Writes that only today's registration sends, and that the old replicas must answer too."""
    api, namespace = plane.api, plane.new_namespace()
    web = api.create(workload(namespace, replicas=3)).check()
    return [
        partial(api.create, workload(namespace, "other", replicas=3), dry_run=True),
        partial(api.create, budget(namespace, "80%"), dry_run=True),
        partial(api.create, autoscaler(namespace), dry_run=True),
        partial(api.patch, web, {"spec": {"replicas": 2}}, "scale", dry_run=True),
    ]


def wait_until_all_answer(fleet):
    """A burst makes the API server open more connections, which the Service spreads over the replicas."""
    job, before = probe_job(fleet.plane), {replica: metric(replica, ANSWERED) for replica in fleet.replicas}

    def all_answer():
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(lambda _: fleet.plane.api.create(job, dry_run=True).check(), range(16)))
        return all(metric(replica, ANSWERED) > count for replica, count in before.items())

    wait_until(all_answer, "every replica to be called")


def test_no_call_is_lost(fleet):
    plane, old = fleet.plane, list(fleet.replicas)
    authorities = [each.certificate for each in fleet.authorities()]
    writes = newer_writes(plane)
    blocking_budget = writes[1]
    failed_open = partial(plane.metric, "apiserver_admission_webhook_fail_open_count")

    with fleet.traffic(*writes) as traffic:
        keep_writing(traffic, 5)
        apply_manifests(plane, fail_closed=True)
        # A hook that the release lacked has no caBundle until an old replica writes it, and fails open.
        wait_until(lambda: all(fleet.bundles()), "an old replica to fill in every caBundle")
        keep_writing(traffic, 5)
        before_the_bundle = failed_open()
        assert blocking_budget().warnings == []

        for replica in old:
            fleet.start(1)
            if replica is old[0]:
                wait_until_all_answer(fleet)
            replica.process.signal(signal.SIGTERM)
            wait_until(lambda replica=replica: replica.get("/readyz").status == 503, "it to go unready")
            fleet.withdraw(replica)
            assert replica.process.wait(20) == 0
        keep_writing(traffic, 5)

    assert failed_open() == before_the_bundle
    assert [each.certificate for each in fleet.authorities()] == authorities
    assert "[pdb-blocks-drain]" in " ".join(blocking_budget().warnings)
