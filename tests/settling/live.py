"""Writing to a namespace, and reading the Events that follow."""

import re

from hack.cluster import wait_until
from tests.between import build

SETTLE_SECONDS = 2
CONFIG = {
    "rules": {"pdb-overlap": "warn"},
    "exempt": {"namespaces": ["exempt-*"], "users": ["exempt-user"]},
    "overrides": [
        {"namespaces": ["off-*"], "rules": {"pod-reference": "off"}},
        {"namespaces": ["deny-*"], "rules": {"pdb-blocks-drain": "deny"}},
    ],
    "exceptions": [{"rule": "pod-reference", "name": "excepted", "reason": "It is made by hand"}],
}


def needing(config_map, name="web"):
    """A Deployment that waits for this ConfigMap."""
    containers = [build.container(envFrom=[{"configMapRef": {"name": config_map}}])]
    return build.deployment(2, name, containers=containers)


def total(replicas, series):
    """The sum of the series whose text matches."""
    texts = (replica.get("/metrics").text for replica in replicas)
    return sum(float(value) for text in texts for value in re.findall(f"(?m)^{series} (\\S+)$", text))


def outcomes(replicas, outcome="[a-z]+"):
    return total(replicas, f'draftmark_events_total{{outcome="{outcome}"}}')


def events_in(plane, namespace):
    found = plane.api.list("events.k8s.io/v1", "Event", namespace)
    return [each for each in found if each.get("reportingController") == "draftmark"]


class Tenant:
    def __init__(self, fleet, prefix="test-"):
        self.fleet, self.plane, self.api = fleet, fleet.plane, fleet.plane.api
        self.name = self.plane.new_namespace(prefix)

    def own(self, body):
        return build.with_metadata(body, namespace=self.name)

    def create(self, body, **options):
        return self.api.create(self.own(body), **options).check()

    def wait_for_a_warning(self, body):
        """In a dry run, which shows that the watch has what the warning rests on."""
        wait_until(lambda: self.api.create(self.own(body), dry_run=True).warnings, "a warning")

    def events(self):
        return events_in(self.plane, self.name)

    def reported(self):
        return sorted((each["reason"], each["regarding"]["name"]) for each in self.events())

    def settle(self):
        """Until no replica has anything left to do. A last fault shows that the time is up."""
        if not hasattr(self.fleet, "clock"):
            self.fleet.clock = Tenant(self.fleet)
        clock = self.fleet.clock
        before = len(clock.events())
        clock.create(needing("absent", f"clock-{before}"))
        wait_until(lambda: len(clock.events()) > before, "the Event of a later fault")
        wait_until(lambda: not total(self.fleet.replicas, "draftmark_settling_faults"), "an empty queue")
