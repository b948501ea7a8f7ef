"""What a deletion breaks. The same rules judge the object's users, once with it and once without."""

from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from itertools import islice
from typing import NamedTuple

from webhook.config import Exemptions
from webhook.engine.allowance import Allowance, OutOfTime
from webhook.engine.deletion_warning import MOST_NAMED, Breakage, findings_of
from webhook.engine.exceptions import Exceptions
from webhook.engine.findings import Finding
from webhook.engine.judging import MOST_VIOLATIONS
from webhook.engine.other_side import users_of
from webhook.engine.plan import Plan
from webhook.engine.settings import SettingsFinder
from webhook.engine.stored import find_stored
from webhook.kube.kinds import NAMESPACE
from webhook.kube.values import dig
from webhook.objects.lookups import Targeting
from webhook.objects.reader import Absent
from webhook.objects.references import Ref
from webhook.objects.releases import are_of_one_release, is_hook, is_in_a_release
from webhook.rules.facts import Facts
from webhook.rules.model import Mode, Rule, Stage, Subject, Violation

# For each rule. The API server waits only a second for the answer.
_MOST_USERS = 100


class Deletion(NamedTuple):
    subject: Subject
    # With `--cascade=orphan`, a workload's pods go on running, usually until it is created again.
    orphans: bool = False


class Deletions:
    def __init__(
        self, plan: Plan, settings: SettingsFinder, exempt: Exemptions, exceptions: Exceptions | None
    ) -> None:
        self._plan, self._settings, self._exempt, self._exceptions = plan, settings, exempt, exceptions

    def judge(self, deletion: Deletion, facts: Facts, allowance: Allowance) -> list[Finding]:
        """Warnings, one for each fault of a user. Those of a rule that are told have the same words."""
        deleted = deletion.subject
        if deleted.is_deleting or self._exempt.cover(deleted):
            return []
        its_facts = self._about(deleted, facts)
        if its_facts.is_child(deleted) or _has_done_its_work(deleted, its_facts):
            return []
        findings = []
        for rule in self._plan.missed_by.get(deleted.kind, ()):
            facts.trace.rule = rule.id
            broken: list[Breakage] = []
            is_whole = False
            with suppress(OutOfTime):  # What was found by then still holds.
                try:
                    allowance.rule = rule.id
                    broken += self._broken(rule, deletion, facts)
                    is_whole = len(broken) < _MOST_USERS
                finally:
                    allowance.rule = ""
            allowance.rule = ""  # It may have struck just before the line above.
            findings += findings_of(rule, deleted, broken, is_whole)
        return findings

    def _broken(self, rule: Rule, deletion: Deletion, facts: Facts) -> Iterator[Breakage]:
        found = told = 0
        for user, its_facts in self._users(rule, deletion.subject, facts):
            violations = self._new_violations(rule, user, its_facts)
            is_held = _is_hidden(user, deletion.subject) or _may_be_cured(deletion, user, its_facts)
            if violations and not is_held and told < MOST_NAMED:
                violations = self._confirmed(rule, user, its_facts)
                told += bool(violations)
            if violations:
                yield Breakage.of(user, violations, is_held, its_facts)
                found += 1
                if found == _MOST_USERS:
                    return

    def _users(self, rule: Rule, deleted: Subject, facts: Facts) -> Iterator[tuple[Subject, Facts]]:
        """Each with the facts of its namespace, in which the deleted object is still there."""
        namespaces = [deleted.namespace or ""]
        if deleted.is_cluster_scoped:
            namespaces = sorted(facts.reader.scopes(frozenset(self._plan.reads(rule))))
        is_consulted = deleted.kind in self._plan.consulted(rule)
        uid = dig(deleted.body, "metadata", "uid")
        for namespace in namespaces:
            seen_there = copy(deleted)
            seen_there.namespace = namespace
            its_facts = self._about(seen_there, facts)
            if (rule.skip_reason and rule.skip_reason(its_facts)) or not its_facts.is_sound(deleted):
                continue
            users = [*users_of(seen_there, rule, self._plan.reads(rule), is_consulted, its_facts)]
            users = [each for each in users if each.is_cluster_scoped == (namespace == "")]
            if not deleted.is_cluster_scoped:
                users += _cluster_scoped_users(deleted, rule, its_facts)
            for user in users:
                goes_too = user.is_deleting or any(owner.uid == uid for owner in user.owners)
                if not goes_too and not its_facts.is_child(user):
                    # One command may delete all of a selector's matches, and the last must see the rest gone.
                    its_facts.reader.catch_up(deleted.kind, deleted.namespace or "")
                    yield user, its_facts

    def _new_violations(self, rule: Rule, user: Subject, facts: Facts) -> list[Violation]:
        if self._settings.find(user, facts, True).mode(rule) is Mode.OFF or self._exempt.cover(user):
            return []
        after = [*islice(rule.check(user, facts.after_deletion()), MOST_VIOLATIONS)]
        if not after:
            return []
        stored = find_stored(after, [*islice(rule.check(user, facts), MOST_VIOLATIONS)])
        new = [violation for index, violation in enumerate(after) if index not in stored]
        return [each for each in new if not self._is_excepted(rule, each, user, facts)]

    def _is_excepted(self, rule: Rule, violation: Violation, user: Subject, facts: Facts) -> bool:
        if self._exceptions is None:
            return False
        parties = (facts.subject.at(), *violation.related)
        finding = Finding(rule.id, Mode.WARN, violation.path, "", "", related=parties)
        return self._exceptions.apply([finding], user, facts)[0].excuse is not None

    def _confirmed(self, rule: Rule, user: Subject, facts: Facts) -> list[Violation]:
        """The same command may have deleted or changed the user a moment ago, and the watch can lag."""
        if is_in_a_terminating_namespace(user, facts):
            return []
        current = (facts.fresh(thorough=True) or facts).get(user.kind, user.name)
        if isinstance(current, Absent) or (isinstance(current, Subject) and current.is_deleting):
            return []
        # A review lists afresh in one namespace only.
        again = None if facts.subject.is_cluster_scoped else facts.fresh(thorough=False)
        return self._new_violations(rule, current if isinstance(current, Subject) else user, again or facts)

    def _about(self, deleted: Subject, facts: Facts) -> Facts:
        return facts.about(deleted, self._plan.contexts[Stage.ADMISSION])


