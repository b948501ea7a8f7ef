"""Objects of custom kinds, and the config that declares one."""

from hack.cluster import identify
from tests.between.build import deployment, target, template

PIPELINE = {
    "apiVersion": "example.com/v1",
    "kind": "Pipeline",
    "pods": [
        {"template": "spec.driver.template"},
        {"each": "spec.stages", "template": "template", "replicas": "workers"},
    ],
}
DECLARED = {"workloads": [PIPELINE]}
SMALL_NODES = {"capacity": {"nodes": [{"allocatable": {"cpu": "3920m", "memory": "8Gi"}}]}}
WEB = {"app": "web"}
ROLLOUT = target(kind="Rollout", api_version="argoproj.io/v1alpha1")


def pods(cpu="100m", labels=WEB, **spec):
    resources = {"requests": {"cpu": cpu}} if cpu else {}
    return template(labels, containers=[{"name": "main", "image": "app:1", "resources": resources}], **spec)


def custom(type_name, name="web", **spec):
    """`type_name` is an apiVersion and a kind, with a space between."""
    return identify(*type_name.split(), name) | {"spec": spec}


def rollout(replicas=3, **spec):
    own = {} if "workloadRef" in spec else {"selector": {"matchLabels": WEB}, "template": pods()}
    return custom(
        "argoproj.io/v1alpha1 Rollout", replicas=replicas, **own | {"strategy": {"canary": {}}} | spec
    )


def borrower(replicas=3, scale_down="never", **spec):
    return rollout(replicas, workloadRef=target("source") | {"scaleDown": scale_down}, **spec)


def lender(replicas=0, cpu="100m", **spec):
    body = deployment(replicas, "source")
    body["spec"] |= {"selector": {"matchLabels": WEB}, "template": pods(cpu, WEB | {"tier": "front"}, **spec)}
    return body


def pipeline(workers=2, **pod):
    stages = [{"workers": workers, "template": pods(**pod)}]
    return custom("example.com/v1 Pipeline", driver={"template": pods(labels={})}, stages=stages)


def found(report, rule):
    """The rule's findings, each as `OUTCOME KIND PATH`."""
    return [f"{each['outcome']} {each['kind']} {each['path']}" for each in findings(report, rule)]


def findings(report, rule):
    return [each for each in report["findings"] if each["rule"] == rule]


def messages(report, rule):
    return " ".join(each["message"] for each in findings(report, rule))
