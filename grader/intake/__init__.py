"""Finds submitted files, reads them and says whose they are."""
