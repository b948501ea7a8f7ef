"""The manual's links, references and examples that need no cluster."""

import importlib
import re
from fnmatch import fnmatch

import pytest

from hack import ROOT
from tests.docs.pages import PAGES, blocks, page, section
from webhook.config_file.reading import parse_config
from webhook.rules.facts import Facts
from webhook.rules.model import Stage
from webhook.rules.registry import RULES


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_links_lead_somewhere(file):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", file.read_text()):
        target = (file.parent / path if path else file).read_text(errors="replace")  # It may be a picture.
        headings = re.findall(r"^#+ (.*)", target, re.MULTILINE)
        assert not anchor or anchor in {
            re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
        }


def test_the_readme_lists_every_page():
    assert set(re.findall(r"docs/(\S+\.md)", section(PAGES[0].read_text(), "Manual"))) == {
        file.name for file in PAGES[1:]
    }


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("serve", "configuration"),
        ("check", "check"),
        ("audit", "audit"),
        ("estimate", "estimate"),
        ("why", "why"),
    ],
)
def test_every_flag_is_described(command, name):
    parameters = getattr(importlib.import_module(f"webhook.cli.{command}"), command).params
    options = [each.opts for each in parameters if each.param_type_name == "option" and not each.hidden]
    assert [names for names in options if not any(f"`{flag}" in page(name) for flag in names)] == []


def test_the_example_config_loads():
    config = parse_config(blocks(page("configuration"), "yaml")[0], "example")
    assert config.rules == {"job-parallelism": "warn", "owner-controller": "off"}
    assert config.exempt.namespaces and config.capacity.nodes


def test_the_table_of_denials_names_the_rules_that_admission_spares():
    def named(row):
        patterns = re.findall(r"`(.*?)`", row)
        return {rule.id for rule in RULES if any(fnmatch(rule.id, each) for each in patterns)}

    always, sometimes = re.findall(r"^\| Its rule is (.*?) \|", page("configuration"), re.MULTILINE)
    rules = [rule for rule in RULES if Stage.ADMISSION in rule.stages]
    assert named(always) == {rule.id for rule in rules if rule.only_warns_at_admission}
    assert named(sometimes) == {rule.id for rule in rules if rule.spans_objects} - named(always)


def test_the_public_names_exist():
    rows = re.findall(r"^\| `(webhook[\w.]+)` \| (.*) \|", page("architecture"), re.MULTILINE)
    names = [(module, name) for module, listed in rows for name in re.findall(r"\w+", listed)]
    assert ("webhook.engine", "Engine") in names
    assert [each for each in names if not hasattr(importlib.import_module(each[0]), each[1])] == []


def test_the_architecture_page_names_what_exists():
    text = page("architecture")
    named = re.findall(r"`([\w/-]+\.(?:py|yaml))`", text)
    files = {file for file in named if not re.search("governing|history", file)}  # The reader writes those.
    methods = set(re.findall(r"`facts\.(\w+)", text))
    assert files and methods
    assert [
        file for file in files if not ((ROOT / file).exists() or (ROOT / "webhook" / file).exists())
    ] == []
    assert methods <= set(dir(Facts))


def test_the_architecture_page_names_every_folder():
    folders = {f"{file.parent.name}/" for file in (ROOT / "webhook").glob("*/__init__.py")}
    assert set(re.findall(r"^\| `(\w+/)`", page("architecture"), re.MULTILINE)) == folders
