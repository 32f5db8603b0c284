"""The side where students' code runs. Anything in such a process can be forged."""
