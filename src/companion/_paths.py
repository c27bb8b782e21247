"""Where the book's sources and data are: inside the wheel, or at the root of a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
SHIPPED = PACKAGE / "_shipped" if (PACKAGE / "_shipped").is_dir() else PACKAGE.parents[1]
DATA = SHIPPED / "data"


def data_files() -> dict[str, Path]:
    """The file of each shipped data set, by name."""
    found = sorted([*DATA.glob("*.csv.gz"), *DATA.glob("*.npz")])
    return {file.name.split(".")[0]: file for file in found}
