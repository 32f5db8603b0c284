"""Grade files and times in other languages and layouts. Every student is synthetic."""

import csv
import io
import random
from datetime import datetime, timedelta

import pytest

from grader.config.roster import read_people_table, read_roster
from grader.config.times import find_time, read_time
from grader.errors import GraderError
from grader.lms.downloads import sender
from grader.lms.grade_file import read_grade_file
from grader.lms.interface import Notes

TIME = datetime(2027, 3, 10, 13, 15)
# The headers are those of Moodle 4.5's language packs, but for the last, which are made up.
# fmt: off
LANGUAGES = {
    "en": ("Participant ", "Wednesday, 10 March 2027, 1:15 PM", "Identifier|Full name|ID number|Email address|Status|Grade|Maximum grade|Grade can be changed|Last modified (submission)|Last modified (grade)"),
    "ko": ("참가자", "수요일, 10 3월 2027, 1:15 오후", "식별자|전체 이름|id 번호|이메일 주소|상태|성적|최대 성적|Grade can be changed|마지막 수정됨(제출)|마지막 수정됨(성적)"),
    "de": ("Teilnehmer/in", "Mittwoch, 10. März 2027, 13:15", "ID|Vollständiger Name|ID-Nummer|E-Mail-Adresse|Status|Bewertung|Bestwertung|Bewertung kann geändert werden|Zuletzt geändert (Abgabe)|Zuletzt geändert (Bewertung)"),
    "fr": ("Participant", "mercredi 10 mars 2027, 13:15", "Identifiant|Nom complet|Numéro d’identification|Adresse de courriel|Statut|Note|Note maximale|La note peut être modifiée|Dernière modification (travail remis)|Dernière modification (note)"),
    "es": ("Participante", "miércoles, 10 de marzo de 2027, 13:15", "Identificador|Nombre completo|Número de ID|Dirección de correo|Estado|Calificación|Calificación máxima|La calificación puede ser cambiada|Última modificación (entrega)|Última modificación (calificación)"),
    "nl": ("Deelnemer", "woensdag, 10 maart 2027, 13:15", "Identificatie|Volledige naam|Nummer (ID)|E-mailadres|Status|Cijfer|Maximaal cijfer|Het cijfer kan gewijzigd worden|Laatst gewijzigd (inzending)|Laatst gewijzigd (beoordeling)"),
    "zh_cn": ("参与人", "2027年03月10日 星期三 13:15", "标识符|全名|学号|电子邮件地址|状态|成绩|最高分|允许更改成绩|上次修改（作业）|上次修改（评分）"),
    "ru": ("Участник", "среда, 10 марта 2027, 13:15", "Идентификатор|Полное имя|Индивидуальный номер|Адрес электронной почты|Статус|Оценка|Максимальная оценка|Оценка может быть изменена|Последнее изменение (ответ)|Последнее изменение (оценка)"),
    "ar": ("المشارك", "الأربعاء، 10 مارس 2027، 1:15 م", "المُعرَّف|ًالاسم كاملا|رقم المُعرَّف|عنوان البريد الإلكتروني|الحالة|الدرجة|أعلى تقدير|يمكن تغيير الدرجة|آخر تعديل (التسليم)|آخر تعديل (التقدير)"),
    "it": ("Partecipante", "mercoledì, 10 marzo 2027, 13:15", "Identificativo|Nome|Codice identificativo|Indirizzo email|Stato|Valutazione|Valutazione massima|La valutazione può essere cambiata|Ultima modifica (consegna)|Ultima modifica (valutazione)"),
    "sv": ("Deltagare", "onsdag, 10 mars 2027, 13:15", "Identifierare|Fullständigt namn|ID nummer|E-postadress|Status|Betyg|Maxbetyg|Betyg kan ändras|Senast modifierat (inlämning)|Senast modifierat (betyg)"),
    "eu": ("Partaidea", "asteazkena, 2027(e)ko martxoaren 10(e)an, 13:15(e)tan", "Identifikatzailea|Izen osoa|ID zenbakia|Helbide elektronikoa|Egoera|Kalifikazioa|Gehieneko kalifikazioa|Kalifikazioa alda daiteke|Azken aldaketa (bidalketa)|Azken aldaketa (kalifikazioa)"),
    "unknown": ("Qa qo", "2027年 03月 10日(水曜日) 13:15", "Qa|Qb|Qc|Qd|Qe|Qf|Qg|Qh|Qi qj|Qk ql"),
}
# fmt: on


