"""Which sign separates the cells of a text. CleverCSV chooses, where more than one could."""

import csv
import re
from itertools import pairwise
from statistics import mode

from depthwatch.errors import InputError
from depthwatch_service.tables.cells import MISSING_MARKS, from_texts
from depthwatch_service.tables.numbers import survey
from depthwatch_service.tables.options import ReadOptions

_SIGNS = [",", ";", "\t", "|"]
_ONE_COLUMN = "\x1f"  # a sign that no text holds
_SAMPLE_CHARACTERS = 8_000
_PLAIN_SAMPLE_LINES = 20
_SEVERAL_NAMES = re.compile(r"[,;\t|]\S|^[^(]*,")
_STARTS_AS_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?|\W{0,3}\d[\d\s.'\u2019]*,\d.*")


def find_delimiter(text: str, options: ReadOptions) -> str:
    """Return the delimiter of a text that starts with these whole lines."""
    head = text[: 100 * _SAMPLE_CHARACTERS].split("\n", 200)[:-1]
    lines = [line for line in head if line.strip()] or [text.lstrip().partition("\n")[0]]
    if _one_column_of_numbers(lines, options):
        return _ONE_COLUMN
    certain = [line.replace(", ", " ") for line in lines]  # such a comma may be a title's or a name's
    first = min(_table_start(certain, sign) for sign in _SIGNS)
    if first < len(lines):
        # A sign in every row may be a cell's own, but a delimiter splits the header as well.
        signs = [sign for sign in _SIGNS if sign in certain[first]] or _SIGNS
    elif len(lines) > 1 and all(max(_widths([certain[0], *lines[1:]], sign)) == 1 for sign in _SIGNS):
        return _ONE_COLUMN
    else:
        signs = _SIGNS
    if "," not in signs and _table_start(lines, ",") < first:
        signs = [",", *signs]
    return signs[0] if len(signs) == 1 else _likeliest(signs, lines)


def _one_column_of_numbers(lines: list[str], options: ReadOptions) -> bool:
    """Whether lines such as 12,5 or 1,200.5 stand under a single name, and so are not two columns."""
    start = next((i for i, line in enumerate(lines) if _STARTS_AS_NUMBER.fullmatch(line.strip())), None)
    if start is None or (
        options.decimal != "comma" if start == 0 else _SEVERAL_NAMES.search(lines[start - 1])
    ):
        return False
    cells = [line.strip() for line in lines[start:] if line.strip(' "') not in MISSING_MARKS]
    found = survey(from_texts([cell for cell in cells if not re.search(r"[;\t|]", cell)]))
    return 2 * found.count > len(cells) and (options.decimal != "point" or found.mark != ",")


def _widths(lines: list[str], sign: str) -> list[int]:
    """How many cells the sign makes of each row."""
    if not any(sign in line for line in lines):
        return [1]
    try:
        return [len(row) for row in csv.reader(lines, delimiter=sign, skipinitialspace=True)]
    except csv.Error:  # a huge cell, as when a wide line is split by another sign
        return [1]


def _table_start(lines: list[str], sign: str) -> int:
    """Where two rows first split into as many cells as the later ones do; past the end if they never do."""
    widths = _widths(lines, sign)
    width = mode(widths[len(widths) // 2 :])
    return next((i for i, (a, b) in enumerate(pairwise(widths)) if a == b == width > 1), len(lines))


def _likeliest(signs: list[str], lines: list[str]) -> str:
    import clevercsv  # slow to import

    # The later lines of the head are the table itself; titles above it have commas of their own.
    count = max(4, _SAMPLE_CHARACTERS // len(lines[-1] + "\n"))
    sample = "\n".join(lines[-count:])[: 20 * _SAMPLE_CHARACTERS]
    if sum(sign in sample for sign in [*_SIGNS, '"']) < 2:  # detection is slow, and has little to weigh
        sample = "\n".join(sample.split("\n")[-_PLAIN_SAMPLE_LINES:])
    try:
        dialect = clevercsv.Detector().detect(sample, delimiters=signs)
    except clevercsv.Error:
        dialect = None
    if dialect is None:
        raise InputError("cannot tell what separates the cells; give --delimiter")
    return str(dialect.delimiter) or _ONE_COLUMN
