"""Wording in each language, page layouts and the starter exam."""
