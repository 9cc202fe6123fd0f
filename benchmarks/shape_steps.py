"""What the `shapes` suite does to each shape, in order: commands, Python calls, web routes and bare SQL."""

_BY_CUSTOMER = """
    SELECT customer_id, sum(amount), count(DISTINCT day), count(DISTINCT order_id), max(day)
    FROM sales GROUP BY ALL"""
_BASKETS = "SELECT order_id, list(DISTINCT product) FROM sales GROUP BY ALL"
_ROWS = "SELECT day, product, quantity, amount FROM sales"

COMMANDS: dict[str, str | None] = {
    "init sales --model proposed.yaml": None,
    "load": "CREATE TABLE sales AS FROM read_csv('sales/*/*.csv', hive_partitioning = false); CHECKPOINT",
    "load --dry-run": None,
    "status": None,
    "describe": None,
    "query revenue orders revenue.yoy --by store --by month": """
        WITH cells AS (
            SELECT region, store, date_trunc('month', day) AS month,
                sum(amount) AS revenue, count(DISTINCT order_id) AS orders
            FROM sales GROUP BY ALL
        )
        SELECT now.*, now.revenue / before.revenue - 1 FROM cells AS now
        LEFT JOIN cells AS before ON before.store = now.store AND before.month = now.month - INTERVAL 1 YEAR
        ORDER BY ALL""",
    "query revenue --by customer --top 10": """
        SELECT customer_id, sum(amount) FROM sales GROUP BY ALL ORDER BY 2 DESC LIMIT 10""",
    "query units --by product --format csv": """
        COPY (SELECT category, product, sum(quantity) FROM sales GROUP BY ALL ORDER BY ALL)
        TO 'output.txt'""",
    "members customer --search 12": """
        SELECT DISTINCT customer_id FROM sales WHERE customer_id ILIKE '%12%' ORDER BY ALL LIMIT 100""",
    "facts --where store=s0": "FROM sales WHERE store = 's0' ORDER BY day LIMIT 100",
    "itemsets --level product --top 100": _BASKETS,
    "rules --level product": _BASKETS,
    "sequences --level category": "SELECT DISTINCT customer_id, day, category FROM sales",
    "next --basket p0 --level product": _BASKETS,
    "next --customer CUSTOMER --level product": _BASKETS,
    "cluster customer --on rfm --on share:category": _BY_CUSTOMER,
    "cluster product --method agglomerative -k 5": None,
    "cluster rows -k 4": _ROWS,
    "movement customer --on revenue --on orders -k 3": """
        SELECT customer_id, date_trunc('quarter', day), sum(amount), count(DISTINCT order_id)
        FROM sales GROUP BY ALL""",
    "forecast units --by store --every day --horizon 7": """
        SELECT store, day, sum(quantity) FROM sales GROUP BY ALL""",
    "forecast units --by product": """
        SELECT product, date_trunc('month', day), sum(quantity) FROM sales GROUP BY ALL""",
    "why revenue --from 2024 --to 2025": None,
    "outliers units": None,
    "outliers customer": _BY_CUSTOMER,
    "outliers rows --by product": _ROWS,
    "train customer --target revenue --on frequency --on recency --on region --save spend": _BY_CUSTOMER,
    "predict spend customer --format csv": _BY_CUSTOMER,
    "churn": _BY_CUSTOMER,
    "export exported": "COPY sales TO 'bare.parquet'",
    "query revenue --by store --save by_store": None,
}
"""Each with its bare SQL on one flat table. For a miner, that only gathers the rows to mine."""

CALLS: dict[str, str | None] = {
    'sales.select("revenue", "orders").by("customer").to_pandas()': """
        SELECT customer_id, sum(amount), count(DISTINCT order_id) FROM sales GROUP BY ALL ORDER BY ALL""",
    "sales.facts().to_arrow()": "FROM sales ORDER BY day",
    'sales.select("revenue").by("customer")._repr_html_()': None,
    'sales.select("revenue").by("product").pivot(columns="year").to_pandas()': """
        SELECT category, product, year(day), sum(amount) FROM sales
        GROUP BY ROLLUP (category, product), ROLLUP (year(day)) ORDER BY ALL""",
    'sales.select("revenue").by("product").write("output.xlsx")': None,
    'sales.select("revenue").by("month", "store").save_chart("output.svg")': None,
    'mining.rules(sales, "category").plot()': None,
    'mining.cluster(frame, on=["quantity", "amount"], k=4).to_pandas()': None,
    'mining.outliers(frame, on=["quantity", "amount"]).to_pandas()': None,
    'mining.train(frame, "amount").predict(frame).to_pandas()': None,
    'cubemine.load("frame.yaml", sources={"sales": frame})': None,
}
"""What no command does. `frame` is the exports as a DataFrame, read before the clock starts."""

_YEAR = [{"level": "year", "members": ["2025"]}]
_PIVOT = {"measures": ["revenue"], "rows": {"levels": ["customer"]}, "columns": {"levels": ["year"]}}
ROUTES = {
    "GET cubes": None,
    "POST headline": {"measure": "revenue", "where": _YEAR},
    "POST query": {"measures": ["revenue"], "by": ["customer"], "sort": ["-revenue"]},
    "POST query?format=xlsx": {"measures": ["revenue"], "by": ["store", "year"]},
    "POST pivot": _PIVOT,
    "POST sql": _PIVOT,
    "POST forecast": {"measure": "units"},
    "POST why": {"measure": "revenue", "before": "2024", "after": "2025"},
    "POST rules": {"level": "category"},
    "POST clusters": {"level": "store"},
    "POST members": {"level": "customer", "search": "12"},
    "POST facts": {"where": _YEAR},
    "GET status": None,
    "GET rejects": None,
    "GET results/by_store": None,
    "GET version": None,
}

STEPS = [*COMMANDS, *CALLS, *ROUTES, "undo"]
BARE_SQL = {step: sql for step, sql in (COMMANDS | CALLS).items() if sql}