def _cluster_scoped_users(deleted: Subject, rule: Rule, facts: Facts) -> Iterator[Subject]:
    """Such as a ClusterRoleBinding of a ServiceAccount."""
    rows = [row for row in facts.rows.to(deleted.kind) if isinstance(row, Ref) and row in rule.references]
    for kind in sorted(facts.rows.sources(rows)):
        if not facts.is_namespaced(kind):
            yield from facts.list(kind, Targeting(deleted.name)).items


def _is_hidden(user: Subject, deleted: Subject) -> bool:
    """Whoever deletes in a namespace may have no right to know the cluster's own objects."""
    return user.is_cluster_scoped and not deleted.is_cluster_scoped


def is_in_a_terminating_namespace(subject: Subject, facts: Facts) -> bool:
    live = facts.fresh(thorough=True) or facts
    namespace = None if subject.is_cluster_scoped else live.get(NAMESPACE, subject.namespace or "")
    return isinstance(namespace, Subject) and namespace.is_deleting


def _has_done_its_work(deleted: Subject, facts: Facts) -> bool:
    """A Job that has ended, or a hook that runs pods. What selects them is there for the next run."""
    workloads = facts.workloads(deleted)
    return bool(workloads) and (is_hook(deleted) or all(each.wanted.is_finished for each in workloads))


def _may_be_cured(deletion: Deletion, user: Subject, facts: Facts) -> bool:
    """A release may go on to rewrite or prune the user, and a controller makes its object again."""
    deleted = deletion.subject
    return (
        are_of_one_release(deleted, user)
        # Helm's hooks do not have its marks.
        or is_hook(deleted)
        or (is_hook(user) and is_in_a_release(deleted))
        or deleted.controller is not None
        or (deletion.orphans and deleted.kind in facts.workload_kinds)
    )
