"""Workloads that are stored without a word, and whose pods never start."""
