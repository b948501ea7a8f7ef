"""The config as people and editors save it."""

import json

import pytest
import yaml

from webhook.config_file.reading import parse_config
from webhook.errors import UsageError

CONFIG = """\
# Réglages
profile: strict
rules:
  owner-controller: off
exempt:
  users: [system:serviceaccount:velero:*]
capacity:
  maxNodesPerWorkload: 50
"""


@pytest.mark.parametrize(
    "content",
    [
        CONFIG.encode("cp1252"),
        CONFIG.encode("utf-8-sig"),
        CONFIG.replace("\n", "\r\n").encode("utf-16"),
        CONFIG.replace(": ", ":\t").replace("\n", "\t\n").encode(),
        CONFIG.replace("50", "50.0").encode(),
        f"---\n{CONFIG}...\n---\n".encode(),
        json.dumps(yaml.safe_load(CONFIG), indent="\t").encode(),
    ],
    ids=["windows-1252", "bom", "powershell", "tabs", "a point", "markers", "json with tabs"],
)
def test_ordinary_forms_mean_the_same(content):
    config = parse_config(content, "config")
    assert (config.profile, config.rules) == ("strict", {"owner-controller": "off"})
    assert config.exempt.users == ("system:serviceaccount:velero:*",)
    assert config.capacity.max_nodes_per_workload == 50


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CONFIG.replace("velero", "vélo").encode("cp1252"), "config:6: .*save it as UTF-8"),
        (CONFIG.encode("utf-16-le"), "config: .*save it as UTF-8"),
        (CONFIG.replace("  owner", "\towner"), "config:4: .*a tab"),
        (CONFIG.replace("profile: ", "profile:\xa0"), "config:3: .*no-break space"),
        (CONFIG.replace("[system", "[*"), "config:6: .*put it in quotes"),
        (CONFIG.replace("off", "\x1b[0m"), r"config:4: .*U\+001B"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: ascii(value)[-20:],
)
def test_a_refusal_names_the_cause(content, message):
    with pytest.raises(UsageError, match=message):
        parse_config(content, "config")
