"""Files of feature names."""

import csv
import re

from sparsefs_spark.data.storage import Location
from sparsefs_spark.errors import InputError, quoted

_ID = r'"?(?P<id>[0-9]{1,20})(?:\.0+)?"?'
_LAYOUTS = [
    rf"{_ID}\s+(?P<name>\S.*?)\s+(?:i|q|c|int|float)",  # XGBoost's feature map
    *(rf"{_ID} *{separator}\s*(?P<name>.*?){separator}*" for separator in "\t,;"),
    rf"{_ID}\s+(?P<name>\S.*)",
    *(rf"(?P<name>.+?)\s*{separator} *{_ID}{separator}*" for separator in "\t,;"),
]
_HEADING = re.compile(r'(?i)"?(feature[ _]?names?|names?|features?)"?|sep=.')


def read_names(file: Location) -> dict[int, str]:
    """Read one name a line (line 1 is id 1), two columns of id and name, or XGBoost's feature map."""
    lines = [line.strip() for line in re.split(r"\r\n|\r|\n", file.read_text().rstrip().rstrip("\x1a"))]
    filled = {number: line for number, line in enumerate(lines, 1) if line.strip(",;\t")}
    if not filled or "\0" in lines[0]:
        raise InputError(f"{file} holds no names, or is not UTF-8 text")
    for layout in map(re.compile, _LAYOUTS):
        matches = {number: layout.fullmatch(line) for number, line in filled.items()}
        hits = sum(map(bool, matches.values()))
        if hits and hits >= (len(filled) - 1 if layout.pattern == _LAYOUTS[0] else len(filled) / 2):
            return _from_columns(file, filled, matches)
    for number, line in enumerate(lines, 1):
        if number not in filled or (number == 1 and _HEADING.fullmatch(line)):
            what = f"{quoted(line)} may be a heading" if line else "the line is blank"
            raise InputError(f"{file}:{number}: {what}, which would shift every name; remove it, or write id,name")
    return {number: _unquoted(line) for number, line in filled.items()}


def _from_columns(file: Location, lines: dict[int, str], matches: dict[int, re.Match | None]) -> dict[int, str]:
    """Lines above the first pair are headings."""
    names: dict[int, str] = {}
    for number, match in matches.items():
        if match is None and names and not lines[number].startswith("#"):
            raise InputError(f"{file}:{number}: {quoted(lines[number])} is not an id and a name, as other lines are")
        if match and names.setdefault(int(match["id"]), name := _unquoted(match["name"])) != name:
            raise InputError(f"{file}:{number}: id {match['id']} has two names")
    return names


def _unquoted(name: str) -> str:
    """Undo the quotes that a spreadsheet adds."""
    return next(csv.reader([name]))[0] if re.fullmatch(r'"([^"]|"")+"', name) else name
