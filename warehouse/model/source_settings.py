"""Read the `source` of a fact, a dimension or a join from the model file."""

import re
from datetime import timedelta

from cubemine.warehouse.model import Source, model_error
from cubemine.warehouse.model.settings import Fields, Setting

_SHARED = ("date_format", "decimal", "ignore")
_FOR_FILES = ("sheet", "encoding", "delimiter", "totals")
_FOR_DATABASES = ("table", "query", "watermark", "lookback", "verify")
_WRITTEN_PASSWORD = re.compile(r"://[^/@:]*:(?!\$\{\w+\}@)[^@]+@|[?&]password=(?!\$\{\w+\})", re.IGNORECASE)


def parse_source(setting: Setting | None) -> Source:
    if setting is None:
        return Source()
    if not setting.is_mapping:
        return Source(paths=setting.texts())
    if "url" in setting.entries():
        return _database(setting)
    if "catalog" in setting.entries():
        return Source(catalog=setting.fields(required=["catalog"], optional=[])["catalog"].text())
    given = setting.fields(optional=["path", "url", *_FOR_FILES, *_SHARED])
    return Source(
        paths=given.texts("path"),
        sheet=given.text("sheet"),
        encoding=_encoding(given),
        delimiter=_delimiter(given),
        totals=given.choice("totals", ["skip", "keep"]),
        date_format=given.text("date_format"),
        decimal=given.choice("decimal", [".", ","]),
        ignore=given.texts("ignore"),
    )


def _encoding(given: Fields) -> str | None:
    if encoding := given.text("encoding"):
        try:
            "a".encode(encoding)
        except (LookupError, ValueError):
            raise model_error(encoding, f"{encoding!r} is no encoding. Name one like shift_jis.") from None
    return encoding


def _delimiter(given: Fields) -> str | None:
    delimiter = given.text("delimiter")
    if delimiter in ("tab", r"\t"):
        return "\t"
    if delimiter is not None and (len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n'):
        raise model_error(delimiter, f"`delimiter` cannot be {delimiter!r}. Give one character, or `tab`.")
    return delimiter


def _database(setting: Setting) -> Source:
    given = setting.fields(required=["url"], optional=[*_FOR_DATABASES, *_SHARED])
    if _WRITTEN_PASSWORD.search(given["url"].text()):
        raise given["url"].error(
            "This URL holds a password, and the model is stored in the warehouse. "
            "Put it in an environment variable and write ${NAME} in its place."
        )
    if ("table" in given) == ("query" in given):
        raise setting.error("A source with `url` needs either `table` or `query`.")
    for key in ("lookback", "verify"):
        if key in given and "watermark" not in given:
            raise given[key].error(f"`{key}` needs `watermark`: the column that grows with new rows.")
    return Source(
        url=given.text("url"),
        table=given.text("table"),
        query=given.text("query"),
        watermark=given.text("watermark"),
        lookback=_lookback(given["lookback"]) if "lookback" in given else None,
        counts_only=given.choice("verify", ["contents", "counts"]) == "counts",
        date_format=given.text("date_format"),
        decimal=given.choice("decimal", [".", ","]),
        ignore=given.texts("ignore"),
    )


def _lookback(setting: Setting) -> timedelta | int:
    return int(setting.text()) if re.fullmatch(r"[0-9]+", setting.text()) else setting.duration()
