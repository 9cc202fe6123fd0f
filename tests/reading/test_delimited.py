"""Delimited text: every line is a row, a problem or skipped, under its own number."""

import csv
import io
import random
import subprocess
import sys

import pytest

from cubemine import LoadError
from cubemine.warehouse.model import Source
from cubemine.warehouse.sources import limits, streams
from cubemine.warehouse.sources.readers import read_file

HEADER = "day,customer,item,amount\n"
BODY = "2024-01-01,Acme,Tea,10\n2024-01-01,Bolt,Jam,20\n2024-01-02,Acme,Jam,5\n"


@pytest.fixture
def read(tmp_path):
    """The part, and its rows as (*cells, line, problem)."""

    def read(content, **settings):
        path = tmp_path / "sales.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        (part,) = read_file(path, path.name, Source(**settings))
        batches = [[column.to_pylist() for column in batch] for batch in part.batches]
        return part, [row for batch in batches for row in zip(*batch, strict=True)]

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 300)


def problems(rows):
    return {row[-2]: row[-1] for row in rows if row[-1]}


@pytest.mark.parametrize("seed", range(40))
def test_what_python_writes_reads_back_with_its_lines(read, small_blocks, seed):
    rng = random.Random(seed)
    delimiter, end = rng.choice(",;\t|"), rng.choice(["\n", "\r\n", "\r"])
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    words = [
        "NA",
        "null",
        'a "b" c',
        "x,y;z|w",
        "two\nlines",
        "a\n\nb",
        " pad ",
        "",
        "Müller €",
        '12"',
        "012",
    ]
    titles = rng.choice([[], [["Sales report"], []], [["Report:", "Sales"], ["Printed 2024-01-01"]]])
    text, expected = io.StringIO(newline=""), []
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]) if end != "\r" else csv.QUOTE_ALL
    writer = csv.writer(text, delimiter=delimiter, lineterminator=end, quoting=quoting)
    writer.writerows([*titles, ["id", "first", "second", "amount"]])
    blanks = 0
    for number in range(80):
        if number > 3 and rng.random() < 0.05:
            writer.writerow(rng.choice([[], [""] * 4]))
            blanks += 1
        row = [str(number), rng.choice(words), rng.choice(words), f"{rng.random():.2f}"]
        expected.append(
            (*(cell.strip() or None for cell in row), len(text.getvalue().splitlines()) + 1, None)
        )
        writer.writerow(row)

    part, rows = read(text.getvalue().encode(encoding))

    assert part.columns == ("id", "first", "second", "amount")
    assert rows == expected
    assert part.skipped == len(titles) + blanks


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\nname;amount\na,b;1,5\n",
        "Sales, 2024\nAll stores, net\n\nname;amount\na,b;1,5\n",
        'name, amount\n"a,b", "1,5"\n',
        'name,amount,\n"a,b","1,5"\n',
        'name,amount\n"a,b","1,5",\n',
        "name|amount\n----|------\na,b |   1,5\n\n(1 row affected)\n",
        '\n\nname\tamount\n="a,b"\t1,5\n\x1a',
        "Sales;\n;\nname;amount\na,b;1,5",
    ],
)
def test_layouts(read, text):
    part, rows = read(text)
    assert part.columns[:2] == ("name", "amount")
    assert [(*row[:2], row[-1]) for row in rows] == [("a,b", "1,5", None)]


@pytest.mark.parametrize(
    ("text", "header", "count"),
    [
        ("amount\n1,5\n2,5\n3\n", ("amount",), 3),
        (",name,amount\n0,a,1\n1,b,2\n", ("", "name", "amount"), 2),
        ("Sales\nproduct,2023,2024\na,1,2\nb,3,4\n", ("product", "2023", "2024"), 2),
        ("person,region\nA,West\nB,East\n", ("person", "region"), 2),
        ("id,tags\n1,a|b\n2,c|d\n3,e|f\n", ("id", "tags"), 3),
        ("name,amount\nfirst,unknown\nb,2\n", ("name", "amount"), 2),
        ("a,b,c,d\nx,,,\ny,,,1\nz,,,\n", ("a", "b", "c", "d"), 3),
        ("name,amount\n", ("name", "amount"), 0),
        ("", (), 0),
        ("\n \n", (), 0),
    ],
)
def test_the_header_is_found(read, text, header, count):
    part, rows = read(text)
    assert (part.columns, len(rows), problems(rows)) == (header, count, {})


