"""Workloads that fit no node, or that would take too many."""
