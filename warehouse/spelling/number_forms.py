"""The ways of writing a number, as patterns, and the SQL that reads each without rounding."""

from cubemine.sql import literal
from cubemine.warehouse.spelling.spelling import Spelling
from cubemine.warehouse.spelling.units import CURRENCY

_SPACES = r" \x{a0}\x{202f}\x{2009}"
_APOSTROPHES = r"'\x{2019}"
_GAP = f"[{_SPACES}]*"
_MINUS = r"\-\x{2212}\x{2013}"
_EXPONENT = r"[eE][+-]?[0-2]?\d?\d"


def bare(mark: str) -> str:
    return rf"[+-]?(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)"


def any_number(mark: str) -> str:
    """Thousands marks, one sign (before, after or as brackets), and a currency or a percent sign."""
    group = "," if mark == "." else "."
    grouped = [rf"[1-9]\d{{0,2}}(?:[{each}]\d{{3}})+" for each in (group, _SPACES, _APOSTROPHES)]
    lakhs = [r"[1-9]\d?(?:,\d\d)+,\d{3}"] if mark == "." else []
    whole = "|".join([r"\d+", *grouped, *lakhs])
    digits = rf"(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)"
    before, after = f"(?:{CURRENCY}{_GAP})", f"(?:{_GAP}(?:{CURRENCY}|%))"
    amount = f"(?:{before}{digits}|{digits}{after}?)"
    sign = f"[+{_MINUS}]{_GAP}"
    forms = [
        f"(?:{sign})?{amount}",
        f"{before}{sign}{digits}",
        f"{amount}{_GAP}[{_MINUS}]",
        f"{digits}[{_MINUS}]{after}",
        rf"\({_GAP}{amount}{_GAP}\)",
        rf"{before}\({_GAP}{digits}{_GAP}\)",
        rf"\({digits}\){after}",
        f"{before}[{_MINUS}]|[{_MINUS}]{_GAP}{CURRENCY}",  # Accountants write zero as a dash.
        bare(mark) + _EXPONENT,
    ]
    return "|".join(forms)


def matches(text: str, pattern: str) -> str:
    return f"regexp_full_match({text}, {literal(pattern)})"


def has_exponent(text: str) -> str:
    return rf"regexp_matches({text}, '[\d.,]{_EXPONENT}$')"


def unsigned(text: str, mark: str, *, exponent: bool, percent: bool) -> str:
    """SQL for a number's size as bare digits around a point."""
    run = rf"(?:\d|(?:^|\PL)[{mark}]\d)[\d.,{_SPACES}{_APOSTROPHES}]*"
    digits = f"regexp_replace(regexp_extract({text}, {literal(run)}), '[^0-9{mark}]', '', 'g')"
    digits = f"'0' || replace({digits}, ',', '.')"
    shifts = []
    if exponent:
        shifts.append(
            rf"coalesce(TRY_CAST(regexp_extract({text}, '[eE]([+-]?\d{{1,3}})$', 1) AS INTEGER), 0)"
        )
    if percent:
        shifts.append(f"CASE WHEN contains({text}, '%') THEN -2 ELSE 0 END")
    return _shifted(digits, " + ".join(shifts)) if shifts else digits


def _shifted(digits: str, places: str) -> str:
    """DuckDB's own cast of an exponent to a decimal drops digits, so the point is moved in the text."""
    # With a dot, `n.places` would be looked for in a source's column named n.
    text, shift = "n['digits']", "n['places']"
    padded = f"repeat('0', greatest(-{shift}, 0)) || replace({text}, '.', '') || repeat('0', abs({shift}))"
    point = f"strlen(split_part({text}, '.', 1)) + greatest({shift}, 0)"
    moved = f"left({padded}, {point}) || '.' || rtrim(substr({padded}, {point} + 1), '0')"
    return f"list_transform([{{'digits': {digits}, 'places': {places}}}], lambda n: {moved})[1]"


def number_reading(spelling: Spelling, text: str, sql_type: str) -> str:
    mark = spelling.convention or "."
    pointed = text if mark == "." else f"replace({text}, ',', '.')"
    cast = f"TRY_CAST({pointed} AS {sql_type})"
    if spelling.clean:
        return cast
    extras = spelling.pattern.split()
    size = unsigned(text, mark, exponent="exponent" in extras, percent="percent" in extras)
    # The dash in 12,- stands for no cents.
    negative = literal(rf"(?:^|[^eE.,]|\D\.)[({_MINUS}]")
    signed = f"CASE WHEN regexp_matches({text}, {negative}) THEN '-' ELSE '' END || {size}"
    return (
        f"CASE WHEN {matches(text, bare(mark))} THEN {cast} "
        f"WHEN {matches(text, any_number(mark))} THEN TRY_CAST({signed} AS {sql_type}) END"
    )
