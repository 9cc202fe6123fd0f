"""Facts with a key: a later row replaces an earlier one."""

import pytest

from cubemine import LoadError

MODEL = """
facts:
  sales:
    source: "*.csv"
    time: day
    key: [id, line]
    delete: op = 'D'
    filter: op <> 'X'
    on_change: replace
    measures: {amount: sum(amount), rows: count(*)}
"""


@pytest.fixture
def shop(project):
    project.model(MODEL)
    return project


def write(project, name, *rows):
    project.write(name, "id,line,amount,op,day\n" + "".join(f"{row},2024-01-01\n" for row in rows))


def test_the_later_load_wins_and_then_the_later_path(shop):
    write(shop, "b.csv", "A,1,10,")
    write(shop, "c.csv", "A,1,20,")
    fact = shop.load().facts["sales"]
    assert (fact.read, fact.loaded, fact.replaced, shop.total("amount")) == (2, 1, 1, 20)
    write(shop, "a.csv", "A,1,30,")
    shop.load()
    assert shop.query("amount", "rows") == [(30, 1)]


def test_one_key_with_two_different_rows_in_one_file_is_refused(shop):
    write(shop, "a.csv", "A,1,10,", "B,1,5,", "A,1,11,")
    with pytest.raises(LoadError, match=r"a.csv, lines 2 and 4: the key \(id 'A', line '1'\)"):
        shop.load()


def test_a_key_with_an_empty_part_is_one_row(shop):
    write(shop, "a.csv", "A,,10,", "A,,10,")
    shop.load()
    write(shop, "b.csv", "A,,12,")
    shop.load()
    assert shop.query("amount", "rows") == [(12, 1)]


def test_keys_keep_their_spelling_when_numbers_are_followed_by_text(shop):
    write(shop, "a.csv", "12,1,1,")
    shop.load()
    write(shop, "b.csv", "012,1,10,", "12E3,1,100,", "12.0,1,2,")
    shop.load()
    assert shop.query("amount", "rows") == [(112, 3)]


@pytest.mark.parametrize("row", ["A,1,,D", "A,1,10,X"])
def test_a_deleting_or_filtered_row_takes_the_earlier_one_out(shop, row):
    write(shop, "a.csv", "A,1,10,", "B,1,5,")
    shop.load()
    write(shop, "b.csv", row)
    assert shop.load().facts["sales"].removed == 1
    assert shop.total("amount") == 5


def test_a_key_dropped_from_a_corrected_file_goes_back_to_the_older_row(shop):
    write(shop, "a.csv", "A,1,10,", "B,1,5,")
    shop.load()
    write(shop, "b.csv", "A,1,99,", "B,1,,D", "C,1,1,")
    shop.load()
    write(shop, "b.csv", "C,1,2,")
    shop.load()
    assert shop.query("amount", "rows") == [(17, 3)]
