"""Telling a kustomize patch from a whole object."""

import re
from typing import Any

from webhook.kube.values import Object, dig

KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
PATCH_FIELDS = ("patches", "patchesStrategicMerge", "patchesJson6902")
# What kustomize appends to the name of a generated object. It changes with every value.
CONTENT_HASH = re.compile(r"-[245-9bcdfghkmt]{10}$")
_NEED_A_SELECTOR = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")
_DIRECTIVES = ("$patch", "$retainKeys", "$setElementOrder", "$deleteFromPrimitiveList")
_WRITTEN_DIRECTIVE = re.compile("|".join(map(re.escape, _DIRECTIVES)).encode())


def mentions_a_directive(content: bytearray) -> bool:
    return _WRITTEN_DIRECTIVE.search(content) is not None


def looks_like_a_patch(body: Object, may_have_directives: bool) -> bool:
    is_built_in_workload = body["kind"] in _NEED_A_SELECTOR and body["apiVersion"].startswith("apps/")
    if is_built_in_workload and dig(body, "spec", "selector") is None:
        return True
    return may_have_directives and _has_a_directive(body)


def _has_a_directive(body: Object) -> bool:
    pending: list[Any] = [body]
    while pending:
        value = pending.pop()
        if type(value) is list:
            pending += value
        elif type(value) is dict:
            if any(key.startswith(_DIRECTIVES) for key in value):
                return True
            # Flux, Argo CD and kustomize itself carry patches for other objects inside their own.
            pending += (item for key, item in value.items() if key not in PATCH_FIELDS)
    return False
