"""What one review may spend. The engine has no clock, so whoever has one stops a rule from outside."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from webhook.capacity.workloads import WorkloadKinds
from webhook.engine.findings import Finding
from webhook.kube.kinds import EVERY_KIND, Kind
from webhook.kube.paths import Path
from webhook.kube.schema import covers
from webhook.objects.kept_fields import basics_of, with_metadata
from webhook.rules.model import Mode, Rule
from webhook.rules.reads import expand

NOT_CHECKED = "not checked"


class OutOfTime(BaseException):
    """Raised inside a running rule. It is no Exception, so that a rule cannot catch it by mistake."""


class Cut(NamedTuple):
    """A field that was too large to decode whole. Of a list, the first items are kept."""

    path: Path
    # It is in the stored object.
    is_old: bool


class Allowance:
    """This one has no limit."""

    # The rule that is running, and so may be stopped.
    rule = ""
    cuts: Sequence[Cut] = ()

    def claim_values(self, wanted: int) -> int:
        """How many JSON values of a large review may be decoded. It replaces an earlier claim."""
        return wanted

    def is_alone(self) -> bool:
        """Whether no other large or costly review is under way."""
        return True

    def close(self) -> None:
        """The review is answered."""

    def cuts_for(self, rule: Rule, kind: Kind, workload_kinds: WorkloadKinds) -> list[Cut]:
        """Those in a field that the rule reads of this kind."""
        declared = [expand(each, workload_kinds) for each in rule.declared]
        schemas = [reads[each] for reads in declared for each in (kind, EVERY_KIND) if each in reads]
        if rule.spans_objects:
            schemas.append(with_metadata(basics_of(kind, workload_kinds)))
        return [cut for cut in self.cuts if any(covers(schema, cut.path) for schema in schemas)]


UNLIMITED = Allowance()


def can_judge_the_rest(rule: Rule, cuts: Sequence[Cut]) -> bool:
    """These rules judge each value by itself, so what is missing cannot cause a false finding."""
    return (rule.judges_additions or rule.checks_types) and not any(cut.is_old for cut in cuts)


def too_large(rule: Rule, cut: Cut) -> Finding:
    problem = f"{'the stored value' if cut.is_old else 'this'} is too large for the rule to read whole"
    return Finding(rule.id, Mode.WARN, cut.path, problem, "shorten it", NOT_CHECKED, is_unchecked=True)


def out_of_memory(rule: Rule, kinds: Collection[Kind]) -> Finding:
    """One warning stands for all the rules that compare objects."""
    problem = (
        f"this namespace's {min(kinds).resource} take more memory than Draftmark has for them, "
        "so rules that compare objects may miss a fault"
    )
    return Finding(
        rule.id,
        Mode.WARN,
        ("metadata", "namespace"),
        problem,
        "delete or shrink some",
        NOT_CHECKED,
        is_unchecked=True,
    )


def out_of_time(rule: Rule) -> Finding:
    path = ("metadata",) if rule.judges_additions else ("spec",)
    problem = "the rule ran out of processor time, so its verdict is unknown"
    return Finding(
        rule.id, Mode.WARN, path, problem, "shorten the longest lists", NOT_CHECKED, is_unchecked=True
    )
