"""Pictures of set covering machines in the plane."""

import itertools
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from companion.experiments.addball import Call
from companion.page.figures import BLUE, GREY, ORANGE, SKY
from companion.scm import Ball, Rule


def draw_machine(ax: Axes, X: np.ndarray, in_p: np.ndarray, balls: Sequence[Ball]) -> None:
    """Shade what the machine keeps. Centres are boxed and borders are circled."""
    low, high = X.min(axis=0) - 0.08 * np.ptp(X, axis=0), X.max(axis=0) + 0.08 * np.ptp(X, axis=0)
    rule, (x, y) = Rule.of(balls, X, in_p), X.T
    grid = np.stack(np.meshgrid(*np.linspace(low, high, 400).T), axis=-1)
    kept = rule.keeps(grid.reshape(-1, 2)).reshape(400, 400)
    ax.contourf(*grid.transpose(2, 0, 1), kept, levels=[0.5, 1.5], colors=[SKY], alpha=0.25)
    for centre, squared_radius in zip(rule.centres, rule.squared_radii, strict=True):
        ax.add_patch(Circle(centre, np.sqrt(squared_radius), fill=False, linewidth=0.8))
    ax.scatter(x[in_p], y[in_p], s=12, color=BLUE, label="P")
    ax.scatter(x[~in_p], y[~in_p], s=16, color=ORANGE, marker="x", linewidths=1, label="N")
    centres, borders = np.array(balls, dtype=int).reshape(-1, 2).T
    for rows, marker, name in ((centres, "s", "centre"), (borders, "o", "border")):
        ax.scatter(
            x[rows], y[rows], s=70, marker=marker, facecolors="none", edgecolors="k", label=name
        )
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal", xticks=[], yticks=[])
    ax.spines[:].set_visible(True)


def draw_tree(ax: Axes, root: Call, width: int = 3) -> None:
    """The calls of a search, top down, with the first `width` children of each."""
    leaves = itertools.count()

    def place(call: Call, depth: int) -> float:
        below = [place(child, depth + 1) for child in call.children[:width]]
        if hidden := call.children[width:]:
            below.append(next(leaves))
            more = f"{len(hidden)} more calls\nlike these"
            ax.text(
                below[-1], -depth - 1, more, ha="center", va="center", size=8, backgroundcolor="w"
            )
        x = float(np.mean(below)) if below else next(leaves)
        for child in below:
            ax.plot([x, child], [-depth, -depth - 1], color=GREY, ls="-", lw=1)
        label = f"bound {call.bound:.3f}" if depth else "no ball"
        if call.children or call.cut_by_eta:
            label += f"\n{call.cut_by_eta} cut by η\n{call.cut_by_table} cut by the table"
        box = {"boxstyle": "round", "facecolor": "#e3f1fa", "edgecolor": BLUE}
        ax.text(x, -depth, label, ha="center", va="center", size=8, bbox=box)
        return x

    place(root, 0)
    ax.set_xlim(-0.6, next(leaves) - 0.4)
    ax.margins(y=0.2)
    ax.set_axis_off()
