"""The ways of writing a date: find the form of one value, and read a column by its forms in SQL.

A form is a strptime format in which `%1` and `%2` are the day and the month, in an order still to be decided.
A quarter, or a month that is named in another language than English, stands in its form as plain text, and
its number follows an `@`. A form that starts with `=` counts from an epoch.
"""

import re
from collections.abc import Collection, Iterable
from functools import cache

from cubemine.sql import literal

EARLIEST, LATEST = "TIMESTAMP '1000-01-01'", "TIMESTAMP '10000-01-01'"

_MONTHS = (
    "january jan januar jänner janvier janv enero ene gennaio gen janeiro januari",
    "february feb februar février fevrier févr fevr fév febrero febbraio fevereiro fev februari",
    "march mar märz maerz mär mrz mars marzo março maart mrt",
    "april apr avril avr abril abr aprile",
    "may mai mayo maggio mag maio mei maj",
    "june jun juni juin junio giugno giu junho",
    "july jul juli juillet juil julio luglio lug julho",
    "august aug août aout agosto ago augustus augusti",
    "september sep sept septembre septiembre settembre set setembro",
    "october oct oktober okt octobre octubre ottobre ott outubro out",
    "november nov novembre noviembre novembro",
    "december dec dezember dez décembre decembre déc diciembre dic dicembre dezembro",
)
_MONTH_OF = {name: number for number, names in enumerate(_MONTHS, 1) for name in names.split()}
_ENGLISH = {names.split()[0]: "%B" for names in _MONTHS} | {names[:3]: "%b" for names in _MONTHS}

_CLOCK = re.compile(
    r"(?P<day>.*?\d)(?P<gap>T|,? +(?:at |- )?)\d\d?:\d\d(?P<seconds>:\d\d(?P<fraction>[.,]\d{1,9})?)?"
    r"(?P<half> ?[AaPp][Mm])?(?:(?P<utc> ?(?:Z|UTC|GMT))|(?P<offset> ?(?:UTC|GMT)?)[+-]\d\d(?::?\d\d)?)?",
    re.ASCII,
)
_WEEKDAY = re.compile(r"(mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(day)?(,? +)", re.IGNORECASE)
_PIECES = {
    "Y": r"\d{4}",
    "y": r"\d\d",
    **dict.fromkeys("md12V", r"\d\d?"),
    "G": r"\d{4}",
    "N": r"(?P<name>[^\W\d_]{3,10})",
    "Q": r"(?P<quarter>[1-4])",
}
# In a shape, %N is a month's name and %Q a quarter. `~` is a separator, and `^` the end of an ordinal number.
_SHAPES = {
    "day": (
        "%Y~%m~%d", "%1~%2~%Y", "%1~%2~%y", "%d^~%N~%Y", "%d^~%N~%y", "%N~%d^~%Y", "%N~%d^~%y", "%Y~%N~%d",
        "%d%N%Y", "%d%N%y", "%Y(年)%m(月)%d(日)", r"%1~%2~%Y(\.)", r"%Y~%m~%d(\.)",
    ),
    "week": ("%G([- ]?W)%V",),
    "month": ("%Y~%m", "%m~%Y", "%N~%Y", "%N~%y", "%Y~%N", "%N%Y", "%N%y", "%Y( ?M)%m", "%Y(年)%m(月)"),
    "quarter": (
        "%Y([-/ ]?(?:Q|Qtr ?|Quarter ))%Q", "((?:Q|Qtr ?|Quarter ))%Q~%Y", "(Q)%Q~%y", "(Q)%Q%Y",
        "%Q(Q[-/ ]?)%Y", "%Q(Q[-/ ]?)%y",
    ),
}  # fmt: skip
_TOKEN = re.compile(r"%.|[~^]|\((?:[^()]|\([^()]*\))*\)")
_BETWEEN = {"~": r"( de |[-/.,] ?|\.[-,] ?| '?|')", "^": "(st|nd|rd|th|er|)"}

_SERIAL = r"[2-5]\d{4}(?:[.,]\d+)?"
_COUNTS = {
    "=excel": (_SERIAL, "TIMESTAMP '1899-12-30' + to_seconds(round(86400 * {number}))"),
    "=unix": (r"1\d{9}(?:\.\d+)?", "TIMESTAMP '1970-01-01' + to_seconds({number})"),
    "=unix_ms": (r"1\d{12}", "TIMESTAMP '1970-01-01' + to_milliseconds({number})"),
}
_RUN_TOGETHER = {
    r"(?:19|20)\d\d[01]\d[0-3]\d": ("day", "%Y%m%d"),
    r"(?:19|20)\d\d[01]\d[0-3]\d{7}": ("day", "%Y%m%d%H%M%S"),
    r"(?:19|20)\d\d[01]\d": ("month", "%Y%m"),
    r"(?:19|20)\d\d": ("year", "%Y"),
}
_ORDERS = {"dmy": ("%d", "%m"), "mdy": ("%m", "%d"), "": ("%d", "%m")}
_ISO = re.compile(r"%Y-%m-%d(?:[T ]%H:%M(?::%S(?:\.%f)?)?)?")
_UTC = ("Z", "UTC", "GMT")


