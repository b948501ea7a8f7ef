"""How many pods a workload wants, what they ask for and where they fit. No loop over replicas."""
