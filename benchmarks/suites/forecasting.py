"""Forecasts: accuracy on the competitions and on a hierarchy, and speed beside statsforecast."""

import csv
from datetime import date

import numpy as np

from benchmarks.competitions import CYCLES, Competition
from benchmarks.harness import cache_folder, compare, measure, public_data, target

_TOURISM_LEVELS = [
    [],
    ["state"],
    ["state", "region"],
    ["purpose"],
    ["state", "purpose"],
    ["state", "region", "purpose"],
]
_TOURISM_HORIZON = 8
_TOURISM_MODEL = """
warehouse: trips.duckdb
dimensions:
  place: {levels: [state, region]}
  purpose: {levels: [purpose]}
facts:
  trips: {source: trips.csv, time: day, dimensions: [place, purpose], measures: {trips: sum(trips)}}
"""
_MANY_MODEL = """
warehouse: many.duckdb
dimensions:
  product: {levels: [category, product]}
facts:
  sales: {source: many.csv, time: day, dimensions: [product], measures: {units: sum(units)}}
"""


def ours(warehouse, measure_name, by, horizon):
    import cubemine
    from cubemine import mining

    def work():
        return mining.forecast(cubemine.cube(warehouse), measure_name, by=by, horizon=horizon).to_arrow()

    def summarise(table):
        return [table[name].to_pylist()[:50_000] for name in ("forecast", "lower", "upper")]

    return work, summarise


def statsforecast(series_file, models, horizon, jobs):
    """The mean of the models' forecasts and bounds. The series are in memory before the clock starts."""
    import pandas as pd
    from statsforecast import StatsForecast
    from statsforecast import models as library

    frame = pd.read_csv(series_file, parse_dates=["day"]).set_axis(["unique_id", "ds", "y"], axis=1)
    chosen = [getattr(library, name)(season_length=12, alias=name) for name in models]

    def work():
        return StatsForecast(chosen, freq="MS", n_jobs=jobs).forecast(df=frame, h=horizon, level=[80])

    def summarise(result):
        return [
            result[[name + end for name in models]].mean(axis=1).tolist() for end in ("", "-lo-80", "-hi-80")
        ]

    return work, summarise


def min_trace(source, horizon):
    import pandas as pd
    from hierarchicalforecast.core import HierarchicalReconciliation
    from hierarchicalforecast.methods import MinTrace
    from hierarchicalforecast.utils import aggregate
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS

    frame = (
        pd.read_csv(source, parse_dates=["day"]).rename(columns={"day": "ds", "trips": "y"}).assign(all="all")
    )

    def work():
        series, summing, tags = aggregate(frame, [["all", *levels] for levels in _TOURISM_LEVELS])
        fitted = StatsForecast([AutoETS(season_length=4)], freq="QS", n_jobs=2)
        base = fitted.forecast(df=series, h=horizon, fitted=True)
        methods = [MinTrace(method) for method in ("mint_shrink", "wls_var", "ols")]
        return HierarchicalReconciliation(methods).reconcile(
            Y_hat_df=base, Y_df=fitted.forecast_fitted_values(), S_df=summing, tags=tags
        )

    def summarise(result):
        by_series = result.sort_values("ds").groupby("unique_id")
        names = [name for name in result.columns if "MinTrace" in name]
        return {name.split("-")[-1]: by_series[name].agg(list).to_dict() for name in names}

    return work, summarise


def ours_coherent(warehouse, horizon):
    import cubemine
    from cubemine import mining

    def work():
        cube = cubemine.cube(warehouse)
        return [mining.forecast(cube, "trips", by=by, horizon=horizon).to_arrow() for by in _TOURISM_LEVELS]

    def summarise(tables):
        forecasts = {}
        for levels, table in zip(_TOURISM_LEVELS, tables, strict=True):
            for row in table.to_pylist():
                forecasts.setdefault("/".join(["all", *map(row.get, levels)]), []).append(row["forecast"])
        return {"cubemine": forecasts}

    return work, summarise


def _line(label, scores):
    print(f"  {label:<28}" + "".join(f"  {name} {value:7.3f}" for name, value in scores.items()), flush=True)


def accuracy(holdout=False):
    scores = {}
    print("Competitions")
    for name in ("M3", "Tourism"):
        for frequency in CYCLES:
            competition = Competition(name, frequency, holdout)
            work, summarise = ours(competition.load(), "value", "series", competition.horizon)
            answer = summarise(work())
            scores[name, frequency] = competition.scores(*answer)
            _line(f"{name} {frequency}", scores[name, frequency])
            _line("  one step ahead", competition.scores(*answer, steps=1))
    target("M3 monthly sMAPE", scores["M3", "monthly"]["sMAPE"], at_most=13.35)
    target("M3 monthly MASE", scores["M3", "monthly"]["MASE"], at_most=0.835)
    target("Tourism monthly MASE", scores["Tourism", "monthly"]["MASE"], at_most=1.40)
    for name in ("M3", "Tourism"):
        target(f"{name} monthly coverage, %", scores[name, "monthly"]["coverage"], at_least=76, at_most=84)


