"""Workloads, budgets and scalers for tests to combine. By default each is about the Deployment `web`."""

import json

import yaml

from hack.cluster import identify
from tests import objects

CPU = {"requests": {"cpu": "100m"}}
SHOP = {"team": "shop"}


def container(name="main", resources=CPU, **fields):
    return {"name": name, "image": "app:1", "resources": resources, **fields}


def template(labels, **pod):
    return {"metadata": {"labels": labels}, "spec": {"containers": [container()], **pod}}


def deployment(replicas=None, name="web", labels=None, **pod):
    """Its pods have `labels` beside `app: NAME`. With no `replicas`, it leaves the field out."""
    count = {} if replicas is None else {"replicas": replicas}
    return objects.deployment(name, template=template({"app": name, **(labels or {})}, **pod), **count)


def stateful_set(*args, **options):
    body = deployment(*args, **options) | {"kind": "StatefulSet"}
    body["spec"] |= {"serviceName": "web", "podManagementPolicy": "Parallel"}
    return body


def daemon_set(name="agent", labels=None):
    return deployment(None, name, labels) | {"kind": "DaemonSet"}


def job(parallelism=1, name="load", labels=None, **spec):
    pods = template({"app": name, **(labels or {})}, restartPolicy="Never")
    return objects.job(name, template=pods, parallelism=parallelism, **spec)


def pod(name, labels):
    return identify("v1", "Pod") | {
        "metadata": {"name": name, "labels": labels},
        "spec": template(labels)["spec"],
    }


def budget(name="keep", labels=None, **spec):
    selector = {"matchLabels": labels or {"app": "web"}}
    return identify("policy/v1", "PodDisruptionBudget", name) | {"spec": {"selector": selector, **spec}}


def service(labels, name="front"):
    return identify("v1", "Service", name) | {"spec": {"selector": labels, "ports": [{"port": 80}]}}


def target(name="web", kind="Deployment", api_version="apps/v1"):
    return {"apiVersion": api_version, "kind": kind, "name": name}


def utilization(resource="cpu", container=None):
    metric = {"name": resource, "target": {"type": "Utilization", "averageUtilization": 50}}
    if container:
        return {"type": "ContainerResource", "containerResource": metric | {"container": container}}
    return {"type": "Resource", "resource": metric}


def autoscaler(minimum=2, name="auto", of=None, version="v2", **spec):
    bounds = {"minReplicas": minimum, "maxReplicas": 10}
    return identify(f"autoscaling/{version}", "HorizontalPodAutoscaler", name) | {
        "spec": {"scaleTargetRef": of or target(), **bounds, **spec}
    }


def autoscaler_v1(*metrics, **options):
    """`metrics` go in the annotation where this version keeps all but the processor's utilization."""
    body = autoscaler(version="v1", **options)
    annotations = {"autoscaling.alpha.kubernetes.io/metrics": json.dumps(metrics)}
    return with_metadata(body, annotations=annotations) if metrics else body


def scaled_object(minimum=2, name="events", of=None, triggers=None):
    daily = {"timezone": "UTC", "start": "0 6 * * *", "end": "0 20 * * *", "desiredReplicas": "4"}
    return identify("keda.sh/v1alpha1", "ScaledObject", name) | {
        "spec": {
            "scaleTargetRef": of or {"name": "web"},
            "minReplicaCount": minimum,
            "triggers": triggers or [{"type": "cron", "metadata": daily}],
        }
    }


def vertical(mode="Recreate", name="sizer", of=None, **spec):
    return identify("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", name) | {
        "spec": {"targetRef": of or target(), "updatePolicy": {"updateMode": mode}, **spec}
    }


def balancer(replicas=4, names=("web", "spare")):
    """It places its replicas evenly on these Deployments, whose pods should have the labels `SHOP`."""
    return identify("balancer.x-k8s.io/v1alpha1", "Balancer", "zones") | {
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": SHOP},
            "targets": [{"name": name, "scaleTargetRef": target(name)} for name in names],
            "policy": {
                "policyName": "proportional",
                "proportions": {"targetProportions": dict.fromkeys(names, 50)},
            },
        }
    }


def limit_range(**item):
    return identify("v1", "LimitRange", "limits") | {"spec": {"limits": [{"type": "Container", **item}]}}


def with_metadata(body, **metadata):
    return body | {"metadata": body["metadata"] | metadata}


def inside(namespace, *bodies):
    return [with_metadata(body, namespace=namespace) for body in bodies]


def stream(*bodies):
    """One YAML file."""
    return yaml.safe_dump_all(json.loads(json.dumps(bodies)), sort_keys=False)


def owned(body, owner=None):
    """With a controller owner. One that was never stored gets a made-up uid."""
    owner = with_metadata(identify("example.com/v1", "Widget", "operator") if owner is None else owner)
    owner["metadata"].setdefault("uid", "5f0c1a52-8a1e-4b0e-9d53-0d6f4c7b2e11")
    reference = objects.owner_reference(owner, controller=True, blockOwnerDeletion=True)
    return with_metadata(body, ownerReferences=[reference])


def changed(body, **spec):
    return body | {"spec": body["spec"] | spec}
