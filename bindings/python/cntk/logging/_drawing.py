"""A graph as a picture, and as text."""

import collections
import graphlib
import html
import itertools
import pathlib
import subprocess
from typing import Any, NamedTuple

from cntk._types import Path
from cntk.ops import Function
from cntk.variables import Variable

_MOST_IN_A_NOTEBOOK = 400
_LONGEST_LINE = 32
_LETTER_WIDTH, _LINE_HEIGHT, _GAP = 7.4, 15, 26
_INPUT, _LEARNED, _DELAY, _PLAIN = "#c9e7c5", "#cfe2f7", "#fbf0b8", "#eeeeee"

_Point = tuple[int, int]


class _Box(NamedTuple):
    lines: list[str]
    colour: str
    sources: list[int]
    is_delay: bool

    def size(self) -> _Point:
        letters = max(len(_printable(line)) for line in self.lines)
        return round(letters * _LETTER_WIDTH) + 16, len(self.lines) * _LINE_HEIGHT + 10


def _nodes(root: Any) -> list[Any]:
    from cntk.logging.graph import depth_first_search

    return depth_first_search(root, lambda node: True)


def _boxes(root: Any) -> list[_Box]:
    """A box for each node and input. Parameters are listed in the nodes that use them."""
    shown = [node for node in _nodes(root) if isinstance(node, Function) or not (node.is_parameter or node.is_constant)]
    numbers = {node: number for number, node in enumerate(shown)}
    boxes = []
    for node in shown:
        if isinstance(node, Variable):
            boxes.append(_Box([node.name or "input", str(node._type)], _INPUT, [], False))
            continue
        operands = node.inputs
        learned = [f"{each.name or 'parameter'} {each.shape}" for each in operands if each.is_parameter]
        lines = [
            f"{node.name}: {node.op_name}" if node.name else node.op_name,
            *learned,
            *(f"→ {each.shape}" for each in node.outputs),
        ]
        producers = (each.owner if each.is_output else each for each in operands)
        is_delay = node.op_name in ("PastValue", "FutureValue", "Delay")
        colour = _DELAY if is_delay else _LEARNED if learned else _PLAIN
        boxes.append(_Box(lines, colour, [numbers[each] for each in producers if each in numbers], is_delay))
    return boxes


def _printable(line: str) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in line)
    return text if len(text) <= _LONGEST_LINE else text[: _LONGEST_LINE - 1] + "…"


def _dot(boxes: list[_Box]) -> str:
    statements = ['node [shape=box, style="filled,rounded", fontname=Helvetica]']
    for number, box in enumerate(boxes):
        # DOT gives a meaning to backslashes, quotes and HTML's entities.
        escaped = (
            _printable(line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in box.lines
        )
        label = "\\n".join(escaped)
        statements.append(f'n{number} [label="{label}", fillcolor="{box.colour}"]')
        statements += [f"n{source} -> n{number}{' [style=dashed]' if box.is_delay else ''}" for source in box.sources]
    return "digraph {\n" + "".join(f"  {statement}\n" for statement in statements) + "}\n"


def _rows(boxes: list[_Box]) -> list[list[int]]:
    """Each box lies just above its first reader. A loop is cut where it is read back."""
    readers: dict[int, list[int]] = {number: [] for number in range(len(boxes))}
    for number, box in enumerate(boxes):
        for source in box.sources:
            readers[source].append(number)
    while True:
        try:
            order = list(graphlib.TopologicalSorter(readers).static_order())
            break
        except graphlib.CycleError as error:
            cycle = error.args[1]
            reader, source = min(itertools.pairwise(cycle), key=lambda edge: not boxes[edge[0]].is_delay)
            readers[source].remove(reader)
    heights: dict[int, int] = {}
    rows = collections.defaultdict(list)
    for number in order:
        heights[number] = max((heights[reader] + 1 for reader in readers[number]), default=0)
        rows[heights[number]].append(number)
    return [sorted(rows[height]) for height in sorted(rows, reverse=True)]


def _arrow(start: _Point, end: _Point, bend: int, is_dashed: bool) -> str:
    (x0, y0), (x1, y1) = start, end
    # One that skips rows, or leads back, bends around the boxes between.
    bend = 0 if 0 < y1 - y0 < 3 * _GAP else bend
    dashes = ' stroke-dasharray="4"' if is_dashed else ""
    return f'<path d="M{x0},{y0} C{x0 + bend},{y0 + _GAP} {x1 + bend},{y1 - _GAP} {x1},{y1}"{dashes}/>'


def _drawn(box: _Box, place: _Point) -> str:
    (x, y), (width, height) = place, box.size()
    frame = f'x="{x - width // 2}" y="{y}" width="{width}" height="{height}" rx="5"'
    texts = (
        f'<text x="{x}" y="{y + 1 + _LINE_HEIGHT * row}">{html.escape(_printable(line))}</text>'
        for row, line in enumerate(box.lines, 1)
    )
    return f'<rect {frame} fill="{box.colour}" stroke="#888"/>{"".join(texts)}'


def _svg(boxes: list[_Box]) -> str:
    """A simple layout in rows, which needs no Graphviz. A box's place is the middle of its top."""
    sizes, rows = [box.size() for box in boxes], _rows(boxes)
    widths = [sum(sizes[number][0] + _GAP for number in row) for row in rows]
    width, top, places = max(widths) + 4 * _GAP, _GAP // 2, {}
    for row, row_width in zip(rows, widths, strict=True):
        left = (width - row_width + _GAP) // 2
        for number in row:
            places[number] = left + sizes[number][0] // 2, top
            left += sizes[number][0] + _GAP
        top += max(sizes[number][1] for number in row) + _GAP
    arrows = "".join(
        _arrow((places[source][0], places[source][1] + sizes[source][1]), places[number], width // 2, box.is_delay)
        for number, box in enumerate(boxes)
        for source in box.sources
    )
    shapes = "".join(_drawn(box, places[number]) for number, box in enumerate(boxes))
    page = f'width="{width}" height="{top}" font-family="monospace" font-size="12" text-anchor="middle"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {page}><g fill="none" stroke="#888">{arrows}</g>{shapes}</svg>'


def svg_for_notebook(root: Function) -> str | None:
    """The picture, unless it would be too large to read."""
    boxes = _boxes(root)
    return _svg(boxes) if len(boxes) <= _MOST_IN_A_NOTEBOOK else None


def plot(root: Function, filename: Path | None = None) -> str:
    """Returns the graph as text, and draws it into a file: `.svg`, `.dot` or, with Graphviz, `.png` or `.pdf`."""
    if filename is not None:
        path = pathlib.Path(filename)
        kind = path.suffix.lower().lstrip(".")
        if kind not in ("svg", "dot", "png", "pdf"):
            raise ValueError(f"A graph is drawn into a file that ends in .svg, .dot, .png or .pdf, not into '{path}'.")
        drawing = (_svg if kind == "svg" else _dot)(_boxes(root)).encode()
        if kind in ("png", "pdf"):
            try:
                drawing = subprocess.run(["dot", f"-T{kind}"], input=drawing, stdout=subprocess.PIPE, check=True).stdout
            except FileNotFoundError:
                raise RuntimeError(f"A .{kind} file needs Graphviz's dot. A .svg file does not.") from None
        path.write_bytes(drawing)
    nodes = [node for node in reversed(_nodes(root)) if isinstance(node, Function)]
    return "\n".join(
        f"{node.op_name}({', '.join(each.uid for each in node.inputs)}) -> {node.outputs[0].uid};\n" for node in nodes
    )
