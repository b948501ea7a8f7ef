"""The config file: from its text to a `Config`, or to an error with the line and the remedy."""
