"""Autoscalers and Balancers, and the workloads that they drive."""
