"""Plain data, and lists of it."""

import functools
import html
import typing
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeVar, overload

if TYPE_CHECKING:
    import pandas

Row = TypeVar("Row")
ROWS_SHOWN = 40
WIDEST_CELL = 70


class Record:
    """Named values that cannot be changed."""

    def __init__(self, fields: dict[str, Any]) -> None:
        kind: type = type(self)
        for name, build in _builders_of(kind):
            if fields.get(name) is not None:
                fields[name] = build(fields[name])
        object.__setattr__(self, "__dict__", fields)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __eq__(self, other: object) -> bool:
        return vars(self) == vars(other) if type(other) is type(self) else NotImplemented

    def __hash__(self) -> int:
        return hash(tuple(value for value in vars(self).values() if isinstance(value, str | int)))

    def __repr__(self) -> str:
        fields = (f"{name}={_brief(value, repr)}" for name, value in self._row().items())
        return f"{type(self).__name__}({', '.join(fields)})"

    def to_dict(self) -> dict[str, Any]:
        """The values as dictionaries and lists, all the way down."""
        return {name: _plain(value) for name, value in self._row().items()}

    def _row(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


class Table(list[Row]):
    """A list that shows as a table."""

    def __init__(self, rows: Iterable[Row] = (), columns: Iterable[str] = ()) -> None:
        super().__init__(rows)
        self._columns = list(columns)

    @overload
    def __getitem__(self, place: SupportsIndex) -> Row: ...
    @overload
    def __getitem__(self, place: slice) -> "Table[Row]": ...
    def __getitem__(self, place: SupportsIndex | slice) -> "Row | Table[Row]":
        if isinstance(place, slice):
            return Table(super().__getitem__(place), self._columns)
        return super().__getitem__(place)

    def to_pandas(self) -> "pandas.DataFrame":
        """One row for each item. This needs the extra `cuda-assay[pandas]`."""
        rows = [_plain(_row_of(item)) for item in self]
        frame: pandas.DataFrame = import_pandas().DataFrame(rows, columns=self._columns or None)
        return frame

    def __repr__(self) -> str:
        if not self:
            return "[]"
        cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
        return "\n".join(lines + self._remainder())

    def _repr_html_(self) -> str:
        def line(cells: list[str], tag: str) -> str:
            opening = f'<{tag} style="text-align: left">'
            return (
                "<tr>"
                + "".join(f"{opening}{html.escape(cell)}</{tag}>" for cell in cells)
                + "</tr>"
            )

        headings, *rows = self._cells()
        body = "".join(line(row, "td") for row in rows)
        table = f"<table><thead>{line(headings, 'th')}</thead><tbody>{body}</tbody></table>"
        return table + "".join(self._remainder())

    def _cells(self) -> list[list[str]]:
        rows = [_row_of(item) for item in self[:ROWS_SHOWN]]
        headings = self._columns or list({name: None for row in rows for name in row})
        return [headings, *([_brief(row.get(name), _cell) for name in headings] for row in rows)]

    def _remainder(self) -> list[str]:
        return [f"and {len(self) - ROWS_SHOWN} more"] if len(self) > ROWS_SHOWN else []


def import_pandas() -> Any:
    try:
        import pandas
    except ImportError as error:
        raise ImportError("to_pandas() needs pandas: pip install 'cuda-assay[pandas]'") from error
    return pandas


def preformatted(text: str) -> str:
    return f"<pre>{html.escape(text)}</pre>"


def _row_of(item: Any) -> Mapping[str, Any]:
    return item if isinstance(item, Mapping) else typing.cast(Mapping[str, Any], item._row())


def _plain(value: Any) -> Any:
    if isinstance(value, Record):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def _cell(value: object) -> str:
    text = "" if value is None else f"{value:.8g}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else repr(text)


def _brief(value: object, show: Callable[[object], str]) -> str:
    if isinstance(value, Table) and value:
        return f"<{len(value)} of {type(value[0]).__name__}>"
    text = show(value)
    return text if len(text) <= WIDEST_CELL else text[: WIDEST_CELL - 3] + "..."


def _builder_for(hint: Any) -> Callable[[Any], Any] | None:
    parts = typing.get_args(hint)
    if typing.get_origin(hint) is Table:
        build = _builder_for(parts[0])
        return lambda rows: Table(map(build, rows) if build else rows)
    if type(None) in parts:
        return _builder_for(parts[0])
    return hint if not parts and isinstance(hint, type) and issubclass(hint, Record) else None


@functools.cache
def _builders_of(kind: type) -> list[tuple[str, Callable[[Any], Any]]]:
    """The fields that are themselves records or tables, by the class's annotations."""
    builders = ((name, _builder_for(hint)) for name, hint in typing.get_type_hints(kind).items())
    return [(name, build) for name, build in builders if build]
