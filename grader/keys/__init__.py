"""Draws each student's data and works out what a right answer is."""
