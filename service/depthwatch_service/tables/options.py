"""What a user can say about a file, to settle what the file leaves open."""

import codecs
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator


class ReadOptions(BaseModel):
    """How to read a table. Each is needed only when a message asks for it."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    time: str | None = Field(
        default=None, description="The time column. By default the first one with dates."
    )
    decimal: Literal["point", "comma"] | None = Field(default=None, description="The decimal mark.")
    dates: Literal["dmy", "mdy", "ymd"] | None = Field(
        default=None, description="The order of day, month and year in dates such as 03/04/26."
    )
    delimiter: str | None = Field(
        default=None, description='What separates cells: a character, "tab" or "space".'
    )
    encoding: str | None = Field(default=None, description="The text encoding, such as cp1250 or shift_jis.")
    header_row: int | None = Field(
        default=None, ge=0, le=1000, description="The line that holds the column names, or 0 for none."
    )
    sheet: str | None = Field(
        default=None, description="A workbook's sheet. By default the first with numbers."
    )

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        if delimiter is None:
            return None
        delimiter = {"tab": "\t", "\\t": "\t", "space": " "}.get(delimiter, delimiter)
        if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
            raise ValueError('must be one ASCII character, "tab" or "space"')
        return delimiter

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        if encoding is None:
            return None
        try:
            "a".encode(encoding)  # unlike a look-up, this refuses codecs that are not for text
        except (LookupError, ValueError):
            raise ValueError("must be a text encoding such as utf-8 or cp1252") from None
        return codecs.lookup(encoding).name
