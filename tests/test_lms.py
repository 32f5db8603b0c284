"""From each LMS's download to its upload. Every name and number is invented."""

import csv
import io
import json
import shutil
import unicodedata
import zipfile
from datetime import UTC, datetime

import pytest
from support import Q1, Q2, SMALL, Course, decide, flags, question, refusal, run, zipped

from grader.records.decisions import Seen
from grader.records.grades import Flag

ROSTER = "id,name,email\n2027001,Synthetic Alpha,a@example.edu\n2027002,가상이,b@example.edu\n0027003,Synthetic Gamma,c@example.edu\n"
A, B, C = "2027001", "2027002", "0027003"
CANVAS = (
    "Student,ID,SIS User ID,SIS Login ID,Section,Quiz (5520),Midterm (5521),Current Score\r\n"
    ",,,,,,Manual Posting,\r\n"
    "    Points Possible,,,,,5.00,20.00,(read only)\r\n"
    f'"Alpha, Synthetic",41,{A},a,Stats,4.00,,1\r\n'
    f"Gasang I,42,{B},b,Stats,EX,,2\r\n"
    f'"Gamma, Synthetic",43,{C},c,Stats,,7.50,3\r\n'
    '"Student, Test",49,,f3a9c1,Stats,,,\r\n'
)
NO_SCORES = "Student,ID,SIS User ID,SIS Login ID,Section,Midterm (5521)\r\n    Points Possible,,,,,20.00\r\n"
MOODLE = (
    "Identifier,Full name,Email address,Status,Grade,Maximum grade,Last modified (submission),Last modified (grade),Feedback comments\n"
    'Participant 7315,S. Alpha,a@example.edu,Submitted,,20.00,"Wednesday, 3 March 2027, 1:15 PM",-,kept\n'
    'Participant 7316,이 가상,b@example.edu,Submitted,,20.00,"Wednesday, 3 March 2027, 11:15 AM",-,\n'
    "Participant 7317,S. Gamma,c@example.edu,No submission,,20.00,-,-,\n"
)
LATE = "[late]\ndue = 2027-03-03T13:00:00+09:00\npenalty_per_day = 0.1\n"


@pytest.fixture(scope="module")
def issued(tmp_path_factory):
    course = Course(tmp_path_factory.mktemp("lms") / "exam", 'title = "Midterm"\n' + SMALL, generate=False)
    course.write("roster.csv", ROSTER)
    course.generate()
    return course


@pytest.fixture
def course(issued, tmp_path):
    copy = object.__new__(Course)
    copy.path = shutil.copytree(issued.path, tmp_path / "exam")
    copy.full, copy.half = (lambda id_: copy.notebook(id_, Q1, Q2)), (lambda id_: copy.notebook(id_, Q1))
    return copy


def totals(grades):
    return [student["total"] for student in grades.values()]


def export(course, name, content, *options, encoding="utf-8"):
    path = course.path.parent / name
    path.write_bytes(content.encode(encoding))
    said = run("export", course.path, "--into", path, *options).out
    assert path.read_bytes() == content.encode(encoding)
    return (
        (course / "results/export" / name).read_bytes().decode(encoding),
        zipfile.ZipFile(course / "results/export/feedback.zip"),
        said,
    )


def with_late(course, extra=""):
    course.edit("[[question]]", LATE + extra + "[[question]]")


def test_canvas(course):
    with_late(course)
    own_zip = zipped({"work/기말.ipynb": course.half(B), "__MACOSX/work/._기말.ipynb": b"\0", "work/data.csv": "x"})
    names = ["alphasynthetic_41_880_exam-1.ipynb", "가상이_LATE_42_881_기말 시험.zip"]
    course.hand_in(
        "submissions.zip",
        zipped({names[0]: course.full(A), "alphasynthetic_41_879_exam.pdf": "%PDF", names[1]: own_zip}),
    )
    course.hand_in("grades.csv", CANVAS)
    grades = course.grade()
    assert (totals(grades), flags(grades[B]), grades[C]["status"], course.results["unmatched"]) == (
        [20, 9, None],
        ["late"],
        "missing",
        [],
    )
    filled, feedback, said = export(course, "grades.csv", CANVAS)
    assert filled == NO_SCORES + f'"Alpha, Synthetic",41,{A},a,Stats,20.00\r\nGasang I,42,{B},b,Stats,9.00\r\n'
    assert "10" in zipfile.ZipFile(io.BytesIO(feedback.read(names[1]))).read("feedback.html").decode()
    assert feedback.namelist() == names
    assert f"{B}: late" in said
    assert "20 / 20" in json.loads(feedback.read(names[0]))["cells"][0]["source"]
    assert f"{C}: no submission" in said


