"""Where the book's sources and data are: inside the wheel, or at the root of a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
SHIPPED = PACKAGE / "_shipped" if (PACKAGE / "_shipped").is_dir() else PACKAGE.parents[1]
DATA = SHIPPED / "data"
