import os
import shutil
import signal

import pytest
from support import SMALL, Course

from grader import tf

tf.constant(0)  # through our own import, which keeps TensorFlow's start-up notes out of the test output
# A shell starts a background job with Ctrl-C ignored, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    return Course(tmp_path_factory.mktemp("small") / "exam", SMALL, 6)


@pytest.fixture
def course(generated, tmp_path):
    """A small exam for six students, with its sheets generated."""
    copy = object.__new__(Course)
    copy.path, copy.ids = shutil.copytree(generated.path, tmp_path / "exam"), generated.ids
    return copy


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    executable = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not executable:
        assert not os.environ.get("CI"), "CI must have a browser"
        pytest.skip("needs Chromium or Chrome on the path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=["--disable-background-networking"])


@pytest.fixture
def page(browser):
    context = browser.new_context()
    page = context.new_page()
    page.set_default_timeout(30_000)
    page.errors, page.requests = [], []
    page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("request", lambda request: page.requests.append(request.url))
    yield page
    context.close()
