"""The small records that the stages pass to each other."""