def test_moodle(course):
    with_late(course)
    download = {
        "S. Alpha_7315_assignsubmission_file/deep/exam.ipynb": course.full(A),
        "이 가상_7316_assignsubmission_file_a_b.ipynb": course.half(B),
    }
    course.hand_in("stats-midterm-7.zip", zipped(download))
    course.hand_in("worksheet.csv", MOODLE.encode("utf-8-sig"))
    assert totals(course.grade()) == [18, 10, None]
    filled, feedback, _ = export(course, "worksheet.csv", MOODLE, encoding="utf-8-sig")
    assert [line.rpartition(",")[0] for line in filled.splitlines()] == [
        "Identifier,Full name,Email address,Grade",
        "Participant 7315,S. Alpha,a@example.edu,18.00",
        "Participant 7316,이 가상,b@example.edu,10.00",
    ]
    assert feedback.namelist() == [
        "S  Alpha_7315_assignsubmission_file_/feedback.html",
        "이 가상_7316_assignsubmission_file_/feedback.html",
    ]
    course.generate()
    assert (
        zipfile.ZipFile(course / "handout/moodle.zip").namelist()[2].endswith(f"_7317_assignsubmission_file_/{C}.ipynb")
    )


def test_a_translated_moodle_worksheet_keeps_its_dialect(course):
    worksheet = "ID;Vollständiger Name;E-Mail-Adresse;Bewertung;Bestwertung\nTeilnehmer/in7315;Ä;a@example.edu;;20,00\n"
    course.hand_in("Ä_7315_assignsubmission_file_/exam.ipynb", course.full(A))
    filled = export(course, "w.csv", worksheet, encoding="cp1252")[0]
    assert filled == worksheet.replace(";Bestwertung", "").replace(";;", ";")


def test_blackboard(course):
    with_late(course, f"extensions = {{ {B} = 2027-03-05T13:00:00+09:00 }}\n")
    first, last, other = (
        f"Mid_term_{user}_attempt_2027-03-0{day}-12-00-00" for user, day in (("syn_a", 2), ("syn_a", 5), ("b", 4))
    )
    download = {
        f"{first}_exam.ipynb": course.half(A),
        f"{last}_exam.ipynb": course.full(A),
        "Mid_term_mangled.ipynb": course.half(B),
    }
    download[f"{other}.txt"] = (
        "Name: Gasang I (b)\nFiles:\n\tOriginal filename: 시험.ipynb\n\tFilename: Mid_term_mangled.ipynb\n"
    )
    course.hand_in("gradebook.zip", zipped(download))
    rows = [["Last Name", "First Name", "Username", "Student ID", "Midterm [Total Pts: 20 Score] |772104"]]
    rows += [["A", "S", "syn_a", A, "Needs Grading"], ["I", "G", "b", B, "Needs Grading"], ["G", "S", "c", C, ""]]
    content = "".join("\t".join(f'"{cell}"' for cell in row) + "\r\n" for row in rows)
    course.hand_in("gc.xls", content.encode("utf-16"))
    assert totals(course.grade()) == [16, 10, None]
    filled, feedback, _ = export(course, "gc.xls", content, encoding="utf-16")
    assert filled == content.partition('"G"\t"S"')[0].replace("Needs Grading", "16.00", 1).replace(
        "Needs Grading", "10.00"
    )
    assert len(feedback.namelist()) == 2


