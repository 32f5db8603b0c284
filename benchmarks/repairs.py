"""Grades the model-labelled wrong solutions, and reports how well repairs explain them.

python benchmarks/repairs.py tuning               one synthetic student for each wrong solution
python benchmarks/repairs.py held_out --same 12   30 students for each of 12 solutions, evenly spaced
"""

import argparse
import json
import logging
import statistics
import tempfile
from collections import Counter
from pathlib import Path

from solutions import HALVES, Solution, read

import grader

PAID = ("stopped_early", "not_settled", "slip")
TUNED = ("stopped_early", "not_settled")


class Timings(logging.Handler):
    def __init__(self):
        super().__init__()
        self.seconds = {}

    def emit(self, record):
        if "trials took" in record.msg:
            self.seconds[record.args[0]] = record.args[-1]


def grade(folder: Path, solutions: list[Solution], jobs: int) -> tuple[list[dict], list[float]]:
    """Each solution's grade, and the CPU time of its search."""
    questions = {asked: f"q{at}" for at, asked in enumerate(dict.fromkeys((s.problem, s.keys) for s in solutions), 1)}
    tables = ['id = "q0", problem = "exponential"']
    tables += [
        ", ".join(filter(None, [f'id = "{id_}"', f'problem = "{p}"', keys])) for (p, keys), id_ in questions.items()
    ]
    ids = [f"s{number:04}" for number in range(len(solutions))]
    if not folder.exists():
        grader.init(folder, seed="repairs")
        listed = "".join(f"  {{ {table}, points = 10, n = 200, recipe = false }},\n" for table in tables)
        (folder / "exam.toml").write_text(f"format = 2\nquestion = [\n{listed}]\n")
        (folder / "roster.csv").write_text("id,name\n" + "".join(f"{id_},Synthetic {id_}\n" for id_ in ids))
        grader.generate(folder)
    for id_, solution in zip(ids, solutions, strict=True):
        notebook = json.loads((folder / "sheets" / f"{id_}.ipynb").read_text())
        setup = next(at for at, cell in enumerate(notebook["cells"]) if "open_sheet" in cell["source"])
        name = questions[solution.problem, solution.keys]
        notebook["cells"][setup + 1 :] = [
            {
                "cell_type": "code",
                "metadata": {},
                "outputs": [],
                "execution_count": None,
                "source": cell.replace('"q1"', f'"{name}"'),
            }
            for cell in solution.cells
        ]
        (folder / "submissions" / f"{id_}.ipynb").write_text(json.dumps(notebook))
    timings, log = Timings(), logging.getLogger("grader.grading.explanations")
    log.addHandler(timings)
    log.setLevel(logging.INFO)
    grader.grade(folder, jobs=jobs)
    students = json.loads((folder / "results/grades.json").read_text())["students"]
    names = [questions[solution.problem, solution.keys] for solution in solutions]
    grades = [student["questions"][name] | {"name": name} for student, name in zip(students, names, strict=True)]
    return grades, [timings.seconds.get(id_, 0.0) for id_ in ids]


def on_its_line(solution: Solution, grade: dict) -> bool:
    lines = grade["repair"]["line"].replace(f'"{grade["name"]}"', '"q1"').split("\n") if grade["repair"] else []
    return any(line.strip() in solution.lines for line in lines)


def is_false(solution: Solution, grade: dict) -> bool:
    """A complaint about the answer's form, or a hold, claims no cause."""
    claims = grade["verdict"] in ("wrong", "partial") and grade["reason"] not in (None, "incomplete")
    return claims and grade["reason"] not in solution.labels


def report(solutions: list[Solution], grades: list[dict], seconds: list[float]) -> None:
    lost = [(s, g, t) for s, g, t in zip(solutions, grades, seconds, strict=True) if g["verdict"] != "correct"]
    for solution, grade, spent in lost:
        repair = grade["repair"] or {}
        note = (
            "FALSE"
            if is_false(solution, grade)
            else ""
            if on_its_line(solution, grade) or solution.is_impostor
            else "elsewhere"
            if repair
            else "NONE"
        )
        print(
            f"{note:9} {spent:5.1f} s  {solution.program}: {solution.fault[:60]!r} {grade['reason']} {repair.get('becomes', '')[:70]!r}"
        )
    slips = [(s, g) for s, g, _ in lost if not s.is_impostor]
    impostors = [g for s, g in zip(solutions, grades, strict=True) if s.is_impostor]
    times = [spent for _, grade, spent in lost if grade["repair"]]

    def row(measure: str, hits: list[bool]) -> None:
        print(f"{measure}: {sum(hits)} of {len(hits)}")

    print(f"\n{len(solutions) - len(lost)} of {len(solutions)} were within the tolerance, and lost nothing")
    row("slips with a repair", [bool(g["repair"]) for _, g in slips])
    row("slips traced to their line", [on_its_line(s, g) for s, g in slips])
    row(
        "... or, for steps and rates, to the other of the two",
        [on_its_line(s, g) or (g["reason"] in TUNED and g["reason"] in s.labels) for s, g in slips],
    )
    row("a reason that is not among the labels", [is_false(s, g) for s, g, _ in lost])
    row("guesses, other estimators and forged runs with a repair's credit", [g["reason"] in PAID for g in impostors])
    print(f"CPU seconds to find a repair: median {statistics.median(times):.2f}; longest search {max(seconds):.0f}")


def report_agreement(chosen: list[Solution], grades: list[dict], students: int) -> None:
    agree = []
    for at, solution in enumerate(chosen):
        own = grades[at * students : (at + 1) * students]
        reasons = Counter(grade["reason"] for grade in own if grade["verdict"] != "correct")
        print(f"{solution.program}: {solution.fault[:60]!r} {dict(reasons)}")
        agree += [len(reasons) == 1] if reasons else []
    print(f"\nprograms that give one reason to all whom they fail: {sum(agree)} of {len(agree)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("half", choices=HALVES)
    parser.add_argument("--same", type=int, help="give this many of the solutions to 30 students each")
    parser.add_argument("--only", nargs="+", help="problems to take; the default is the whole bank")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--folder", type=Path, help="keep the exam here")
    options = parser.parse_args()
    wanted = options.only or grader.problems()
    solutions = [solution for solution in read(options.half) if solution.labels and solution.problem in wanted]
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch, "exam")
        if options.same:
            chosen = [solutions[at * len(solutions) // options.same] for at in range(options.same)]
            report_agreement(chosen, grade(folder, [s for s in chosen for _ in range(30)], options.jobs)[0], 30)
        else:
            report(solutions, *grade(folder, solutions, options.jobs))


if __name__ == "__main__":
    main()
