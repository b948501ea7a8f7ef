"""Ways into a JSON report."""


def found(report, rule=None):
    """The rule and the object's name of each finding, or only the names under one rule."""
    assert report["errors"] == []
    pairs = sorted({(each["rule"], each["name"]) for each in report["findings"]})
    return [name for other, name in pairs if other == rule] if rule else pairs


def only(report, rule):
    (finding,) = (each for each in report["findings"] if each["rule"] == rule)
    return finding


def within(report, namespace):
    return report | {"findings": [each for each in report["findings"] if each["namespace"] == namespace]}


def skipped(report):
    return {each["rule"]: each["reason"] for each in report["skipped"]}


def related(finding):
    return sorted((each["kind"], each["name"]) for each in finding["related"])
