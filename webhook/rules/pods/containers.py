"""Faults of a container that show in its pod alone."""

import posixpath
import re
from collections.abc import Iterator

from webhook.capacity.requests import CONTAINER_LISTS, containers_of
from webhook.kube.images import image_fault
from webhook.kube.kinds import WORKLOAD
from webhook.kube.paths import Path, parse_keys
from webhook.kube.schema import ANY, Schema, merge, reach, under
from webhook.kube.values import Object, dig, integer, items, mappings, text
from webhook.kube.variables import is_variable
from webhook.rules.declare import rule
from webhook.rules.facts import Facts
from webhook.rules.leniency import is_never_denied
from webhook.rules.model import Handling, Harm, Reads, Stage, Subject, Violation
from webhook.rules.pods.templates import role, templates
from webhook.text import listed, quote

_IN_VARIABLE = parse_keys("valueFrom.resourceFieldRef.containerName")
_IN_VOLUME = (
    parse_keys("downwardAPI.items[].resourceFieldRef.containerName"),
    parse_keys("projected.sources[].downwardAPI.items[].resourceFieldRef.containerName"),
)
_USER: Schema = {"securityContext": {"runAsNonRoot": ANY, "runAsUser": ANY}}
_CONTAINER = merge(
    {"name": ANY, "image": ANY, "volumeMounts": [{"name": ANY, "mountPath": ANY}]},
    _USER,
    {"env": [under(_IN_VARIABLE, ANY)]},
)
_VOLUME = merge({"name": ANY}, *(under(keys, ANY) for keys in _IN_VOLUME))
READS: Reads = {
    WORKLOAD: {"spec": merge(_USER, {"volumes": [_VOLUME]}, {each: [_CONTAINER] for each in CONTAINER_LISTS})}
}

# Service meshes and Vault add these to the pod.
_INJECTED = frozenset(("istio-proxy", "linkerd-proxy", "daprd", "vault-agent"))
# What a build tool or the reader is meant to replace: ko's import path, IMAGE_NAME, <your image>, %IMAGE%.
_PLACEHOLDER = re.compile(r"^ko://|^[A-Z_-]+$|[A-Z]_[A-Z]|IMAGE|PROJECT|REGISTRY|REPLACE|REPO|YOUR|[<%{]")
# What a Go template prints for a value that is missing or of another type.
_FAILED_RENDERING = re.compile(r"%![a-z]\(|<nil>|<no value>")


@rule(
    "container-start",
    Harm.PODS,
    reads=READS,
    idle_without_fields=frozenset({"containers"}),
    judges_by_value=True,
)
def container_start(subject: Subject, facts: Facts) -> Iterator[Violation]:
    """A container that the kubelet will never start, as its pod alone shows.

    It has `runAsNonRoot` with user 0, an image that is no valid reference, such as `BusyBox:1` or `app:`,
    or a mount on `/`; or the downward API names a container that the pod lacks. The API server accepts
    each. In files, an image with a placeholder, such as `IMAGE` or `<tag>`, passes.
    """
    for workload in templates(subject, facts):
        for fault in () if workload.is_written_elsewhere else _faults(workload.pod_spec, facts.stage):
            yield fault._replace(
                path=(*workload.pod_path, *fault.path),
                key=(role(workload), fault.key),
                handling=Handling.LENIENT.when(is_never_denied(subject, facts)),
            )


def _faults(pod: Object, stage: Stage) -> Iterator[Violation]:
    containers = containers_of(pod)
    for path, container in containers:
        if pod.get("securityContext") or container.get("securityContext"):
            yield from _root_user(pod, path, container)
        yield from _invalid_image(path, container, stage)
        if "volumeMounts" in container:
            yield from _root_mounts(path, container)
    yield from _unknown_containers(pod, containers)


def _setting(pod: Object, container: Object, field: str) -> tuple[object, bool]:
    """The value that holds, and whether it is the container's own."""
    own = dig(container, "securityContext", field)
    return (dig(pod, "securityContext", field), False) if own is None else (own, True)


def _root_user(pod: Object, path: Path, container: Object) -> Iterator[Violation]:
    must_not_be_root, is_own_demand = _setting(pod, container, "runAsNonRoot")
    if must_not_be_root is not True:
        return
    user, is_own_user = _setting(pod, container, "runAsUser")
    if integer(user) == 0:
        name, whose = text(container.get("name")), "its" if is_own_demand else "the pod's"
        yield Violation(
            (*(path if is_own_user else ()), "securityContext", "runAsUser"),
            f"container {quote(name)} runs as user 0 under {whose} runAsNonRoot, so the kubelet refuses "
            "it with CreateContainerConfigError",
            "choose another user, or set runAsNonRoot: false in this container",
            key=(name, "runAsUser"),
        )


def _invalid_image(path: Path, container: Object, stage: Stage) -> Iterator[Violation]:
    image = text(container.get("image"))
    # OpenShift's triggers fill in a blank one.
    if not image.strip() or (fault := image_fault(image)) is None:
        return
    if stage is not Stage.CHECK or _FAILED_RENDERING.search(image) or not _PLACEHOLDER.search(image):
        # A pasted URL may hold a password.
        shown = "the image" if "@" in image.rpartition("/")[0] else quote(image)
        yield Violation(
            (*path, "image"),
            f"{shown} is no image reference, as {fault}, so the container never starts (InvalidImageName)",
            "write it as registry/repository:tag",
            key=(text(container.get("name")), "image", image),
        )


def _root_mounts(path: Path, container: Object) -> Iterator[Violation]:
    for index, mount in mappings(container.get("volumeMounts")):
        target = text(mount.get("mountPath"))
        if target.startswith("/") and not posixpath.normpath(target).strip("/"):
            yield Violation(
                (*path, "volumeMounts", index, "mountPath"),
                f"volume {quote(text(mount.get('name')))} is mounted on {quote(target)}, over the whole "
                "image, so the container cannot start",
                "mount it on a folder, or one file of it with subPath and the file's own path",
                key=(text(container.get("name")), "mountPath"),
            )


def _unknown_containers(pod: Object, containers: list[tuple[Path, Object]]) -> Iterator[Violation]:
    named: list[tuple[Path, object]] = []
    for path, container in containers:
        for index, variable in enumerate(items(container.get("env"))):
            if type(variable) is dict and "valueFrom" in variable:
                named += [((*path, "env", index, *at), name) for at, name in reach(variable, _IN_VARIABLE)]
    for index, volume in mappings(pod.get("volumes")):
        if "downwardAPI" in volume or "projected" in volume:
            found = (each for keys in _IN_VOLUME for each in reach(volume, keys))
            named += [(("volumes", index, *at), name) for at, name in found]
    if not named:
        return
    names = dict.fromkeys(text(each.get("name")) for _, each in containers)
    if any(map(is_variable, names)):
        return
    mounts = (mount for _, each in containers for _, mount in mappings(each.get("volumeMounts")))
    mounted = {text(mount.get("name")) for mount in mounts}
    has = listed(map(quote, names))
    for path, name in named:
        if not text(name) or name in names or name in _INJECTED:
            continue
        # The kubelet sets up no volume that nothing mounts.
        if path[0] != "volumes" or text(pod["volumes"][path[1]].get("name")) in mounted:
            yield Violation(
                path,
                f"the pod has no container {quote(name)} (it has {has}), so the kubelet cannot read its "
                "resources, and the pod never starts",
                "name one that it has",
                key=(name, "containerName"),
            )
