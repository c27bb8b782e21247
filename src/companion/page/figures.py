"""The one figure style, and figures and sliders as self-contained HTML."""

import base64
import io
from collections.abc import Callable, Sequence
from html import escape
from typing import Any

import matplotlib.pyplot as plt
from cycler import cycler
from matplotlib.figure import Figure

from companion import markup

# The Okabe-Ito palette. Lines differ in dash too, so colour is never the only cue.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY = "#CC79A7", "#56B4E9", "#555555"
_DASHES = ["-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)), (0, (1, 3))]
_DPI = 150


def use_style() -> None:
    colours = [BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY]
    plt.rcdefaults()
    plt.rcParams.update(
        {
            "axes.prop_cycle": cycler(color=colours) + cycler(linestyle=_DASHES),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlesize": "medium",
            "figure.constrained_layout.use": True,
            "figure.figsize": (7.2, 3.6),
            "image.cmap": "cividis",
            "legend.fontsize": "small",
            "legend.frameon": False,
            "lines.linewidth": 1.8,
        }
    )


def _check_labels(figure: Figure) -> None:
    for ax in figure.axes:
        if not ax.axison or ax.get_label() == "<colorbar>":
            continue
        for axis, group in ((ax.xaxis, ax.get_shared_x_axes()), (ax.yaxis, ax.get_shared_y_axes())):
            name = "x" if axis is ax.xaxis else "y"
            shared = any(getattr(a, f"get_{name}label")() for a in group.get_siblings(ax))
            overall = getattr(figure, f"get_sup{name}label")()
            if len(axis.get_ticklocs()) and not (shared or overall):
                raise ValueError(f"a figure has an unlabelled {name} axis; call set_{name}label")


def _image(figure: Figure, alt: str, hidden: bool = False) -> str:
    _check_labels(figure)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="webp", dpi=_DPI, pil_kwargs={"lossless": True, "method": 1})
    plt.close(figure)
    return (
        f'<img alt="{escape(alt)}" width="{figure.get_figwidth() * 100:.0f}"{" hidden" * hidden} '
        f'src="data:image/webp;base64,{base64.b64encode(buffer.getvalue()).decode()}">'
    )


def _framed(content: str, caption: str, alt: str) -> str:
    if not caption.strip() or not alt.strip():
        raise ValueError("a figure needs a caption and alt text")
    return f'<figure class="plot">{content}<figcaption>{markup.text(caption)}</figcaption></figure>'


def figure_html(figure: Figure, caption: str, alt: str) -> str:
    return _framed(_image(figure, alt), caption, alt)


def slider_html(
    draw: Callable[[Any], Figure], values: Sequence[Any], label: str, caption: str, alt: str
) -> str:
    """Every frame is drawn now, so the slider needs no kernel and no library."""
    shown = [markup.value(value) for value in values]
    frames = [_image(draw(v), f"{alt} ({label} {shown[i]})", i > 0) for i, v in enumerate(values)]
    labels = [f"<span{' hidden' * (i > 0)}>{escape(name)}</span>" for i, name in enumerate(shown)]
    script = (
        "for (const s of ['img', 'output span']) this.closest('figure').querySelectorAll(s)"
        ".forEach((e, i) => { e.hidden = i != this.value; })"
    )
    control = (
        f'<label class="slider">{markup.text(label)} <input type="range" autocomplete="off" '
        f'min="0" max="{len(values) - 1}" value="0" oninput="{escape(script)}"> '
        f"<output>{''.join(labels)}</output></label>"
    )
    return _framed("".join(frames) + control, caption, alt)
