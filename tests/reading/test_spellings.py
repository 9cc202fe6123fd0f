"""Numbers and dates are written in each spelling, and must read back as they were."""

import json
import random
from dataclasses import asdict
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from cubemine import LoadError, ModelError
from cubemine.sql import Engine, literal
from cubemine.warehouse.etl.rows.exact import Size
from cubemine.warehouse.model import Source
from cubemine.warehouse.spelling import Column, Spelling, as_id, decide, reading
from cubemine.warehouse.spelling.habits import Habits


@pytest.fixture(scope="module")
def engine():
    with Engine.in_memory() as engine:
        yield engine


def spelled(engine, files, kinds, *, delimiter=";", remembered=(), typed=(), **settings):
    rows = [(file, line, text) for file, texts in enumerate(files) for line, text in enumerate(texts, 2)]
    values = ", ".join(f"({file}, {line}, {literal(text)}::TEXT)" for file, line, text in rows)
    engine.keep("cells", f"SELECT * FROM (VALUES {values}) AS cells(file, line, text)")
    names = {file: f"{file}.csv" for file in range(len(files))}
    habits = dict.fromkeys(names, str(Habits(delimiter)))
    column = Column("Value", "SELECT * FROM cells", names, typed, Source(**settings), habits)
    found = decide(engine, column, kinds, remembered)
    return {file: Spelling(**json.loads(json.dumps(asdict(each)))) for file, each in found.items()}


def read(engine, files, kind, zone=None, **options):
    values = []
    for file, spelling in sorted(spelled(engine, files, (kind,), **options).items()):
        sql_type = Size(spelling.digits, spelling.scale).tight_type()
        sql = reading(spelling, "text", sql_type, zone)
        values += engine.column(f"SELECT {sql} FROM cells WHERE file = {file} ORDER BY line")
    return values


def grouped(number, thousands, mark):
    return f"{abs(number):,f}".translate({ord(","): thousands, ord("."): mark})


SIGNS = {
    "minus": ("{}", "-{}"),
    "plus": ("+{}", "\u2212{}"),
    "brackets": ("{}", "({})"),
    "trailing": ("{}", "{}-"),
    "dollar": ("${}", "-${}"),
    "dollar first": ("$ {}", "$-{}"),
    "accounting": ("$ {}", "$ ({})"),
    "bracketed dollar": ("${}", "(${})"),
    "euro": ("{}\u00a0€", "-{} €"),
    "code": ("EUR {}", "{}- EUR"),
    "rupee": ("Rs.{}", "-Rs. {}"),
}
MARKS = [("", "."), (",", "."), ("'", "."), ("", ","), (".", ","), (" ", ","), ("\u202f", ",")]


@pytest.mark.parametrize("seed", range(22))
def test_numbers_read_back(engine, seed):
    rng = random.Random(seed)
    positive, negative = list(SIGNS.values())[seed % len(SIGNS)]
    thousands, mark = MARKS[seed % len(MARKS)]
    numbers = [
        Decimal(rng.randint(-(10 ** rng.randint(1, 14)), 10 ** rng.randint(1, 14))).scaleb(-rng.randint(0, 6))
        for _ in range(40)
    ]
    texts = [(negative if each < 0 else positive).format(grouped(each, thousands, mark)) for each in numbers]
    assert read(engine, [texts], "number") == numbers


@pytest.mark.parametrize("seed", range(6))
def test_exponents_and_percentages_are_never_rounded(engine, seed):
    rng = random.Random(seed)
    mark = ".,"[seed % 2]
    numbers = [Decimal(rng.randint(-99999, 99999)).scaleb(rng.randint(-12, 6)) for _ in range(30)]
    forms = [lambda n: f"{n:e}", lambda n: f"{n.scaleb(-4):f}E+04", "{:f}".format]
    texts = [rng.choice(forms)(number).replace(".", mark) for number in numbers]
    percentages = [f"{number * 100:f}%".replace(".", mark) for number in numbers]
    assert read(engine, [texts, percentages], "number") == numbers * 2


