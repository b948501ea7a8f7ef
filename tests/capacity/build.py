"""Manifests with requests, and their estimate."""

import json

from tests.objects import deployment, pod_spec
from webhook.config_file.reading import parse_config
from webhook.estimate import json_output
from webhook.estimate.forecast import forecast
from webhook.estimate.inventory import Inventory
from webhook.estimate.node_option import parse_node
from webhook.kube.kinds import Kind

KRUISE = "apps.kruise.io/v1beta1"
HOSTNAME = "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def container(name="main", limits=None, **fields):
    requests = {key: fields.pop(key) for key in ("cpu", "memory") if key in fields}
    return {
        "name": name,
        "image": "app:1",
        "resources": {"requests": requests, "limits": limits or {}},
        **fields,
    }


def asking(cpu=None, memory=None, port=None, **fields):
    """A pod's spec."""
    requests = {name: size for name, size in (("cpu", cpu), ("memory", memory)) if size}
    ports = [{"containerPort": port, "hostPort": port}] if port else []
    return pod_spec(containers=[container(**requests, ports=ports)], **fields)


def shunning(app, topology=HOSTNAME, **term):
    term |= {"topologyKey": topology, "labelSelector": {"matchLabels": {"app": app}}}
    return {"podAntiAffinity": {REQUIRED: [term]}}


def workload(name, pod, kind="Deployment", api_version="apps/v1", metadata=None, **spec):
    body = deployment(name, metadata, **spec) | {"apiVersion": api_version, "kind": kind}
    body["spec"]["template"]["spec"] = pod
    return body


def bare_pod(name, spec, **metadata):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, **metadata}, "spec": spec}


def owned_by(owner, **metadata):
    identity = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"]}
    return {"ownerReferences": [identity | {"uid": "1", "controller": True}], **metadata}


def balancer(replicas, targets, policy, name="split"):
    """`targets` maps each name to its further fields. Its Deployment has the same name."""
    listed = [
        {"name": target, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": target}}
        | more
        for target, more in targets.items()
    ]
    selector = {"matchExpressions": [{"key": "app", "operator": "Exists"}]}
    return {
        "apiVersion": "balancer.x-k8s.io/v1alpha1",
        "kind": "Balancer",
        "metadata": {"name": name},
        "spec": {"replicas": replicas, "selector": selector, "targets": listed, "policy": policy},
    }


def in_order(*names):
    return {"policyName": "priority", "priorities": {"targetOrder": list(names)}}


def weighted(weights):
    return {"policyName": "proportional", "proportions": {"targetProportions": weights}}


def capacity_of(*nodes, **more):
    return parse_config(json.dumps({"capacity": {"nodes": nodes, **more}}), "config").capacity


def estimated(*bodies, node="cpu=4,memory=16Gi", upcoming=0, inventory=None):
    """The JSON output, with the exit code under `exit`. `node` is a --node, or a list as in the config."""
    inventory = inventory or Inventory()
    for body in bodies:
        kind = Kind.of(body["apiVersion"], body["kind"])
        inventory.add(kind, body["metadata"].get("namespace", "default"), body)
    shapes = [parse_node(node)] if isinstance(node, str) else capacity_of(*node).nodes
    result = forecast(inventory, shapes, upcoming, [])
    return json.loads("".join(json_output.render(result))) | {"exit": result.exit_code}


def nodes_for(*bodies, **options):
    return estimated(*bodies, **options)["estimates"][0]["nodes"]


def replicas_in(report):
    return {each["name"]: each["replicas"] for each in report["workloads"]}
