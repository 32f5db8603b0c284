"""Stored work: damage, backups, a lost gradebook, the cache, and the paths that `grade` remembers."""

import json
import os
import random
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from support import Q1, Q2, Course, code, decide, flags, question, refusal, run, zipped

import grader
from grader.folder import open_folder
from grader.gradebook import backups, files, returned
from grader.gradebook.integrity import LastSeen
from grader.grading import scan
from grader.intake import notebook, parser
from grader.records.decisions import Decision
from grader.scoring.student import work_of

BOOK, CACHE = "private/gradebook.sqlite", "private/cache.sqlite"
HOMEWORK = {"cells": [code("print('homework 3')")]}
ESSAY = question("q", None, 'ask = "written"\nprompt = "Why?"')


def totals(grades):
    return {id_: student["total"] for id_, student in grades.items() if student["status"] != "missing"}


def mark(course, student, points, comment=""):
    work = work_of(grader.grade(course.path).works[student].claim)
    decide(course, Decision("mark", student, "q2", {"points": points, "max": 10, "comment": comment, "work": work}))


def saved(course):
    return sorted(course.path.glob("private/backups/*"))


def zero(course, name, start, length):
    with (course / name).open("rb+") as file:
        file.seek(start)
        file.write(bytes(length))


def place_of(course, name, query):
    """Where in the file a stored value lies."""
    with closing(sqlite3.connect(course / name)) as database:
        (value,) = database.execute(query).fetchone()
    return (course / name).read_bytes().index(value[:100])


def copy_of(course, path):
    copy = object.__new__(Course)
    copy.path, copy.ids = shutil.copytree(course.path, path), course.ids
    return copy


@pytest.fixture(scope="module")
def marked_once(generated, tmp_path_factory):
    course = copy_of(generated, tmp_path_factory.mktemp("marked") / "exam")
    course.submit("s001", Q1, Q2)
    course.submit("s002", Q1)
    mark(course, "s002", 3, "Some credit for the idea.")
    assert totals(course.grade()) == MARKED
    return course


MARKED = {"s001": 20, "s002": 13}


@pytest.fixture
def marked(marked_once, tmp_path):
    return copy_of(marked_once, tmp_path / "exam")


# Damage


STORED = {
    "data": "SELECT data FROM samples WHERE student = 's001' AND question = 'q1'",
    "key": "SELECT CAST(record AS BLOB) FROM keys WHERE student = 's001'",
    "revision": "SELECT CAST(record AS BLOB) FROM revisions",
    "file": "SELECT compressed FROM contents",
    "decision": "SELECT CAST(decisions AS BLOB) FROM decisions",
}


@pytest.mark.parametrize("what", STORED)
@pytest.mark.parametrize("times_change", [True, False], ids=["by a program", "by the disk"])
def test_zeroed_bytes_are_refused_and_the_named_backup_has_everything(marked, what, times_change):
    before = saved(marked)
    zero(marked, BOOK, place_of(marked, BOOK, STORED[what]) + 8, 32)
    if not times_change:
        LastSeen(marked / BOOK).record()
        (marked / CACHE).unlink()  # so that data and files are read
    message = refusal("grade", marked.path)
    assert "is damaged" in message
    assert f"The newest good backup is {before[-1]}." in message
    assert saved(marked) == before
    shutil.copyfile(before[-1], marked / BOOK)
    with open_folder(marked.path) as folder:
        assert folder.book.decisions.standing()["mark", "s002", "q2"]["comment"] == "Some credit for the idea."


def everything(course):
    with open_folder(course.path) as folder:
        book, found = folder.book, []
        for (revision,) in book.issued.revisions().values():
            for student in book.issued.students(revision):
                sample = book.issued.sample(revision, student)
                found += [
                    revision,
                    student,
                    sample.data["x"].tobytes(),
                    book.issued.key(revision, revision.dataset.id, student),
                ]
        attempts = book.returned.attempts("")
        found += [book.returned.files.content(attempt.digest) for attempt in attempts]
        return [*found, attempts, book.issued.editions(), book.decisions.history().actions]


