"""The TA's decisions, each with a type of its own. `Decision` is the form in which all are stored."""

from dataclasses import asdict, dataclass

from grader.records.grades import Decision, Decisions, Flag


@dataclass(frozen=True)
class Mark:
    points: float | None  # None leaves the points to the grader
    max: float
    comment: str
    work: str  # the digest of the work that it was made on

    def on(self, student: str, question: str) -> Decision:
        return Decision("mark", student, question, asdict(self))


@dataclass(frozen=True)
class Pick:
    """Which of a student's files counts."""

    digest: str
    file: str
    among: list[str]  # the digests of all that there were to pick from

    def on(self, student: str) -> Decision:
        return Decision("pick", student, "", asdict(self))


@dataclass(frozen=True)
class Accept:
    """Grade a file on the data of the classmate's sheet that it was made from."""

    digest: str

    def on(self, student: str) -> Decision:
        return Decision("accept", student, "", asdict(self))


@dataclass(frozen=True)
class Assign:
    student: str | None  # None ignores the file

    def on(self, file: str, digest: str) -> Decision:
        return Decision("assign", file, digest, asdict(self))


@dataclass(frozen=True)
class Seen:
    flag: str  # its `label`

    def on(self, student: str) -> Decision:
        return Decision("seen", student, self.flag, {})


@dataclass(frozen=True)
class Standing:
    """The decisions that are in force."""

    stored: Decisions

    def mark(self, student: str, question: str) -> Mark | None:
        value = self.stored.get(("mark", student, question))
        return Mark(**value) if value else None

    def pick(self, student: str) -> Pick | None:
        value = self.stored.get(("pick", student, ""))
        return Pick(**value) if value else None

    def accepted(self, student: str, digest: str) -> bool:
        return self.stored.get(("accept", student, "")) == asdict(Accept(digest))

    def assignment(self, file: str, digest: str) -> Assign | None:
        value = self.stored.get(("assign", file, digest))
        return Assign(**value) if value else None

    def has_seen(self, student: str, flag: Flag) -> bool:
        return ("seen", student, flag.label) in self.stored
