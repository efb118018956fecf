"""Marks are read back from the SVG and compared with the axis's own printed ticks."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unpooled import InputError
from unpooled.report import Figure, charts
from unpooled.report.charts import Axis
from unpooled.report.charts.axes import Scale
from unpooled.report.charts.labels import shortened, text_width, wrapped

NASTY = ["<script>alert(1)</script>", '"><img src=x>', "a & b", "bell\x07", "T 細胞", "x" * 300]


def parsed(drawing):
    root = ElementTree.fromstring(Figure("name", "Title", "Caption", drawing).svg)
    for element in root.iter():
        element.tag = element.tag.split("}")[1]
    return root


def texts(root):
    return {element.text: element for element in root.iter("text")}


def reader(root, low, high, attribute="x", shift=0):
    """Turn a pixel into a value, by where the labels of two ticks stand."""
    start, end = (float(texts(root)[str(tick)].get(attribute)) - shift for tick in (low, high))
    return lambda pixel: low + (high - low) * (float(pixel) - start) / (end - start)


def tipped(root, element):
    return {e.findtext("title"): e for e in root.iter(element) if e.find("title") is not None}


def position(path):
    return re.match(r"M([\d.]+) ([\d.]+)", path.get("d")).groups()


def test_bars_end_at_their_values():
    root = parsed(charts.bars(["a", "b"], {"n": [37, 81]}, Axis()))
    value = reader(root, 0, 100)
    for name, expected in [("a", 37), ("b", 81)]:
        bar = tipped(root, "rect")[f"{name}: n"]
        assert value(bar.get("x")) == pytest.approx(0, abs=0.1)
        assert value(float(bar.get("x")) + float(bar.get("width"))) == pytest.approx(
            expected, abs=0.1
        )


def test_stacked_bars_follow_each_other():
    root = parsed(charts.stacked_bars(["a"], {"x": [31], "y": [None], "z": [55]}, Axis()))
    value, parts = reader(root, 0, 100), tipped(root, "rect")
    assert list(parts) == ["a: x, 31", "a: z, 55"]
    assert value(parts["a: z, 55"].get("x")) == pytest.approx(31, abs=0.1)


def test_intervals_span_their_bounds():
    drawing = charts.intervals(
        ["a"], {"n": [45]}, Axis(include=(0, 100)), bounds={"n": ([25], [70])}
    )
    root = parsed(drawing)
    value = reader(root, 0, 100)
    (line,) = (line for line in root.iter("line") if line.get("stroke-width"))
    found = line.get("x1"), position(tipped(root, "path")["a: n"])[0], line.get("x2")
    assert list(map(value, found)) == pytest.approx([25, 45, 70], abs=0.1)


def test_points_lie_at_their_coordinates_and_groups_differ_in_shape():
    axes = Axis(include=(100, 200)), Axis(include=(0, 10))
    root = parsed(charts.scatter(np.array([130, 170]), np.array([9, 3]), "pq", "ab", axes))
    across, up = reader(root, 100, 200), reader(root, 0, 10, "y", shift=4)
    points = tipped(root, "path")
    found = [(across(x), up(y)) for x, y in map(position, (points["p"], points["q"]))]
    assert np.allclose(found, [(130, 9), (170, 3)], atol=0.1)
    assert len({point.get("d").split("m")[1] for point in points.values()}) == 2


def test_heat_map_puts_each_number_in_its_row_and_column():
    found = texts(parsed(charts.heat_map(np.array([[11, 12], [99, 14]]), "ab", "cd", "n")))
    for number, row, column in [("11", "a", "c"), ("12", "a", "d"), ("14", "b", "d")]:
        assert float(found[number].get("y")) == pytest.approx(float(found[row].get("y")), abs=1)
        assert float(found[number].get("x")) == pytest.approx(float(found[column].get("x")), abs=1)


def test_signed_heat_map_tells_signs_without_colour():
    found = texts(parsed(charts.heat_map(np.array([[2.0], [-2]]), "ab", "c", "n", signed=True)))
    assert float(found["+"].get("y")) == pytest.approx(float(found["a"].get("y")), abs=1)
    assert float(found["\N{MINUS SIGN}"].get("y")) == pytest.approx(
        float(found["b"].get("y")), abs=1
    )


def every_chart(names, values):
    square = np.tile(values, (len(names), 1))
    return [
        charts.bars(names, dict(zip(names, square, strict=True)), Axis(names[0])),
        charts.stacked_bars(names, dict(zip(names, square, strict=True)), Axis(names[0])),
        charts.intervals(names, {names[0]: values}, Axis(mark=(0, names[0]))),
        charts.strips(names, square, names, names, Axis()),
        charts.scatter(values, values, names, names, (Axis(names[0]), Axis(names[0]))),
        charts.line(np.nan_to_num(values), names[0], Axis()),
        charts.heat_map(square, names, names, "key", titles=(names[0], names[0])),
        charts.heat_map(square, names, names, "key", signed=True),
    ]


def test_any_name_stays_text_in_valid_xml():
    for drawing in every_chart(NASTY, np.arange(6.0)):
        root = parsed(drawing)
        assert not {element.tag for element in root.iter()} & {"script", "img"}
        assert NASTY[0] in "".join(root.itertext())


@pytest.mark.parametrize("value", [0, 5, -3, 1e-30, 1e30, np.nan])
@pytest.mark.parametrize("count", [1, 3])
def test_constant_or_missing_values_give_finite_coordinates(value, count):
    for drawing in every_chart(list("abc"[:count]), np.full(count, float(value))):
        written = " ".join(" ".join(element.attrib.values()) for element in parsed(drawing).iter())
        assert not re.search("nan|inf", written)


@given(st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=4))
def test_a_scale_holds_all_values(values):
    scale = Scale(Axis(), values, 0, 100)
    assert 2 <= len(scale.ticks) <= 7
    assert (np.abs(scale.place(values) - 50) <= 50.01).all()


@given(st.text(max_size=200), st.integers(30, 300))
def test_names_are_made_to_fit(name, room):
    assert all(text_width(line) <= room for line in [shortened(name, room), *wrapped(name, room)])


def test_long_names_that_differ_at_the_end_stay_distinct():
    assert (
        len({shortened(f"CD4-positive alpha-beta memory T cell {n}", 120) for n in range(9)}) == 9
    )


def test_many_samples_make_a_small_plot():
    x, y = np.random.default_rng(0).normal(size=(2, 50_000))
    names = [f"sample {number}" for number in range(len(x))]
    drawing = charts.scatter(x, y, names, None, (Axis(), Axis()))
    assert len(drawing.body) < 1e6


def test_a_figure_is_saved_as_svg_only(tmp_path):
    figure = Figure("n", "Größe", "", charts.bars(["é"], {"n": [1]}, Axis()))
    assert ElementTree.parse(figure.save(tmp_path / "a.svg")).getroot()[0].text == "Größe"
    with pytest.raises(InputError, match=r"end in \.svg"):
        figure.save(tmp_path / "a.png")
    assert not (tmp_path / "a.png").exists()
