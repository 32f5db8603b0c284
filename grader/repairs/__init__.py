"""Explains a lost point by finding a small edit of the student's own code that makes the answer right.

`program` holds the code and applies edits, and `roles` finds its loss, updates and settings. `tuning`, `crashes`,
`slips` and `formulas` propose edits. `search` decides which to try and judges what comes back. Nothing here runs
student code: that is done by the runner, which is given no key.
"""
