"""The Sphinx side of the build: the generated tables, and a refusal to render unexecuted pages."""

import json
from collections import Counter
from importlib.metadata import version
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.errors import ExtensionError
from sphinx.util import docname_join
from sphinx.util.docutils import SphinxDirective
from sphinx.util.osutil import relative_uri

from companion.build.site import MANIFEST
from companion.page import markup


def _manifest(srcdir: Path) -> dict[str, Any]:
    if not (srcdir / MANIFEST).is_file():
        raise ExtensionError(
            "This book's results come from running its chapters: use `companion build` "
            "(or `make book`) in place of `jupyter-book build`."
        )
    return json.loads((srcdir / MANIFEST).read_bytes())


class _Generated(SphinxDirective):
    def html(self, chapters: list[dict[str, Any]]) -> str:
        raise NotImplementedError

    def link(self, doc: str, text: str, key: str = "") -> str:
        target = relative_uri(f"{self.env.docname}.html", f"{doc}.html")
        anchor = f"#{markup.anchor(key)}" if key else ""
        return f'<a href="{target}{anchor}">{markup.text(text)}</a>'

    def run(self) -> list[nodes.Node]:
        return [nodes.raw("", self.html(_manifest(self.env.srcdir)["chapters"]), format="html")]


class Scoreboard(_Generated):
    def html(self, chapters: list[dict[str, Any]]) -> str:
        tally = Counter(claim["verdict"] for c in chapters for claim in c["claims"])
        totals = " ".join(f"{markup.badge(v)}&nbsp;{n}" for v, n in tally.most_common())
        parts = [f"<p>{tally.total()} claims: {totals}</p>"]
        for chapter in chapters:
            rows = [
                (
                    self.link(chapter["doc"], markup.source_name(claim["id"]), claim["key"]),
                    markup.badge(claim["verdict"]),
                    markup.statement(claim),
                )
                for claim in chapter["claims"]
            ]
            parts.append(f"<h2>{self.link(chapter['doc'], chapter['title'])}</h2>")
            parts.append(markup.table(("Result", "Verdict", "Claim"), rows, style="prose"))
        return "\n".join(parts)


class Errata(_Generated):
    """The corrected claims of one severity."""

    required_arguments = 1

    def html(self, chapters: list[dict[str, Any]]) -> str:
        cards = [
            markup.card(claim, f"Shown in {self.link(c['doc'], c['title'], claim['key'])}.")
            for c in chapters
            for claim in c["claims"]
            if claim["verdict"] == "corrected" and claim["severity"] == self.arguments[0]
        ]
        return "\n".join(cards) or "<p>None in the chapters of this build.</p>"


class BuildTimes(_Generated):
    def html(self, chapters: list[dict[str, Any]]) -> str:
        rows = [(self.link(c["doc"], c["title"]), f"{c['cpu']:.0f}") for c in chapters]
        rows.append(("All chapters", f"{sum(c['cpu'] for c in chapters):.0f}"))
        names = ("numpy", "scipy", "numba", "scikit-learn", "jupyter-book")
        versions = ", ".join(f"{name} {version(name)}" for name in names)
        return markup.table(("Chapter", "CPU seconds"), rows, f"This build, with {versions}.")


class Benchmarks(_Generated):
    """The results that ``benchmarks/run.py`` stored for one suite."""

    required_arguments = 1

    def html(self, chapters: list[dict[str, Any]]) -> str:
        file = self.env.srcdir / "book/reference/benchmarks" / f"{self.arguments[0]}.json"
        suite = json.loads(file.read_bytes())
        rows = []
        for row in suite["results"]:
            what = f"{markup.text(row['what'])}<br><small>{markup.text(row['method'])}</small>"
            met = {True: " (met)", False: " (<strong>missed</strong>)", None: ""}[row["met"]]
            rows.append((what, markup.text(row["result"]), markup.text(row["target"]) + met))
        caption = f"Measured by `python -m benchmarks.run {file.stem}` on {suite['machine']}."
        return markup.table(("Measurement", "Result", "Target"), rows, caption, style="prose")


def _left_out(app: Sphinx, env: Any, node: Any, text: nodes.Element) -> nodes.Element | None:
    """A link to a page that this build leaves out becomes its text, or the page's title."""
    if node["reftype"] != "doc":
        return None
    doc = docname_join(node.get("refdoc", ""), node["reftarget"])
    if (title := _manifest(app.srcdir)["left_out"].get(doc)) is None:
        return None
    return text if node.get("refexplicit") else nodes.inline("", title)


def setup(app: Sphinx) -> dict[str, Any]:
    _manifest(app.srcdir)
    app.add_directive("scoreboard", Scoreboard)
    app.add_directive("errata", Errata)
    app.add_directive("build-times", BuildTimes)
    app.add_directive("benchmarks", Benchmarks)
    app.connect("missing-reference", _left_out)
    app.set_html_assets_policy("always")  # claims hold maths that Sphinx does not see
    return {"parallel_read_safe": True}