def test_brightspace(course):
    earlier, later = (f"50912-8841 - Synthetic Alpha - Mar 3, 2027 {time} PM" for time in ("115", "1005"))
    flat = "50913-8841 - 가상이 - Mar 3, 2027 915 AM"
    download = {
        f"{earlier}/exam.ipynb": course.half(A),
        f"{later}/exam.ipynb": course.full(A),
        f"{flat} - my - exam 2027.ipynb": course.half(B),
        "index.html": "<p>",
    }
    course.hand_in("download.zip", zipped(download))
    assert (totals(course.grade()), course.results["unmatched"]) == ([20, 10, None], [])
    content = f"OrgDefinedId,Midterm Points Grade <Numeric MaxPoints:20 Weight:25>,End-of-Line Indicator\n#{A},,#\n#{B},,#\n#27003,,#\n#9,,#\n"
    filled, feedback, said = export(course, "grades.csv", content)
    assert filled == content.partition("#27003")[0].replace(",,", ",20.00,", 1).replace(",,", ",10.00,", 1)
    assert feedback.namelist() == [f"{later}/feedback.html", f"{flat}/feedback.html"]
    assert "9 (row 5): not on the roster" in said
    assert f"{C}: no submission" in said


def test_gradescope(course):
    with_late(course)
    metadata = "".join(
        f"submission_{number}:\n  :submitters:\n  - :name: X\n    :sid: {sid}\n    :email: {email}\n  :created_at: 2027-03-03 {time}:42.120455000 Z\n"
        for number, sid, email, time in ((31, C, "", "03:59"), (32, "", "a@example.edu", "04:00"))
    )
    files = {
        "submission_31/e.ipynb": course.full(C),
        "submission_32/e.ipynb": course.full(A),
        "submission_metadata.yml": metadata,
    }
    path = course.path.parent / "export.zip"
    path.write_bytes(zipped({f"assignment_1_export/{name}": content for name, content in files.items()}))
    assert totals(course.grade(path)) == [18, None, 20]
    path.unlink()
    assert totals(course.grade()) == [18, None, 20]
    assert ",Stats,18.00" in export(course, "grades.csv", CANVAS)[0]


def test_nbgrader(course):
    with_late(course)
    root = course.path.parent / "submitted"
    files = {f"{A}/mid/e.ipynb": json.dumps(course.full(A)), f"{A}/mid/timestamp.txt": "2027-03-04 04:15:42.120455 UTC"}
    files |= {
        f"{A}/mid/.ipynb_checkpoints/e.ipynb": json.dumps(course.half(A)),
        f"{B}/mid/e.ipynb": json.dumps(course.half(B)),
    }
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)
    assert totals(course.grade(root)) == [16, 10, None]


@pytest.mark.parametrize(("encoding", "form"), [("cp949", "NFC"), ("utf-8", "NFD")])
def test_zips_that_do_not_declare_their_names_encoding(course, encoding, form):
    name = unicodedata.normalize(form, "가상이_7316_assignsubmission_file/기말.ipynb").encode(encoding)
    stripped = {"cells": course.half(B)["cells"][-1:]}
    course.hand_in("moodle.zip", zipped({"x" * len(name): stripped}).replace(b"x" * len(name), name))
    student = course.grade()[B]
    assert (student["total"], student["file"]) == (10, "moodle.zip/가상이_7316_assignsubmission_file/기말.ipynb")


def test_nobody_can_replace_a_classmates_submission(course):
    theirs = course.notebook(A, "# Synthetic Alpha, 2027001\n" + Q1)
    disguised = zipped(
        {
            f"{A}.ipynb": theirs,
            "alphasynthetic_41_999_exam.ipynb": theirs,
            "grades.csv": CANVAS.replace("41", "x").replace("43", "41"),
        }
    )
    download = {
        "alphasynthetic_41_880_e.ipynb": course.full(A),
        "gammasynthetic_43_881_e.zip": disguised,
        "stranger_77_882_e.ipynb": theirs,
    }
    course.hand_in("canvas.zip", zipped(download))
    for _ in ("by names", "by the grade file"):
        grades = course.grade()
        assert (totals(grades), flags(grades[A]), flags(grades[C])) == ([20, None, 10], [], ["wrong_sheet"])
        assert [(entry["file"], entry["likely"]) for entry in course.results["unmatched"]] == [
            ("canvas.zip/stranger_77_882_e.ipynb", [A])
        ]
        course.hand_in("grades.csv", CANVAS)
    preview = f"{course.exam(A).data('q1')[0]:.5g}"
    for suffix in ("html", "ipynb"):
        assert not [word for word in ("Alpha", A, preview, "mle-grader/") if word in course.feedback(C, suffix)]


