"""Reads what the instructor writes: exam.toml, the roster, tables and wording."""
