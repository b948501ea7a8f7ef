"""Write the files that are derived from the rules. A test fails on a stale one."""

from pathlib import Path

import yaml

from hack import ROOT
from hack.rules_page import rules_page
from webhook.admission.registration import configurations
from webhook.admission.rights import audit_rights, webhook_rights
from webhook.config import Config
from webhook.engine import Plan
from webhook.rules.registry import RULES

_BASE = ROOT / "manifests/base"
# Helm reads no file outside a chart, so the chart gets copies.
_CHART = ROOT / "manifests/chart/generated"


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def generated_files() -> dict[Path, str]:
    plan = Plan.of(Config())  # Every rule is on, so that a config can change with no new registration.
    registered = configurations(plan)
    matching = {
        hook["name"].partition(".")[0]: {field: hook[field] for field in ("rules", "matchConditions")}
        for configuration in registered
        for hook in configuration["webhooks"]
    }
    rights = {"draftmark": webhook_rights(plan), "draftmark-audit": audit_rights(plan)}
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole"}
    roles = [role | {"metadata": {"name": name}, "rules": rules} for name, rules in rights.items()]
    return {
        _BASE / "webhooks.yaml": _text(*registered),
        _BASE / "roles.yaml": _text(*roles),
        _CHART / "matching.yaml": _text(matching),
        _CHART / "roles.yaml": _text(rights),
        _CHART / "modes.yaml": _text({rule.id: [str(mode) for mode in rule.modes] for rule in RULES}),
        ROOT / "docs/rules.md": rules_page(),
    }


def _text(*documents: object) -> str:
    body = yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=110)
    return f"# Written by `make generate` from what the rules declare. Do not edit.\n{body}"


if __name__ == "__main__":
    for path, content in generated_files().items():
        path.write_text(content)
