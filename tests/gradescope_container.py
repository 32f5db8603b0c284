"""A folder laid out as Gradescope's container is, driven only through the package's two scripts."""

import json
import os
import shutil
import subprocess
import zipfile

from installations import with_libraries

LONG_AGO, FAR_AHEAD = "2020-03-03T13:00:00.000000-08:00", "2120-03-03T13:00:00.000000-08:00"


class Container:
    def __init__(self, root, package, base=None):
        """With a `base` Python, the libraries are linked in and nothing is downloaded."""
        self.root, self.environment = root, os.environ | {"AUTOGRADER": str(root)}
        self.unpack(package)
        if base:
            with_libraries(root / "venv", base)
            self.environment |= {"PIP_NO_INDEX": "1", "PIP_NO_DEPS": "1"}
        subprocess.run(["bash", root / "source/setup.sh"], env=self.environment, check=True)

    def unpack(self, package):
        shutil.rmtree(self.root / "source", ignore_errors=True)
        with zipfile.ZipFile(package) as archive:
            archive.extractall(self.root / "source")  # which leaves every file readable by all
        shutil.copy(self.root / "source/run_autograder", self.root)
        (self.root / "run_autograder").chmod(0o755)

    def hand_in(self, files, users, earlier=(), at="2020-03-03T12:00:00.120455-08:00", due=FAR_AHEAD):
        for name in ("submission", "results"):
            shutil.rmtree(self.root / name, ignore_errors=True)
            (self.root / name).mkdir()
        for name, content in files.items():
            path = self.root / "submission" / name
            path.parent.mkdir(exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content))
        metadata = {
            "id": 310042,
            "created_at": at,
            "assignment": {"due_date": due, "late_due_date": None, "group_size": None, "total_points": "20.0"},
            "submission_method": "upload",
            "users": users,
            "previous_submissions": [
                {"submission_time": "2020-03-03T11:00:00.087023-08:00", "score": 0.0, "autograder_error": failed}
                for failed in earlier
            ],
        }
        (self.root / "submission_metadata.json").write_text(json.dumps(metadata))

    def run(self, *submission, prefix=(), **details):
        self.hand_in(*submission, **details)
        command = [*prefix, self.root / "run_autograder"]
        done = subprocess.run(command, cwd=self.root, env=self.environment, capture_output=True, text=True, timeout=600)
        self.printed = done.stdout + done.stderr
        return json.loads((self.root / "results/results.json").read_text())


def user(student):
    return [{"id": 1234, "name": "A Synthetic Student", "email": "student@example.invalid", "sid": student}]
