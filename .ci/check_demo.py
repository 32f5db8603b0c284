"""Fails unless the demo in the given folder gave each synthetic student the expected total."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from test_demo import EXPECTED, totals

if (found := totals(Path(sys.argv[1]))) != EXPECTED:
    sys.exit(f"The demo gave {found}, not {EXPECTED}.")
