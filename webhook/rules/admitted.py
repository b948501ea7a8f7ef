"""The pod that admission would really create from a template, worked out once for a review."""

from collections.abc import Sequence
from typing import NamedTuple

from webhook.capacity.defaults import LIMIT_RANGE_DEFAULTS, Defaults, admitted_spec, read_defaults
from webhook.capacity.workloads import Workload
from webhook.kube.kinds import LIMIT_RANGE
from webhook.kube.values import Object
from webhook.objects.reader import Coverage
from webhook.rules.facts import Facts
from webhook.rules.model import Reads, Subject

CONSULTS: Reads = {LIMIT_RANGE: LIMIT_RANGE_DEFAULTS}
# Ends a problem that a LimitRange outside the input could cure.
UNLESS_DEFAULTED = ", unless a LimitRange that is not in the input gives a default"


class AdmittedPod(NamedTuple):
    spec: Object
    limit_ranges: Sequence[Subject]
    # Whether those are all.
    coverage: Coverage


def admitted_pod(workload: Workload, facts: Facts) -> AdmittedPod:
    listing = facts.list(LIMIT_RANGE)
    defaults = [each.view(_defaults) for each in listing.items]
    return AdmittedPod(admitted_spec(workload.pod_spec, defaults), listing.items, listing.coverage)


def _defaults(limit_range: Subject) -> Defaults:
    return read_defaults(limit_range.body)
