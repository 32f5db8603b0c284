"""Fixes what each student is asked, and writes the sheets."""
