"""Pictures of scores."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.colors import TABLEAU_COLORS
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from hf_adapt.evaluation.bags import BagEvaluation
from hf_adapt.evaluation.tables import points

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a "$" in a name is a dollar sign
    "svg.fonttype": "none",  # names stay text, which the viewer's fonts can show in any script
    "axes.prop_cycle": cycler(color=list(TABLEAU_COLORS.values())) + cycler(linestyle=["-", "--", "-.", ":", "--"] * 2),
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def plot_path(path: str | Path) -> Path:
    if Path(path).suffix.lower() not in (".png", ".svg"):
        raise ValueError(f"{path}: a plot is written as PNG or SVG. End the name in .png or .svg.")
    return Path(path).expanduser()


def plot_precision_recall(curves: Mapping[str, BagEvaluation], path: str | Path) -> None:
    """Draw named precision-recall curves in one picture, PNG or SVG by the path's suffix."""
    path = plot_path(path)
    if not curves:
        raise ValueError("There are no curves to plot. Give at least one, as {name: score_bags(...)}.")
    with rc_context(STYLE):
        figure = Figure(figsize=(6.4, 4.6 + 0.22 * len(curves)), layout="constrained")
        axes = figure.add_subplot(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
        axes.grid(alpha=0.3)
        # Steps from recall 0 enclose exactly the reported area.
        lines = [
            axes.step([0, *curve.recall], (curve.precision[:1] or [0]) + curve.precision, where="pre")[0]
            for curve in curves.values()
        ]
        names = [f"{name} (area {points(curve.auc)})" for name, curve in curves.items()]
        figure.legend(lines, names, loc="outside lower center", frameon=False)
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=150)
