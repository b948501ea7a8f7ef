"""The pod that a workload's controller makes of its template."""

from webhook.capacity.constraints import REQUIRED
from webhook.capacity.workloads import Workload
from webhook.kube import kinds
from webhook.kube.paths import Path
from webhook.kube.tolerations import tolerated_by_daemon
from webhook.kube.values import Object, dig, items, mapping, mappings, text
from webhook.kube.workloads import TEMPLATE_HASH_LABELS
from webhook.objects.subject import Subject
from webhook.policies.defaults import SOME_UID, job_labels

# No policy can depend on what a hash is, only on its being there.
_SOME_HASH = "5d4f8b7c96"
_INDEX = "batch.kubernetes.io/job-completion-index"
_REQUIRED_NODES = ("spec", "affinity", "nodeAffinity", REQUIRED)


def pod_of(owner: Subject, workload: Workload) -> tuple[Object, list[Path]]:
    """With the fields that differ from one of its pods to the next."""
    name, kind = owner.name or text(dig(owner.body, "metadata", "generateName")), owner.kind
    written = mapping(workload.template.get("metadata"))
    metadata: Object = {
        "labels": dict(workload.labels()),
        "annotations": written.get("annotations"),
        "finalizers": written.get("finalizers"),
    }
    spec = dict(workload.pod_spec)
    unknown: list[Path] = [("metadata", "name")]
    if kind == kinds.DEPLOYMENT:
        name, kind = f"{name}-{_SOME_HASH}", kinds.REPLICA_SET
        metadata["labels"] |= {TEMPLATE_HASH_LABELS[owner.kind]: _SOME_HASH}
    elif kind == kinds.STATEFUL_SET:
        _of_stateful_set(metadata, spec, name, owner.spec)
    elif kind == kinds.DAEMON_SET:
        _of_daemon_set(metadata, spec)
        unknown.append(_REQUIRED_NODES)
    elif kind == kinds.JOB:
        _of_job(metadata, spec, name, owner.spec)
    elif kind == kinds.CRON_JOB:
        name, kind = f"{name}-29000000", kinds.JOB  # The minute of its schedule.
        _of_job(metadata, spec, name, mapping(dig(owner.spec, "jobTemplate", "spec")))
    reference = {"apiVersion": owner.api_version, "kind": kind.name, "name": name, "uid": SOME_UID}
    metadata["ownerReferences"] = [reference | {"controller": True, "blockOwnerDeletion": True}]
    metadata |= {"name": name, "generateName": f"{name}-"}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}, unknown


def _of_stateful_set(metadata: Object, spec: Object, name: str, of_set: Object) -> None:
    metadata["labels"] |= {
        "apps.kubernetes.io/pod-index": "0",
        "controller-revision-hash": f"{name}-{_SOME_HASH}",
        "statefulset.kubernetes.io/pod-name": f"{name}-0",
    }
    spec |= {"hostname": f"{name}-0", "subdomain": of_set.get("serviceName")}
    claims = [text(dig(each, "metadata", "name")) for _, each in mappings(of_set.get("volumeClaimTemplates"))]
    spec["volumes"] = [
        *({"name": each, "persistentVolumeClaim": {"claimName": f"{each}-{name}-0"}} for each in claims),
        *(volume for _, volume in mappings(spec.get("volumes")) if volume.get("name") not in claims),
    ]


def _of_daemon_set(metadata: Object, spec: Object) -> None:
    metadata["labels"] |= {"controller-revision-hash": _SOME_HASH, "pod-template-generation": "1"}
    tolerations = spec["tolerations"] = [*items(spec.get("tolerations"))]
    for key, effect in tolerated_by_daemon(spec):
        toleration = {"key": key, "operator": "Exists", "effect": effect}
        if toleration not in tolerations:
            tolerations.append(toleration)
    affinity = mapping(spec.get("affinity"))
    spec["affinity"] = affinity | {"nodeAffinity": mapping(affinity.get("nodeAffinity"))}


def _of_job(metadata: Object, spec: Object, name: str, of_job: Object) -> None:
    if not of_job.get("manualSelector"):
        metadata["labels"] = job_labels(name) | metadata["labels"]
    metadata["finalizers"] = [*items(metadata["finalizers"]), "batch.kubernetes.io/job-tracking"]
    if of_job.get("completionMode") == "Indexed":
        metadata["labels"] |= {_INDEX: "0"}
        metadata["annotations"] = mapping(metadata["annotations"]) | {_INDEX: "0"}
        spec["hostname"] = f"{name}-0"