def speed():
    m3 = Competition("M3", "monthly")
    settings = {"horizon": m3.horizon}
    timings = [measure("cubemine", ours, warehouse=m3.load(), measure_name="value", by="series", **settings)]
    settings |= {"peers": "forecasting", "series_file": m3.folder / "series.csv"}
    theta = ["DynamicOptimizedTheta"]
    for name, models in {"dynamic Theta": ["DynamicTheta"], "dynamic optimised Theta": theta}.items():
        runs = [
            measure(name, statsforecast, models=models, jobs=jobs, repeats=1, **settings) for jobs in (1, 2)
        ]
        timings.append(min(runs, key=lambda run: run.seconds))
    timings.append(
        measure(
            "its mean with AutoETS", statsforecast, models=["AutoETS", *theta], jobs=2, repeats=1, **settings
        )
    )
    ratios = compare(
        "M3 monthly, with 80% intervals", timings, lambda ours, theirs: len(ours[0]) == len(theirs[0])
    )
    for timing in timings:
        _line(timing.name, m3.scores(*timing.answer))
    target("times as fast as dynamic Theta", min(list(ratios.values())[1:3]), at_least=2)
    target("times as fast as the mean of AutoETS and Theta", ratios["its mean with AutoETS"], at_least=50)


def _tourism(source, quarters):
    """A warehouse of the first quarters, and every series of the hierarchy in full."""
    import cubemine

    folder, series = cache_folder(f"tourism-{quarters}"), {}
    with source.open() as file, (folder / "trips.csv").open("w", newline="") as training:
        writer = csv.writer(training)
        writer.writerow(["day", "state", "region", "purpose", "trips"])
        for row in csv.DictReader(file):
            year, quarter = map(int, row["Quarter"].split(" Q"))
            time = (year - 1998) * 4 + quarter - 1
            if time < quarters:
                writer.writerow(
                    [date(year, 3 * quarter - 2, 1), *map(row.get, ("State", "Region", "Purpose", "Trips"))]
                )
            for levels in _TOURISM_LEVELS:
                name = "/".join(["all", *(row[level.title()] for level in levels)])
                series.setdefault((tuple(levels), name), np.zeros(80))[time] += float(row["Trips"])
    (folder / "cubemine.yaml").write_text(_TOURISM_MODEL)
    cubemine.load(folder / "cubemine.yaml")
    return folder, series


def _hierarchy_scores(forecasts, series, quarters):
    scaled, squared = {}, []
    for (levels, name), values in series.items():
        errors = values[quarters : quarters + _TOURISM_HORIZON] - forecasts[name]
        scaled.setdefault(levels, []).append(
            np.abs(errors).mean() / np.abs(values[4:quarters] - values[: quarters - 4]).mean()
        )
        squared.append(np.mean(errors**2))
    return {
        "MASE": np.concatenate(list(scaled.values())).mean(),
        "MASE, levels alike": np.mean([np.mean(each) for each in scaled.values()]),
        "RMSE": np.sqrt(squared).mean(),
    }


def hierarchy(source, quarters=80 - _TOURISM_HORIZON):
    folder, series = _tourism(source, quarters)
    settings = {"horizon": _TOURISM_HORIZON, "repeats": 1}
    timings = [
        measure("cubemine", ours_coherent, warehouse=folder / "trips.duckdb", **settings),
        measure(
            "MinTrace over AutoETS", min_trace, peers="forecasting", source=folder / "trips.csv", **settings
        ),
    ]
    compare(
        "Australian trips, 425 series",
        timings,
        lambda ours, theirs: ours["cubemine"].keys() == theirs["ols"].keys(),
    )
    answers = timings[0].answer | timings[1].answer
    scores = {name: _hierarchy_scores(forecasts, series, quarters) for name, forecasts in answers.items()}
    for name, each in scores.items():
        _line(name, each)
    for kind, value in scores.pop("cubemine").items():
        target(
            f"{kind}, over MinTrace's best", value / min(each[kind] for each in scores.values()), at_most=1
        )


def _many_series(count, months):
    import duckdb

    import cubemine

    folder = cache_folder(f"many-series-{count}")
    if not (folder / "many.csv").exists():
        duckdb.execute(f"""
            SET enable_progress_bar = false;
            COPY (
                SELECT 'c' || p % 50 AS category, 'p' || p AS product,
                    (DATE '2015-01-01' + to_months(m::INT))::DATE AS day,
                    floor((2 + p % 97) * (1 + m / 200) * (1 + 0.3 * sin(pi() * (m + p % 50) / 6))
                        * (0.4 + hash(p, m) % 1000 / 1000))::INT AS units
                FROM range({count}) products(p), range({months}) months(m)
            ) TO '{folder / "many.csv"}'
        """)
    (folder / "cubemine.yaml").write_text(_MANY_MODEL)
    cubemine.load(folder / "cubemine.yaml")
    return folder / "many.duckdb"


def many_series(count=100_000, months=120):
    warehouse = _many_series(count, months)
    timing = measure(
        "cubemine", ours, repeats=1, warehouse=warehouse, measure_name="units", by="product", horizon=12
    )
    compare(f"{count:,} series of {months} months, 12 ahead", [timing])
    target("seconds", timing.seconds, at_most=30)
    target("peak MB", timing.peak_mb, at_most=2048)


def run(size):
    accuracy()
    speed()
    if data := public_data():
        hierarchy(data / "tourism" / "tourism.csv")
    if size == "large":
        many_series()