def test_an_uploader_whom_only_the_sheet_identifies_is_flagged(course):
    course.hand_in("anon_k7Qx2_880_exam.ipynb", course.full(A))
    student = course.grade()[A]
    assert (student["total"], flags(student)) == (20, ["unconfirmed_uploader"])


def test_export_gives_nobody_the_score_of_a_stranger_who_used_their_sheet(course):
    course.hand_in("stranger_77_880_exam.ipynb", course.full(A))
    with_stranger = CANVAS + "Stranger,77,999,z,Stats,,,\r\n"
    assert export(course, "grades.csv", with_stranger)[0] == NO_SCORES


def test_differing_files_without_times_wait_until_one_is_removed(course):
    course.hand_in("a.ipynb", course.full(A))
    course.hand_in("a (copy).ipynb", course.full(A) | {"metadata": {"colab": {}}})
    course.hand_in(f"{A}/Untitled.ipynb", {"cells": []})
    assert course.grade()[A]["total"] == 20
    other = course.hand_in("b.ipynb", course.half(A))
    student = course.grade()[A]
    assert (student["total"], flags(student)) == (None, ["several_files"])
    filled, _, said = export(course, "grades.csv", CANVAS)
    assert filled == NO_SCORES
    assert f"{A}: one of several files must be picked" in said
    other.unlink()
    assert course.grade()[A]["total"] == 20
    assert "b.ipynb" in course.said


def test_what_cannot_be_placed_is_listed_with_its_likely_owners(course, tmp_path):
    course.hand_in("Synthetic Gamma final.ipynb", {"cells": course.full(C)["cells"][-2:]})
    course.hand_in("last year.ipynb", Course(tmp_path / "old", students=[A], seed="old").notebook(A, Q1))
    course.hand_in("broken.zip", b"PK")
    assert totals(course.grade()) == [None] * 3
    listed = {entry["file"]: entry for entry in course.results["unmatched"]}
    assert listed["Synthetic Gamma final.ipynb"]["likely"] == [C]
    assert "another exam" in listed["last year.ipynb"]["why"]
    assert "damaged" in listed["broken.zip"]["why"]


def test_an_lms_export_serves_as_the_roster(tmp_path):
    course = Course(tmp_path / "exam", generate=False)
    course.write("roster.csv", CANVAS)
    course.generate()
    course.hand_in("x_42_1_e.ipynb", course.notebook(B, Q1))
    grades = course.grade()
    assert (list(grades), totals(grades), flags(grades[B])) == ([A, B, C], [None, 10, None], [])


def test_export_asks_where_it_would_have_to_guess(course):
    course.hand_in("a.ipynb", course.half(A))
    path = course.write("lms.csv", CANVAS.replace("Midterm", "Test 1").replace("20.00", "100.00"))
    assert "'Quiz (5520)', 'Test 1 (5521)'" in refusal("export", course.path, "--into", path)
    assert "out of 100" in refusal("export", course.path, "--into", path, "--column", "test 1")
    run("export", course.path, "--into", path, "--column", "test 1", "--points", "scaled")
    assert "Stats,50.00" in (course / "results/export/lms.csv").read_text()
    assert "no grade file" in refusal("export", course.path, "--into", course / "roster.csv")


def test_names_stay_text_in_spreadsheets(tmp_path):
    course = Course(tmp_path / "exam", question("q", None, 'ask = "written"\nprompt = "?"'), generate=False)
    course.write("roster.csv", 'id,name\na,=1+1\nb,"@SUM(A1), ""x"""\n')
    course.generate()
    course.grade()
    for name in ("results/grades.csv", "handout/mail-merge.csv"):
        rows = csv.DictReader(io.StringIO((course / name).read_text(encoding="utf-8-sig")))
        assert [row["name"] for row in rows] == ["'=1+1", '\'@SUM(A1), "x"']