def test_a_plain_number_among_percentages_is_refused(engine):
    with pytest.raises(LoadError, match=r"0\.csv, line 4.*'5' among percentages"):
        read(engine, [["10%", "0", "5"]], "number")
    assert read(engine, [["(20%)", "0", "0.0", None]], "number") == [Decimal("-0.2"), 0, 0, None]


def test_long_numbers_keep_every_digit(engine):
    texts = [
        "0.000000000000120",
        "1,000,000,000,000.10",
        "0.10203040506070809",
        "1.5e-20",
        "EUR 10,203,040,506",
    ]
    expected = [Decimal(text.replace(",", "").removeprefix("EUR ")) for text in texts]
    assert read(engine, [texts], "number") == expected


def test_odd_numbers(engine):
    texts = ["$ -", "12,34,567.5", ".5", "5.", "(0.2)", "007", None]
    assert read(engine, [texts], "number") == [0, 1234567.5, 0.5, 5, Decimal("-0.2"), 7, None]


def test_what_is_no_number_reads_as_null(engine):
    junk = ["NA", "nan", "inf", "1_000", "0x1F", "1.2.3", "12,34.5", "--5", "(5", "5 kg", "1 2", "-", "-(5)"]
    assert read(engine, [["1.5", *junk]], "number") == [1.5] + [None] * len(junk)


def test_a_clean_column_is_read_by_a_plain_cast(engine):
    for texts, kind in ((["1.5", "-20"], "number"), (["2024-01-02", "2024-01-03 10:00:00"], "date")):
        assert reading(spelled(engine, [texts], (kind,))[0], "x", "TIMESTAMP", None).startswith(
            "TRY_CAST(x AS"
        )


def test_a_late_value_decides_the_whole_column(engine):
    assert read(engine, [["1.234"] * 2500 + ["1.234,5"]], "number")[0] == 1234
    assert read(engine, [["01/02/2024"] * 2500 + ["13/02/2024"]], "date")[0] == datetime(2024, 2, 1)
    assert read(engine, [["2024-01-02"] * 2500 + ["3 Feb 2024"]], "date")[-1] == datetime(2024, 2, 3)


def test_an_ambiguous_mark(engine):
    files = [["7", "1.234"]]
    with pytest.raises(LoadError, match=r"0\.csv, line 3.*'1\.234'.*`decimal`"):
        read(engine, files, "number")
    assert read(engine, files, "number", decimal=",") == [7, 1234]
    assert read(engine, files, "number", delimiter=",") == [7, Decimal("1.234")]
    assert read(engine, [["1,234"]], "number", delimiter=",") == [1234]
    assert read(engine, files, "number", decimal=",", typed=[0]) == [7, Decimal("1.234")]
    assert read(engine, [*files, ["2,5"]], "number") == [7, 1234, 2.5]
    with pytest.raises(LoadError, match="`decimal`"):
        read(engine, [*files, ["2,5"], ["2.5"]], "number")


def test_only_files_with_the_same_delimiter_settle_a_mark(engine):
    earlier = spelled(engine, [["2,5"]], ("number",)).values()
    assert read(engine, [["1.234"]], "number", remembered=earlier) == [1234]
    assert read(engine, [["1.234"]], "number", remembered=earlier, delimiter=",") == [Decimal("1.234")]


@pytest.mark.parametrize(
    "texts", [["$5", "€6"], ["R$ 5", "$6"], ["5 zł", "6 €"], ["5 kr", "£6"], ["$5", "6 USD"]]
)
def test_two_currencies_are_not_added_up(engine, texts):
    with pytest.raises(LoadError, match=r"mixes .+ and "):
        read(engine, [texts], "number")