def test_rows_of_the_wrong_width_are_named(read):
    _, rows = read(HEADER + BODY + "2024-01-03,Acme, Inc,Tea,\n2024-01-03,Tea,1\n" + BODY + "2024-01-04,Ac")
    found = problems(rows)
    assert list(found) == [5, 6, 10]
    assert "5 fields, but the header has 4" in found[5]
    assert "cut short" in found[10]


@pytest.mark.parametrize(
    "broken",
    [
        '2024-01-03,"Acme,Tea,1\n',
        '2024-01-03,Acme,Tea,"1\n',
        '2024-01-03,Acme,"Screen 24,1\n' + BODY + '2024-01-03,Acme,Screen 27",1\n',
        '2024-01-03,"Acme,Tea,1\n2024-01-03,"Bolt",Tea,1\n',
    ],
)
@pytest.mark.parametrize("after", ["", BODY * 20], ids=["last", "middle"])
def test_an_open_quote_swallows_no_row(read, small_blocks, broken, after):
    text = HEADER + BODY + broken + after
    _, rows = read(text)
    assert [row[-2] for row in rows] == list(range(2, text.count("\n") + 1))
    assert list(problems(rows)) == [5]


@pytest.mark.parametrize(
    "extra",
    [
        *("Total,,,35", "TOTAL:,,,99", ",,Total,35", ",Grand Total,,35", "Total,35", ",,,35", "Summe,,,35"),
        *("2024-01-02,Subtotal,,5", "2024-01-02,Total,,35", ",Acme Total,,15", "Total sales,,,35"),
        *("2024-01-02,Grand Total,Tea,35", "2024-01-02,Grand Total,Tea,35.1", "2024-01-02,Subtotal,All,9"),
        *("Total,Total,Total,35", "Generated on 2024-02-01", "Source: the till,,,", ",,,", HEADER.upper()),
    ],
)
@pytest.mark.parametrize("after", ["", BODY], ids=["last", "middle"])
def test_totals_and_notes_are_skipped(read, extra, after):
    part, rows = read(HEADER + BODY + extra.strip() + "\n" + after)
    assert (len(rows), part.skipped, problems(rows)) == (3 + after.count("\n"), 1, {})


@pytest.mark.parametrize(
    "row",
    [
        *("2024-01-02,Total Wine,Tea,35", "2024-01-02,Total Wine,,7", "2024-01-02,Total,Tea,7"),
        *("2024-01-02,Acme,Colgate Total,5", "2024-01-02,Total,,7", ",,,7", "2024-01-02,Dim Sum,,7"),
        *(",Total Wine,Tea,7", "2024-01-02,Grand Total,Tea,7", "2024-01-02,Acme,Subtotal,7"),
    ],
)
def test_real_rows_that_mention_a_total_are_kept(read, row):
    part, rows = read(HEADER + BODY + row + "\n")
    assert (len(rows), part.skipped) == (4, 0)


@pytest.mark.parametrize("day", ["2024-01-{:02}", "202401{:02}"])
@pytest.mark.parametrize(
    "items",
    [
        ["WIN-001", "SPR-002", "SUM-001", "SUM 002"],
        ["1001", "1002", "1003", "1004", "TOTAL-CARE"],
        ["Tea", "Colgate", "Colgate Total", "Dim Sum"],
    ],
)
def test_codes_and_names_like_totals_are_kept_beside_an_optional_column(read, day, items):
    rng = random.Random(1)
    sales = [
        (
            rng.choice(items),
            day.format(rng.randint(1, 28)),
            rng.choice(["Ann", "Bo", "Cy", ""]),
            rng.randint(9, 99),
        )
        for _ in range(200)
    ]
    lines = [("item", "day", "seller", "amount"), *sales, ("Total", "", "", sum(sale[3] for sale in sales))]
    part, rows = read("".join(",".join(map(str, line)) + "\n" for line in lines))
    assert (len(rows), part.skipped) == (200, 1)


