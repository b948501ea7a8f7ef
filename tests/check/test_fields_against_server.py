"""The table of fields, the reading of CRDs and the removed versions, held to the real API server."""

import random
from itertools import count

import pytest

from hack.cluster import wait_until
from tests.check.samples import brief
from tests.check.test_every_field import WIDGETS, crd, stream, widget
from webhook.kube.api_schemas import built_in_kinds, model
from webhook.kube.removed_apis import REMOVED
from webhook.kube.schema import ANY, Leaf, MapOf

_REFERENCE = "#/components/schemas/"
# Alpha types that only an older server has. The table takes any value there.
_DROPPED = (".ClaimSource",)
_VALUES = [
    1,
    -1,
    1.5,
    True,
    "a b",
    "1",
    "",
    "YQ==",
    "Y\nQ==",
    "1Gi",
    "1GB",
    "Gi",
    "5%",
    [],
    [1],
    ["a"],
    {},
    {"a": 1},
]
_LEAVES = {"boolean": Leaf.BOOLEAN, "integer": Leaf.INTEGER, "number": Leaf.NUMBER, "string": Leaf.STRING}
_NAMED_LEAVES = {"Quantity": Leaf.SIGNED_QUANTITY, "IntOrString": Leaf.INTEGER_OR_STRING}


@pytest.fixture(scope="module")
def served(plane):
    """For each field of each kind that the server has: the kind, the way to the field, and its leaf."""
    found = []
    for api_version in sorted({api_version for api_version, _ in built_in_kinds()}):
        root = "api" if api_version == "v1" else "apis"
        if not (answer := plane.api.request("GET", f"/openapi/v3/{root}/{api_version}")).ok:
            continue
        schemas = answer.check()["components"]["schemas"]
        for schema in schemas.values():
            for each in schema.get("x-kubernetes-group-version-kind", ())[:1]:
                name = "{group}/{version}".format(**each).lstrip("/"), each["kind"]
                if name[0] == api_version and name in built_in_kinds():
                    found += ((name, *field) for field in _fields(schema, schemas, (), ()))
    return found


def _fields(schema, schemas, way, inside):
    if name := schema.get("allOf", [schema])[0].get("$ref", "").removeprefix(_REFERENCE):
        if leaf := _NAMED_LEAVES.get(name.rpartition(".")[2]):
            yield way, leaf
        elif name not in inside and not name.endswith(_DROPPED):
            yield from _fields(schemas[name], schemas, way, (*inside, name))
        return
    yield way, Leaf.BASE64 if schema.get("format") == "byte" else _LEAVES.get(schema.get("type"))
    inner = schema.get("properties", {}) | {
        "[]": schema.get("items"),
        "{}": schema.get("additionalProperties"),
    }
    for step, each in inner.items():
        if each and step != "status":
            yield from _fields(each, schemas, (*way, step), inside)


def _with(way, value):
    for step in reversed(way):
        value = [value] if step == "[]" else {"key" if step == "{}" else step: value}
    return value


def test_the_table_has_every_field_with_its_type(served):
    assert len(served) > 10_000
    for name, way, leaf in served:
        schema = model(built_in_kinds()[name])
        for step in way:
            if schema is not ANY:
                schema = schema.values if type(schema) is MapOf else schema[0 if step == "[]" else step]
        assert (schema if isinstance(schema, Leaf) and schema is not ANY else None) == leaf, (name, way)


def _differ(check, plane, served, seed, draws):
    chance, namespace = random.Random(seed), plane.new_namespace()
    # By the last steps, so that the many copies of the pod template do not crowd out all else.
    by_field = {}
    for name, way, _ in served:
        if (
            way
            and way[0] not in ("apiVersion", "kind")
            and way[:2] not in [("metadata",), ("metadata", "name")]
        ):
            by_field.setdefault(way[-3:], []).append((name, way))
    cases, numbers = {}, count()
    for places in chance.choices([*by_field.values()], k=draws):
        (api_version, kind), way = chance.choice(places)
        body = _with((*way, "colour") if chance.random() < 0.1 else way, chance.choice(_VALUES))
        name = f"n{next(numbers)}"
        metadata = body.get("metadata", {}) | {"name": name}
        cases[name] = body | {"apiVersion": api_version, "kind": kind, "metadata": metadata}
    findings = check({"apiVersion": "v1", "kind": "List", "items": [*cases.values()]})["findings"]
    denied = {each["name"] for each in findings if (each["rule"], each["outcome"]) == ("field-type", "deny")}
    unknown = {each["name"] for each in findings if each["rule"] == "manifest-typo"}
    assert draws / 3 < len(denied) < draws and unknown
    wrongly_denied = []
    for name, body in cases.items():
        path = plane.api.path(body | {"metadata": {"name": name, "namespace": namespace}}).rpartition("/")[0]
        answer = plane.api.request("POST", path, body, dry_run=True, fieldValidation="Strict")
        message = answer.message
        # The objects lack required fields, so only a refusal to decode them, or of a negative amount, counts.
        if name in denied and answer.status != 400 and 'value: "-1"' not in message:
            wrongly_denied.append(body)
        if "cannot unmarshal" in message and name not in denied:
            assert "of type uint8" in message, (body, message)
        if name in unknown or "unknown field" in message:
            assert name in unknown and "unknown field" in message, (body, message)
    assert wrongly_denied == []


def test_a_type_is_denied_only_if_the_server_refuses_it(check, plane, served):
    _differ(check, plane, served, seed=1, draws=400)


@pytest.mark.soak
def test_many_more_types(check, plane, served):
    _differ(check, plane, served, seed=2, draws=10_000)


def test_an_installed_crd_is_read_as_the_server_reads_it(check, plane):
    plane.api.create(crd("fields.example.com")).check()
    path = "/apis/fields.example.com/v1/namespaces/default/widgets"
    wait_until(lambda: "fields.example.com" in plane.api.request("GET", "/apis").text, "discovery")
    wait_until(lambda: plane.api.request("GET", path).ok, "the CRD")
    widgets = [widget(spec, "fields.example.com/v1", f"w{n}") for n, (spec, _) in enumerate(WIDGETS)]
    expected = []
    for body in widgets:
        answer = plane.api.request("POST", path, body, dry_run=True, fieldValidation="Strict")
        if not answer.ok:
            is_unknown = "unknown field" in answer.message
            expected.append((body["metadata"]["name"], "warn" if is_unknown else "deny"))
    report = check(stream(*widgets), "--cluster", "--kubeconfig", plane.kubeconfig)
    assert brief(report, "name", "outcome") == expected
    assert len(expected) == sum(found is not None for _, found in WIDGETS)


def test_the_cluster_gives_the_version(check, plane):
    minor = int(plane.api.request("GET", "/version").check()["minor"])
    bodies = [{"apiVersion": api, "kind": kind, "metadata": {"name": "a"}} for api, kind in REMOVED]
    report = check(stream(*bodies), "--cluster", "--kubeconfig", plane.kubeconfig, "--rule", "api-removed")
    gone = brief(report, "apiVersion", "kind")
    assert set(gone) == {name for name, removal in REMOVED.items() if removal.minor <= minor}
    assert not any(plane.api.resource(*name) for name in gone)