@pytest.mark.parametrize("times_change", [True, False], ids=["by a program", "by the disk"])
def test_damage_anywhere_is_refused_or_harmless(marked, times_change):
    whole, content, rng = everything(marked), (marked / BOOK).read_bytes(), random.Random(0)
    used = [start for start in range(0, len(content), 8) if any(content[start : start + 8])]
    headers = [page + offset for page in range(0, len(content), 16384) for offset in (0, 3, 8)]
    spans = [(start, 2) for start in [*headers, *range(16, 100, 2)]]
    spans += [(rng.choice(used), rng.choice([1, 8, 512])) for _ in range(int(os.environ.get("SWEEPS", 1)) * 150)]
    refused = 0
    for start, length in spans:
        marked.write(BOOK, content[:start] + bytes(length) + content[start + length :])
        if times_change:
            LastSeen(marked / BOOK).forget()
        else:
            LastSeen(marked / BOOK).record()
        try:
            assert everything(marked) == whole, (start, length)
        except grader.GraderError as error:
            assert "The newest good backup is" in str(error), (start, length)
            refused += 1
    assert refused > len(spans) / 2


@pytest.mark.parametrize("share", [0.999, 0.99, 0.5, 0.001])
def test_a_cut_gradebook_is_refused_by_every_command(marked, share):
    content = (marked / BOOK).read_bytes()
    marked.write(BOOK, content[: int(share * len(content))])
    for command in ("grade", "generate", "review"):
        assert "The newest good backup is" in refusal(command, marked.path)


def test_a_row_that_has_gone_is_missed(marked):
    with closing(sqlite3.connect(marked / BOOK)) as database, database:
        database.execute("DELETE FROM decisions")
    assert "is damaged" in refusal("grade", marked.path)


# Backups


def test_a_damaged_backup_is_passed_over(marked):
    *_, good, bad = saved(marked)
    bad.write_bytes(bad.read_bytes()[:-1000])
    zero(marked, BOOK, 0, 512)
    assert f"backup is {good}." in refusal("grade", marked.path)


def test_damage_that_no_command_read_never_displaces_a_backup(marked):
    before = saved(marked)
    zero(marked, BOOK, place_of(marked, BOOK, STORED["data"]), 512)
    LastSeen(marked / BOOK).record()
    with pytest.raises(grader.GraderError, match="is damaged"):
        decide(marked, Decision("seen", "s001", "a flag", {}))
    assert saved(marked) == before


def test_a_few_backups_are_kept_and_one_from_an_earlier_day(marked):
    old = saved(marked)[0].rename(marked / "private/backups/gradebook-0000-2020-01-01-0900.sqlite")
    for number in range(5):
        decide(marked, Decision("seen", "s001", str(number), {}))
    kept = saved(marked)
    assert (len(kept), kept[0]) == (4, old)
    assert kept[-1].read_bytes() == (marked / BOOK).read_bytes()
    assert kept[-1].stat().st_mode & 0o077 == 0
    marked.grade()
    marked.generate()
    assert saved(marked) == kept


def test_a_large_gradebook_is_copied_now_and_then_and_after_new_data(marked, monkeypatch):
    monkeypatch.setattr(backups, "SMALL", 0)
    newest = saved(marked)[-1]
    os.utime(newest)
    decide(marked, Decision("seen", "s001", "a flag", {}))
    assert saved(marked)[-1] == newest
    os.utime(newest, (0, 0))
    marked.grade()
    assert saved(marked)[-1] != newest
    newest = saved(marked)[-1]
    marked.enrol([*marked.ids, "late"])
    marked.generate()
    assert saved(marked)[-1] != newest


def test_a_backup_from_before_a_reissue_is_refused_until_the_reissue_is_repeated(course):
    earlier = (course / BOOK).read_bytes()
    course.generate("--reissue", "q2")
    course.submit("s001", Q1, f'exam.answer("q2", p={course.exam("s001").data("q2").mean()})')
    course.write(BOOK, earlier)
    for command in ("grade", "generate"):
        assert "is older than" in refusal(command, course.path)
    shutil.rmtree(course / "sheets")
    course.generate("--reissue", "q2")
    assert totals(course.grade()) == {"s001": 20}


# A lost gradebook


@pytest.mark.parametrize("left", ["sheets", "solutions", "handout", "results", "private/backups"])
@pytest.mark.parametrize("loss", ["missing", "empty", "without rows"])
def test_a_lost_gradebook_is_never_made_anew(marked, left, loss):
    for name in {"sheets", "solutions", "handout", "results", "private/backups"} - {left}:
        shutil.rmtree(marked / name)
    (marked / BOOK).unlink()
    if loss == "empty":
        marked.write(BOOK, b"")
    elif loss == "without rows":
        with closing(sqlite3.connect(marked / BOOK)) as database:
            database.execute("VACUUM")
    for command in ("grade", "generate", "generate"):
        message = refusal(command, marked.path)
        assert "is missing or empty" in message
        assert ("The newest good backup is" in message) == (left == "private/backups")
    assert (marked / BOOK).exists() == (loss != "missing")


