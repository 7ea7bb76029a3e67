"""Charts as inline SVG. Pygal lays them out, and the stylesheet colours them."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeGuard

from markupsafe import Markup

from fondaco.portal import formats

Kind = Literal["bar", "stacked", "line", "area", "ranked", "pie", "point", "scatter"]
Series = Mapping[str, Sequence[formats.Number | None]]
MOST_SERIES = 8
_LARGEST = 1e100
_LONGEST_TOOLTIP = 200
# So few bars are categories, whose names cannot be guessed from their neighbours'.
_NAMED_BARS = 16
_LABEL_WIDTH, _LONGEST_LABEL, _RANK_HEIGHT = 7, 24, 24


def chart(
    kind: Kind,
    title: str,
    labels: Sequence[object],
    series: Series,
    height: int = 220,
    widths: Sequence[int] = (330, 560, 1000),
    axis: Callable[[float], str] = formats.short,
) -> Markup:
    """It is drawn at each width, and its place shows the one that fits, so that its text keeps its size.

    `ranked` is horizontal bars, in the order given. A `pie` has one series, and a slice for each label.
    `scatter` is points whose labels are numbers. `title` is for screen readers.
    """
    shown = dict(list(series.items())[:MOST_SERIES])
    names = [_printable(str(label)) for label in labels]
    if kind == "ranked":
        names = [name if len(name) <= _LONGEST_LABEL else f"{name[: _LONGEST_LABEL - 1]}…" for name in names]
        height = _RANK_HEIGHT * len(names) + 32
    drawings = Markup("").join(_drawing(kind, names, shown, width, height, axis) for width in widths)
    coloured = _with_shares(names, *shown.values()) if kind == "pie" else list(shown)
    keys = (Markup('<li class="color-{}">{}</li>').format(at, name) for at, name in enumerate(coloured))
    legend = Markup('<ul class="legend">{}</ul>').format(Markup("").join(keys)) if len(coloured) > 1 else ""
    frame = '<figure class="chart" data-kind="{}"><div role="img" aria-label="{}">{}</div>{}</figure>'
    return Markup(frame).format(kind, title, drawings, legend)


def is_drawable(value: formats.Number | None) -> TypeGuard[formats.Number]:
    """Pygal's arithmetic fails at the ends of a float's range."""
    return value is not None and abs(float(value)) < _LARGEST


def _with_shares(labels: list[str], values: Sequence[formats.Number | None]) -> list[str]:
    sizes = [float(value or 0) for value in values]
    return [f"{label} · {size / sum(sizes):.0%}" for label, size in zip(labels, sizes, strict=True)]


def _drawing(
    kind: Kind, labels: list[str], series: Series, width: int, height: int, axis: Callable[[float], str]
) -> Markup:
    from xml.etree import ElementTree

    import pygal

    order = -1 if kind == "ranked" else 1
    kinds = {"bar": pygal.Bar, "stacked": pygal.StackedBar, "ranked": pygal.HorizontalBar}
    kinds |= {"pie": pygal.Pie, "scatter": pygal.XY}
    has_points = kind in ("point", "scatter")
    drawn = kinds.get(kind, pygal.Line)(
        width=width,
        height=height,
        margin=4,
        margin_right=20,
        margin_top=8,
        css=[],
        js=[],
        style=pygal.style.Style(label_font_size=11, major_label_font_size=11),
        show_legend=False,
        fill=kind == "area",
        include_x_axis=True,
        allow_interruptions=True,
        stroke=not has_points,
        dots_size=3.5 if has_points else 2.5,
        inner_radius=0.55,
        rounded_bars=2 if len(labels) <= 40 and kind != "stacked" else None,
        min_scale=2,
        max_scale=5,
        order_min=0 if _are_whole(series) and _largest(series) < 10 else None,
        truncate_label=_LONGEST_LABEL,
        value_formatter=axis,
        x_value_formatter=formats.short if kind == "scatter" else str,
        no_data_text="Nothing yet",
    )
    if kind not in ("pie", "scatter"):
        drawn.x_labels = labels[::order] if kind == "ranked" else _thinned(labels, width)
    if kind in ("bar", "stacked") and drawn.x_labels != labels and len(labels) <= _NAMED_BARS:
        drawn.x_labels, drawn.config.x_label_rotation, drawn.config.margin_right = labels, 40, 50
    for name, values in series.items():
        points = [_point(label, name, value) for label, value in zip(labels, values, strict=True)]
        if kind == "scatter":
            placed = zip(labels, points, strict=True)
            points = [each | {"value": (_tame(x), each["value"])} for x, each in placed if each["value"] is not None]
        for coloured in [[each] for each in points] if kind == "pie" else [points[::order]]:
            drawn.add("", coloured)
    return Markup(ElementTree.tostring(_stripped(drawn.render_tree()), encoding="unicode"))


def _thinned(labels: list[str], width: int) -> list[str]:
    """As many as fit side by side."""
    longest = min(max(map(len, labels), default=1), _LONGEST_LABEL)
    step = math.ceil(len(labels) * (longest + 2) * _LABEL_WIDTH / (width - 50))
    return [label if at % step == 0 else "" for at, label in enumerate(labels)]


def _point(label: str, name: str, value: formats.Number | None) -> dict[str, Any]:
    if not is_drawable(value):
        return {"value": None}
    name = _printable(name)
    return {"value": _tame(value), "label": f"{label} · {name}: {value:,.10g}"}


def _tame(value: formats.Number | str) -> float:
    return float(value) if abs(float(value)) > 1 / _LARGEST else 0


def _printable(text: str) -> str:
    """It is cut, since every point repeats it."""
    return "".join(filter(str.isprintable, text[:_LONGEST_TOOLTIP]))


def _are_whole(series: Series) -> bool:
    return all(value is None or value % 1 == 0 for values in series.values() for value in values)


def _largest(series: Series) -> float:
    return max((abs(float(value)) for values in series.values() for value in values if value), default=0)


def _stripped(root: Any) -> Any:
    """Without the style and script that the content security policy would refuse. Tooltips are the browser's own."""
    for parent in list(root.iter()):
        parent.attrib.pop("style", None)
        for child in list(parent):
            if child.tag == "desc" and child.get("class") == "label":
                child.tag = "title"
            elif child.tag in ("defs", "desc", "title") or not isinstance(child.tag, str):
                parent.remove(child)
    root.attrib = {"viewBox": root.get("viewBox"), "aria-hidden": "true"}
    return root
