"""One module per command, joining the stages."""
