"""The object under review, and the ways to read the objects around it."""
