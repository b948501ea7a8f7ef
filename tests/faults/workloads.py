"""A workload with a budget and an autoscaler in a namespace, sound unless an argument says otherwise."""

from tests.between import build


def workload(namespace, name="web", replicas=None):
    return build.with_metadata(build.deployment(replicas, name), namespace=namespace)


def budget(namespace, min_available="50%", name="web", app="web"):
    made = build.budget(name, {"app": app}, minAvailable=min_available)
    return build.with_metadata(made, namespace=namespace)


def autoscaler(namespace, name="web", minimum=3):
    made = build.autoscaler(minimum, name, metrics=[build.utilization()])
    return build.with_metadata(made, namespace=namespace)
