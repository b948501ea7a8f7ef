"""What `check` says of one workload, in the terms of the API server's answer."""

import re

from tests.between.build import stream
from tests.pods.live import wanted


def predicted(check, workload, *others):
    """How many of its pods get in, and what refuses the next."""
    findings = check(stream(workload, *others), "--complete", "-n", "shop")["findings"]
    said = {
        each["rule"]: each["message"] for each in findings if each["rule"] in ("limit-range", "quota-fit")
    }
    assert len(said) <= 1, said
    if "limit-range" in said:
        return 0, "LimitRange"
    if "quota-fit" in said:
        fit = re.match(rf"(\d+) of {wanted(workload)} ", said["quota-fit"])
        return int(fit[1]) if fit else 0, "ResourceQuota"
    return wanted(workload), None
