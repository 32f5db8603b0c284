"""Why a file could not be read, in the student's language."""

import re

from support import Course, question, zipped

from grader.wording import Wording


def test_real_causes_are_given_in_korean_and_stay_the_same_in_english(tmp_path):
    files = {
        "empty.ipynb": b"",
        "pdf.ipynb": b"%PDF-1.7",
        "page.ipynb": b"<!doctype html>",
        "photo.ipynb": b"\x89PNG",
        "word.ipynb": b"PK\x03\x04",
        "text.ipynb": b"print(1)",
        "cut.ipynb": b'{"cells": [',
        "json.ipynb": b"{}",
        "long.ipynb": b'{"cells": [' + b"{}," * 30_000 + b"{}]}",
        "broken.zip": b"not a zip",
        "hollow.zip": zipped({}),
    }
    toml = 'language = "ko"\n' + question("q1", "", 'ask = "choice"\nprompt = "So?"\ncorrect = true')
    course = Course(tmp_path / "exam", toml, [name.partition(".")[0] for name in files])
    for name, content in files.items():
        course.hand_in(name, content)
    causes = [student["cause"] for student in course.grade().values()]
    korean = [Wording("ko").cause(cause) for cause in causes]
    assert len(set(korean)) == len(files)
    assert [text for text in korean if re.search("[a-z]{2}", text.replace("Office", ""))] == []
    assert [Wording("en").cause(cause) for cause in causes] == causes
