"""`python -m grader`, for where the `grader` script is not on the path."""

from grader.cli import main

raise SystemExit(main())
