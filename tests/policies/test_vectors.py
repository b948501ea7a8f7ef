"""Public policies and our own expressions, against a real API server's recorded answers."""

import gzip
import json
from collections import Counter
from contextlib import closing

import pytest

from tests import vectors
from tests.policies.objects import binding, policy
from tests.policies.reports import reasons
from webhook.kube.discovery import Resource
from webhook.objects.subject import Subject
from webhook.policies import requests
from webhook.policies.admitting import PASS, Admission
from webhook.policies.library import Definition, Library
from webhook.policies.model import Binding, Malformed, read_policy
from webhook.policies.surroundings import Surroundings


def recorded(name):
    vectors.cases("expressions")  # It skips if the folder is absent.
    content = (vectors.FOLDER / name).read_bytes()
    return json.loads(gzip.decompress(content) if name.endswith(".gz") else content)


@pytest.fixture(scope="module")
def public():
    """One library of them all, and for each policy its cases."""
    found, objects = recorded("policies.json.gz"), []
    for number, each in enumerate(found["policies"]):
        name, spec, bound = f"p{number}", each["spec"], {}
        if each["params"] is not None:
            spec = spec | {"paramKind": {"apiVersion": "example.com/v1", "kind": "Params"}}
            bound = {"paramRef": {"name": name}}
            objects.append(
                each["params"]
                | {"apiVersion": "example.com/v1", "kind": "Params", "metadata": {"name": name}}
            )
        objects += [policy(name, **spec), binding(name, **bound)]
    objects += [each | {"apiVersion": "v1", "kind": "Namespace"} for each in found["namespaces"].values()]
    subjects = [*map(Subject.of, objects)]
    for each in subjects:
        each.namespace = each.name if each.kind.name == "Namespace" else None
    with closing(Library(map(Definition, subjects))) as library:
        assert library.skipped == []
        yield library, {f"p{number}": each["cases"] for number, each in enumerate(found["policies"])}


def compare(public, form):
    library, cases = public
    admission, asked = Admission(library, Surroundings(library, None)), []
    for one in library.policies:
        for case in cases[one.name]:
            body, namespace = case[form], case["stored"]["metadata"].get("namespace", "")
            resource = Resource(body["apiVersion"], body["kind"], case["resource"], bool(namespace))
            request = requests.of_file(resource, namespace, body, ())
            candidates = [each for each in admission.candidates(resource) if each.policy is one]
            asked.append((one, case, {}))
            admission.submit(request, candidates, asked[-1][2])
    library.evaluator.finish()
    counts, wrong = Counter(), []
    for one, case, verdicts in asked:
        verdict = verdicts.get(one, PASS)
        said = {each.message for each in verdict.breaches}
        if verdict.doubt:
            counts["not judged"] += 1
            assert said <= set(case["said"] or ())
        elif said == set(case["said"] or ()):
            counts["agree"] += 1
        else:
            wrong.append((one.name, said, case["said"]))
    print(f"{form}: {dict(counts)}, {len(wrong)} wrong, of {len(asked)}")
    return counts["agree"] / len(asked), wrong


@pytest.mark.parametrize("form", ["stored", "file"])
def test_public_policies(public, form):
    agreeing, wrong = compare(public, form)
    assert wrong == []
    assert agreeing >= 0.99


def verdicts_of(check, cases, form):
    """For each case, the messages of `check`, and whether it left some of the policy open."""
    file = check.write("cases.yaml", "\n---\n".join(json.dumps(each[form]) for each in cases))
    report = check.report(file, "-n", cases[0]["namespace"], "--policies", "-", "--rule", "policy:*")
    assert report["errors"] == []
    is_open = bool(reasons(report))
    if is_open and len(cases) > 1:
        return [verdict for each in cases for verdict in verdicts_of(check, [each], form)]
    said = [set() for _ in cases]
    for finding in report["findings"]:
        said[finding["line"] // 2].add(finding["message"].rpartition("; ")[0])
    return [(each, is_open) for each in said]


@pytest.mark.soak
@pytest.mark.parametrize("form", ["stored", "file"])
def test_public_policies_through_the_command(public, check, monkeypatch, form):
    library, cases = public
    # Starting the CEL library for each policy would take minutes.
    monkeypatch.setattr("webhook.cli.check.load_policies", lambda *arguments: library)
    counts, wrong = Counter(), []
    for one in library.policies:
        monkeypatch.setattr(library, "policies", [one])
        for namespace in {each["namespace"] for each in cases[one.name]}:
            batch = [each for each in cases[one.name] if each["namespace"] == namespace]
            for case, (said, is_open) in zip(batch, verdicts_of(check, batch, form), strict=True):
                expected = set(case["said"] or ())
                counts["not judged" if is_open else "agree"] += 1
                if not (said <= expected if is_open else said == expected):
                    wrong.append((one.name, said, expected))
    print(f"{form}: {dict(counts)}")
    assert wrong == []
    assert counts["agree"] / counts.total() >= 0.99


def test_expressions():
    found = recorded("expressions.json")
    body = found["object"] | {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}
    resource = Resource("v1", "ConfigMap", "configmaps", True)
    answers = []
    with closing(Library([])) as library:
        for number, case in enumerate(found["cases"]):
            try:
                one = read_policy(policy("a", case["expression"], resources=["configmaps"]))
                refusal = library.evaluator.compile(number, one.program)
            except Malformed as fault:
                refusal = fault.cause
            verdicts = {}
            if not refusal:
                one.bindings, one.number, library.policies = [Binding()], number, [one]
                admission = Admission(library, Surroundings(library, None))
                request = requests.of_file(resource, "dry", body, ())
                admission.submit(request, admission.candidates(resource), verdicts)
                library.evaluator.finish()
            if refusal:
                answers.append("refused")
            else:
                answers.append(
                    "error" if verdicts[one].doubt else "false" if verdicts[one].breaches else "true"
                )
    differing = [
        (case, ours) for case, ours in zip(found["cases"], answers, strict=True) if ours != case["server"]
    ]
    print(f"{len(answers) - len(differing)} of {len(answers)} agree")
    assert [each for each in differing if each[1] != "error"] == []
    assert len(differing) <= 14
