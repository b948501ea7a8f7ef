"""Ports that nothing declares."""

from collections.abc import Iterator

from webhook.kube.kinds import NETWORK_POLICY, POD_MONITOR, SERVICE, SERVICE_MONITOR, WORKLOAD
from webhook.kube.schema import merge
from webhook.objects.lookups import SelectedBy, Selecting
from webhook.rules.declare import rule
from webhook.rules.facts import Facts
from webhook.rules.model import Harm, Subject, Violation
from webhook.rules.network.declared_ports import MOST_SELECTED, POD_PORTS, SERVICE_PORTS
from webhook.rules.network.monitor_ports import MONITOR_PORTS, unmatched_monitor_ports
from webhook.rules.network.policy_ports import POLICY_PORTS, unmatched_policy_ports
from webhook.rules.network.probe_ports import HOOK_PORTS, PROBES_AND_HOOKS, unmatched_probe_ports
from webhook.rules.network.selectors import (
    EGRESS_PEERS,
    MONITORED_PODS,
    MONITORED_SERVICES,
    POLICY_PODS,
    SERVICE_PODS,
)
from webhook.rules.network.service_ports import unmatched_target_ports

_CHECKS = {
    SERVICE: unmatched_target_ports,
    SERVICE_MONITOR: unmatched_monitor_ports,
    POD_MONITOR: unmatched_monitor_ports,
    NETWORK_POLICY: unmatched_policy_ports,
}


def _two_steps_away(written: Subject, facts: Facts) -> Iterator[Subject]:
    """The policies on a Service's pods, and the monitors of a workload's Services."""
    if written.kind == SERVICE and facts.may_have(NETWORK_POLICY):
        for selector in facts.wiring(written).selectors:
            for workload in facts.list(WORKLOAD, SelectedBy(selector), MOST_SELECTED).items:
                for labels in facts.wiring(workload).labels:
                    yield from facts.list(NETWORK_POLICY, Selecting(labels)).items
    elif written.kind != SERVICE and facts.may_have(SERVICE_MONITOR):
        for pod_labels in facts.wiring(written).labels:
            for service in facts.list(SERVICE, Selecting(pod_labels), MOST_SELECTED).items:
                for labels in facts.wiring(service).labels:
                    yield from facts.list(SERVICE_MONITOR, Selecting(labels)).items


@rule(
    "port-unmatched",
    Harm.TRAFFIC,
    reads={
        WORKLOAD: merge(POD_PORTS, HOOK_PORTS),
        SERVICE: SERVICE_PORTS,
        NETWORK_POLICY: POLICY_PORTS,
        **MONITOR_PORTS,
    },
    consults={WORKLOAD: POD_PORTS, SERVICE: SERVICE_PORTS},
    references=(SERVICE_PODS, MONITORED_SERVICES, MONITORED_PODS, POLICY_PODS, EGRESS_PEERS),
    affected=_two_steps_away,
    idle_without_fields=PROBES_AND_HOOKS,
    only_warns_at_admission=True,
    ignores_counts=True,
)
def port_unmatched(subject: Subject, facts: Facts) -> Iterator[Violation]:
    """A Service, probe, hook, monitor or NetworkPolicy that names a port which nothing declares.

    The Service then has endpoints with no port, the pod never becomes ready, Prometheus scrapes nothing, or
    the policy blocks the traffic. An undeclared number works, so it needs evidence: the pods declare the
    Service port's name with another number, or its number only for UDP or SCTP; the container's other
    probes use a declared port; a policy allows the Service's number and not the pods'. A monitor's number
    must be declared. The ports of injected sidecars pass. Renaming a port takes two writes, so admission
    only warns.
    """
    if subject.is_deleting:
        return
    if subject.kind in _CHECKS:
        yield from _CHECKS[subject.kind](subject, facts)
    for workload in facts.workloads(subject):
        yield from unmatched_probe_ports(workload)
