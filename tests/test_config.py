import openpyxl
import pytest
from support import NORMAL, SMALL, Course, question, refusal

from grader.config.roster import find_roster, read_people_table, read_roster


@pytest.fixture
def blank(tmp_path):
    return Course(tmp_path / "exam", generate=False)


def roster(course):
    return [(student.id, student.name) for student in read_roster(read_people_table(find_roster(course.path)))]


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        (NORMAL + "tolerence = { se = 1 }", ["line 6", "question q1", "Did you mean 'tolerance'"]),
        (NORMAL.replace("points", "pionts"), ["line 4", "Did you mean 'points'"]),
        (SMALL.replace("bernoulli", "bernouli"), ["line 8", "question q2", "Did you mean 'bernoulli'"]),
        (NORMAL + "start = { sigma = -1 }", ["line 6", "above 0"]),
        (NORMAL + "start = { sigam = 1 }", ["line 6", "Did you mean 'sigma'"]),
        (NORMAL + "truth = { mu = [5, 1] }", ["line 6", "[1, 5]"]),
        (NORMAL + 'truth = { mu = "a" }', ["line 6", "a range such as"]),
        (NORMAL + "tolerance = { se = 1, atol = 1 }", ["line 6", "stands alone"]),
        (NORMAL + "tolerance = 0.1", ["line 6", "table"]),
        (NORMAL + "known = { sigma = 1 }", ["line 6", "no known"]),
        (NORMAL + "steps = 3", ["line 6", 'ask = "steps"']),
        (NORMAL + 'ask = "steps"\nsteps = 3', ["rate", "required"]),
        (NORMAL + 'ask = "estimat"', ["line 6", "Did you mean 'estimate'"]),
        (NORMAL + 'ask = "likelihood"\nat = { mu = 1 }', ["every parameter"]),
        (NORMAL + "credit = { swaped = 1 }", ["line 6", "Did you mean 'swapped'"]),
        (NORMAL + 'mode = "exam"', ["line 6", "top of the file"]),
        (NORMAL.replace("10", "-1"), ["line 4", "greater than or equal to 0"]),
        (NORMAL.replace("10", "nan"), ["line 4", "finite"]),
        (NORMAL.replace("200", "10000000000"), ["line 5", "1000000"]),
        (NORMAL.replace("points = 10\n", ""), ["points", "required"]),
        (NORMAL.replace('"q1"', '"../x"'), ["line 2", "letters"]),
        (NORMAL + NORMAL, ["line 7", "used twice"]),
        (NORMAL.replace('"normal"', "normal"), ["line 3", "quotes"]),
        ('language = "kr"\n' + NORMAL, ["line 1", "ko"]),
        ("format = 3\n" + NORMAL, ["line 1", "newer"]),
        ("[limits]\ncell_second = 3\n" + NORMAL, ["line 2", "Did you mean 'cell_seconds'"]),
        ("[late]\ndue = 2027-03-03T13:00:00\n" + NORMAL, ["line 2", "time zone"]),
        (
            "[late]\ndue = 2027-03-03T13:00:00Z\nextensions = { s9 = 2027-03-04T13:00:00Z }\n" + NORMAL,
            ["line 3", "roster"],
        ),
        ("[credit]\nrouned = 1\n" + NORMAL, ["line 2", "Did you mean 'rounded'"]),
        (question("q", None, 'ask = "choice"\nprompt = "?"\noptions = ["a", "b"]\ncorrect = 3'), ["from 1 to 2"]),
        (question("q", None), ["problem", "required"]),
        ("", ["at least one question"]),
    ],
)
def test_a_mistake_in_exam_toml_names_the_file_the_place_and_the_cure(blank, toml, words):
    blank.write("exam.toml", toml)
    message = refusal("generate", blank.path)
    assert [word for word in ["exam.toml", *words] if word not in message] == [], message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp949"])
def test_exam_toml_as_windows_saves_it(blank, encoding):
    blank.write("exam.toml", ('title = "통계학 중간고사"\n' + NORMAL).replace("\n", "\r\n").encode(encoding))
    blank.generate()
    assert "통계학 중간고사" in blank.sheet("s001")["cells"][0]["source"]


@pytest.mark.parametrize(
    "content",
    [
        "id,name\n007,가상 하나\n0123,가상 둘\n".encode("utf-8-sig"),
        "학번,성명,학과\r\n007,가상 하나,통계\r\n0123,가상 둘,통계\r\n".encode("cp949"),
        'Statistics 2, spring\n\nName;Student ID\n가상 하나 ; 007\n;\n\n"가상 둘";="0123"\n'.encode(),
        "id,name,Student number\n007,가상 하나,1\n0123,가상 둘,2\n".encode(),
        "ID\tFull name\n007\t가상 하나\n0123\t가상 둘".encode("utf-16"),
        "OrgDefinedId,Name,End-of-Line Indicator\n#007,가상 하나,#\n#0123,가상 둘,#\n".encode(),
        (
            "Student,ID,SIS User ID,SIS Login ID,Section,Midterm (1)\n,,,,,Manual Posting\n    Points Possible,,,,,40\n"
            '가상 하나,41,007,a,A,\n가상 둘,42,0123,b,A,\n"Student, Test",49,,f3a9,A,\n'
        ).encode(),
    ],
)
def test_rosters_as_people_save_them(blank, content):
    blank.write("roster.csv", content)
    assert roster(blank) == [("007", "가상 하나"), ("0123", "가상 둘")]


def test_a_western_legacy_roster(blank):
    blank.write(
        "roster.csv", "First name,Last name,ID number\nSynthétique,Müller,1\nFictícia,Peña,2\n".encode("cp1252")
    )
    assert roster(blank) == [("1", "Synthétique Müller"), ("2", "Fictícia Peña")]


def test_a_workbook_keeps_the_zeros_that_it_shows(blank):
    book = openpyxl.Workbook()
    for row in (["Class list"], [], ["Student No.", "Name"], [7, "Synthetic A"], [20270001.0, "Synthetic B"]):
        book.active.append(row)
    book.active["A4"].number_format = "000"
    book.save(blank / "roster.xlsx")
    assert "both" in refusal("generate", blank.path)
    (blank / "roster.csv").unlink()
    blank.generate()
    assert sorted(path.stem for path in blank.path.glob("sheets/*")) == ["007", "20270001"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("id,name\na,A\n\nb,B\nA,C\n", "row 5: the id 'A' is also in row 2"),
        ("id,name\na,A\n,B\n", "row 3: the id is empty"),
        ("id,name\n../a,A\n", "row 2: the id '../a'"),
        ("id,name\n2.027E+09,A\n", "row 2: a spreadsheet"),
        ("id,name\na,Synthetic, A\n", "row 2: it has more cells"),
        ('id,name\na,"A\nb,B\n', "row 2"),
        ("id,name\n", "no students"),
        ("a,A\nb,B\n", "no header"),
        ("", "no header"),
    ],
)
def test_a_mistake_in_the_roster_names_the_row(blank, content, words):
    blank.write("roster.csv", content)
    message = refusal("generate", blank.path)
    assert "roster.csv" in message
    assert words in message
