"""Whatever is wrong with a file, it is read or refused with a message of ours."""

import gzip
import io
import lzma
import random
import zipfile

import pandas as pd
import pytest
from mutation import Crashes, mutated, tries

import cubemine
from cubemine.warehouse.model import Source
from cubemine.warehouse.sources.readers import read_file

TEXT = """Sales report

Date,Order ID,Region,Product,Qty,Price,Amount,Currency
13/01/2024,1,West,Tea,2,1.50,3.00,USD
14/01/2024,1,West,"Jam, red",1,4.25,4.25,USD
,,West Total,,3,,7.25,
15/02/2024,2,East,Tea,3,1.50,4.50,EUR
Total,,,,6,,11.75,
"""


def written(method):
    frame = pd.read_csv(io.StringIO(TEXT), skiprows=2)
    getattr(frame, method)(
        content := io.BytesIO(), **{"to_json": {"orient": "records", "lines": True}}.get(method, {})
    )
    return content.getvalue()


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def with_damaged_bytes(rng, content):
    start = rng.randrange(len(content))
    end = start + rng.choice([0, 1, 1, 1, 4, 40])
    return content[:start] + rng.randbytes(rng.choice([end - start, end - start, 1])) + content[end:]


def with_damaged_xml(rng, workbook):
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        members = {name: archive.read(name).decode() for name in archive.namelist()}
    name = rng.choice([name for name in members if name.startswith("xl/") and "theme" not in name])
    pieces = ['<mergeCell ref="C2:C999"/>', "<f>A1</f>", ' t="e"', ' t="b"', '<c r="A1"/>']
    return zipped(members | {name: mutated(rng, members[name], pieces)})


FORMATS = {
    "csv": lambda: TEXT.encode("utf-16"),
    "gz": lambda: gzip.compress(TEXT.encode(), mtime=0),
    "xz": lambda: lzma.compress(TEXT.encode(), preset=0),
    "zip": lambda: zipped({"a.csv": TEXT, "b.csv": TEXT}),
    "xlsx": lambda: written("to_excel"),
    "parquet": lambda: written("to_parquet"),
    "jsonl": lambda: written("to_json"),
}


@pytest.mark.parametrize("ending", FORMATS)
def test_a_damaged_file_is_read_or_refused(tmp_path, ending):
    rng, crashes, sound, path = random.Random(0), Crashes(), FORMATS[ending](), tmp_path / f"a.{ending}"
    for number in tries(20):
        damage = with_damaged_xml if ending == "xlsx" and number % 2 else with_damaged_bytes
        path.write_bytes(damage(rng, sound))
        with crashes.watching(number):
            for part in read_file(path, path.name, Source()):
                for column in (column for batch in part.batches for column in batch):
                    column.validate(full=True)
    assert not crashes, crashes.report()


def test_a_damaged_table_gets_a_model_or_is_refused(tmp_path):
    rng, crashes = random.Random(0), Crashes()
    for number in tries(4):
        text = mutated(rng, mutated(rng, TEXT, TEXT.split(",")), TEXT.splitlines(keepends=True))
        (tmp_path / "a.csv").write_text(text, encoding="utf-8")
        with crashes.watching(text):
            cubemine.init(tmp_path / "a.csv", model=tmp_path / f"{number}.yaml")
    assert not crashes, crashes.report()
