"""Fields that an expression reads without naming them."""

import pytest

from webhook.policies.reading import Reading

UID, NODE_PORT = ("metadata", "uid"), ("spec", "ports", 0, "nodePort")
CPU = ("spec", "containers", 0, "resources", "limits", "cpu")
VARIABLES = {"spec": "object.kind == 'Pod' ? object.spec : object.spec.template.spec"}


@pytest.mark.parametrize(
    ("expression", "path"),
    [
        ("size(object) == 4", UID),
        ("size(object['metadata']) == 2", UID),
        ("object[?'metadata'].optMap(m, m.size()).value() == 2", UID),
        ("[object.metadata].all(m, size(dyn(m)) == 2)", UID),
        ("[object].map(o, o.metadata)[0].exists(key, value, value == '')", UID),
        ("size({'a': object.metadata}.a) == 2", UID),
        ("object.metadata[params.data.key] != ''", UID),
        ("object.metadata == {'name': 'a'}", UID),
        ("size(variables.spec) < 9", NODE_PORT),
        ("(variables.spec.ports + []).filter(p, true).all(p, size(p) == 3)", NODE_PORT),
        ("object.spec.ports + [] == params.ports", NODE_PORT),
        ("sets.contains(params.ports, object.spec.ports)", NODE_PORT),
        ("object.spec.containers.all(c, c.resources.limits == c.resources.requests)", CPU),
    ],
)
def test_a_map_that_is_used_as_a_whole(expression, path):
    assert Reading(VARIABLES, [expression]).covers(path)


@pytest.mark.parametrize(
    "expression",
    [
        "has(object.metadata) && object.metadata != null && 'labels' in object.metadata",
        "object.?metadata.orValue({}).?labels.orValue({}).all(key, size(key) < 9)",
        "size(variables.spec.ports) > 1 && variables.spec.ports[0].port == variables.spec.ports[1].port",
        "object.spec.ports.filter(p, p.port > 1).map(p, p).all(p, p['name'] in params.names)",
        "object.spec.containers.all(c, size(c) > 2)",
        "oldObject == null || object.spec == oldObject.spec",
        "[object, object.spec.template].all(o, o.spec.containers.all(c, has(c.resources.limits)))",
    ],
)
def test_a_map_of_which_only_named_fields_are_read(expression):
    assert not any(map(Reading(VARIABLES, [expression]).covers, (UID, NODE_PORT, CPU)))
