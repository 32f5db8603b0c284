"""Runs students' notebooks. It knows nothing of keys or points.

Three kinds of process take part:

- The grader. One thread per job watches a child from outside (`watch`, `limits`), and starts another when a
  statement has to be given up (`replay`). It trusts nothing that a child says after `ready` (`messages`).
- The warm process (`warm`, started by `pool`). A fresh interpreter with an empty environment that imports TensorFlow
  once and then only forks. It is given pipes but never reads them, so no child inherits a job or a secret.
- A child, one per pass over a notebook. It confines itself (`sandbox`), says `ready`, reads its job, and runs the
  cells (`session`).

`grader check` uses one ordinary subprocess in place of the last two (`plain`).
"""
