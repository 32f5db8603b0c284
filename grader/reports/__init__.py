"""Writes results/: the grade tables, the feedback and the class report."""
