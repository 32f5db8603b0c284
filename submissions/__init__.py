"""The synthetic sample class."""
