"""The reference solver. Everything in it is derived from a problem's one log-density."""