def saved(tmp_path, rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    (tmp_path / "file.csv").write_text(text.getvalue(), "utf-8-sig")
    return tmp_path / "file.csv"


def roster(path):
    return [(student.id, student.name) for student in read_roster(read_people_table(path))]


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_worksheet_in_any_language_with_any_of_its_optional_columns(tmp_path, language):
    word, time, headers = LANGUAGES[language]
    id_, name, number, email, status, grade, maximum, changeable, submitted, graded = headers.split("|")
    earlier, rng = time.replace("10", "9"), random.Random(language)
    for _ in range(12):
        has_number, has_overrides = rng.random() < 0.5, rng.random() < 0.5

        def optional(*columns):
            return list(columns) if rng.random() < 0.5 else []

        columns = [(id_, f"{word}71", f"{word}72", f"{word}73"), (name, "Syn A", "Syn B", "Syn C")]
        columns += [(number, "007", "008", "009")] if has_number else []
        columns += [(email, "a@x.edu", "b@x.edu", "c@x.edu"), *optional(("Xd", "Stats", "Stats", ""))]
        columns += [(status, "Xx", f"Xx - Yy: {time}", "Zz - Ww: 2 d 3 h")]
        columns += [("Xo", "", "", ""), ("Xu", earlier, earlier, time), ("Xc", "", "", "")] if has_overrides else []
        columns += [*optional(("Xg", "G1", "G1", "G2")), *optional(("Xm", "", "", ""))]
        columns += [(grade, "", rng.choice(["", "40"]), ""), (maximum, *[rng.choice(["100", "100,00", "100.000"])] * 3)]
        columns += [*optional(("Xw", "Nn", "Nn", "Nn")), (changeable, "Yy", "Yy", "Yy"), (submitted, time, time, "-")]
        columns += [*optional(("Xt", "", "12", "")), (graded, "-", earlier, "-"), *optional(("Xf", "", "-", "5"))]
        path = saved(tmp_path, zip(*columns, strict=True))
        ids = ["007", "008", "009"] if has_number else ["a@x.edu", "b@x.edu", "c@x.edu"]
        assert roster(path) == list(zip(ids, ["Syn A", "Syn B", "Syn C"], strict=True)), columns
        file = read_grade_file(path)
        listed = [(row.upload.key, row.upload.time, row.upload.extension) for row in file.enrolments()]
        assert listed == [("71", TIME, None), ("72", TIME, TIME), ("73", None, TIME if has_overrides else None)], (
            columns
        )
        column = file.column(None, "Midterm")
        assert (column.title, column.points) == (grade, 100)
        header = next(csv.reader(io.StringIO(file.filled(column, {2: 1}).decode("utf-8-sig"))))
        assert header == [id_, name, *([number] if has_number else []), email, grade, graded]


def test_a_blind_worksheet_names_nobody(tmp_path):
    word, time, headers = LANGUAGES["fr"]
    header = headers.split("|")
    path = saved(tmp_path, [[header[0], *header[4:]], [f"{word}71", "Remis", "", "20", "Oui", time, "-"]])
    (row,) = read_grade_file(path).enrolments()
    assert (row.upload.key, row.upload.name, row.upload.time) == ("71", "", TIME)


@pytest.mark.parametrize(
    "content",
    [
        "Prénom,Nom de famille,Numéro d’identification,Adresse de courriel,Groupes\nSyn,A,007,a@x.edu,G\nSyn,B,008,b@x.edu,G",
        "Apellidos,Nombre,Nombre de usuario,ID de estudiante,Examen [Puntos totales: 40 Puntuación] |44\nA,Syn,a,007,\nB,Syn,b,008,",
        "LastName,FirstName,ID,SIS User ID,SIS Login ID,Section,M (1)\n    Points Possible,,,,,,40\nA,Syn,41,007,a,S,\nB,Syn,42,008,b,S,\nStudent,Test,49,,f3a9c1,S,",
        f"Student,ID,SIS User ID,SIS Login ID,Section,M (1)\n    Punten,,,,,40\nSyn A,41,007,a,S,\nSyn B,42,008,b,S,\nTestcursist,49,,{'f3' * 20},S,",
    ],
)
def test_other_lms_files_serve_as_rosters(tmp_path, content):
    (tmp_path / "roster.csv").write_text(content)
    assert roster(tmp_path / "roster.csv") == [("007", "Syn A"), ("008", "Syn B")]


def test_a_class_list_is_no_worksheet(tmp_path):
    path = saved(tmp_path, [["Login", "Name", "Email", "Group", "Year"], ["stu1", "Syn A", "a@x.edu", "", "2027"]])
    assert roster(path) == [("stu1", "Syn A")]
    with pytest.raises(GraderError, match="no grade file"):
        read_grade_file(path)


@pytest.mark.parametrize(
    "text",
    [
        "środa, 10 marca 2027, 13:15",
        "keskiviikkona 10. maaliskuuta 2027, 13.15",
        "mércores, 10 de marzo de 2027, 13:15",
        "Thứ Tư, 10 tháng 3 2027, 1:15 CH",
        "Wednesday, March 10, 2027, 1:15\u202fPM",
        "10.03.2027 13:15",
        "Extension granted until: Wednesday, 10 March 2027, 1:15 PM",
        "수요일, 10 3월 2027, 1:15 오후까지 연장",
        "Verlängert bis Mittwoch, 10. März 2027, 13:15",
    ],
)
def test_times(text):
    assert find_time(text) == TIME


@pytest.mark.parametrize(
    "text",
    [
        "3/10/2027 13:15",
        "10/3/27 13:15",
        "10 March 2027",
        "March 2027, 13:15",
        "10 March 2570, 13:15",
        "2027-13-10 13:15:00",
        "2027-03-10 13:15:00 CST",
        "yesterday 13:15",
    ],
)
def test_what_would_be_a_guess_is_not_read(text):
    assert find_time(text) is None


def test_the_courses_zone_says_which_cst_is_meant():
    for hours in (-6, 8):
        assert read_time("2027-03-10 13:15:00 CST", timedelta(hours=hours)).utcoffset() == timedelta(hours=hours)
    assert read_time("2027-03-10 13:15:00 CST", timedelta()) is None


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("50912-8841 - Syn A - 10 March 2027 115 PM", ("50912", TIME)),
        ("50912-8841 - Syn A - 10 mars 2027 1315", ("50912", TIME)),
        ("50912-8841 - Syn A - 2027년 3월 10일 오후 115", ("50912", TIME)),
        ("50912-8841 - Syn A - Mar 10, 2027 1_15 PM", ("50912", TIME)),
        ("중간_syn_시도_2027-03-10-13-15-00_exam.ipynb", ("syn", TIME)),
        ("okoro_ada4141_question_9001_880241_exam.ipynb", ("4141", None)),
        ("syna_41_880_x42_question_1_2_exam.ipynb", ("41", None)),
        ("20260001_2027_03_03.ipynb", None),
        ("exam_2027_11_12_final.ipynb", None),
        ("exam_10_3_2027.ipynb", None),
        ("my_exam_copy_2027-03-10-13-15-00.ipynb", None),
    ],
)
def test_names(name, expected):
    upload = sender((name,), Notes(), {})
    assert (upload and (upload.key, upload.time)) == expected
