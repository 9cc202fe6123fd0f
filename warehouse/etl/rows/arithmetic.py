"""Type a row's SQL, and rewrite its arithmetic so that it is exact."""

import re
from collections.abc import Mapping

from sqlglot import exp

from cubemine.sql import Engine, quote
from cubemine.sql.errors import EngineError, ModelError
from cubemine.warehouse.etl.rows.exact import FAST_WIDTH, FULL_WIDTH, Size
from cubemine.warehouse.etl.rows.expressions import DIALECT, swap
from cubemine.warehouse.etl.rows.values import Cell, cast_to
from cubemine.warehouse.model import model_error


def cannot_compute(written: str, error: EngineError) -> ModelError:
    """DuckDB's reason, without its kind of error or its lists of candidates."""
    reason = re.sub(r"^[\w ]+ Error: ", "", str(error)).partition("You might need to add")[0]
    return model_error(written, f"Cannot compute {written!r}: {' '.join(reason.split())}")


class Arithmetic:
    """Works on SQL over `cells`. Errors point to the text that was `written` in the model."""

    def __init__(self, engine: Engine, cells: Mapping[str, Cell]) -> None:
        self._engine = engine
        self._cells = cells

    def cell_of(self, node: exp.Expr) -> Cell | None:
        return self._cells.get(node.name) if isinstance(node, exp.Column) else None

    def exact(self, tree: exp.Expr, written: str) -> exp.Expr:
        for difference in list(tree.find_all(exp.Sub)):
            tree = swap(tree, difference, self._in_days(difference))
        for product in list(tree.find_all(exp.Mul))[::-1]:
            tree = swap(tree, product, self._widened(product, written))
        return tree

    def _in_days(self, difference: exp.Sub) -> exp.Expr:
        """One date less another is a number of days, though dates are read as timestamps."""
        sides = [difference.this, difference.expression]
        if not all((cell := self.cell_of(side)) and cell.sql_type == "TIMESTAMP" for side in sides):
            return difference
        return exp.Sub(this=cast_to(sides[0], "DATE"), expression=cast_to(sides[1], "DATE"))

    def _widened(self, product: exp.Expr, written: str) -> exp.Expr:
        """DuckDB multiplies narrow decimals and integers in 64 bits or fewer, and fails on overflow."""
        left, right = (self._size_of(side, written) for side in (product.this, product.expression))
        if left is None or right is None:
            return product
        size = Size(left.digits + right.digits, left.scale + right.scale)
        width = FAST_WIDTH if size.width <= FAST_WIDTH else FULL_WIDTH
        first = "DOUBLE" if size.width > FULL_WIDTH else f"DECIMAL({width},{left.scale})"
        widened = exp.Mul(this=cast_to(product.this, first), expression=product.expression.copy())
        result = cast_to(widened, size.tight_type())
        result.meta["size"] = size if size.width <= FULL_WIDTH else None
        return result

    def _size_of(self, node: exp.Expr, written: str) -> Size | None:
        node = node.unnest()
        if cell := self.cell_of(node):
            return cell.size if cell.sql_type != "DOUBLE" else None
        if isinstance(node, exp.Literal) and node.is_int:
            return Size(len(node.name), 0)
        if isinstance(node, exp.Add | exp.Sub):
            left, right = (self._size_of(side, written) for side in (node.this, node.expression))
            if left and right:
                return Size(max(left.digits, right.digits) + 1, max(left.scale, right.scale))
        size: Size | None = node.meta.get("size")
        return size or Size.of_type(self.type_of(node, written))

    def type_of(self, tree: exp.Expr, written: str) -> str:
        if cell := self.cell_of(tree):
            return cell.sql_type
        columns = [f"CAST(NULL AS {cell.sql_type}) AS {quote(key)}" for key, cell in self._cells.items()]
        try:
            types = self._engine.types(f"SELECT {tree.sql(DIALECT)} FROM (SELECT {', '.join(columns) or 1})")
        except EngineError as error:
            raise cannot_compute(written, error) from None
        return next(iter(types.values()))
