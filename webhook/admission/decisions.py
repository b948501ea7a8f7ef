"""The log line of a denial, a patch or a warning. Paths and rule ids only: messages quote the object."""

from collections.abc import Sequence
from time import perf_counter

from msgspec import Struct

from webhook import log
from webhook.admission.throttle import Throttle
from webhook.engine import Finding
from webhook.kube.paths import format_path
from webhook.text import plain

_MOST_FINDINGS = 20


class Decision(Struct, frozen=True):
    uid: str
    operation: str
    kind: str
    namespace: str
    name: str
    user: str
    # The two fields that the caller cannot make up.
    caller: str
    is_trusted: bool = True
    is_dry_run: bool = False


class DecisionLog:
    def __init__(self) -> None:
        self._warning_lines = Throttle()

    def warn(self, decision: Decision, findings: Sequence[Finding], **more: int) -> None:
        source = hash((decision.namespace, decision.user, frozenset(each.rule for each in findings)))
        if (suppressed := self._warning_lines.let_through(source, perf_counter())) is not None:
            self.write("warned", decision, findings, suppressed=suppressed, **more)

    def write(self, outcome: str, decision: Decision, findings: Sequence[Finding], **more: int) -> None:
        log.info(
            outcome,
            uid=plain(decision.uid),
            operation=decision.operation,
            kind=plain(decision.kind),
            namespace=plain(decision.namespace),
            name=plain(decision.name),
            user=plain(decision.user),
            caller=decision.caller,
            trusted=decision.is_trusted,
            dryRun=decision.is_dry_run,
            findings=[
                {"rule": finding.rule, "path": format_path(finding.path)}
                | ({"would": finding.would} if finding.would else {})
                for finding in findings[:_MOST_FINDINGS]
            ],
            **more,
        )
