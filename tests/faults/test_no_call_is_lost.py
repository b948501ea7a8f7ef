"""With failurePolicy Fail and continuous traffic, no fault and no rotation costs a call."""

import base64
import shutil
import signal
import time

import pytest

from hack.cluster import make_certs, set_in_every_hook, wait_until
from hack.cluster.install import CONFIGURATIONS, apply_manifests, managed_flags, wait_until_called
from tests.faults.fleet import SECRET, SERVICE_NAME, Fleet, keep_writing
from tests.objects import job, metric, review

# Five polls.
REPAIR_SECONDS = 15


def wipe_secret(plane):
    plane.api.patch(SECRET, {"data": None}).check()


def as_if_new(plane):
    wipe_secret(plane)
    set_in_every_hook(plane, "clientConfig/caBundle", "")


@pytest.fixture(scope="class")
def fleet(closed):
    as_if_new(closed)
    with Fleet(closed, *managed_flags(closed), "--shutdown-delay", "2") as fleet:
        fleet.start(3)
        fleet.first_authorities = fleet.authorities()
        yield fleet


class TestWithDefaultLifetimes:
    def test_three_replicas_on_an_empty_secret_agree_on_one_ca(self, fleet):
        assert len(fleet.first_authorities) == 1
        assert len(set().union(*(fleet.handshake() for _ in range(3)))) == 3

    def test_applying_again_changes_nothing_and_neither_do_the_replicas(self, fleet, times):
        with fleet.traffic():
            versions = fleet.versions()
            for _ in range(times):
                apply_manifests(fleet.plane, fail_closed=True)
                time.sleep(3.5)  # Every replica takes a step in this time.
        assert fleet.versions() == versions

    def test_a_broken_config(self, fleet, times):
        failures = "draftmark_config_reload_failures_total"
        with fleet.traffic() as traffic:
            for number in range(times):
                before = {replica: metric(replica, failures) for replica in fleet.replicas}
                for replica in before:
                    replica.write_config(f"rules: [{number}")
                for replica, count in before.items():
                    wait_until(lambda r=replica, c=count: metric(r, failures) == c + 1, "the refusal")
                keep_writing(traffic)
        for replica in fleet.replicas:
            replica.write_config("")

    def test_a_wiped_secret_and_then_a_rolling_restart(self, fleet, times):
        """The new replicas sign with the new CA, while the old ones still serve under the lost one."""
        with fleet.traffic() as traffic:
            for _ in range(times):
                wipe_secret(fleet.plane)
                wait_until(lambda: any(each.key for each in fleet.authorities()), "a new CA", REPAIR_SECONDS)
                for old in list(fleet.replicas):
                    fleet.start(1)
                    old.process.signal(signal.SIGTERM)
                    wait_until(lambda old=old: old.get("/readyz").status == 503, "the replica to go unready")
                    fleet.withdraw(old)
                    assert old.process.wait(10) == 0
                keep_writing(traffic)

    def test_a_removed_ca_bundle_is_restored(self, fleet):
        bundles = fleet.bundles()
        set_in_every_hook(fleet.plane, "clientConfig/caBundle", "")
        wait_until(lambda: fleet.bundles() == bundles, "the caBundles", REPAIR_SECONDS)
        wait_until_called(fleet.plane)

    def test_so_it_is_with_the_secret_deleted(self, fleet):
        fleet.plane.api.delete(SECRET).check()
        set_in_every_hook(fleet.plane, "clientConfig/caBundle", "")
        wait_until(lambda: all(fleet.bundles()), "the caBundles", REPAIR_SECONDS)
        wait_until_called(fleet.plane)
        apply_manifests(fleet.plane, fail_closed=True)

    def test_a_deleted_configuration_stays_deleted(self, fleet):
        api = fleet.plane.api
        api.delete(CONFIGURATIONS[0]).check()
        time.sleep(3.5)
        assert api.get(CONFIGURATIONS[0]).status == 404
        wait_until(lambda: all(replica.get("/readyz").ok for replica in fleet.replicas), "ready replicas")
        apply_manifests(fleet.plane, fail_closed=True)
        wait_until_called(fleet.plane)

    def test_an_api_outage(self, fleet):
        fleet.plane.stop_api_server()
        try:
            for replica in fleet.replicas:
                wait_until(
                    lambda r=replica: metric(r, "draftmark_certificate_failures_total"), "a failed step"
                )
                assert replica.get("/readyz").ok
                answer = replica.post("/mutate", review(job(parallelism=5, completions=2))).check()
                assert "patch" in answer["response"]
        finally:
            fleet.plane.start_api_server()
        with fleet.traffic() as traffic:
            keep_writing(traffic)


def test_leaf_renewals_and_a_full_ca_rotation(closed, times):
    as_if_new(closed)
    with Fleet(closed, *managed_flags(closed), "--leaf-lifetime=9", "--ca-lifetime=27") as fleet:
        fleet.start(2)
        with fleet.traffic() as traffic:
            for _ in range(times):
                old = fleet.authorities()[0].certificate
                wait_until(lambda old=old: fleet.authorities()[0].certificate != old, "the CA to be dropped")
            keep_writing(traffic)
    assert len(traffic.leaves) >= 8 * times


def test_a_half_written_certificate_pair(closed, times, tmp_path):
    folders = [tmp_path / str(number) for number in range(times + 1)]
    served, *_ = [make_certs(folder, SERVICE_NAME) for folder in folders]
    bundle = b"".join((folder / "ca.crt").read_bytes() for folder in folders)
    set_in_every_hook(closed, "clientConfig/caBundle", base64.b64encode(bundle).decode())
    with Fleet(closed, *served) as fleet:
        fleet.start(1)
        (replica,) = fleet.replicas
        with fleet.traffic() as traffic:
            for number, folder in enumerate(folders[1:], 1):
                certificate = (folder / "tls.crt").read_bytes()
                for step, content in enumerate((certificate[:300], certificate), 2 * number - 1):
                    (folders[0] / "tls.crt").write_bytes(content)
                    wait_until(lambda n=step: replica.log.count("not reloaded") == n, "the refusal")
                    keep_writing(traffic, 20)
                shutil.copy(folder / "tls.key", folders[0])
                wait_until(lambda n=number: len(traffic.leaves) == n + 1, "the new certificate")