def test_a_rounded_subtotal_is_skipped_beside_an_optional_column(read):
    west = "West,Tea,100\nWest,,200\nWest Total,,301\n"
    rows = read(f"region,item,amount\n{west}East,Tea,7\nEast,Jam,9\nEast Total,,16\n")[1]
    assert [row[2] for row in rows] == ["100", "200", "7", "9"]


def test_a_sale_without_words_whose_quantity_is_the_sum_of_those_above_is_kept(read):
    lines = ["Ann,1,9.5", "Bo,2,4", ",3,7", "Cy,1,2", ",5,1", "Di,2,8", "Ed,1,1"]
    text = "day,seller,quantity,amount\n" + "".join(f"20240101,{line}\n" for line in lines)
    part, rows = read(text + ",,15,32.5\n")
    assert (len(rows), part.skipped) == (7, 1)


def test_a_sale_that_happens_to_equal_the_one_above_is_kept(read):
    assert len(read(HEADER + "2024-01-01,Acme,Tea,1\n2024-01-01,Total Wine,,1\n" + BODY)[1]) == 5


def test_a_stray_quote_in_a_title_swallows_no_row(read):
    part, rows = read('"Sales report\n' + HEADER + BODY + '2024-01-03,"Bolt",Tea,1\n' + BODY)
    assert (part.columns[0], len(rows), part.skipped) == ("day", 7, 1)


def test_a_header_may_hold_a_line_break(read):
    part, rows = read('"order\nday",customer,item,amount\n' + BODY)
    assert (part.columns[0], rows[0][-2]) == ("order\nday", 3)


def test_a_company_called_total_stays_in_a_list_of_customers(read):
    assert len(read("id,name,city\n1,Acme,Oslo\n2,Bolt,Rome\n3,Total,\n")[1]) == 3
    assert len(read("customer,amount\nAcme,1\nBolt,2\nTotal,7\nTotal Wine,3\n")[1]) == 4


def test_subtotals_without_empty_cells_are_known_by_adding_up(read):
    part, rows = read("month,region,sales\n2024-01,a,1\n2024-01,b,2\n2024-01,Total,3\n2024-02,a,4\n")
    assert ([row[2] for row in rows], part.skipped) == (["1", "2", "4"], 1)


@pytest.mark.parametrize("label", ["Total", ""])
def test_totals_are_found_in_any_block(read, small_blocks, label):
    part, rows = read(HEADER + BODY * 30 + "Subtotal,,,1050\n" + HEADER + BODY * 30 + f"{label},,,2100\n")
    assert (len(rows), part.skipped) == (180, 3)


def test_an_accent_far_into_a_file(read, small_blocks):
    near, far = (HEADER + BODY * count + "2024-01-02,Café,Tea,1\n" for count in (30, 60))
    assert read(near.encode("cp1252"))[1][-1][1] == read(far.encode())[1][-1][1] == "Café"
    with pytest.raises(LoadError, match="`encoding`"):
        read(far.encode("cp1252"))


def test_text_that_looks_the_same_is_the_same(read):
    rows = read(HEADER + BODY + "2024-01-02,Cafe\u0301,Tea\0\0,1\n")[1]
    assert rows[-1][1:3] == ("Café", "Tea")


def test_a_named_encoding(read):
    assert read("店,額\n東京,1\n".encode("shift_jis"), encoding="shift_jis")[1][0][0] == "東京"
    with pytest.raises(LoadError, match=r"sales\.csv is not utf-8 text.*02,Caf.*`encoding`"):
        read((HEADER + BODY + "2024-01-02,Café,Tea,1\n").encode("cp1252"), encoding="utf-8")


