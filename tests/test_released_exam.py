"""An exam that the first release issued, graded and marked opens whole. See fixtures/make_release_1.py."""

import json
import shutil
import sqlite3
import tarfile
from contextlib import closing

import pytest
from support import ROOT, Course, code, refusal, setup_cell

from grader.folder import open_folder
from grader.gradebook import migrations

BOOK = "private/gradebook.sqlite"


def unpack(path):
    with tarfile.open(ROOT / "tests/fixtures/release-1.tar.xz") as archive:
        archive.extractall(path, filter="data")
    course = object.__new__(Course)
    course.path = path / "final"
    course.ids = [student["id"] for student in kept(course, "grades.json")["students"]]
    return course


def kept(course, name):
    return json.loads((course.path.parent / name).read_text())


def essentials(students):
    """Later releases may add to grades.json, and may word a reason better."""
    return {
        student["id"]: (
            *(student[key] for key in ("status", "total", "max", "file")),
            [flag["kind"] for flag in student["flags"]],
            {
                id_: [grade[key] for key in ("points", "max", "verdict", "comment", "overridden")]
                for id_, grade in student["questions"].items()
            },
        )
        for student in students
    }


def dump(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("PRAGMA user_version").fetchone(), list(database.iterdump())


def right_work(course, sheet, *first):
    """The cells of the student `new`, under another sheet's setup cell."""
    cells = json.loads((course / "submissions/new.ipynb").read_text())["cells"]
    own = cells[cells.index(setup_cell({"cells": cells})) + 1 :]
    notebook = json.loads(sheet.read_text())
    notebook["cells"][notebook["cells"].index(setup_cell(notebook)) + 1 :] = [*map(code, first), *own]
    return notebook


@pytest.fixture
def released(tmp_path):
    return unpack(tmp_path)


@pytest.fixture(scope="module")
def regraded(tmp_path_factory):
    course = unpack(tmp_path_factory.mktemp("released"))
    course.grade()
    return course


@pytest.fixture
def upgraded(regraded, tmp_path):
    course = object.__new__(Course)
    course.path, course.ids = shutil.copytree(regraded.path.parent, tmp_path / "moved") / "final", regraded.ids
    return course


def test_it_has_the_same_grades_marks_and_comments(regraded):
    then, now = kept(regraded, "grades.json"), regraded.grades()
    assert essentials(now.values()) == essentials(then["students"])
    assert [student["total"] for student in now.values()] == [55, 53.5, 54, 52, 55, None, 43, None]
    assert [entry["file"] for entry in regraded.results["unmatched"]] == ["notes.pdf"]
    for student in then["students"]:
        for id_, grade in student["questions"].items():
            for name, value in grade["reference"].items():
                if not isinstance(value, list):
                    assert now[student["id"]]["questions"][id_]["reference"][name] == pytest.approx(value)
    assert "Sent by mail." in regraded.feedback("gone")
    assert "x.std()" in regraded.feedback("gone", "ipynb")


def test_its_log_is_whole_and_the_undone_mark_stays_undone(regraded):
    with open_folder(regraded.path) as folder:
        history = folder.book.decisions.history()
    decided = [action for action in history.actions.values() if action.verb == "decide"]
    assert [decision.kind for action in decided for decision in action.decisions] == ["pick"] + ["mark"] * 9
    assert [action.key in history.undone for action in decided] == [False] * 9 + [True]


def test_the_upgrade_keeps_the_old_gradebook_as_it_was(regraded, released):
    (backup,) = regraded.path.glob("private/backups/*version-1.sqlite")
    assert backup.read_bytes() == (released / BOOK).read_bytes()


def test_regenerating_gives_the_same_data_and_a_late_student_draws_what_the_release_would(upgraded):
    upgraded.enrol([*upgraded.ids, "newcomer"])
    upgraded.generate()
    for student, samples in kept(upgraded, "data.json").items():
        exam = upgraded.exam(student)
        for id_, values in samples.items():
            assert exam.data(id_).tolist() == pytest.approx(values, rel=1e-12), (student, id_)
    text = "".join("".join(cell["source"]) for cell in upgraded.sheet("newcomer")["cells"])
    assert "with {{ n }} values?" in text
    assert "Why is ${#A}/n$ the estimate, and not {{ 1 + 1 }}?" in text


def test_its_sheets_still_grade_and_its_late_folder_is_still_read(upgraded):
    first_issue = upgraded.path.parent / "first-issue"
    upgraded.write("late/x.ipynb", json.dumps(right_work(upgraded, first_issue / "absent.ipynb")))
    shared = right_work(upgraded, first_issue / "exam.ipynb", 'exam.sign_in("inside")')
    upgraded.write("late/inside.ipynb", json.dumps(shared))
    grades = upgraded.grade()
    for student in ("absent", "inside"):
        assert [grade["verdict"] for grade in grades[student]["questions"].values()] == ["correct"] * 10 + ["manual"]
    assert "sign_in" in upgraded.feedback("inside", "ipynb")


def test_an_inner_path_is_recognised_without_the_handout_too(released):
    shutil.rmtree(released / "handout")
    with open_folder(released.path) as folder:
        paths = [origin.path for origin in folder.book.returned.origins()]
    assert paths == ["/home/teacher/Downloads/submissions.zip", "late"]


def test_a_file_whose_bytes_were_never_kept_parses_as_it_did(released):
    receipts = {"q1": {"mu": 4.25, "sigma": -1e-07}, "essay": {"text": "σ = 'it'\nis"}, "truth": {"choice": 1}}
    with closing(sqlite3.connect(released / BOOK)) as database, database:
        change = "json_set(summary, '$.receipts', json(?), '$.out_of_order', json('true'))"
        database.execute(f"UPDATE files SET summary = {change} WHERE cells != '[]'", (json.dumps(receipts),))
        rows = database.execute("SELECT digest, summary, cells FROM files WHERE cells != '[]'").fetchall()
    assert len(rows) == 8
    with open_folder(released.path) as folder:
        for digest, summary_text, cells in rows:
            then, now = json.loads(summary_text), folder.book.returned.files.summary(digest)
            for name in ("typed_id", "work_digest", "receipts", "out_of_order", "uses_exam"):
                assert getattr(now, name) == then[name], name
            assert [mark.token for mark in now.marks] == [mark["token"] for mark in then["marks"]]
            sources = [cell.source for cell in folder.book.returned.cells(digest)]
            assert sources == [cell["source"] for cell in json.loads(cells)]


def test_an_interrupted_upgrade_loses_nothing(released):
    def interrupted(database, folder):
        database.execute("DELETE FROM decisions")
        raise KeyboardInterrupt

    before = dump(released / BOOK)
    migrations.MIGRATIONS.append(interrupted)
    try:
        for _ in range(2):
            with pytest.raises(KeyboardInterrupt), open_folder(released.path):
                pass
    finally:
        migrations.MIGRATIONS.pop()
    assert dump(released / BOOK) == before
    assert len(list(released.path.glob("private/backups/*"))) == 1
    with open_folder(released.path) as folder:
        assert len(folder.book.decisions.history().actions) == 11


@pytest.mark.parametrize(
    "query",
    [
        "SELECT data FROM hands WHERE question = 'q1' AND revision = 0 AND student = 'old'",
        "SELECT data FROM hands WHERE question = 'own' AND student = 'new'",
        "SELECT data FROM hands WHERE question = 'fixed'",
        "SELECT CAST(record AS BLOB) FROM keys WHERE question = 'q1'",
        "SELECT CAST(record AS BLOB) FROM decisions WHERE id = 2",
        "SELECT CAST(summary AS BLOB) FROM files WHERE cells != '[]'",
    ],
)
def test_damage_from_before_the_upgrade_is_found(released, query):
    with closing(sqlite3.connect(released / BOOK)) as database:
        (value,) = database.execute(query).fetchone()
    content = (released / BOOK).read_bytes()
    assert value in content
    damaged = content.replace(value, value[:16] + bytes(48) + value[64:], 1)
    released.write(BOOK, damaged)
    assert "is damaged" in refusal("grade", released.path)
    assert (released / BOOK).read_bytes() == damaged
    assert not list(released.path.glob("private/backups/*"))