def form_of(text: str, *, numbers_too: bool) -> tuple[str, str] | None:
    """A value's grain and its form, if it looks like a date. Whether that date exists is left to SQL."""
    if len(text) > 60 or "%" in text or "@" in text:
        return None
    if numbers_too:
        counted = {pattern: ("day", form) for form, (pattern, _) in _COUNTS.items()}
        for pattern, found in (counted | _RUN_TOGETHER).items():
            if re.fullmatch(pattern, text, re.ASCII):
                return found
    if text.isdecimal():
        return None
    lead = clock = ""
    if weekday := _WEEKDAY.match(text):
        lead, text = ("%A" if weekday[2] else "%a") + weekday[3], text[weekday.end() :]
    if timed := _CLOCK.fullmatch(text):
        text, clock = timed["day"], _clock_form(timed)
    for grain, shapes in _SHAPES.items():
        for shape in shapes:
            if day := _day_form(shape, text):
                return grain, lead + day[0] + clock + day[1]
    return None


def _clock_form(clock: re.Match[str]) -> str:
    form = clock["gap"] + ("%I:%M" if clock["half"] else "%H:%M") + (":%S" if clock["seconds"] else "")
    if fraction := clock["fraction"]:
        form += fraction[0] + ("%f" if len(fraction) <= 7 else "%n")
    if clock["half"]:
        form += clock["half"][:-2] + "%p"
    return form + (clock["utc"] or "") + ("" if clock["offset"] is None else clock["offset"] + "%z")


@cache
def _compiled(shape: str) -> tuple[list[str], re.Pattern[str]]:
    """A shape's tokens, and a pattern with a group for each."""
    tokens = _TOKEN.findall(shape)
    pieces = [_PIECES[token[1]] if token[0] == "%" else _BETWEEN.get(token, token) for token in tokens]
    return tokens, re.compile(
        "".join(f"(?P<t{at}>{piece})" for at, piece in enumerate(pieces)), re.IGNORECASE
    )


def _day_form(shape: str, text: str) -> tuple[str, str] | None:
    """The format of a text that has this shape, and the `@` that ends its form."""
    tokens, pattern = _compiled(shape)
    if not (found := pattern.fullmatch(text)):
        return None
    written = {token: token for token in tokens if token[0] == "%"}
    month = 0
    if name := found.groupdict().get("name"):
        if name.lower() not in _MONTH_OF:
            return None
        written["%N"] = _ENGLISH.get(name.lower(), name)
        month = 0 if name.lower() in _ENGLISH else _MONTH_OF[name.lower()]
    if quarter := found.groupdict().get("quarter"):
        written["%Q"], month = quarter, 3 * int(quarter) - 2
    form = "".join(written.get(token) or found[f"t{at}"] for at, token in enumerate(tokens))
    return form, f"@{month}" if month else ""


def in_order(forms: Iterable[str], order: str) -> list[str]:
    first, second = _ORDERS[order]
    return [form.replace("%1", first).replace("%2", second) for form in forms]


def are_iso(forms: Collection[str]) -> bool:
    return all(_ISO.fullmatch(form) for form in forms)


def date_reading(forms: Collection[str], text: str, time_zone: str | None, *, checked: bool = True) -> str:
    """SQL for the local time that a text spells in one of these forms, or null.

    Unless `checked`, it lets through `infinity` and years of under four digits.
    """
    groups: dict[tuple[str, str], list[str]] = {}
    # %Y would take 24 for the year 24, so two-digit years are tried first.
    for form in sorted(forms, key=lambda form: "%y" not in form):
        if form not in _COUNTS:
            form, _, month = form.partition("@")
            groups.setdefault((_zone_of(form), month), []).append(form)
    readings = [_parsed(formats, text, zone, month, time_zone) for (zone, month), formats in groups.items()]
    readings += [_counted(form, text, time_zone) for form in forms if form in _COUNTS]
    moment = f"coalesce({', '.join(readings)})" if readings else "CAST(NULL AS TIMESTAMP)"
    return f"CASE WHEN {moment} BETWEEN {EARLIEST} AND {LATEST} THEN {moment} END" if checked else moment


def _zone_of(form: str) -> str:
    if "%z" in form or "%Z" in form:
        return "stated"
    return "UTC" if form.endswith(_UTC) else ""


def _parsed(formats: list[str], text: str, zone: str, month: str, time_zone: str | None) -> str:
    if zone == "stated" and not time_zone and all(form.endswith("%z") for form in formats):
        # With no zone to convert to, a time stays on the clock that it was written by.
        formats, zone = [form.removesuffix("%z").rstrip() for form in formats], ""
        text = rf"regexp_replace({text}, ' ?[+-]\d\d(:?\d\d)?$', '')"
    if month:
        formats, text = [f"{form}@%m" for form in formats], f"{text} || '@{month}'"
    parsed = f"try_strptime({text}, [{', '.join(map(literal, formats))}])"
    if zone == "stated":
        parsed = f"timezone({literal(time_zone or 'UTC')}, CAST({parsed} AS TIMESTAMPTZ))"
    else:
        parsed = _local(f"CAST({parsed} AS TIMESTAMP)", time_zone if zone else None)
    return parsed


def _counted(form: str, text: str, time_zone: str | None) -> str:
    pattern, moment = _COUNTS[form]
    moment = moment.format(number=f"TRY_CAST(replace({text}, ',', '.') AS DOUBLE)")
    local = _local(moment, None if form == "=excel" else time_zone)
    return f"CASE WHEN regexp_full_match({text}, {literal(pattern)}) THEN {local} END"


def _local(utc: str, time_zone: str | None) -> str:
    return f"timezone({literal(time_zone)}, timezone('UTC', {utc}))" if time_zone else utc
