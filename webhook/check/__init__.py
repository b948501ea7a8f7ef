"""The rules on files: one pass to learn what they hold, and one to judge it."""