def test_signs_of_one_currency_agree(engine):
    assert read(engine, [["5 €", "EUR 6"], ["Fr. 1", "CHF 2"]], "number") == [5, 6, 1, 2]
    files = [["$5"], ["USD 6"], ["US$7"], ["C$8"], ["9 CAD"], ["1"]]
    units = [each.unit for each in spelled(engine, files, ("number",)).values()]
    assert units == ["USD"] * 3 + ["CAD"] * 2 + [""]


DAYS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y"),
    *("%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%y", "%d-%b-%Y", "%d %B %Y", "%B %d, %Y", "%b %d %Y"),
    *("%A, %B %d, %Y", "%a %d %b %Y", "%d%b%Y", "%Y年%m月%d日", "%d. %m. %Y"),
]
CLOCKS = [" %H:%M:%S", "T%H:%M:%S", " %H:%M:%S.%f", " %I:%M:%S %p", ", %H:%M:%S", "T%H:%M:%S.%f0"]


def moments(seed, count=60):
    rng = random.Random(seed)
    return [datetime(2021, 1, 1) + timedelta(seconds=rng.randrange(10**8)) for _ in range(count)]


def midnight(moment):
    return moment.replace(hour=0, minute=0, second=0)


@pytest.mark.parametrize("form", DAYS)
def test_dates_read_back(engine, form):
    written = moments(form)
    assert read(engine, [[each.strftime(form) for each in written]], "date") == list(map(midnight, written))


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("day", ["%Y-%m-%d", "%m/%d/%y"])
def test_times_read_back(engine, day, clock):
    written = moments(day + clock)
    assert read(engine, [[each.strftime(day + clock) for each in written]], "date") == written


GERMAN = "Januar Februar März April Mai Juni Juli August September Oktober November Dezember".split()  # noqa: SIM905
WRITERS = {
    "unpadded": lambda d: f"{d.month}/{d.day}/{d.year}",
    "two separators": lambda d: f"{d:%m-%d-%Y}" if d.day <= 12 else f"{d.month}/{d.day}/{d.year}",
    "excel": lambda d: str((d - datetime(1899, 12, 30)).days),
    "german": lambda d: f"{d.day}. {GERMAN[d.month - 1]} {d.year}",
    "ordinal": lambda d: f"{d:%b}. {d.day}{ {1: 'st', 2: 'nd', 3: 'rd'}.get(d.day % 20, 'th') }, {d.year}",
    "capitals": lambda d: f"{d:%d-%b-%Y}".upper().replace("SEP", "SEPT"),
    "unix": lambda d: str(int(midnight(d).replace(tzinfo=UTC).timestamp())),
}


@pytest.mark.parametrize("name", WRITERS)
def test_other_dates_read_back(engine, name):
    written = moments(name, 150)
    assert read(engine, [list(map(WRITERS[name], written))], "date") == list(map(midnight, written))


def test_periods_read_as_their_first_day(engine):
    april = ["2024-04", "04/2024", "Apr-24", "April 2024", "2024M04", "202404", "2024 Apr", "avril 2024"]
    second_quarter = ["2024 Q2", "2024-Q2", "2024q2", "Q2 2024", "Q2-24", "2Q24"]
    for texts in (april, second_quarter, ["2024-W14"]):
        assert read(engine, [texts], "date") == [datetime(2024, 4, 1)] * len(texts)
    assert read(engine, [["2023", "2024"]], "date") == [datetime(2023, 1, 1), datetime(2024, 1, 1)]


def test_excel_times(engine):
    assert read(engine, [["45292.75", "45292,3333333333"]], "date") == [
        datetime(2024, 1, 1, 18),
        datetime(2024, 1, 1, 8),
    ]


def test_what_is_no_date_reads_as_null(engine):
    junk = [
        "2024-02-30",
        "2024-03",
        "2024",
        "infinity",
        "202-01-02",
        "soon",
        "2024-01-02 25:00",
        "7",
    ]
    good = [f"2024-01-{day}" for day in range(10, 25)]
    assert read(engine, [good + junk], "date")[len(good) :] == [None] * len(junk)


