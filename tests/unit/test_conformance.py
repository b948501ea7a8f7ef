"""The quick tests of a schema agree with the walk that names each departure."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from webhook.kube.api_schemas import model
from webhook.kube.conformance import WholeSchema, conformance
from webhook.kube.schema import Each, Leaf, MapOf, Open, departures, mismatches

KEYS = st.sampled_from(["a", "b", 'a"b', "\ud800", ""])
SCHEMAS = st.recursive(
    st.sampled_from(Leaf),
    lambda inner: st.one_of(
        inner.map(lambda each: [each]),
        inner.map(MapOf),
        inner.map(Each),
        st.dictionaries(KEYS, inner),
        st.dictionaries(KEYS, inner).map(Open),
    ),
    max_leaves=4,
)
SCALARS = [None, True, 0, -1, 2**70, 2.0, 2.5, "", "2", "-2", "1Gi", "1GB", "1Gi\n", "Gi", "QQ==", "\u0663"]
VALUES = st.recursive(
    st.sampled_from(SCALARS),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner),
    max_leaves=4,
)


def well_used(schema):
    whole = WholeSchema(schema)
    for _ in range(1000):
        whole.departures(None)
    return whole


def assert_agrees(schema, values):
    conforms, whole = conformance(schema), well_used(schema)
    for value in values:
        assert conforms(value) == (not any(mismatches(value, schema)))
        assert [*whole.departures(value)] == [*departures(value, schema)]


@pytest.mark.parametrize("leaf", Leaf)
def test_each_type_of_leaf(leaf):
    assert_agrees({"a": leaf}, [{key: each} for key in "ab" for each in (*SCALARS, [], {}, [1])])


@given(SCHEMAS, st.lists(VALUES, min_size=10, max_size=10))
def test_any_schema(schema, values):
    assert_agrees(schema, values)


def test_a_schema_that_holds_itself():
    values = [{"properties": {"a": {"properties": {"b": {key: "string"}}}}} for key in ("type", "tpye")]
    assert_agrees(model("V1JSONSchemaProps"), values)


def test_a_sound_object_is_not_walked_once_many_have_been():
    assert well_used(model("V1Container")).departures({"name": "web", "ports": [{"containerPort": 80}]}) == ()
