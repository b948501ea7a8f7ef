"""A package, so that pytest ends its control plane with its last test."""
