"""Answers, and the forms that they take: text, HTML, JSON, CSV, workbooks, Arrow and DataFrames."""

from cubemine.cubes.results.data import csv_rows, json_value
from cubemine.cubes.results.notebook import html_paragraphs, html_table
from cubemine.cubes.results.result import PREVIEW_ROWS, FetchedResult, Result, TableResult
from cubemine.cubes.results.rows import Rows
from cubemine.cubes.results.text import formatted, shown, shown_rows, text_table

__all__ = [
    "PREVIEW_ROWS",
    "FetchedResult",
    "Result",
    "Rows",
    "TableResult",
    "csv_rows",
    "formatted",
    "html_paragraphs",
    "html_table",
    "json_value",
    "shown",
    "shown_rows",
    "text_table",
]
