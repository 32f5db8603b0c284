"""What Gradescope says about a submission, in submission_metadata.json."""

from datetime import UTC, datetime

from pydantic import AwareDatetime, BaseModel, ConfigDict

from grader.lms.gradescope import NAME
from grader.records.submission import Upload


class _Record(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Dates(_Record):
    due_date: AwareDatetime | None = None
    late_due_date: AwareDatetime | None = None


class _User(_Record):
    id: str | None = None
    name: str | None = None
    email: str | None = None
    sid: str | None = None
    assignment: _Dates | None = None  # with their own extension


class _Earlier(_Record):
    submission_time: AwareDatetime | None = None
    autograder_error: bool | None = None


class Metadata(_Record):
    created_at: AwareDatetime
    assignment: _Dates = _Dates()
    users: list[_User]  # empty when staff try the autograder
    previous_submissions: list[_Earlier]

    @property
    def uploads(self) -> list[Upload]:
        """One for each member of the group."""
        uploads = []
        for place, user in enumerate(self.users):
            aliases = [alias.strip() for alias in (user.sid, user.email) if alias and alias.strip()]
            key = aliases[0] if aliases else f"user {user.id or place}"
            own_due = user.assignment.due_date if user.assignment else None
            extension = own_due if own_due != self.assignment.due_date else None
            uploads.append(Upload(NAME, key, user.name or "", aliases, self.created_at, extension=extension))
        return uploads

    @property
    def attempt(self) -> int:
        """From 1. One that the autograder failed on gave no verdict, and a rerun may list later ones too."""
        return 1 + sum(
            not earlier.autograder_error and (earlier.submission_time or self.created_at) <= self.created_at
            for earlier in self.previous_submissions
        )

    @property
    def is_closed(self) -> bool:
        """Whether the student can no longer submit."""
        calendars = [self.assignment, *(user.assignment for user in self.users if user.assignment)]
        dates = [date for own in calendars for date in (own.due_date, own.late_due_date) if date]
        return bool(dates) and self.created_at <= max(dates) < datetime.now(UTC)
