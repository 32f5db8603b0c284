"""Times `grader preview` on the final example, from a saved file to the changed page in Chromium.

Run it with `python benchmarks/preview.py`. It exits with 1 if a target is missed.
"""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import grader
from grader.files import packaged

REPEATS = 5
TARGETS = {"wording": 1.0, "problem": 3.0, "wording, during a recipe search": 1.0}  # seconds


def seconds_until(page, words, path, text):
    began = time.perf_counter()
    path.write_text(text)
    wait_for(page, words)
    return time.perf_counter() - began


def wait_for(page, words):
    page.wait_for_function("words => document.body.textContent.includes(words)", arg=words, polling=20)


def measure(folder, page):
    toml, problem = folder / "exam.toml", folder / "problems" / "gamma.py"
    problem.parent.mkdir()
    source = (packaged("builtin_problems") / "gamma.py").read_text()
    # The question then takes its size from the problem, so the page shows when a change there has arrived.
    exam = toml.read_text().replace("n = 200\n", "", 1)
    problem.write_text(f"{source}\nfrom dataclasses import replace\nproblem = replace(problem, n=200)\n")
    toml.write_text(exam)
    times = {name: [] for name in TARGETS}
    began = time.perf_counter()
    with grader.preview(folder) as server:
        page.goto(server.url)
        wait_for(page, "logged 200 waits")
        print(f"first page: {time.perf_counter() - began:.1f} s")
        for repeat in range(1, REPEATS + 1):
            wait_for(page, "Up to date")
            for name, story in (("wording", f"Shop {repeat}"), ("wording, during a recipe search", f"Bank {repeat}")):
                times[name].append(
                    seconds_until(page, story, toml, exam.replace("A call centre logged", f"{story} logged"))
                )
                if name == "wording":
                    resized = problem.read_text().replace(f"n={199 + repeat})", f"n={200 + repeat})")
                    times["problem"].append(seconds_until(page, f"logged {200 + repeat} waits", problem, resized))
    return times


def main():
    executable = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))))
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=["--disable-background-networking"])
        page = browser.new_context(bypass_csp=True).new_page()  # Playwright evaluates its condition as text
        page.set_default_timeout(300_000)
        times = measure(grader.init(Path(scratch, "final"), seed="benchmark", example="final"), page)
    for name, target in TARGETS.items():
        print(
            f"{name}: median {statistics.median(times[name]):.2f} s, worst {max(times[name]):.2f} s, target {target:g} s"
        )
    return int(any(statistics.median(times[name]) > target for name, target in TARGETS.items()))


if __name__ == "__main__":
    sys.exit(main())
