"""Writing to one namespace of a guarded plane, and reading the verdicts."""

import re

from hack.cluster import wait_until
from tests.between.build import inside

RULES = (
    "pdb-blocks-drain",
    "pdb-overlap",
    "scale-target",
    "scale-conflict",
    "scale-metrics",
    "scale-replicas",
    "selector-unmatched",
)


def as_controller(plane, name):
    return plane.api.as_user(f"system:serviceaccount:kube-system:{name}", "system:masters")


def rules_in(response):
    """The ids of the rules that a denial or a warning names."""
    return set(re.findall(r"\[([a-z]+(?:-[a-z]+)+)\]", " ".join([response.message, *response.warnings])))


class Namespace:
    """`create`, `patch` and `scale` give a dry run that can be sent again, as the watch may be behind."""

    def __init__(self, plane):
        self.plane, self.name = plane, plane.new_namespace()

    def own(self, body):
        return inside(self.name, body)[0]

    def store(self, *bodies):
        """Store them, faults and all, as only a built-in controller may."""
        api = as_controller(self.plane, "generic-garbage-collector")
        return [api.create(self.own(body)).check() for body in bodies]

    def create(self, body, api=None):
        return lambda: (api or self.plane.api).create(self.own(body), dry_run=True)

    def patch(self, body, patch, subresource="", api=None):
        return lambda: (api or self.plane.api).patch(self.own(body), patch, subresource, dry_run=True)

    def scale(self, body, replicas, api=None):
        return self.patch(body, {"spec": {"replicas": replicas}}, "scale", api)


def denial(write, rule):
    """The message with which a rule comes to deny a write."""

    def denied():
        response = write()
        assert response.ok or "denied the request" in response.message, response
        return f"[{rule}]" in response.message and response.message

    return wait_until(denied, f"{rule} to deny", timeout=20)


def warning(write, rule):
    """What a rule comes to warn of. The write must pass every time."""

    def warned():
        response = write()
        assert response.ok, response
        return " ".join(text for text in response.warnings if f"[{rule}]" in text)

    return wait_until(warned, f"{rule} to warn", timeout=20)


def silence(write):
    """Wait until a write passes without a word."""
    wait_until(lambda: (response := write()).ok and not rules_in(response), "a quiet pass", timeout=20)
