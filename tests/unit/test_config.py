import pytest

from webhook.config import Config
from webhook.config_file.reading import parse_config
from webhook.errors import UsageError
from webhook.kube.nodes import Taint
from webhook.kube.quantity import NANO
from webhook.rules.model import Mode

WHOLE = """\
profile: strict
rules:
  job-parallelism: warn
  owner-controller: off
  owner-fields: false
exempt:
  namespaces: ["sandbox-*", 2024]
  groups: []
capacity:
  maxNodesPerWorkload: 50
  nodes:
    - &general
      name: general
      allocatable: {cpu: 3920m, memory: 14Gi}
      labels: {zone: a, version: 1.10, spot: no}
    - <<: *general
      name: gpu
      taints: [{key: gpu, effect: NoSchedule}]
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_whole_config(encoding, newline):
    config = parse_config(WHOLE.replace("\n", newline).encode(encoding), "config.yaml")
    assert config.profile == "strict"
    assert config.rules == {
        "job-parallelism": Mode.WARN,
        "owner-controller": Mode.OFF,
        "owner-fields": Mode.OFF,
    }
    assert config.exempt.namespaces == ("sandbox-*", "2024")
    general, gpu = config.capacity.nodes
    assert general.allocatable == {"cpu": 3920 * NANO // 1000, "memory": (14 << 30) * NANO}
    assert general.room["pods"] == 110
    assert general.labels == gpu.labels == {"zone": "a", "version": "1.10", "spot": "no"}
    assert gpu.taints == (Taint("gpu", "", "NoSchedule"),)


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\n", "{}", "rules:\nexempt:\ncapacity:\n"])
def test_an_empty_config_is_the_default(text):
    assert parse_config(text, "config.yaml") == Config()


ALIAS_BOMB = "capacity:\n  nodes:\n" + "".join(
    f"  - {{allocatable: &a{n} {{cpu: 1, <<: [{', '.join([f'*a{n - 1}'] * 9 * bool(n))}]}}}}\n"
    for n in range(12)
)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "rules:\n  job-paralelism: warn",
            ':2: rules: unknown rule "job-paralelism" (did you mean "job-parallelism"?)',
        ),
        ("rules: {job-parallelism: wran}", '(did you mean "warn"?)'),
        ("rules: {owner-fields: fix}", "use one of off, warn, deny"),
        ("rules: {owner-fields: on}", 'unknown mode "on"'),
        ("profile: Strict", '(did you mean "strict"?)'),
        ("exempt: {namespace: [a]}", '(did you mean "namespaces"?)'),
        ("exempt: {namespaces: sandbox}", "exempt.namespaces: expected a list"),
        ("rules: {}\nrules: {}", ':2: "rules" is also on line 1'),
        ("profile: default\n---\nprofile: strict", "second YAML document"),
        ("capacity: {maxNodesPerWorkload: 0}", "1 or more"),
        (
            "capacity: {nodes: [{allocatable: {memory: 1GB}}]}",
            'nodes[0].allocatable.memory: "1GB" is not a quantity',
        ),
        ("capacity: {nodes: [{name: a}]}", "allocatable is missing"),
        ("capacity: {nodes: [{allocatable: {}}]}", "allocatable is missing"),
        ("capacity: {nodes: [{allocatable: {memroy: 1Gi}}]}", '(did you mean "memory"?)'),
        ("exempt: {namespaces: [*-dev]}", "put it in quotes"),
        (ALIAS_BOMB, "aliases expand too far"),
        ("- a", "expected a mapping"),
        ("a: [", "not valid YAML"),
        ("[" * 5000, "nested too deeply"),
        ("&a {<<: *a}", "nested too deeply"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_named(text, words):
    with pytest.raises(UsageError) as caught:
        parse_config(text, "config.yaml")
    assert str(caught.value).startswith("config.yaml")
    assert words in str(caught.value)
