"""How to read a file, and the account of how it was read."""

from typing import Literal

from pydantic import BaseModel, Field, field_validator

from fondaco.sources.cells.date_formats import pattern_of

Format = Literal["csv", "tsv", "xlsx", "parquet", "json", "ndjson"]
Kind = Literal["text", "number", "boolean", "date", "timestamp"]


class FormatOptions(BaseModel, frozen=True, extra="forbid"):
    """Each settles something that is otherwise taken from the file."""

    format: Format | None = Field(default=None, description="By default, by the file's first bytes and its name.")
    encoding: str = Field(default="utf-8", max_length=40, description="Of a text file, such as cp1252 or utf-16.")
    delimiter: str | None = Field(default=None, description="One character, or `tab`.")
    quotes: bool = Field(default=True, description="If false, a double quote in a CSV file is a character like any.")
    header_row: int | None = Field(default=None, ge=0, description="The line of the column names; 0 for none.")
    skip_line: list[int] = Field(
        default=[], max_length=10_000, description="Rows to leave out, such as units or a total."
    )
    sheet: str | None = Field(default=None, max_length=255, description="The name of a workbook's sheet.")
    decimal: Literal[".", ","] | None = Field(default=None, description="The decimal mark.")
    date_format: str | None = Field(default=None, max_length=100, description="Such as `%d/%m/%Y`.")
    text: list[str] = Field(default=[], max_length=10_000, description="Columns to keep as text; `*` for all.")
    null: list[str] = Field(default=[], max_length=1000, description="What stands for no value, such as `N/A`.")

    @field_validator("encoding")
    @classmethod
    def _is_text_encoding(cls, name: str) -> str:
        try:
            "a".encode(name)
        except (LookupError, ValueError):
            raise ValueError("no such encoding; common ones are utf-8, cp1252 and utf-16") from None
        return name

    @field_validator("delimiter")
    @classmethod
    def _is_one_character(cls, given: str | None) -> str | None:
        sign = "\t" if given in ("tab", "\\t") else given
        if sign is not None and (len(sign) != 1 or not sign.isascii() or sign in '"\r\n\0'):
            raise ValueError("give one ASCII character other than a quote, or the word tab")
        return sign

    @field_validator("date_format")
    @classmethod
    def _is_date_format(cls, given: str | None) -> str | None:
        if given is not None:
            pattern_of(given)
        return given


class ReadOptions(FormatOptions, frozen=True):
    name: str | None = Field(default=None, max_length=255, description="The file's name, for `_source`.")


class LoadOptions(ReadOptions, frozen=True):
    create: bool = Field(default=False, description="Create a missing stream, once the file has been read.")


class Column(BaseModel, frozen=True):
    name: str
    kind: Kind


class Layout(BaseModel):
    """How a file was read. A reader fills it in as it goes."""

    format: Format
    compression: Literal["gzip", "zstd"] | None = None
    delimiter: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    skipped_rows: int = Field(default=0, description="Titles, empty rows, repeats of the header, and `skip_line`.")
    columns: list[Column] = Field(default=[], description="Of a CSV file or a sheet.")
    notes: list[str] = Field(default=[], description="What may deserve a look. They quote no cell.")


class FileProblem(BaseModel, frozen=True):
    line: int = Field(description="The line of a text file, or the row of a sheet or a Parquet file, from 1.")
    code: str
    reason: str


class Contents(BaseModel, frozen=True):
    accepted: int
    quarantined: int
    problems: list[FileProblem] = Field(description="The first few events that were quarantined.")
    layout: Layout


class LoadReceipt(Contents, frozen=True):
    stream: str
    created: bool = Field(description="Whether this load created the stream.")
