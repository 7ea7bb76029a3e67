"""Transformation logic, as a dbt package. It is kept as text, so no archive of a publisher's is ever opened."""

import io
import re
import tarfile
from pathlib import PurePosixPath
from typing import Any, Literal, Self

from pydantic import Field

from fondaco.core.errors import InvalidRequest
from fondaco.core.settings import MB
from fondaco.market.assets.queries import SqlAsset
from fondaco.market.assets.spec import Setting

_PROJECT = "dbt_project.yml"
_PART = r"\w(?:[\w .+()-]{0,98}[\w)])?"
_PATH = re.compile(rf"{_PART}(?:/{_PART}){{0,15}}")
_NEVER = re.compile(r"(?:target|logs|dbt_packages)/.*|(?:.*/)?profiles\.ya?ml", re.IGNORECASE)
# A private key, or a URL with a password or a token that is not taken from a variable.
_SECRET = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY|://(?:[\w.-]{0,99}:[^\s/@{}'\"]{1,200}|[\w-]{20,200})@")


class DbtPackage(SqlAsset, frozen=True):
    kind: Literal["dbt_package"] = "dbt_package"
    files: dict[str, str] = Field(max_length=2000, description="The text of each, by its path in the package.")

    def checked(self, setting: Setting) -> Self:
        if sum(len(path) + len(text.encode()) for path, text in self.files.items()) > MB:
            raise InvalidRequest("A package may hold 1 MB. Publish large seeds as datasets.")
        for path, text in self.files.items():
            if not _PATH.fullmatch(path) or _NEVER.fullmatch(path):
                raise InvalidRequest(f"A package cannot hold {path[:200]!r}: only its own sources, in its own folder.")
            if _SECRET.search(text):
                raise InvalidRequest(f"{path} seems to hold a key or a password. Take it out.")
        # Some file systems ignore letter case.
        paths = {PurePosixPath(path.lower()) for path in self.files}
        if len(paths) < len(self.files) or any(not paths.isdisjoint(path.parents) for path in paths):
            raise InvalidRequest("Two of the package's paths would be the same file or folder.")
        self._name()
        return super().checked(setting)

    def on_listing(self) -> dict[str, Any]:
        models = [
            path.stem for path in map(PurePosixPath, self.files) if path.suffix == ".sql" and path.parts[0] == "models"
        ]
        return {"package": self._name(), "models": sorted(models), "reads": self.reads}

    def archive(self) -> bytes:
        """A gzipped tar with one folder, as dbt expects."""
        held, folder = io.BytesIO(), self._name()
        with tarfile.open(fileobj=held, mode="w:gz") as archive:
            for path, text in sorted(self.files.items()):
                member, content = tarfile.TarInfo(f"{folder}/{path}"), text.encode()
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        return held.getvalue()

    def _name(self) -> str:
        # Found by its line: to parse a stranger's YAML can take any time.
        found = re.search(
            r"""^\ufeff?name: *['"]?([A-Za-z_]\w{0,99})['"]? *(?:#.*)?\r?$""", self.files.get(_PROJECT, ""), re.M
        )
        if not found:
            raise InvalidRequest(f"A package needs a {_PROJECT} with a line `name: its_name`.")
        return found[1]
