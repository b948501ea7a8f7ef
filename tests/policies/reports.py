"""Reading what a JSON report says of policies."""


def found(report):
    return [(each["rule"], each["outcome"], each["name"]) for each in report["findings"]]


def counts(report):
    return [(each["passed"], each["failed"], each["notJudged"]) for each in report["policies"]]


def reasons(report):
    return " ".join(each["reason"] for each in report["skipped"] if each["rule"].startswith("policy:"))