def test_a_korean_worksheet_serves_as_roster_and_gives_times_and_extensions(course):
    with_late(course)
    late = "목요일, 4 3월 2027, 1:15 오후"
    rows = [
        ("하나", A, "제출 완료 - 1 일 늦음", late),
        ("둘", B, "제출 완료 - 연장 기한: 금요일, 5 3월 2027, 1:00 오후", late),
        ("셋", C, "제출 완료", "수요일, 3 3월 2027, 12:15 오후"),
    ]
    content = '식별자,"전체 이름","id 번호","이메일 주소",상태,성적,"최대 성적","Grade can be changed","마지막 수정됨(제출)","마지막 수정됨(성적)","피드백 코멘트"\n'
    for number, (name, id_, status, time) in enumerate(rows, 7315):
        content += f'참가자{number},"가상 {name}",{id_},{id_}@example.edu,"{status}",,100,예,"{time}",-,\n'
        course.hand_in(f"가상 {name}_{number}_assignsubmission_file/exam.ipynb", course.full(id_))
    course.write("roster.csv", content)
    assert totals(course.grade()) == [16, 20, 20]
    assert "out of 100" in refusal("export", course.path, "--into", course / "roster.csv")
    started = datetime.now(UTC).replace(microsecond=0)
    filled, _, said = export(course, "w.csv", content, "--points", "scaled", encoding="utf-8-sig")
    header, *body = csv.reader(io.StringIO(filled))
    assert header == ["식별자", "전체 이름", "id 번호", "이메일 주소", "성적", "마지막 수정됨(성적)"]
    assert [row[4] for row in body] == ["80.00", "100.00", "100.00"]
    # Moodle skips a row that is older than its record, which handing out the sheets has made.
    assert all(started <= datetime.strptime(row[5], "%Y-%m-%d %H:%M:%S %z") <= datetime.now(UTC) for row in body)
    assert "modified more recently" in said


def test_a_time_that_cannot_be_read_holds_the_total_only_where_it_decides(course):
    with_late(course)
    content = MOODLE.replace("Wednesday, 3 March 2027, 1:15 PM", "3/4/2027 13:15")
    content = content.replace("b@example.edu,Submitted", "b@example.edu,Submitted - Extension granted until: 3/5/27")
    content = content.replace(
        "No submission,,20.00,-", "Submitted - Extension granted until: 3/5/27,,20.00,2027-03-04 09:00"
    )
    for name, id_ in (("S. Alpha_7315", A), ("이 가상_7316", B), ("S. Gamma_7317", C)):
        course.hand_in(f"{name}_assignsubmission_file/exam.ipynb", course.full(id_))
    course.hand_in("w.csv", content)
    grades = course.grade()
    assert (totals(grades), list(map(flags, grades.values()))) == (
        [None, 20, None],
        [["unread_time"], [], ["unread_time"]],
    )
    filled, _, said = export(course, "w.csv", content)
    assert ("7315" in filled, "7316" in filled, "3/4/2027 13:15" in said) == (False, True, True)
    flag = Flag(**{key: grades[C]["flags"][0][key] for key in ("kind", "detail")})
    decide(course, Seen(flag.label).on(C))
    course.hand_in("w.csv", content.replace("3/4/2027", "2027-03-04"))
    assert totals(course.grade()) == [16, 20, 20]


def test_a_moodle_group_is_not_the_participant_of_its_number(course):
    course.hand_in("Team Red_7315_assignsubmission_file/exam.ipynb", course.full(B))
    course.hand_in("Team Blue-S. Gamma_7317_assignsubmission_file_/exam.ipynb", course.half(C))
    course.hand_in("w.csv", MOODLE)
    assert totals(course.grade()) == [None, None, 10]
    (entry,) = course.results["unmatched"]
    assert (entry["likely"][0], "group" in entry["why"]) == (B, True)
    assert "7315" not in export(course, "w.csv", MOODLE)[0]


