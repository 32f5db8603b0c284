"""The TA's local web page."""
