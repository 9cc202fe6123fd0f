"""`init` and `load`, with no edits, on other people's files. The totals are known from elsewhere."""

import pandas as pd
import pytest
import yaml
from support import public_data


def proposed(project, *patterns):
    run = project.cli("init", *(public_data() / pattern for pattern in patterns))
    assert run.code == 0, run.err
    model = yaml.safe_load(project.model_path.read_text())
    return model, {name: " ".join(each["levels"]) for name, each in model["dimensions"].items()}


def totals(project, *measures, cube=None, **where):
    project.load()
    return [float(value) for value in project.query(*measures, cube=cube, **where)[0]]


@pytest.mark.parametrize("name", ["utf8.csv", "windows.csv", "european.csv", "workbook.xls", "workbook.xlsx"])
def test_superstore(project, name):
    model, levels = proposed(project, f"superstore/{name}")
    assert levels["product"] == "category subcategory product"
    assert levels["market"] == "country region state city"
    assert levels["customer"] == "segment customer"
    assert list(model["facts"]["sales"]["measures"]) == [
        "revenue",
        "units",
        "profit",
        "margin",
        "orders",
        "customers",
    ]
    revenue = 2297201.07 if name == "windows.csv" else 2297200.8603
    assert totals(project, "revenue", "customers") == pytest.approx([revenue, 793], abs=1e-6)


def test_online_retail(project):
    model, _ = proposed(project, "online_retail")
    assert model["dimensions"]["product"]["levels"] == {
        "product": {"key": "StockCode", "name": "Description"}
    }
    assert (model["facts"]["sales"]["basket"], model["facts"]["sales"]["customer"]) == (
        "InvoiceNo",
        "CustomerID",
    )
    # One week shows that the model loads. test_public_data.py loads the whole year.
    week = "2011-12-0*.csv"
    project.model(project.model_path.read_text().replace("*.csv", week))
    sales = pd.concat(map(pd.read_csv, (public_data() / "online_retail").glob(week)))
    expected = [(sales.Quantity * sales.UnitPrice).sum(), sales.Quantity.sum()]
    assert totals(project, "revenue", "units") == pytest.approx(expected, abs=1e-6)


def test_classic_models(project):
    _, levels = proposed(project, "classic_models/*.csv")
    assert (levels["product"], levels["market"]) == ("product_line product", "territory country state city")
    assert totals(project, "revenue") == pytest.approx([10032628.85], abs=1e-6)
    assert project.total("orders", territory="NA") > 0


def test_adventureworks(project):
    _, levels = proposed(project, "adventureworks/*.csv")
    assert (levels["product"], levels["market"]) == (
        "category subcategory model product",
        "continent country region",
    )
    folder = public_data() / "adventureworks"
    sales = pd.concat(map(pd.read_csv, folder.glob("*_Sales_*.csv")))
    sales = sales.merge(pd.read_csv(folder / "AdventureWorks_Products.csv"), on="ProductKey")
    expected = [(sales.OrderQuantity * sales.ProductPrice).sum(), sales.OrderQuantity.sum()]
    assert totals(project, "revenue", "units", cube="sales") == pytest.approx(expected)
    assert totals(project, "return_quantity", cube="returns") == [1828]


def test_foodmart(project):
    model, levels = proposed(project, "foodmart")
    assert list(model["facts"]) == ["sales", "inventory"]
    assert levels["product"] == "family department category subcategory product"
    assert levels["market"] == "country state city store"
    assert totals(project, "units", "revenue", cube="sales", year=1997) == pytest.approx([266773, 565238.13])


def test_chinook(project):
    _, levels = proposed(project, "chinook/Chinook_Sqlite.sqlite")
    assert levels["product"] == "artist album track"
    assert totals(project, "revenue", "units", "orders") == pytest.approx([2328.6, 2240, 412])


def test_tourism(project):
    model, levels = proposed(project, "tourism/tourism.csv")
    assert (levels["market"], model["facts"]["tourism"]["grain"]) == ("state region", "quarter")
    assert totals(project, "trips") == pytest.approx(
        [pd.read_csv(public_data() / "tourism/tourism.csv").Trips.sum()]
    )


def test_northwind_is_refused_with_its_broken_lines_named(project):
    proposal = project.cli("init", public_data() / "northwind")
    assert "orders.csv has broken rows, which a load refuses: lines 4, 5, 6" in proposal.err
    assert "and 166 more" in proposal.err
    load = project.cli("load")
    assert (load.code, "fields, but the header has" in load.err) == (1, True)
