"""Decide how each file writes a column of numbers, and how many digits they need."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from cubemine.sql import Engine, listed, literal, steps
from cubemine.sql.errors import LoadError
from cubemine.warehouse.spelling import number_forms as forms
from cubemine.warehouse.spelling.habits import unanimous
from cubemine.warehouse.spelling.spelling import Column, Spelling
from cubemine.warehouse.spelling.units import CURRENCY, PERCENT, currencies, unit_of

_SQL = steps("spelling")
_MARKS = ".,"


@dataclass(frozen=True)
class _Fit:
    """How a file's values fare under one decimal mark."""

    values: int = 0
    digits: int = 0
    scale: int = 0
    clean: bool = False
    extras: str = ""
    signs: Sequence[str] = ()
    """Of currencies."""
    has_plain: bool = False
    """Whether a number other than zero has no percent sign."""


@dataclass(frozen=True)
class _File:
    values: int
    fits: dict[str, _Fit]
    has_marks: bool
    has_codes: bool
    """Whether a value such as 012 would lose something as a number."""

    @property
    def evident_mark(self) -> str:
        most = max(fit.values for fit in self.fits.values())
        return unanimous(mark for mark, fit in self.fits.items() if fit.values == most and self.has_marks)


class NumberCensus:
    def __init__(self, engine: Engine, column: Column, *, few_values: bool) -> None:
        self._engine = engine
        self._column = column
        self._files: dict[int, _File] = {}
        self._count_bare(few_values)
        if rest := [file for file in column.files if file not in self._files]:
            self._count_any(rest)

    @property
    def share(self) -> float:
        """Of the values, those that are numbers."""
        fitting = sum(max(fit.values for fit in file.fits.values()) for file in self._files.values())
        return fitting / max(1, sum(file.values for file in self._files.values()))

    @property
    def has_codes(self) -> bool:
        return any(file.has_codes for file in self._files.values())

    def _count_bare(self, few_values: bool) -> None:
        """Most files hold only bare numbers with a point, which one cheap pass shows."""
        step = _SQL["bare_numbers"].fill(
            distinct="DISTINCT" * few_values,
            rows=self._column.rows,
            fits=forms.matches("text", forms.bare(".")),
        )
        for file, values, fitting, digits, scale, has_point, has_codes in self._column.counted(
            self._engine, step
        ):
            could_be_thousands = has_point and scale == 3 and digits <= 4
            if fitting == values and not could_be_thousands:
                fits = {".": _Fit(values, digits, scale, clean=True)}
                fits[","] = _Fit() if has_point else fits["."]
                self._files[file] = _File(values, fits, has_point, has_codes)

    def _count_any(self, files: list[int]) -> None:
        found: dict[int, dict[str, _Fit]] = {}
        has_exponent = forms.has_exponent("text")
        shapes = _SQL["number_shapes"].fill(
            rows=self._column.rows, files=listed(files), has_exponent=has_exponent
        )
        self._engine.keep("number_shapes", shapes)
        for mark in _MARKS:
            step = _SQL["any_numbers"].fill(
                fits=forms.matches("text", forms.any_number(mark)),
                bare=forms.matches("text", forms.bare(mark)),
                size=forms.unsigned("text", mark, exponent=True, percent=True),
                has_exponent=has_exponent,
                currency=literal(CURRENCY),
            )
            for file, values, has_marks, has_codes, *fit in self._engine.rows(step):
                found.setdefault(file, {})[mark] = _Fit(*fit)
                known = self._files.get(file)
                has_marks = has_marks or bool(known and known.has_marks)
                self._files[file] = _File(values, found[file], has_marks, has_codes)
        self._engine.run("DROP TABLE number_shapes")

    def spellings(self, remembered: Collection[Spelling]) -> dict[int, Spelling]:
        column = self._column
        marks = {number: self._own_mark(number, file) for number, file in self._files.items()}
        known = {(each.delimiter, each.convention) for each in remembered}
        known |= {(column.delimiter_of(file), mark) for file, mark in marks.items()}
        found = dict.fromkeys(column.files, Spelling("number", clean=True))
        for number, file in self._files.items():
            mark = marks[number] or (self._settled_mark(number, known) if file.has_marks else "")
            fit = file.fits[mark or "."]
            self._check_units(number, fit)
            delimiter = column.delimiter_of(number) if mark else None
            unit = PERCENT if "percent" in fit.extras else unit_of(min(fit.signs, default=""))
            found[number] = Spelling(
                "number", fit.extras, fit.digits, fit.scale, fit.clean, mark, delimiter, unit
            )
        return found

    def _own_mark(self, number: int, file: _File) -> str:
        if not file.has_marks:
            return ""
        if number in self._column.typed_files:
            return "."
        return self._column.source.decimal or file.evident_mark

    def _settled_mark(self, file: int, known: Collection[tuple[str | None, str]]) -> str:
        """For a file in which every mark could be either: its other columns, its likes, or its delimiter."""
        habits = self._column.habits_of(file)
        likes = [mark for delimiter, mark in known if delimiter == habits.delimiter and mark]
        if (
            mark := habits.decimal
            or unanimous(likes)
            or ("." if habits.delimiter == "," and not likes else "")
        ):
            return mark
        line, text = self._engine.row(
            _SQL["first_where"].fill(
                rows=self._column.rows, file=file, condition=r"regexp_matches(text, '\d[.,]\d')"
            )
        )
        raise LoadError(
            f"{self._column.files[file]}, line {line}: column {self._column.name!r} has {text!r}, and "
            "nothing tells whether that mark sets off decimals or thousands. "
            "Export plain numbers with commas between the columns, "
            "or in a model, set the source's `decimal` to '.' or ','."
        )

    def _check_units(self, file: int, fit: _Fit) -> None:
        if len(mixed := currencies(fit.signs)) > 1:
            raise LoadError(
                f"{self._column.files[file]}: column {self._column.name!r} mixes "
                f"{' and '.join(mixed)}, which cannot be added up. "
                "Export it in one currency, or convert it under `columns`."
            )
        if fit.has_plain and "percent" in fit.extras:
            plain = "NOT contains(text, '%') AND regexp_matches(text, '[1-9]')"
            line, text = self._engine.row(
                _SQL["first_where"].fill(rows=self._column.rows, file=file, condition=plain)
            )
            raise _among_percentages(self._column, file, line, text, "percentages")


def refuse_plain_numbers(engine: Engine, column: Column, percent_file: str) -> None:
    """No file of `column` has a percent sign, but another file has."""
    step = _SQL["plain_number"].fill(
        rows=column.rows,
        typed=listed([0, *column.typed_files]),
        fits=" OR ".join(forms.matches("text", forms.any_number(mark)) for mark in _MARKS),
    )
    for file, line, text in engine.rows(step):
        raise _among_percentages(column, file, line, text, f"the percentages of {percent_file}")


def _among_percentages(column: Column, file: int, line: int, text: str, others: str) -> LoadError:
    return LoadError(
        f"{column.files[file]}, line {line}: column {column.name!r} has {text!r} among {others}, "
        "and nothing tells whether it is one too. Write % on every value, or on none."
    )
