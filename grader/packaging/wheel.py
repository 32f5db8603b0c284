"""The running grader as a wheel, and the versions of the libraries that it runs with."""

import base64
import csv
import hashlib
import io
import zipfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from grader.files import packaged

_PROJECT = "mle-grader"
_OUTSIDE = ("builtin_problems", "templates", "submissions")  # a checkout keeps these beside the package
_WHEEL = "Wheel-Version: 1.0\nGenerator: mle-grader\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def own_wheel() -> tuple[str, bytes]:
    """Its file name and content. It is made from the installed files, so it needs no checkout and no network."""
    project = metadata.distribution(_PROJECT)
    stem = f"{_PROJECT.replace('-', '_')}-{project.version}"
    info = f"{stem}.dist-info"
    files = dict(_files(Path(__file__).parents[1], "grader"))
    for name in _OUTSIDE:
        files |= _files(packaged(name), f"grader/{name}")
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        files[f"{info}/{name}"] = (project.read_text(name) or "").encode()
    # A checkout that is the current folder shows its egg-info, which names this file otherwise.
    files[f"{info}/METADATA"] = files[f"{info}/METADATA"] or (project.read_text("PKG-INFO") or "").encode()
    files[f"{info}/WHEEL"] = _WHEEL.encode()
    record = io.StringIO()
    rows = [(name, f"sha256={_digest(content)}", len(content)) for name, content in files.items()]
    csv.writer(record).writerows([*rows, (f"{info}/RECORD", "", "")])
    files[f"{info}/RECORD"] = record.getvalue().encode()
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return f"{stem}-py3-none-any.whl", wheel.getvalue()


def pinned_libraries(extra: str) -> list[str]:
    """`name==version` for all that the grader with this extra needs, as far as a fitting version is installed here."""
    pins, waiting = {}, [(_PROJECT, extra)]
    seen = set(waiting)
    while waiting:
        name, wanted = waiting.pop()
        for requirement in map(Requirement, metadata.requires(name) or []):
            if requirement.marker and not requirement.marker.evaluate({"extra": wanted}):
                continue
            library = canonicalize_name(requirement.name)
            try:
                version = Version(metadata.version(library))
            except metadata.PackageNotFoundError:
                continue
            if requirement.specifier.contains(version, prereleases=True):
                pins[library] = version.public
                new = {(library, its_extra) for its_extra in ("", *requirement.extras)} - seen
                seen |= new
                waiting += new
    return [f"{library}=={version}" for library, version in sorted(pins.items())]


def _files(folder: Path, place: str) -> Iterator[tuple[str, bytes]]:
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        if path.is_file() and not any(part == "__pycache__" or part.startswith(".") for part in parts):
            yield "/".join([place, *parts]), path.read_bytes()


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
