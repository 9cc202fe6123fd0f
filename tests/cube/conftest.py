import pytest
from support import Project

SALES = """
    date,shipped,category,product,region,state,city,channel,buyer,order,units,amount
    2023-01-10 09:30,2023-01-12,Food,Bread,East,Ohio,Akron,web,a,1,1,10.00
    2023-02-11 18:05,2023-03-01,Food,Cheese,West,Utah,Provo,shop,b,2,2,20.00
    2024-01-10 09:10,,Food,Bread,East,Ohio,Akron,web,a,3,3,30.00
    2024-01-10 09:10,,Tools,Saw,East,Ohio,Akron,web,a,3,1,45.50
    2024-02-12 23:00,2024-03-02,Food,Cheese,East,Maine,Bath,shop,b,4,10,40.00
    2024-02-13 01:00,2024-02-14,Food,Milk,West,Utah,Provo,,c,5,2,5.00
    2024-03-31 12:00,2024-04-01,Tools,Axe,West,Utah,Ogden,web,b,6,0,45.50
    2024-03-31 12:00,2024-04-01,Tools,=1+1,West,Utah,O'Neil..x > y,web,b,6,1,4.00
"""
MODEL = """
    dimensions:
      product: {levels: [category, product]}
      market: {levels: [region, state, city], attributes: [channel]}
    facts:
      sales:
        source: sales.csv
        time: date
        dimensions: {product: null, market: null, shipping: {dimension: time, column: shipped}}
        measures:
          revenue: {sql: sum(amount), format: "$#,##0.00"}
          units: sum(units)
          buyers: count(distinct buyer)
          price: revenue / units
          growth: {sql: revenue.yoy, format: percent}
          attainment: revenue / budget.target
      budget:
        source: budget.csv
        time: month
        grain: month
        dimensions: {product: {level: category, column: line}}
        measures: {target: sum(target)}
"""


@pytest.fixture(scope="session")
def shop_project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("shop"))
    project.write("sales.csv", SALES)
    project.write(
        "budget.csv", "month,line,target\n2024-01-01,Food,60\n2024-02-01,Food,45\n2024-04-01,Toys,7\n"
    )
    project.model(MODEL)
    project.load()
    return project


@pytest.fixture
def sales(shop_project):
    """Eight sales, to be worked by hand. Tests share them, so only read."""
    return shop_project.cube("sales")


@pytest.fixture
def run(project, shop_project):
    """Run a command on those sales."""
    return lambda *words: project.cli(*words, "--model", shop_project.model_path)
