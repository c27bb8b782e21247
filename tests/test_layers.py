"""Imports run one way. Jitted code and the learners must never come to depend on the book."""

import ast

from companion import _HOMES
from companion._paths import PACKAGE

#: A part may import from lower rows, but not from its own row or a higher one.
LAYERS = [
    {"__version__", "_errors", "_files", "_paths", "markup"},
    {"_checks"},
    {"bounds", "kernels", "datasets"},
    {"scm", "pursuit", "vote"},
    {"experiments"},
    {"build"},
    {"page", "cli"},
]
HEIGHT = {part: height for height, layer in enumerate(LAYERS) for part in layer}


def imported(source):
    """The parts of the package that `source` imports from."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "write imports in full"
            for alias in node.names:
                path = [
                    *filter(None, getattr(node, "module", "").split(".")),
                    *alias.name.split("."),
                ]
                if path[0] == "companion" and len(path) > 1:
                    yield _HOMES.get(path[1], path[1])


def test_every_way_of_importing_is_seen():
    source = "import companion.vote.solve\nfrom companion import SCM\n"
    source += "def late(): from companion.page import Page"
    assert set(imported(source)) == {"vote", "scm", "page"}


def test_imports_run_one_way():
    files = set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}
    assert files
    for file in files:
        own = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for part in set(imported(file.read_bytes())) - {own}:
            assert HEIGHT[part] < HEIGHT[own], f"{file.relative_to(PACKAGE)} imports {part}"
