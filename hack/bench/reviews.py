"""AdmissionReviews shaped like those that an API server sends for an operator's write."""

from typing import Any

from hack.cluster.api import Object

OWNER = {
    "apiVersion": "batch/v1",
    "kind": "CronJob",
    "name": "nightly-load",
    "uid": "0b6e1c58-7d0f-4f43-8a4b-3f2f6f1d9c10",
    "controller": True,
    "blockOwnerDeletion": True,
}


def job_review(*, variables: int = 16, owners: list[Object] | None = None, **spec: Any) -> Object:
    """About 4.5 KB. Each further environment variable adds some 125 bytes, its managedFields included."""
    return review_of(_job(variables, [OWNER] if owners is None else owners, spec))


def review_of(obj: Object, old: Object | None = None) -> Object:
    group, _, version = obj["apiVersion"].rpartition("/")
    kind = {"group": group, "version": version, "kind": obj["kind"]}
    resource = {"group": group, "version": version, "resource": f"{obj['kind'].lower()}s"}
    operation = "Update" if old else "Create"
    request = {
        "uid": "c1a7f3de-2b9c-4e55-b0a1-6d4e8f7a2c33",
        "kind": kind,
        "resource": resource,
        "requestKind": kind,
        "requestResource": resource,
        "name": obj["metadata"]["name"],
        "namespace": obj["metadata"]["namespace"],
        "operation": operation.upper(),
        "userInfo": {
            "username": "system:serviceaccount:etl:pipeline",
            "groups": ["system:serviceaccounts", "system:serviceaccounts:etl", "system:authenticated"],
        },
        "object": obj,
        "oldObject": old,
        "dryRun": False,
        "options": {"kind": f"{operation}Options", "apiVersion": "meta.k8s.io/v1"},
    }
    return {"kind": "AdmissionReview", "apiVersion": "admission.k8s.io/v1", "request": request}


def _job(variables: int, owners: list[Object], overrides: Object) -> Object:
    name, uid = "nightly-load-29460120", "5d2c9e74-91b3-4a6e-bf08-7c1e0a4d6b52"
    labels = {"app.kubernetes.io/name": "loader", "team": "data"}
    container = {
        "name": "load",
        "image": "loader:3.14.2",
        "args": ["--source=orders", "--destination=warehouse.orders_daily", "--batch-size=5000"],
        "env": [{"name": f"LOADER_OPTION_{n}", "value": f"setting-{n:05}"} for n in range(variables)],
        "resources": {"limits": {"memory": "1Gi"}, "requests": {"cpu": "500m", "memory": "1Gi"}},
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
        "imagePullPolicy": "IfNotPresent",
    }
    pod = {
        "containers": [container],
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 30,
        "dnsPolicy": "ClusterFirst",
        "schedulerName": "default-scheduler",
    }
    spec = {
        "parallelism": 4,
        "completions": 8,
        "backoffLimit": 6,
        "template": {"metadata": {"labels": labels}, "spec": pod},
        "completionMode": "NonIndexed",
        "suspend": False,
    } | overrides
    written = {"metadata": {"labels": labels}, "spec": spec}
    manager = {"manager": "pipeline", "operation": "Update", "apiVersion": "batch/v1"}
    metadata = {
        "name": name,
        "namespace": "etl",
        "uid": uid,
        "generation": 1,
        "creationTimestamp": "2026-01-05T02:00:00Z",
        "labels": labels,
        "ownerReferences": owners,
        "managedFields": [manager | {"fieldsType": "FieldsV1", "fieldsV1": _managed(written)}],
    }
    return {"kind": "Job", "apiVersion": "batch/v1", "metadata": metadata, "spec": spec, "status": {}}


def _managed(value: Any) -> Object:
    """The managedFields entry of whoever wrote all of `value`."""
    if isinstance(value, dict):
        return {f"f:{key}": _managed(item) for key, item in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return {f'k:{{"name":"{item["name"]}"}}': {".": {}, **_managed(item)} for item in value}
    return {}
