"""The same star, built by dlt and dbt-duckdb on their fastest path: typed Arrow batches, as Parquet."""

from pathlib import Path

_CALENDAR = """
    select cast(day as date) as day, year(day) as year, quarter(day) as quarter, month(day) as month,
        week(day) as week
    from range(date '2015-01-01', date '2026-01-01', interval 1 day) as t(day)
"""
_CUSTOMERS = (
    "select row_number() over () as customer_key, * from (select distinct customer_id from raw.sales)"
)
SNOWFLAKE = {
    "dim_time": _CALENDAR,
    "dim_customer": _CUSTOMERS,
    "dim_product": "select row_number() over () as product_key, * from raw.products",
    "dim_market": "select row_number() over () as market_key, * from raw.stores",
    "fact_sales": """
        select day, product_key, market_key, customer_key, order_id, quantity,
            cast(amount as decimal(18, 2)) as amount, cast(amount - cost as decimal(18, 2)) as profit
        from raw.sales
        left join {{ ref('dim_product') }} using (product_id)
        left join {{ ref('dim_market') }} using (store_id)
        left join {{ ref('dim_customer') }} using (customer_id)
        order by day
    """,
}
FLAT = {
    "dim_time": _CALENDAR,
    "dim_customer": _CUSTOMERS,
    "dim_product": """
        select row_number() over () as product_key, * from (
            select category, sub_category, product_id, max(product_name) as name from raw.sales group by all
        )
    """,
    "dim_market": """
        select row_number() over () as market_key, * from (select distinct region, state, city from raw.sales)
    """,
    "fact_sales": """
        select cast(strptime(order_date, '%m/%d/%Y') as date) as day, product_key, market_key, customer_key,
            order_id, quantity, cast(sales.sales as decimal(18, 4)) as amount,
            cast(profit as decimal(18, 4)) as profit
        from raw.sales
        left join {{ ref('dim_product') }} using (category, sub_category, product_id)
        left join {{ ref('dim_market') }} using (region, state, city)
        left join {{ ref('dim_customer') }} using (customer_id)
        order by day
    """,
}


def write_project(project: Path, models: dict[str, str]) -> None:
    (project / "models").mkdir(parents=True)
    for name, sql in models.items():
        (project / "models" / f"{name}.sql").write_text(sql)
    (project / "dbt_project.yml").write_text(
        "{name: star, profile: star, flags: {send_anonymous_usage_stats: false}, "
        "models: {+materialized: table}}"
    )
    output = f"{{type: duckdb, path: '{project / 'star.duckdb'}', threads: 2}}"
    (project / "profiles.yml").write_text(f"star: {{target: main, outputs: {{main: {output}}}}}")


def build(exports: Path, project: Path) -> None:
    import dlt
    import pyarrow.csv
    from dbt.cli.main import dbtRunner

    def batches(path: Path):
        yield from pyarrow.csv.open_csv(path, pyarrow.csv.ReadOptions(block_size=2**24))

    destination = dlt.destinations.duckdb(str(project / "star.duckdb"))
    pipeline = dlt.pipeline("sales", str(project / "dlt"), destination=destination, dataset_name="raw")
    tables = [dlt.resource(batches(path), name=path.stem) for path in exports.glob("*.csv")]
    pipeline.run(tables, loader_file_format="parquet")
    folders = ["--project-dir", str(project), "--profiles-dir", str(project)]
    result = dbtRunner().invoke(["run", "--quiet", "--no-version-check", *folders])
    if not result.success:
        raise RuntimeError(f"dbt failed: {result.exception or result.result}")