def test_limits(read):
    with pytest.raises(LoadError, match="line longer than 16 MB"):
        read(HEADER + "x" * (limits.LINE_BYTES + 1))
    with pytest.raises(LoadError, match="2,001 columns"):
        read(",".join(f"c{number}" for number in range(2001)))


def test_reading_text_does_not_import_pandas(tmp_path):
    (tmp_path / "a.csv").write_text("Title\n" + HEADER + BODY + '\n2024-01-02,"a\nb",x,1\nTotal,,,36\n1,2\n')
    script = (
        "import sys, pathlib\n"
        "from cubemine.warehouse.sources.readers import Source, read_file\n"
        "print(sum(len(b[0]) for p in read_file(pathlib.Path('a.csv'), 'a', Source()) for b in p.batches))\n"
        "print('pandas' in sys.modules)"
    )
    shown = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert shown.stdout.split() == ["5", "False"]


@pytest.mark.parametrize(
    ("body", "doubted"),
    [
        ("Tea,1,5\nJam,2,6\nTotal,7,20\n", 4),
        ("Tea,1,5\nJam,2,6\nTotal,7,20\n\nGenerated on 2024-02-01\n", 4),
        ("Tea,1,5\nGrand Total,7,20\nJam,2,6\n", 3),
        ("Sub-Total,7,20\nTea,1,5\nJam,2,6\n", 2),
        ("Tea,1,5\nJam,2,6\nTotal,3,20\nOil,2,9\n", 4),
    ],
)
def test_what_may_be_a_total_or_an_item_is_a_bad_row_until_the_setting_says(read, body, doubted):
    text = "item,units,amount\n" + body
    rows = read(text)[1]
    assert list(problems(rows)) == [doubted]
    assert "`totals`" in problems(rows)[doubted]
    lines = [row[-2] for row in rows]
    assert [row[-2] for row in read(text, totals="keep")[1] if not row[-1]] == lines
    assert [row[-2] for row in read(text, totals="skip")[1]] == [line for line in lines if line != doubted]


def test_a_label_that_adds_up_only_once_is_doubted(read):
    assert list(
        problems(read(HEADER + BODY + "2024-01-02,Total,Oil,35\n" + BODY + "2024-01-02,Total,Oil,8\n")[1])
    ) == [9]


@pytest.mark.parametrize(
    "body",
    [
        "Total,30,9\nTea,10,4\nJam,20,5\n",
        "Tea,10,4\nJam,20,5\nTotal,30,4.5\n\nGenerated on 2024-02-01\n",
        "Tea,10,4\nJam,20,5\nTotal,,77\n",
        "Tea,10,4.25\nJam,20,5.25\nTotal,30,9.51\n" * 2,
        "Tea,10 kr,4 zł\nJam,20 kr,5 zł\nTotalt,30 kr,9 zł\n",
    ],
    ids=["on top", "with an average", "with a gap", "rounded", "with currencies"],
)
def test_totals_in_a_file_without_dates(read, body):
    rows = read("item,units,amount\n" + body)[1]
    assert ({row[0] for row in rows}, problems(rows)) == ({"Tea", "Jam"}, {})


@pytest.mark.parametrize("group", ["{}", ""])
def test_subtotals_without_a_label(read, group):
    west, east = group.format("West"), group.format("East")
    body = f"West,Tea,1,5\n{west},,1,5\nEast,Tea,2,6\nEast,Jam,4,7\n{east},,6,13\n,,7,18\n"
    rows = read("region,item,units,amount\n" + body + "North,Tea,3,8\n" * 3)[1]
    assert ([row[3] for row in rows], problems(rows)) == (["5", "6", "7", "8", "8", "8"], {})


def test_a_sale_with_a_date_of_its_own_is_not_skipped_for_its_label(read):
    body = "2024-01-01,Tea,x,5\n2024-01-02,Grand Total,,9\n2024-01-03,Jam,y,6\n"
    assert list(problems(read("day,item,note,amount\n" + body)[1])) == [3]