def test_canvas_quiz_uploads(course):
    names = {A: "alpha_synthetic41", B: "42", C: "gamma_synthetic43"}  # Canvas keeps only ASCII here
    course.hand_in(
        "quiz.zip",
        zipped({f"{name}_question_9001_88{id_}_exam.ipynb": course.full(id_) for id_, name in names.items()}),
    )
    course.hand_in("grades.csv", CANVAS)
    assert [(student["total"], flags(student)) for student in course.grade().values()] == [(20, [])] * 3
    assert export(course, "grades.csv", CANVAS)[1].namelist() == []


def test_a_students_own_file_name_is_no_canvas_user(course):
    names = {A: f"{A}_2027_03_03", B: f"midterm_{B}_2_final", C: "exam_20270303_1315_final"}
    for id_, name in names.items():
        course.hand_in(f"{name}.ipynb", course.full(id_))
    course.hand_in("grades.csv", CANVAS)
    assert [(student["total"], flags(student)) for student in course.grade().values()] == [(20, [])] * 3


def test_translated_blackboard(course):
    with_late(course)
    receipt = "Naam: Gasang I (b)\r\nBestanden:\r\n\tOorspronkelijke bestandsnaam: 시험.ipynb\r\n\tBestandsnaam: Midterm_x.ipynb\r\n"
    download = {
        "Midterm_ada_poging_2027-03-06-13-15-42_exam.ipynb": course.full(A),
        "Midterm_b_poging_2027-03-03-13-15-42.txt": receipt,
        "Midterm_x.ipynb": course.full(B),
    }
    course.hand_in("gradebook_ST2_Midterm_2027-03-09-10-00-00.zip", zipped(download))
    content = "Achternaam,Voornaam,Gebruikersnaam,Student-ID,Laatste toegang,Toets [Totaal punten: 5 Score] |7,Midterm [Totaal punten: 40 Score] |8\n"
    content += f"A,S,ada,{A},,4,\nI,G,b,{B},,3,\n"
    course.hand_in("gc.csv", content)
    assert totals(course.grade()) == [12, 18, None]
    filled = export(course, "gc.csv", content, "--points", "scaled")[0]
    assert filled.splitlines()[1:] == [f"A,S,ada,{A},24.00", f"I,G,b,{B},36.00"]


def test_times_in_other_zones_and_orders(course):
    course.edit("[[question]]", LATE.replace("+09:00", "-06:00") + "[[question]]")
    for id_, stamp in ((A, "2027-03-03 20:01:00.123456 CET"), (C, "2027-03-03 13:01:00.123456 CST")):
        course.hand_in(f"submitted/{id_}/mid/e.ipynb", course.full(id_))
        course.hand_in(f"submitted/{id_}/mid/timestamp.txt", stamp)
    course.hand_in("50913-8841 - 가상이 - 6 March 2027 115 PM/e.ipynb", course.full(B))
    assert totals(course.grade()) == [18, 12, 18]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CANVAS.replace("20.00", "n/a"), "cannot be read from 'n/a'"),
        (CANVAS.replace("20.00", ""), "cannot be read"),
        (CANVAS.replace("20.00", '"1,000.00"'), "out of 1000"),
        (CANVAS.replace("20.00", "0.00"), "out of 0"),
        (MOODLE.replace("20.00", '"Fail\nPass"'), "on a scale"),
        (f'OrgDefinedId,"M Points Grade <Numeric MaxPoints:1,000>",End-of-Line Indicator\n#{A},,#\n', "'1,000'"),
    ],
)
def test_a_maximum_in_doubt_stops_the_export(course, content, words):
    assert words in refusal("export", course.path, "--into", course.write("lms.csv", content))
    assert not (course / "results/export").exists()


def test_a_file_that_gives_no_maximum_is_filled_with_a_reminder(course):
    course.hand_in("a.ipynb", course.half(A))
    filled, _, said = export(course, "g.csv", f"OrgDefinedId,M Points Grade,End-of-Line Indicator\n#{A},,#\n")
    assert (f"#{A},10.00,#" in filled, "check that 'M' is out of 20" in said) == (True, True)
