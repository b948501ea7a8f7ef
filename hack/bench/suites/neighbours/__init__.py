"""The rules about several objects, among thousands of workloads that each have a budget and an autoscaler."""

from collections.abc import Iterator

from hack.bench import Options, Row
from hack.bench.suites.neighbours import growth, serving
from hack.bench.suites.neighbours.cluster import CROWDED, FEW, MANY, SMALL, large_cluster
from hack.bench.suites.neighbours.growth import LARGE_COUNT, SMALL_COUNT

NODES, WORKLOADS = 5_000, 10_000


def run(options: Options) -> Iterator[Row]:
    yield from growth.of_check(options)
    # Storing objects takes longest, so one cluster grows through every size that is measured.
    with large_cluster() as cluster:
        yield from growth.of_audit_over_namespaces(cluster, options)
        for namespace, count in ((FEW, 10), (MANY, 1_000), (SMALL, SMALL_COUNT)):
            cluster.fill(namespace, count)
        cluster.fill(CROWDED, WORKLOADS - cluster.workloads)
        cluster.add_nodes(NODES)
        yield from serving.measure(cluster, options)
        cluster.fill(CROWDED, LARGE_COUNT)
        yield from growth.of_audit_in_one_namespace(cluster, options)
