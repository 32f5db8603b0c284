"""How long a mark takes to save in the review page, over HTTP, in a large synthetic class.

    python benchmarks/review.py [--students 2000] [--marks 200] [--folder DIR]

Each synthetic student hands in a closed form and a written answer. With --folder, the graded class is kept for next
time. The exit code is 1 if the 95th percentile of any kind of mark on one student misses the target.
"""

import argparse
import html
import json
import random
import re
import statistics
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from collections import defaultdict
from pathlib import Path

from classes import new_exam

import grader

TARGET_MS = 100
EXAM = """
[[question]]
id = "q1"
problem = "normal"
points = 10
n = 50

[[question]]
id = "why"
ask = "written"
points = 10
prompt = "Why is the sample mean the estimate?"
rubric = [["writes the likelihood", 4], ["sets the score to zero", 6]]
"""
MARKS = {
    "tick an item": {"tick": "exam:writes the likelihood"},
    "type points": {"points": "7,5"},
    "comment": {"comment": "Say why it is a maximum."},
}


def make_class(folder: Path, size: int) -> None:
    ids = new_exam(folder, size)
    (folder / "exam.toml").write_text(EXAM)
    grader.generate(folder)
    for number, id_ in enumerate(ids):
        notebook = json.loads((folder / "sheets" / f"{id_}.ipynb").read_text())
        setup = next(at for at, cell in enumerate(notebook["cells"]) if "open_sheet" in cell["source"])
        work = f'x = exam.data("q1")\nexam.answer("q1", mu=x.mean(), sigma=x.{"std" if number % 5 else "var"}())'
        notebook["cells"].insert(setup + 1, notebook["cells"][setup] | {"id": "work", "source": work, "metadata": {}})
        answer = rf"Answer {number}: $\ell'(\mu) = \sum_i (x_i - \mu) / \sigma^2$ is zero at $\bar x$."
        notebook["cells"] = [cell for cell in notebook["cells"] if not cell["source"].startswith('exam.answer("q1"')]
        heading = next(at for at, cell in enumerate(notebook["cells"]) if "mle-grader part why" in cell["source"])
        notebook["cells"].insert(heading + 1, {"id": "why", "cell_type": "markdown", "metadata": {}, "source": answer})
        (folder / "submissions" / f"{id_}.ipynb").write_text(json.dumps(notebook))
    grader.grade(folder, progress=True)


def measure(folder: Path, marks: int) -> dict[str, list[float]]:
    """Milliseconds by kind of request. The pauses let the page's background work run, as it would for a TA."""
    times, rng = defaultdict(list), random.Random(0)

    def timed(kind: str, address: str, form: dict | None = None) -> str:
        data, began = None if form is None else urllib.parse.urlencode(form).encode(), time.perf_counter()
        text = urllib.request.urlopen(address, data).read().decode()
        times[kind].append(1000 * (time.perf_counter() - began))
        return text

    with grader.review(folder, marker="benchmark") as server:
        address = server.url + "question/why"
        for _ in range(marks // len(MARKS)):
            page = timed("open the next answer", address)
            shown = html.unescape(re.search(r'name="student" value="([^"]*)"', page)[1])
            for kind, fields in MARKS.items():
                time.sleep(rng.expovariate(2))
                reply = timed(kind, server.url + "mark", {"question": "why", "student": shown, **fields})
                (shown,) = json.loads(reply)["students"]
            address = urllib.parse.urljoin(server.url, html.unescape(re.search(r'href="([^"]*go=waiting)"', page)[1]))
        timed("open the queue", server.url)
        while server.backend.view().history.to_undo("benchmark"):
            timed("undo", server.url + "undo", {})
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--students", type=int, default=2000)
    parser.add_argument("--marks", type=int, default=200)
    parser.add_argument("--folder", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch, "exam")
        if not folder.exists():
            make_class(folder, options.students)
        students = len(list(folder.glob("submissions/*.ipynb")))
        times = measure(folder, min(options.marks, len(MARKS) * students))
    print(f"{students} students; milliseconds\n{'':22}{'count':>6}{'median':>8}{'95%':>8}{'worst':>8}")
    slow = {kind: sorted(values)[int(0.95 * len(values))] for kind, values in times.items()}
    for kind, values in times.items():
        print(f"{kind:22}{len(values):6}{statistics.median(values):8.1f}{slow[kind]:8.1f}{max(values):8.1f}")
    return int(any(slow[kind] >= TARGET_MS for kind in MARKS))


if __name__ == "__main__":
    sys.exit(main())
