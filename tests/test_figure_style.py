"""The figure style applies to omicast's figures, and not to the caller's."""

import subprocess
import sys

import matplotlib

from omicast.figures import exhibit, panels, use_figure_style
from omicast.paths import WORKFLOW


def test_importing_figures_changes_no_matplotlib_setting():
    program = (
        "import matplotlib; before = matplotlib.rcParams.copy(); import omicast.figures\n"
        "print([key for key in omicast.figures.STYLE if matplotlib.rcParams[key] != before[key]])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


def test_the_style_applies_inside_the_block_only():
    font_size = matplotlib.rcParams["font.size"]
    with use_figure_style():
        _, (axes,) = panels()
    assert not axes.spines["top"].get_visible()
    assert matplotlib.rcParams["font.size"] == font_size


def test_dollar_signs_stay_literal_in_a_figure_drawn_outside_the_block():
    figure, (axes,) = panels()
    axes.set_title(r"$\bad{$")
    axes.set_xticks([0, 1], [r"$\tick{$", "b"])
    svg = exhibit(figure, "name", "title", "caption").svg
    assert r">$\bad{$</text>" in svg
    assert r">$\tick{$</text>" in svg


def test_every_script_that_draws_applies_the_style():
    sources = {path: path.read_text() for path in (WORKFLOW / "scripts").rglob("*.py")}
    drawing_scripts = [path for path, source in sources.items() if "omicast.figures" in source]
    assert drawing_scripts
    assert [path for path in drawing_scripts if "use_figure_style():" not in sources[path]] == []