def test_a_returned_sheet_alone_shows_that_the_exam_was_issued(tmp_path):
    course = Course(tmp_path / "exam", ESSAY, generate=False)
    (course / "private/secret").unlink()  # `generate` then draws a random one
    course.generate()
    course.hand_in("download.zip", zipped({"a.ipynb": course.sheet("s002")}))
    for name in ("sheets", "solutions", "handout", "private/backups"):
        shutil.rmtree(course / name)
    (course / BOOK).unlink()
    assert "download.zip shows that the exam was issued" in refusal("generate", course.path)


def test_generate_works_after_a_first_generate_that_failed(tmp_path):
    course = Course(tmp_path / "exam", ESSAY, generate=False)
    course.write("sheets/.DS_Store", "")
    template = course.write("templates/header.md.j2", "{{ nonsense( }}")
    refusal("generate", course.path)
    template.unlink()
    course.generate()
    assert (course / "sheets/s001.ipynb").exists()


# The cache


@pytest.mark.parametrize("kind", ["run", "summary", "cells", "header", "cut"])
def test_a_damaged_cache_is_rebuilt(marked, kind):
    if kind == "cut":
        marked.write(CACHE, (marked / CACHE).read_bytes()[:20000])
    else:
        query = f"SELECT value FROM entries WHERE kind = '{kind}'"
        zero(marked, CACHE, 0 if kind == "header" else place_of(marked, CACHE, query), 32)
    assert totals(marked.grade()) == MARKED
    assert "x.std()" in marked.feedback("s001", "ipynb")
    assert grader.grade(marked.path).ran == 0


def test_runs_are_made_again_when_their_shape_changes(marked, monkeypatch):
    assert grader.grade(marked.path).ran == 0
    monkeypatch.setattr(returned, "source_digest", lambda *patterns: "another release")
    assert grader.grade(marked.path).ran == 2


def test_a_new_parser_reads_files_that_have_gone_and_keeps_the_marks(course, tmp_path, monkeypatch):
    def earlier_parser(content):
        if b"hard to read" in content:
            raise notebook.Refused("it cannot be read")
        summary, cells = notebook.read_notebook(content)
        cells = [cell for cell in cells if cell.source != Q1]
        return replace(summary, work_digest=summary.work_digest[::-1], code_digest=summary.code_digest[::-1]), cells

    download = tmp_path / "download.zip"
    first, second = course.notebook("s001", Q1), course.notebook("s002", Q1, "# hard to read")
    download.write_bytes(zipped({"s001.ipynb": first, "s002.ipynb": second}))
    with monkeypatch.context() as patch:
        patch.setattr(files, "source_digest", lambda *patterns: "an earlier release")
        for module in (scan, parser):
            patch.setattr(module, "read_notebook", earlier_parser)
        assert totals(course.grade(download)) == {"s001": 0, "s002": None}
        mark(course, "s001", 3)
    download.unlink()
    assert totals(course.grade()) == {"s001": 13, "s002": 10}
    course.hand_in("saved again.ipynb", json.dumps(first, indent=2))
    assert totals(course.grade()) == {"s001": 13, "s002": 10}


# Remembered paths


def canvas(course, **cells):
    return {f"synthetic{id_}_{id_[1:]}_9_exam.ipynb": course.notebook(id_, *source) for id_, source in cells.items()}


