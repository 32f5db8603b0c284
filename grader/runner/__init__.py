"""Runs students' notebooks. It knows nothing of keys or points.

Three kinds of process take part:

- The grader, or a cluster's worker in its place (`trusted/`). One thread per notebook sends a child its job, measures
  it from outside, and starts another child when a statement has to be given up (`supervisor`).
- The warm process (`child/warm`, started by `trusted/pool`). It is a fresh interpreter with an almost empty
  environment, which imports TensorFlow once and then only forks. It hands pipes on without reading them, so no child
  inherits another's job or a secret.
- A child, one per pass over a notebook (`child/`). It confines itself (`sandbox`, `syscalls`), says `ready`, reads its
  job, and runs the cells (`child/session`).

The trust boundary is the child's `ready`. From then on student code controls the child, all of `child/` included, and
can forge any message. So `trusted/messages` bounds what is said, and whatever a student could gain by lying about,
is measured from outside: what the child uses (`trusted/process`), and whether this machine was at fault
(`trusted/machine`).

Without a sandbox, `grader check` uses one ordinary subprocess in place of the last two (`trusted/plain`).
"""
