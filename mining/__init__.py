"""Mine any slice of a cube, in SQL where the data lies."""

from importlib import import_module
from types import FunctionType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cubemine.mining.baskets import *  # noqa: F403
    from cubemine.mining.clustering import *  # noqa: F403
    from cubemine.mining.explaining import *  # noqa: F403
    from cubemine.mining.forecasting import *  # noqa: F403
    from cubemine.mining.outlying import *  # noqa: F403
    from cubemine.mining.prediction import *  # noqa: F403
    from cubemine.mining.stored_tables import *  # noqa: F403

# Each is imported on first use, so that a command does not wait for the other miners.
_FAMILIES = ("stored_tables", "forecasting", "explaining", "baskets", "clustering", "outlying", "prediction")


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return __dir__()
    for family in () if name.startswith("_") else _FAMILIES:
        module = import_module(f"{__name__}.{family}")
        if name in module.__all__:
            return globals().setdefault(name, _exported(getattr(module, name)))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _exported(found: object) -> object:
    from cubemine.mining.origins import noting_origin

    return noting_origin(found) if isinstance(found, FunctionType) else found


def __dir__() -> list[str]:
    return [name for family in _FAMILIES for name in import_module(f"{__name__}.{family}").__all__]
