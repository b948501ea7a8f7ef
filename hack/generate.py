"""Write the files that are derived from the rules. A test fails on a stale one."""

from pathlib import Path

from hack import ROOT
from hack.dashboard import dashboard
from hack.field_table import field_table
from hack.rules_page import rules_page
from webhook.cli.registration import as_yaml
from webhook.config import Config
from webhook.config_file.enforcement import lookalikes
from webhook.config_file.reading import parse_config
from webhook.engine import Plan
from webhook.install.registration import configurations
from webhook.install.rights import roles
from webhook.kube.discovery import IS_NAMESPACED
from webhook.kube.kinds import Kind
from webhook.kube.values import Object
from webhook.rules.registry import RULES

_BASE = ROOT / "manifests/base"
_COMPONENTS = ROOT / "manifests/components"
# Helm reads no file outside a chart, so the chart gets copies.
_CHART = ROOT / "manifests/chart/generated"
# The chart repeats what is made for these two for each of `config.workloads` and `namedResources.extra`.
_DECLARED = """
workloads:
  - apiVersion: declared.invalid/v1
    kind: DeclaredKind
    pods: [{template: spec.template, replicas: spec.replicas}]
"""
_EXTRA = {Kind("extra.invalid", "Extra"): "extras"}


def generated_files() -> dict[Path, str]:
    plan = Plan.of(Config())  # Every rule is on, so that a config can change with no new registration.
    declaring = Plan.of(parse_config(_DECLARED, "the stand-in"))
    rights = {role["metadata"]["name"]: role["rules"] for role in roles(declaring)}
    files = {
        _BASE / "webhooks.yaml": _text(*configurations(plan)),
        _BASE / "roles.yaml": _text(*roles(plan)),
        _CHART / "matching.yaml": _text(_matching(declaring)),
        _CHART / "roles.yaml": _text(rights),
        _CHART / "modes.yaml": _text({rule.id: [str(mode) for mode in rule.modes] for rule in RULES}),
        _CHART / "reserved.yaml": _text(_reserved(plan)),
        _CHART / "dashboard.json": dashboard(),
        ROOT / "docs/rules.md": rules_page(),
        ROOT / "webhook/kube/built_in_fields.py": field_table(),
    }
    variants = zip(
        ("mutating.yaml", "validating.yaml"),
        configurations(plan, fail_closed=True),
        configurations(plan, named=True),
        strict=True,
    )
    for name, closed, named in variants:
        files[_COMPONENTS / "fail-closed" / name] = _text(_closing(closed))
        files[_COMPONENTS / "named-resources" / name] = _text(_naming(named))
    return files


def _matching(plan: Plan) -> Object:
    """For each failure policy, the configurations that the chart fills in."""
    by_policy = {}
    for policy, is_closed in (("Ignore", False), ("Fail", True)):
        by_policy[policy] = configurations(plan, fail_closed=is_closed)
        named = configurations(plan, fail_closed=is_closed, named=True, installed=_EXTRA)
        for configuration, with_names in zip(by_policy[policy], named, strict=True):
            for hook, named_hook in zip(configuration["webhooks"], with_names["webhooks"], strict=True):
                hook["namedRules"] = named_hook["rules"]
    return by_policy


def _reserved(plan: Plan) -> Object:
    """What a config may not declare, and the kinds that it may name."""
    known = [row.kind for row in plan.workload_kinds if not row.can_be_declared]
    names = sorted({kind.name for kind in IS_NAMESPACED})
    return {
        "groups": sorted({kind.group for kind in IS_NAMESPACED}),
        "kinds": sorted(f"{kind.group}/{kind.name}" for kind in known if kind not in IS_NAMESPACED),
        "coreKinds": sorted(kind.name for kind in IS_NAMESPACED if not kind.group),
        "knownNames": names,
        "lookalikes": sorted({each for name in names for each in lookalikes(name)}),
    }


def _closing(closed: Object) -> list[Object]:
    """A JSON patch from the base to this configuration."""
    patch = [
        {"op": "replace", "path": "/webhooks/0/failurePolicy", "value": "Fail"},
        {
            "op": "add",
            "path": "/webhooks/0/matchConditions/-",
            "value": closed["webhooks"][0]["matchConditions"][-1],
        },
    ]
    if closed["kind"] == "ValidatingWebhookConfiguration":
        validate, advise, *_ = closed["webhooks"]
        path = validate["clientConfig"]["service"]["path"]
        patch += [
            {"op": "add", "path": "/webhooks/0/clientConfig/service/path", "value": path},
            # The component gives it the first hook's rules, whether they are named or not.
            {"op": "replace", "path": "/webhooks/1/matchConditions", "value": advise["matchConditions"]},
        ]
    return patch


def _naming(named: Object) -> list[Object]:
    return [
        # It stops the build if `fail-closed` came first, since that has copied the wildcard.
        {"op": "test", "path": "/webhooks/0/failurePolicy", "value": "Ignore"},
        {"op": "replace", "path": "/webhooks/0/rules", "value": named["webhooks"][0]["rules"]},
    ]


def _text(*documents: object) -> str:
    return f"# Written by `make generate` from what the rules declare. Do not edit.\n{as_yaml(documents)}"


if __name__ == "__main__":
    for path, content in generated_files().items():
        path.write_text(content)
