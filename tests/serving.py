"""Uses the course server as students and staff do, over HTTP on loopback."""

import csv
import json
import subprocess
import time
from contextlib import contextmanager

import requests
from support import GRADER

JSON = {"Accept": "application/json"}


def links(course):
    with (course / "private/links.csv").open(encoding="utf-8", newline="") as file:
        return {row["id"]: row["link"] for row in csv.DictReader(file)}


def online(course, *lines):
    """Replaces the [online] section, and whatever follows it."""
    head = (course / "exam.toml").read_text().partition("[online]")[0]
    course.write("exam.toml", head + "\n".join(["[online]", *lines, ""]))


def upload(link, content, **options):
    content = json.dumps(content).encode() if isinstance(content, dict) else content
    return requests.post(f"{link}/upload", files={"file": ("work.ipynb", content)}, headers=JSON, timeout=60, **options)


def post(link, page, **fields):
    return requests.post(f"{link}/{page}", data=fields, headers=JSON, timeout=60)


def get(link, page=""):
    return requests.get(f"{link}/{page}" if page else link, timeout=60)


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return result


def attempts(link):
    return get(link, "status").json()["attempts"]


def checked(link):
    """The attempts, once none is waiting."""
    until(lambda: all(attempt["state"] == "done" for attempt in attempts(link)))
    return attempts(link)


@contextmanager
def served(course, log):
    """The command itself, in a process of its own."""
    with log.open("w") as output:
        process = subprocess.Popen([*GRADER, "serve", course.path, "--port", "0", "-v"], stdout=output, stderr=output)
    try:
        until(lambda: "Serving at" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        yield process
    finally:
        process.terminate()
        process.wait(60)
