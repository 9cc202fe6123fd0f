"""Look at what every source holds now, and plan the load."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache

from cubemine.sql import Engine
from cubemine.sql.errors import LoadError, suggest
from cubemine.warehouse.etl.planning.absences import forget_files, settle_absences
from cubemine.warehouse.etl.planning.plan import InputPlan, Planner, empty_plans
from cubemine.warehouse.etl.stored.ledger import Ledger
from cubemine.warehouse.model import Model
from cubemine.warehouse.publish.side_files import scratch_folder, side_file
from cubemine.warehouse.sources.files import Digests, file_versions
from cubemine.warehouse.sources.parts import Version


@contextmanager
def survey(
    model: Model, ledger: Ledger, tables: Mapping[str, object], forget: Collection[str]
) -> Iterator[list[InputPlan]]:
    """The plans can be carried out until the block ends."""
    plans = empty_plans(model, ledger)
    owners = [plan.input.owner for plan in plans]
    for name in tables.keys() - owners:
        raise LoadError(f"The model has no fact, dimension or join {name!r}. {suggest(name, owners)}")
    digests = Digests(side_file(model.warehouse, "digests"))
    with ExitStack() as held:

        @cache
        def spool_engine() -> Engine:
            return held.enter_context(
                Engine.in_memory(held.enter_context(scratch_folder(model.warehouse, "spool")))
            )

        for plan in plans:
            versions = list(file_versions(plan.input.source, model.folder, digests))
            if plan.input.source.url:
                versions += _table_versions(plan, model, ledger, spool_engine())
            if plan.input.owner in tables:
                from cubemine.warehouse.sources.tables.frames import frame_versions

                versions += frame_versions(tables[plan.input.owner], spool_engine())
            Planner(plan, versions, ledger).fill()
            settle_absences(plan, [version.path for version in versions], ledger, model.folder)
        forget_files(plans, forget, model.folder)
        digests.save()
        yield plans


def _table_versions(plan: InputPlan, model: Model, ledger: Ledger, engine: Engine) -> list[Version]:
    from cubemine.warehouse.sources.tables.watermarks import table_versions

    files = ledger.live(plan.stored_as)
    loaded = [file.digest for file in files if plan.input.source.names_table(file.path)]
    return table_versions(plan.input, model.folder, engine, loaded)
