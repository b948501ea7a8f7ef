"""The rules of the ClusterRoles, made from what the rules declare. Both accounts also have `view`."""

from collections.abc import Iterable, Mapping, Sequence

from webhook.admission.registration import by_group
from webhook.engine import Plan
from webhook.engine.plan import NEVER_WATCHED
from webhook.kube.discovery import is_built_in_group
from webhook.kube.kinds import EVERY_KIND, NODE, Kind
from webhook.kube.values import Object
from webhook.rules.model import Stage

# Common owners that `view` leaves out. Secrets stay out.
_OWNERS = {
    "": "persistentvolumes podtemplates",
    "apiextensions.k8s.io": "customresourcedefinitions",
    "coordination.k8s.io": "leases",
    "networking.k8s.io": "ingressclasses",
    "node.k8s.io": "runtimeclasses",
    "rbac.authorization.k8s.io": "clusterrolebindings clusterroles rolebindings roles",
    "scheduling.k8s.io": "priorityclasses",
    "storage.k8s.io": "csidrivers csinodes storageclasses volumeattachments",
}
# The rest of what `view` leaves out, and that may have an owner to audit.
_OWNED = {
    "": "nodes",
    "admissionregistration.k8s.io": "mutatingadmissionpolicies mutatingadmissionpolicybindings "
    "mutatingwebhookconfigurations validatingadmissionpolicies validatingadmissionpolicybindings "
    "validatingwebhookconfigurations",
    "apiregistration.k8s.io": "apiservices",
    "certificates.k8s.io": "certificatesigningrequests",
    "flowcontrol.apiserver.k8s.io": "flowschemas prioritylevelconfigurations",
    "networking.k8s.io": "ipaddresses servicecidrs",
    "resource.k8s.io": "deviceclasses resourceclaims resourceclaimtemplates resourceslices",
    "storage.k8s.io": "csistoragecapacities volumeattributesclasses",
}
_REPORTS = {
    "apiGroups": ["openreports.io", "wgpolicyk8s.io"],
    "resources": ["reports", "clusterreports", "policyreports", "clusterpolicyreports"],
}


def webhook_rights(plan: Plan) -> list[Object]:
    needs = plan.needs(Stage.ADMISSION)
    watched = (needs.listed - NEVER_WATCHED) | ({NODE} if needs.nodes else set())
    # A custom kind that has rules is a likely owner too.
    fetched = {*needs.fields, *_custom(plan.judged)} - watched
    return [*_rules(("get", "list", "watch"), watched), *_rules(("get",), fetched, _OWNERS)]


def audit_rights(plan: Plan) -> list[Object]:
    """`get` confirms a miss before it is reported. The audit can change no report but its own."""
    reported = (kind for rule in plan.rules_of(Stage.AUDIT) for kind in plan.reads(rule))
    return [
        *_rules(("get", "list"), {*plan.needs(Stage.AUDIT).fields, *_custom(reported)}, _OWNERS, _OWNED),
        _REPORTS | {"verbs": ["get", "list", "create"]},
        _REPORTS | {"resourceNames": ["draftmark"], "verbs": ["update", "delete"]},
    ]


def _custom(kinds: Iterable[Kind]) -> list[Kind]:
    return [kind for kind in kinds if kind != EVERY_KIND and not is_built_in_group(kind.group)]


def _rules(verbs: Sequence[str], kinds: Iterable[Kind], *tables: Mapping[str, str]) -> list[Object]:
    groups = {group: set(plurals) for group, plurals in by_group(kinds).items()}
    for table in tables:
        for group, plurals in table.items():
            groups.setdefault(group, set()).update(plurals.split())
    return [
        {"apiGroups": [group], "resources": sorted(groups[group]), "verbs": [*verbs]}
        for group in sorted(groups)
    ]
