"""Run the rules on an object, compare with what is stored, and decide. Every command shares this."""

from webhook.engine.findings import Finding, Skipped, combined_patch
from webhook.engine.plan import Plan
from webhook.engine.running import Engine

__all__ = ["Engine", "Finding", "Plan", "Skipped", "combined_patch"]
