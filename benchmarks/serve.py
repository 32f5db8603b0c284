"""Times the course server on loopback: from an upload to its verdict, and a whole class uploading within a minute.

python benchmarks/serve.py [--students 500] [--seconds 60] [--repeats 8]
"""

import argparse
import csv
import hashlib
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import requests
from classes import hand_in, new_exam

import grader

TARGETS = {"closed": 1.0, "tape": 3.0}  # seconds from upload to verdict
ACKNOWLEDGED_WITHIN = 1.0  # seconds, for 95% of a class
PATIENCE = 300  # seconds for any one wait


def prepare(folder: Path, kinds: list[str]) -> dict[str, bytes]:
    """Each synthetic student's finished notebook."""
    ids = new_exam(folder, len(kinds))
    with (folder / "exam.toml").open("a") as file:
        file.write('\n[online]\nfeedback = "verdict"\n')
    grader.generate(folder)
    hand_in(folder, ids, kinds, seed=1)
    notebooks = {id_: (folder / "submissions" / f"{id_}.ipynb").read_bytes() for id_ in ids}
    shutil.rmtree(folder / "submissions")
    return notebooks


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        if time.monotonic() > deadline:
            sys.exit(f"Nothing happened for {PATIENCE} seconds.")
        time.sleep(0.03)
    return result


def upload(link: str, content: bytes) -> bool:
    try:
        reply = requests.post(
            f"{link}/upload", files={"file": content}, headers={"Accept": "application/json"}, timeout=PATIENCE
        )
    except requests.RequestException:
        return False
    return reply.ok and reply.json()["sha256"] == hashlib.sha256(content).hexdigest()


def verdicts(link: str) -> dict[str, str] | None:
    return requests.get(f"{link}/status", timeout=PATIENCE).json()["attempts"][-1].get("verdicts")


def time_to_verdict(link: str, content: bytes) -> tuple[float, bool]:
    """And whether every part was right."""
    began = time.perf_counter()
    assert upload(link, content)
    found = wait_for(lambda: verdicts(link))
    return time.perf_counter() - began, set(found.values()) == {"correct"}


def rush(work: list[tuple[str, bytes]], seconds: float) -> bool:
    """Each wait is counted from when the upload was due, so a slow server cannot thin out its own load."""
    rng, began = random.Random(1), time.perf_counter()
    due = sorted(began + rng.uniform(0, seconds) for _ in work)

    def send(link: str, content: bytes, at: float) -> float | None:
        return time.perf_counter() - at if upload(link, content) else None

    with ThreadPoolExecutor(100) as students:
        sent = []
        for (link, content), at in zip(work, due, strict=True):
            time.sleep(max(at - time.perf_counter(), 0))
            sent.append(students.submit(send, link, content, at))
    waits = sorted(wait for future in sent if (wait := future.result()) is not None)
    prompt = sum(wait < ACKNOWLEDGED_WITHIN for wait in waits) / len(work)
    print(f"{len(waits)} of {len(work)} uploads in {seconds:g} s were acknowledged, {prompt:.1%} within a second")
    if len(waits) < len(work):
        return False
    print(
        f"  median {statistics.median(waits):.3f} s, 95% {waits[int(0.95 * len(waits))]:.3f} s, slowest {waits[-1]:.3f} s"
    )
    for link, _ in work:
        wait_for(lambda link=link: verdicts(link))
    print(f"  all had verdicts {time.perf_counter() - began:.0f} s after the start")
    return prompt >= 0.95


def measure(folder: Path, notebooks: dict[str, bytes], repeats: int, seconds: float) -> bool:
    table = folder / "private" / "links.csv"
    wait_for(table.exists)
    work = [(row["link"], notebooks[row["id"]]) for row in csv.DictReader(table.read_text().splitlines())]
    print(f"The first verdict after the start took {time_to_verdict(*work.pop(0))[0]:.1f} s")
    met = True
    for kind, target in TARGETS.items():
        times, right = zip(*(time_to_verdict(*work.pop(0)) for _ in range(repeats)), strict=True)
        print(
            f"{kind}: median {statistics.median(times):.2f} s, slowest {max(times):.2f} s to a verdict "
            f"(target {target:g} s); {sum(right)} of {repeats} were all correct"
        )
        met &= statistics.median(times) < target
    return rush(work, seconds) and met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=500)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--repeats", type=int, default=8, help="of each single upload; 8 covers every style of loop")
    options = parser.parse_args()
    alone = ["closed", *(kind for kind in TARGETS for _ in range(options.repeats))]
    together = [("closed", "tape")[number % 2] for number in range(options.students)]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "exam")
        notebooks = prepare(folder, alone + together)
        with subprocess.Popen(
            [sys.executable, "-m", "grader", "serve", folder, "--port", "0"], stdout=subprocess.DEVNULL
        ) as server:
            try:
                met = measure(folder, notebooks, options.repeats, options.seconds)
            finally:
                server.terminate()
    print("Every target is met." if met else "A target is missed.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
