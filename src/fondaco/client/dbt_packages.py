"""Reads a dbt package from its folder, and puts one into a project."""

import io
import os
import re
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from fondaco.client.errors import InvalidInput

INSTALLED = "fondaco_packages"
_PROJECT = "dbt_project.yml"
_AT_THE_TOP = (_PROJECT, "packages.yml", "dependencies.yml", "README.md", "LICENSE", "LICENSE.md", "LICENSE.txt")
_FOLDERS = {"model": "models", "macro": "macros", "seed": "seeds", "snapshot": "snapshots", "test": "tests"}
_FOLDERS |= {"analysis": "analyses", "function": "functions", "docs": "docs"}
_SOURCES = (".sql", ".yml", ".yaml", ".md", ".csv", ".py")
_LEFT_OUT = re.compile(r"\..*|profiles\.ya?ml|__pycache__", re.IGNORECASE)
_MAX_FILE_BYTES = 1 << 20


def files_in(folder: Path) -> dict[str, str]:
    """Only what dbt reads as the package's sources, so whatever else lies there stays private."""
    folder, project = folder.resolve(), _yaml_in(folder / _PROJECT)
    found = [folder / name for name in _AT_THE_TOP if (folder / name).exists()]
    for kind, default in _FOLDERS.items():
        listed = project.get(f"{kind}-paths", [default])
        if not isinstance(listed, list):
            raise InvalidInput(f"In {_PROJECT}, {kind}-paths must be a list.")
        for root in (Path(os.path.normpath(folder / str(name))) for name in listed):
            if folder not in root.parents or root.resolve() != root:
                raise InvalidInput(f"{root} must be a folder inside the package, and no link.")
            found += _sources_in(root) if root.is_dir() else ()
    return {file.relative_to(folder).as_posix(): _text_of(file) for file in sorted(found)}


def install(archive: bytes, project: Path, name: str) -> Path:
    """It replaces an earlier version, and is listed for `dbt deps`."""
    place = project / INSTALLED / name
    place.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=place.parent) as scratch, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        draft = Path(scratch).resolve() / "package"
        for member in tar:
            file = (draft / member.name.partition("/")[2]).resolve()
            if draft not in file.parents or not member.isfile() or not (content := tar.extractfile(member)):
                raise InvalidInput(f"The package holds {member.name!r}, which is no file inside its folder.")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content.read())
        if place.exists():
            shutil.rmtree(place)
        draft.rename(place)
    _list_in(project, f"{INSTALLED}/{name}")
    return place


def require_project(project: Path) -> None:
    if not (project / _PROJECT).is_file():
        raise InvalidInput(f"{project} has no {_PROJECT}. Name the folder of a dbt project.")


def _list_in(project: Path, local: str) -> None:
    """By adding a line, which keeps the file's comments and layout."""
    shared = project / "dependencies.yml"
    file = shared if shared.exists() and "packages" in _yaml_in(shared) else project / "packages.yml"
    before = _yaml_in(file) if file.exists() else {}
    if {"local": local} in (before.get("packages") or ()):
        return
    text = file.read_bytes().decode("utf-8-sig") if file.exists() else ""
    end = "\r\n" if "\r\n" in text else "\n"
    text += ("" if text.endswith("\n") or not text else end) + ("" if "packages" in before else f"packages:{end}")
    heading = re.search(r"^packages:[ \t]*(\[\])?[ \t]*(?:#.*)?\r?\n", text, re.MULTILINE)
    if not heading:
        raise InvalidInput(f"The package is installed. Add `local: {local}` to the packages in {file}.")
    rest = text[heading.end() :]
    first = re.search(r"^( *)-", rest, re.MULTILINE) if before.get("packages") else None
    line = f"{first[1] if first else '  '}- local: {local}{end}"
    file.write_bytes((text[: heading.start()] + heading[0].replace("[]", "", 1) + line + rest).encode())


def _sources_in(folder: Path) -> Iterator[Path]:
    for each in folder.iterdir():
        if _LEFT_OUT.fullmatch(each.name):
            continue
        if each.is_dir() and not each.is_symlink():
            yield from _sources_in(each)
        elif each.is_dir() or each.suffix.lower() in _SOURCES:
            yield each


def _text_of(file: Path) -> str:
    if file.is_symlink() or not file.is_file() or file.stat().st_size > _MAX_FILE_BYTES:
        raise InvalidInput(f"{file} must be a regular file of up to 1 MB, and no link.")
    try:
        return file.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput(f"{file} is not UTF-8. Save it as UTF-8.") from None


def _yaml_in(file: Path) -> dict[str, Any]:
    try:
        return msgspec.yaml.decode(_text_of(file), type=dict[str, Any] | None) or {}
    except msgspec.DecodeError as error:
        raise InvalidInput(f"{file} cannot be read: {error}") from None
