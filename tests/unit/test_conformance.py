"""The quick tests of a schema agree with the walk that names each departure."""

import json
from contextlib import suppress

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from webhook.kube.api_schemas import model
from webhook.kube.conformance import WholeSchema, conformance
from webhook.kube.projection import projection, strict_projection
from webhook.kube.schema import Each, Leaf, MapOf, Open, departures, merge, mismatches

PLAIN_KEYS = st.sampled_from(["a", "b"])
KEYS = PLAIN_KEYS | st.sampled_from(['a"b', "\ud800", ""])
SCALARS = [None, True, 0, -1, 2**70, 2.0, 2.5, "", "2", "-2", "1Gi", "1GB", "1Gi\n", "Gi", "QQ==", "\u0663"]


def schemas(keys):
    return st.recursive(
        st.sampled_from(Leaf),
        lambda inner: st.one_of(
            inner.map(lambda each: [each]),
            inner.map(MapOf),
            inner.map(Each),
            st.dictionaries(keys, inner),
            st.dictionaries(keys, inner).map(Open),
        ),
        max_leaves=4,
    )


def values_with(keys):
    return st.recursive(
        st.sampled_from(SCALARS),
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner),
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


@given(schemas(KEYS), st.lists(values_with(KEYS), min_size=10, max_size=10))
def test_any_schema(schema, values):
    assert_agrees(schema, values)


@given(schemas(PLAIN_KEYS), schemas(PLAIN_KEYS), st.lists(values_with(PLAIN_KEYS), min_size=10, max_size=10))
def test_a_strict_projection_decodes_the_same_fields_and_passes_no_mismatch(types, also_read, values):
    schema = merge(types, also_read)
    for content in map(json.dumps, values):
        kept = msgspec.json.decode(content, type=projection(schema))
        with suppress(msgspec.ValidationError):
            assert msgspec.json.decode(content, type=strict_projection(schema, types)) == kept
            assert not any(mismatches(kept, types))


def test_a_schema_that_holds_itself():
    values = [{"properties": {"a": {"properties": {"b": {key: "string"}}}}} for key in ("type", "tpye")]
    assert_agrees(model("V1JSONSchemaProps"), values)


def test_a_sound_object_is_not_walked_once_many_have_been():
    assert well_used(model("V1Container")).departures({"name": "web", "ports": [{"containerPort": 80}]}) == ()
