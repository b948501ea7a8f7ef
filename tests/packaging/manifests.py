"""Where the manifests are, and ways into the objects that they render."""

import yaml

from hack import ROOT
from hack.cluster.install import CONFIGURATIONS

MANIFESTS = ROOT / "manifests"
CHART = MANIFESTS / "chart"
CERT_MANAGER = MANIFESTS / "overlays/cert-manager"
FAIL_CLOSED = MANIFESTS / "overlays/fail-closed"
NAMED = MANIFESTS / "overlays/named-resources"


def parse(text):
    """The objects, by kind and name."""
    objects = [obj for obj in yaml.load_all(text, yaml.CSafeLoader) if obj]
    by_name = {(obj["kind"], obj["metadata"]["name"]): obj for obj in objects}
    assert len(by_name) == len(objects)
    return by_name


def hooks(objects):
    return [hook for obj in CONFIGURATIONS for hook in objects[obj["kind"], "draftmark"]["webhooks"]]


def pods(objects):
    """The webhook's pod template, and the audit's."""
    job = objects["CronJob", "draftmark-audit"]["spec"]["jobTemplate"]
    return objects["Deployment", "draftmark"]["spec"]["template"], job["spec"]["template"]


def containers(objects):
    return [container for pod in pods(objects) for container in pod["spec"]["containers"]]


def covered(rules):
    """Each group, resource and verb or operation, however the rules are grouped."""
    return {
        (group, resource, verb)
        for rule in rules
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for verb in rule.get("verbs") or rule["operations"]
    }