@pytest.mark.parametrize("seed", range(3))
def test_zoned_times_go_to_the_calendar_zone(engine, seed):
    rng = random.Random(seed)
    zones = [UTC, timezone(timedelta(hours=-5)), timezone(timedelta(hours=5, minutes=30))]
    written = [each.replace(tzinfo=rng.choice(zones)) for each in moments(seed)]
    texts = [
        each.isoformat(rng.choice("T ")).replace("+00:00", rng.choice(["Z", " UTC"])) for each in written
    ]
    local = [each.astimezone(ZoneInfo("Europe/Amsterdam")).replace(tzinfo=None) for each in written]
    unzoned = datetime(2024, 3, 31, 23, 15)
    assert read(engine, [[*texts, str(unzoned)]], "date", "Europe/Amsterdam") == [*local, unzoned]
    assert read(engine, [texts], "date") == [each.replace(tzinfo=None) for each in written]


def test_an_ambiguous_order(engine):
    files = [["01/01/2024", "01/02/2024"]]
    with pytest.raises(LoadError, match=r"0\.csv, line 3.*'01/02/2024'.*`date_format` to '%d/%m/%Y'"):
        read(engine, files, "date")
    for setting in ("%d/%m/%Y", "DD/MM/YYYY", "%d.%m.%y"):
        assert read(engine, files, "date", date_format=setting)[1] == datetime(2024, 2, 1)
    assert read(engine, [*files, ["01/13/2024"]], "date")[1] == datetime(2024, 1, 2)
    earlier = spelled(engine, [["13/01/2024"]], ("date",)).values()
    assert read(engine, files, "date", remembered=earlier)[1] == datetime(2024, 2, 1)
    assert read(engine, [["03/03/2024"]], "date") == [datetime(2024, 3, 3)]
    for others in ([["13/01/2024"], ["01/13/2024"]], [["13.01.2024"]]):
        with pytest.raises(LoadError, match="date_format"):
            read(engine, files + others, "date")


def test_date_format_is_obeyed(engine):
    texts = ["02/01/2024 10:30", "01/13/2024", "2024-01-05"]
    assert read(engine, [texts], "date", date_format="%d/%m/%Y") == [
        datetime(2024, 1, 2, 10, 30),
        None,
        datetime(2024, 1, 5),
    ]
    assert read(engine, [["2024-02-01", "2024-01-13"]], "date", date_format="%Y-%d-%m") == [
        datetime(2024, 1, 2),
        None,
    ]
    assert read(engine, [["20012024"]], "date", date_format="%d%m%Y") == [datetime(2024, 1, 20)]
    with pytest.raises(ModelError, match="`date_format` cannot be"):
        read(engine, [texts], "date", date_format="day first")


def test_years_that_come_first_are_not_taken_for_days(engine):
    texts = [f"24-03-{day:02}" for day in range(1, 29)]
    with pytest.raises(LoadError, match="'%y-%m-%d'"):
        read(engine, [texts], "date")
    assert read(engine, [texts], "date", date_format="%y-%m-%d")[14] == datetime(2024, 3, 15)


def test_the_kind_is_what_most_values_fit(engine):
    def kind(*texts):
        return [each.kind for each in spelled(engine, [texts], ("number", "date", "text")).values()]

    assert kind("1", "2,5", "x") == kind("45000", "20240101") == ["number"]
    assert kind("13.01.2024", "14.01.2024", "x") == ["date"]
    assert kind("a", "b", "1") == kind("12", "012") == ["text"]
    assert kind(None, None) == []


def test_ids(engine):
    written = ["18287.0", "18287,0", "18287", "012", "12", "12E3", "1.05", "1.50", "A.0"]
    ids = [engine.value(f"SELECT {as_id(literal(text))}") for text in written]
    assert ids == ["18287"] * 3 + written[3:]
