"""Drives the review page as a TA does: in a browser, or by posting its forms."""

import html
import json
import re
import time
import urllib.error
import urllib.parse
import urllib.request

from support import code, markdown

ESSAY = """
[[question]]
id = "why"
ask = "written"
points = 10
prompt = "Why is $\\\\bar x$ the estimate?"
rubric = [["writes the likelihood", 2], ["sets the score to zero", 3], ["checks the second derivative", 5]]
"""


def write_answer(course, student, *cells, work=(), name=None):
    """Hands in the student's whole sheet, with `cells` under the last heading and `work` after the setup cell."""
    notebook = course.notebook(student, *work)
    heading = next(cell for cell in course.sheet(student)["cells"] if "mle-grader part why" in cell["source"])
    notebook["cells"] += [heading, *(markdown(cell) if isinstance(cell, str) else cell for cell in cells)]
    return course.hand_in(name or f"{student}.ipynb", notebook)


def plot():
    return code(
        "import matplotlib.pyplot as plt\nplt.figure(figsize=(4, 2))\nplt.plot([0, 1, 2], [0, 1, 0])\nplt.show()"
    )


def get(address):
    return urllib.request.urlopen(address).read().decode()


def send(url, path, headers=(), **form):
    """The status, and the reply."""
    request = urllib.request.Request(url + path, urllib.parse.urlencode(form, doseq=True).encode(), dict(headers))
    try:
        response = urllib.request.urlopen(request)
    except urllib.error.HTTPError as error:
        response = error
    is_json = response.headers.get_content_type() == "application/json"
    return response.status, json.load(response) if is_json else {}


def post(url, path, headers=(), **form):
    return send(url, path, headers, **form)[0]


def form_of(url, student, part):
    """The hidden fields of the part's form on the student's page, as it is now."""
    pattern = rf'name="question" value="{re.escape(part)}">\s*<input type="hidden" name="student" value="([^"]*)"'
    return {"question": part, "student": html.unescape(re.search(pattern, get(f"{url}student/{student}"))[1])}


def mark(url, student, part, **fields):
    status, reply = send(url, "mark", **form_of(url, student, part), **fields)
    assert status == 200, reply
    return reply


def eventually(check):
    for _ in range(1200):
        if check():
            return
        time.sleep(0.05)
    raise AssertionError("it never came true")


class Marker:
    """One TA's tab."""

    def __init__(self, context, url):
        self.page, self.url, self.errors = context.new_page(), url, []
        self.page.set_default_timeout(20_000)
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))

    def open(self, path=""):
        self.page.goto(self.url + path)
        return self

    def press(self, *keys):
        """As fast as the browser takes them, without waiting in between. A word is typed letter by letter."""
        for key in keys:
            is_key = key in ("Enter", "Tab", "Escape", "ArrowDown", "Backspace", "Shift+Enter")
            self.page.keyboard.press(key) if is_key else self.page.keyboard.type(key)
        return self.wait()

    def click(self, selector):
        self.page.click(selector)
        return self.wait()

    def wait(self):
        self.page.wait_for_selector("body:not([aria-busy=true]), body:has(dialog[open])", state="attached")
        return self

    def text(self, selector="main"):
        return self.page.inner_text(selector)

    def sees(self, text, within="main"):
        self.page.wait_for_selector(f"{within} >> text={text}")
