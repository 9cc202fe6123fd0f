from decimal import Decimal


def test_superstore_totals(public):
    assert public("superstore").query("revenue", "customers") == [(Decimal("2297200.8603"), 793)]


def test_online_retail_totals(public):
    totals = public("online_retail").query("lines", "units", "revenue")
    assert totals == [(541_909, 5_176_450, Decimal("9747747.934"))]
