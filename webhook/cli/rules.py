from importlib.resources import files

import click

from webhook.cli.reporting import write
from webhook.errors import UsageError
from webhook.output.table import table
from webhook.rules.model import Rule
from webhook.rules.registry import RULES, RULES_BY_ID
from webhook.text import did_you_mean, quote


@click.command()
@click.argument("rule_id", metavar="[ID]", required=False)
def rules(rule_id: str | None) -> None:
    """List the rules, or explain one with a bad and a good example."""
    if rule_id is None:
        rows = [("ID", "DEFAULT", "FINDS"), *((rule.id, rule.default, rule.summary) for rule in RULES)]
        write(f"{line}\n" for line in table(rows))
    elif rule_id in RULES_BY_ID:
        write([f"{rule_id}\n\n{explain(RULES_BY_ID[rule_id])}\n"])
    else:
        hint = did_you_mean(rule_id, RULES_BY_ID)
        raise UsageError(f"unknown rule {quote(rule_id)}{hint}; `draftmark rules` lists them")


def explain(rule: Rule) -> str:
    """The rule's manual, as Markdown."""
    examples = files("webhook.rules").joinpath("examples", f"{rule.id}.yaml").read_text("utf-8")
    bad, good = (example.strip() for example in examples.split("\n--- # good\n"))
    strict = f", `{rule.strict}` in the strict profile" if rule.strict else ""
    return (
        f"{rule.manual}\n\nDefault: `{rule.default}`{strict}. Modes: {', '.join(rule.modes)}. "
        f"Runs in: {', '.join(rule.stages)}.\n\nBad:\n\n```yaml\n{bad}\n```\n\nGood:\n\n```yaml\n{good}\n```"
    )
