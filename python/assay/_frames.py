"""Makes pandas's frames from the engine's columns."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

from . import _core
from ._events import Call, Work
from ._records import import_pandas

if TYPE_CHECKING:
    import pandas

TABLES = ("launches", "copies", "calls")


def frame_of(scope: _core.Scope, table: str) -> "pandas.DataFrame":
    if table not in TABLES:
        raise ValueError(f"the table is one of {', '.join(TABLES)}, not {table!r}")
    pandas = import_pandas()
    import numpy

    columns, names, grids, blocks = scope.columns(table)
    count = len(columns["id"])
    columns["name"] = _categories(columns["name"], names)
    for name in columns.keys() & {"call_id", "range_id"}:
        columns[name] = pandas.arrays.IntegerArray(columns[name], columns[name] == 0)
    if table != "calls":
        shapes = columns.pop("shape")
        for name, sizes in (("grid", grids), ("block", blocks)):
            columns[name] = _categories(shapes, [tuple(xyz) if any(xyz) else None for xyz in sizes])
        kind = "launch" if table == "launches" else "copy"
        columns["kind"] = _categories(numpy.zeros(count, numpy.uint8), [kind])
        columns.setdefault("bytes", numpy.zeros(count, numpy.int64))
    order = (Call if table == "calls" else Work).__annotations__
    return pandas.DataFrame({name: columns[name] for name in order}, copy=False)


def _categories(places: Any, values: Sequence[Hashable]) -> Any:
    """A column of `values[place]`. Its categories are the values that occur, in sorted order."""
    pandas = import_pandas()
    import numpy

    occurs = numpy.zeros(len(values), bool)
    occurs[places] = True
    found: set[Any] = {value for value, does in zip(values, occurs, strict=True) if does}
    codes = {value: code for code, value in enumerate(sorted(found - {None}))}
    code_by_place = numpy.array(
        [codes.get(value, -1) for value in values], numpy.min_scalar_type(-len(codes) - 1)
    )
    categories = pandas.Index(list(codes), dtype=object, tupleize_cols=False)
    return pandas.Categorical.from_codes(code_by_place[places], categories)