def test_another_assignment_under_a_remembered_name_costs_no_grade(course, tmp_path, caplog):
    rows = "".join(f"Synthetic {id_},{id_[1:]},{id_},A,\n" for id_ in course.ids)
    grade_file = course.write("lms.csv", f"Student,ID,SIS User ID,Section,Exam (1)\nPoints Possible,,,,20\n{rows}")
    shutil.copy(grade_file, course / "submissions")
    download, ours = tmp_path / "submissions.zip", canvas(course, s001=[Q1, Q2], s002=[Q1])
    download.write_bytes(zipped(ours))
    course.grade(download)
    names = [*ours, "synthetics003_003_9_exam.ipynb"]
    other_exam = Course(tmp_path / "other", ESSAY, seed="other").notebook("s001", 'exam.answer("q", text="?")')
    for content in [
        zipped(dict.fromkeys(names, HOMEWORK)),
        zipped(dict.fromkeys(names, other_exam)),
        zipped({name.replace("ipynb", "pdf"): "%PDF" for name in names}),
        zipped(dict.fromkeys(names, HOMEWORK) | {names[0]: "{ cut"}),
        zipped({"s001/hw.ipynb": HOMEWORK}),
        zipped({}),
        b"PK half a download",
    ]:
        download.write_bytes(content)
        assert grader.export(course.path, grade_file).scores == {"s001": 20, "s002": 10}
        assert totals(course.grade(download)) == {"s001": 20, "s002": 10}
    assert f"{download} now holds files that are not this exam's" in caplog.text

    # A later download of this exam replaces the work of those who are in it, and nobody else's.
    download.write_bytes(
        zipped({name.replace("_9_", "_10_"): work for name, work in canvas(course, s002=[Q1, Q2]).items()})
    )
    assert totals(course.grade()) == {"s001": 20, "s002": 20}
    download.unlink()
    assert totals(course.grade()) == {"s001": 20, "s002": 20}


def test_work_whose_path_has_gone_yields_only_to_work_on_this_exam(course, tmp_path):
    folder = tmp_path / "mail"
    folder.mkdir()
    for student in ("s001", "s002"):
        (folder / f"from {student}.ipynb").write_text(json.dumps(course.notebook(student, Q1)))
    course.grade(folder)
    for path in folder.iterdir():
        path.unlink()
    course.hand_in("s001.pdf", "%PDF")
    course.submit("s002", Q1, Q2)
    grades = course.grade()
    assert (totals(grades), flags(grades["s001"])) == ({"s001": 10, "s002": 20}, [])


def test_a_download_in_submissions_that_another_overwrites_is_refused(course):
    course.hand_in("submissions.zip", zipped({"s001.ipynb": course.notebook("s001", Q1)}))
    course.grade()
    course.hand_in("submissions.zip", zipped({"s001.ipynb": HOMEWORK}))
    assert "held work on this exam" in refusal("grade", course.path)
    assert totals(course.grades()) == {"s001": 10}


def test_paths_inside_the_exam_move_with_it(course, tmp_path):
    stripped = {"cells": [code(Q1)]}
    (course / "late").mkdir()
    course.write("mail.zip", zipped({"whose.ipynb": stripped}))
    course.grade(course / "late", course / "mail.zip")
    (unmatched,) = course.results["unmatched"]
    decide(course, Decision("assign", unmatched["file"], unmatched["digest"], {"student": "s003"}))
    moved = copy_of(course, tmp_path / "renamed")
    course.write("late/s002.ipynb", json.dumps(course.notebook("s002", Q1)))  # in the folder that was left behind
    moved.write("late/s001.ipynb", json.dumps(course.notebook("s001", Q1, Q2)))
    assert totals(moved.grade()) == {"s001": 20, "s003": 10}


def tried_paths(course, tmp_path):
    copy = copy_of(course, tmp_path / "copy")
    (tmp_path / "link").symlink_to(course.path)
    (tmp_path / "links").mkdir()
    (tmp_path / "links/a.ipynb").symlink_to(course / "solutions/SOLUTION-s001.ipynb")
    shutil.copytree(course / "solutions", tmp_path / "loose/solutions")
    shutil.make_archive(tmp_path / "packed", "zip", copy.path)
    yield from (copy / "solutions", copy / "sheets/s001.ipynb", tmp_path / "link/solutions", tmp_path / "links")
    yield from (tmp_path / "loose/solutions", tmp_path / "packed.zip", copy.path)
    (course / "solutions").rename(tmp_path / "elsewhere")
    (course / "solutions").symlink_to(tmp_path / "elsewhere")
    yield course / "solutions"


def test_solutions_and_sheets_that_were_tried_are_nobodys_work(tmp_path):
    course = Course(tmp_path / "exam", question("q", None, 'ask = "choice"\nprompt = "?"\ncorrect = true'), 1)
    for path in tried_paths(course, tmp_path):
        assert course.grade(path)["s001"]["status"] == "graded", path
        assert totals(course.grade()) == {}, path
        assert course.results["unmatched"] == [], path
    shutil.rmtree(tmp_path / "copy")
    assert totals(course.grade()) == {}
    shutil.copy(course / "solutions/SOLUTION-s001.ipynb", course / "submissions")
    run("grade", course.path)
    assert totals(course.grade()) == {"s001": 10}
