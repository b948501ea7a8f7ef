"""What an audit found, and what it may have missed."""

from dataclasses import dataclass, field

from webhook.cluster.discovery import Discovery
from webhook.engine.settings import ANY_RULE
from webhook.kube.kinds import Kind
from webhook.kube.nodes import NodeShape
from webhook.output.report import Entry, Report
from webhook.rules.owners.targets import cycle


@dataclass
class Audit:
    report: Report
    discovery: Discovery
    namespace: str
    shapes: tuple[NodeShape, ...] | None = None
    # The uids of objects with an owner that could not be looked up.
    undecided: set[str] = field(default_factory=set)
    # Those, and what they own: a cycle may close through an owner that was not seen.
    maybe_cyclic: set[str] = field(default_factory=set)
    # Each rule and uid for which the rule lacked a neighbour.
    unjudged: set[tuple[str, str]] = field(default_factory=set)
    # Rules that are on but could not run at all.
    blind_rules: set[str] = field(default_factory=set)
    # The findings, excepted ones too, as a namespace's own users may see them.
    for_tenants: list[Entry] = field(default_factory=list)

    def may_have_missed(self, rule: str, kind: Kind, uid: str) -> bool:
        """Whether an earlier finding could still hold although this audit does not repeat it."""
        follows_owners = rule == cycle.id
        return (
            rule in self.blind_rules
            or (rule, uid) in self.unjudged
            or (ANY_RULE, uid) in self.unjudged
            or uid in (self.maybe_cyclic if follows_owners else self.undecided)
            or any(skipped.covers(kind) for skipped in self.report.skipped_kinds)
        )
