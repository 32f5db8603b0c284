"""The exam's secret, and the public values that are derived from it."""

import hmac
import os
import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from grader.errors import GraderError
from grader.files import replacing


@dataclass(frozen=True)
class Secret:
    text: str = field(repr=False)

    def derive(self, purpose: str, subject: str = "") -> str:
        return hmac.new(self.text.encode(), f"{purpose}\n{subject}".encode(), "sha256").hexdigest()

    @property
    def is_random(self) -> bool:
        """Then no other exam has it, as one made with the same --seed would."""
        return bool(re.fullmatch("[0-9a-f]{64}", self.text))

    def token(self, student_id: str) -> str:
        return self.derive("token", student_id)[:20]

    @property
    def shared_token(self) -> str:
        return self.derive("shared")[:20]

    def seed(self, student_id: str) -> str:
        return self.derive("seed", student_id)[:32]


def new_secret(seed: str | None = None) -> Secret:
    if seed is not None and not seed.strip():
        raise GraderError("The seed is empty. Give some text, or leave --seed out for a random secret.")
    return Secret(seed.strip() if seed else secrets.token_hex(32))


def store_secret(private: Path, secret: Secret) -> None:
    private.mkdir(mode=0o700, parents=True, exist_ok=True)
    with replacing(private / "secret") as partial:
        partial.touch(mode=0o600)
        with partial.open("wb", buffering=0) as file:
            file.write(f"{secret.text}\n".encode())
            os.fsync(file.fileno())  # unlike a result, it cannot be made again after a power cut


def read_secret(private: Path) -> Secret:
    text = (private / "secret").read_bytes().decode("utf-8-sig", errors="replace").strip()
    if not text:
        raise GraderError(f"{private / 'secret'}: the file is empty. Restore it from a backup.")
    return Secret(text)
