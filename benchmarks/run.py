"""Times the grader beside its peers, in one run, and prints each result against its target. See docs/benchmarks.md."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import classes
import peers
import psutil

CORES = len(os.sched_getaffinity(0))


def timed(*arguments: Any) -> float:
    began = time.perf_counter()
    subprocess.run(list(map(str, arguments)), check=True, capture_output=True)
    return time.perf_counter() - began


def grader(*arguments: Any) -> float:
    return timed(Path(sys.executable).with_name("grader"), *arguments)


@cache
def one_import() -> float:
    seconds = statistics.median(timed(sys.executable, "-c", "import tensorflow") for _ in range(5))
    print(f"one `import tensorflow`: {seconds:.2f} s")
    return seconds


def report(work: str, figures: str, met: bool) -> None:
    print(f"{'met   ' if met else 'MISSED'}  {work}: {figures}", flush=True)


def make_class(folder: Path, kinds: list[str], seed: int, some_wrong: bool = False) -> list[Path]:
    ids = classes.new_exam(folder, len(kinds))
    grader("generate", folder)
    classes.hand_in(folder, ids, kinds, seed, some_wrong)
    return sorted(folder.glob("submissions/*.ipynb"))


def race(work: Path, name: str, notebooks: list[Path], target: float, others: list[str]) -> None:
    """nbclient goes first, and what it saves, with the outputs, is what every other tool is given."""
    (work / "nbclient").mkdir()
    results = {"nbclient": peers.nbclient(notebooks, work / "nbclient", CORES)}
    for notebook in notebooks:
        notebook.write_bytes((work / "nbclient" / notebook.name).read_bytes())
    ours = grader("grade", work / "exam")
    students = json.loads((work / "exam/results/grades.json").read_text())["students"]
    answers = {s["id"]: {q: part["answer"] for q, part in s["questions"].items() if part["answer"]} for s in students}
    right = sum(student["total"] == student["max"] for student in students)
    print(f"{name}, {len(notebooks)} notebooks, {right} with full marks: grader {ours:.1f} s", flush=True)
    for peer in others:
        (work / peer).mkdir()
        results[peer] = peers.PEERS[peer](notebooks, work / peer, CORES)
    for peer, (seconds, theirs) in results.items():
        differing = [student for student in answers if answers[student] != theirs.get(student)]
        print(f"  {peer} {seconds:.1f} s; answers differ for {len(differing)} students", flush=True)
        if differing:
            raise SystemExit(f"{differing[0]}: ours {answers[differing[0]]}, theirs {theirs.get(differing[0])}")
    ratio = min(seconds for seconds, _ in results.values()) / ours
    report(
        f"grade, {name}", f"{ratio:.1f} times the fastest of {', '.join(results)} (target {target})", ratio >= target
    )


def loops(work: Path, options: argparse.Namespace) -> None:
    kinds = [kind for kind in classes.mixed(options.mixed) if kind != "closed"]
    race(work, "right tape loops and Keras fits", make_class(work / "exam", kinds, options.seed), 20, [])


def mixed(work: Path, options: argparse.Namespace) -> None:
    notebooks = make_class(work / "exam", classes.mixed(options.mixed), options.seed, some_wrong=True)
    race(work, "mixed class", notebooks, 15, options.peers)


def closed(work: Path, options: argparse.Namespace) -> None:
    notebooks = make_class(work / "exam", ["closed"] * options.closed, options.seed, some_wrong=True)
    race(work, "closed-form class", notebooks, 60, options.peers)


def final(work: Path, options: argparse.Namespace) -> None:
    exam = work / "exam"
    classes.new_exam(exam, 300, example="final")
    seconds, target = grader("generate", exam), 15 * one_import()
    report("generate, the final for 300 students", f"{seconds:.1f} s (target {target:.1f})", seconds < target)
    settings = exam / "exam.toml"
    settings.write_text(settings.read_text().replace("A call centre logged", "A help desk logged"))
    seconds = grader("generate", exam)
    report(
        "generate, after a change of wording", f"{seconds:.1f} s (target {one_import():.1f})", seconds < one_import()
    )


def check(work: Path, options: argparse.Namespace) -> None:
    notebooks = make_class(work / "exam", ["tape"], options.seed)
    ours, theirs = grader("check", notebooks[0]), peers.nbclient(notebooks, work, 1)[0]
    report(
        "check, one tape-loop notebook", f"{ours:.1f} s, nbclient {theirs:.1f} s (target 2 times)", theirs >= 2 * ours
    )


def thousand(work: Path, options: argparse.Namespace) -> None:
    exam = work / "exam"
    ids = classes.new_exam(exam, 1000)
    seconds = grader("generate", exam)
    report("generate, 1,000 students", f"{seconds:.1f} s (target {10 * one_import():.1f})", seconds < 10 * one_import())
    classes.hand_in(exam, ids, ["closed"] * 1000, options.seed, some_wrong=True)
    grader("grade", exam)
    settings = exam / "exam.toml"
    settings.write_text(settings.read_text().replace("points = 10", "points = 5\ntolerance = { se = 0.2 }"))
    seconds = grader("grade", exam)
    report("rescoring, 1,000 students", f"{seconds:.2f} s (target {one_import():.2f})", seconds < one_import())


def start_up(work: Path, options: argparse.Namespace) -> None:
    seconds = statistics.median(grader("--help") for _ in range(9))
    report("grader --help", f"{seconds:.3f} s (target {one_import() / 10:.3f})", seconds < one_import() / 10)


def solver(work: Path, options: argparse.Namespace) -> None:
    import numpy as np
    import statsmodels.api as sm

    from grader import problems
    from grader.portable.draws import draw, generator
    from grader.solver.fits import solve

    problem = problems()["logistic_regression"]
    datasets = [
        draw(problem.sample, generator(options.seed, k), problem.outline().truth, {}, problem.n)[1] for k in range(1000)
    ]

    def best_of_three(fit: Callable[[], Any]) -> tuple[float, Any]:
        runs = [(time.perf_counter(), fit(), time.perf_counter()) for _ in range(3)]
        return min(end - began for began, _, end in runs), np.array(runs[0][1])

    ours, estimates = best_of_three(lambda: [list(fit.estimate.values()) for fit in solve(problem, datasets, {})])
    theirs, expected = best_of_three(
        lambda: [sm.Logit(d["y"], sm.add_constant(d["x"])).fit(disp=0).params for d in datasets]
    )
    gap = np.abs(estimates - expected).max()
    figures = f"{ours:.2f} s, statsmodels {theirs:.2f} s (target 3 times); they agree to {gap:.0e}"
    report("solver, 1,000 logistic problems", figures, theirs >= 3 * ours and gap < 1e-8)


def scale(work: Path, options: argparse.Namespace) -> None:
    figures = []
    for size in (300, 3000):
        make_class(work / str(size), ["closed"] * size, options.seed)
        began, peak = time.perf_counter(), 0
        with psutil.Popen(
            [sys.executable, "-m", "grader", "grade", work / str(size)], stdout=subprocess.DEVNULL
        ) as process:
            while process.poll() is None:
                peak = max(peak, _memory(process))
                time.sleep(0.5)
        figures.append(((time.perf_counter() - began) / size, peak / 2**20))
    (small_time, small_memory), (large_time, large_memory) = figures
    text = f"{1000 * large_time:.0f} against {1000 * small_time:.0f} ms a student; {large_memory:.0f} against {small_memory:.0f} MB"
    report("3,000 students against 300", text, large_time <= 1.1 * small_time and large_memory < 2 * small_memory)


def _memory(process: psutil.Process) -> int:
    """Of the whole process tree, with shared pages counted once."""
    try:
        return sum(member.memory_full_info().pss for member in [process, *process.children(recursive=True)])
    except psutil.Error:
        return 0


PARTS = {part.__name__: part for part in (start_up, solver, thousand, final, check, loops, mixed, closed, scale)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument("--peers", nargs="*", default=list(peers.PEERS), choices=peers.PEERS, help="beside nbclient")
    parser.add_argument("--mixed", type=int, default=20, metavar="SIZE")
    parser.add_argument("--closed", type=int, default=100, metavar="SIZE")
    parser.add_argument("--seed", type=int, default=0)
    chosen = parser.parse_args()
    if chosen.peers:
        peers.install()
    for part_name in chosen.parts or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part_name](Path(scratch), chosen)
