"""The files that students handed in to the course server.

Each is one file that is never changed, and its path says all that is known of it. So saving one needs no lock and no
database, and the folder can be copied while the server runs.
"""

import hashlib
import os
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from grader.errors import GraderError
from grader.files import replacing

_FOLDER = "uploads-1"  # the number is the version of this layout
_TIME = "%Y%m%dT%H%M%S.%fZ"
_NAME = re.compile(r"(\d+)_(\d{8}T\d{6}\.\d{6}Z)_([0-9a-f]{64})\.ipynb")


@dataclass(frozen=True)
class StoredUpload:
    student: str
    number: int  # among the student's uploads, from 1
    time: datetime
    sha256: str

    @property
    def label(self) -> str:
        """Its `file` in grades.json."""
        return f"uploads/{self.student}/attempt-{self.number}.ipynb"


class UploadStore:
    def __init__(self, private: Path) -> None:
        self.folder = private / _FOLDER
        for other in private.glob("uploads-[0-9]"):
            if other.name > _FOLDER:
                raise GraderError(f"{other} was written by a newer mle-grader. Upgrade to open it.")

    def all(self) -> list[StoredUpload]:
        """Oldest first."""
        found = [
            StoredUpload(path.parent.name, int(name[1]), datetime.strptime(name[2], _TIME).replace(tzinfo=UTC), name[3])
            for path in self.folder.glob("*/*.ipynb")
            if (name := _NAME.fullmatch(path.name))
        ]
        return sorted(found, key=lambda upload: (upload.time, upload.number))

    def save(self, upload: StoredUpload, content: bytes) -> None:
        """When this returns, the file would survive a power cut. When it raises, there is no such upload."""
        path = self.path(upload)
        with replacing(path) as partial, partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        try:
            for folder in path.parents[:3]:
                _sync(folder)
        except OSError:
            path.unlink()
            raise

    def read(self, upload: StoredUpload) -> bytes:
        path = self.path(upload)
        content = path.read_bytes()
        if hashlib.sha256(content).hexdigest() != upload.sha256:
            raise GraderError(f"{path} is not what the student uploaded. Restore it from a backup, or move it away.")
        return content

    def path(self, upload: StoredUpload) -> Path:
        name = f"{upload.number:03}_{upload.time.astimezone(UTC):{_TIME}}_{upload.sha256}.ipynb"
        return self.folder / upload.student / name


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
