"""`check --fix` and `--diff`: mend what has one right answer, and keep every other byte."""
