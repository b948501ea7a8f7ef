"""The engine's phases, strung together as the API server would."""

from functools import cache

import jsonpatch
from jsonpointer import JsonPointer

from tests.rules.cases import config_text
from webhook.capacity.shapes import shapes_of
from webhook.config_file.reading import parse_config
from webhook.engine import Engine, combined_patch
from webhook.kube.schema import trimmed
from webhook.objects.index import Index
from webhook.objects.reader import ABSENT, Listing, Reader
from webhook.rules.facts import Facts
from webhook.rules.model import Stage, Subject


class Stored(Reader):
    """A cluster that holds only these objects. Like the watch it keeps only the declared fields."""

    has_cluster = True

    def __init__(self, plan, bodies, namespace, stage, trim):
        self._index = Index(plan.rows)
        self._shapes = shapes_of(body for body in bodies if body["kind"] == "Node")
        for body in bodies:
            found = Subject.of(body)
            if trim:
                found = found.with_body(trimmed(body, plan.needs(stage).fields_of(found.kind)))
            self._index.put(found, "" if found.is_cluster_scoped else namespace)

    def get(self, kind, namespace, name):
        return self._index.get(kind, namespace, name) or ABSENT

    def list(self, kinds, namespace, where, limit):
        return Listing(self._index.find(kinds, namespace, where, limit))

    def node_shapes(self):
        return self._shapes

    def names(self, kind, namespace):
        return self._index.names(kind, namespace)


@cache
def engine(case_config):
    return Engine(parse_config(config_text(case_config), case_config))


def facts(case, stage=Stage.ADMISSION, trim=True):
    config, plan = engine(case.config).config, engine(case.config).plan
    if case.beside is None:
        return Facts(config.capacity)
    bodies = [*case.beside, *([case.old] if case.old else [])]
    return Facts(config.capacity, Stored(plan, bodies, case.namespace, stage, trim))


def subject(case):
    found = Subject.of(case.object, case.old, case.user, case.groups)
    found.namespace = case.namespace  # the request has it, whatever the object says
    found.field_manager = case.manager
    return found


def mutate(case):
    """The fixes for the case's object, and that object once a library that is not ours has applied them."""
    fixes = [
        found for found in engine(case.config).mutate(subject(case), facts(case)) if found.outcome == "fix"
    ]
    operations = [
        {
            "op": "add" if change.is_new else "replace",
            "path": JsonPointer.from_parts(change.path).path,
            "value": change.value,
        }
        for change in combined_patch(fixes)
    ]
    return fixes, jsonpatch.apply_patch(case.object, operations)


def validate(case):
    return engine(case.config).validate(subject(case), facts(case))


def judge(case):
    return engine(case.config).verdict(subject(case), facts(case))
