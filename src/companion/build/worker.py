"""Runs one notebook with papermill, in a process of its own: ``python -m ... FOLDER``.

FOLDER holds ``job.json`` on entry. On exit it holds ``executed.ipynb`` or ``failure.json``.
"""

import json
import os
import re
import shutil
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import jupytext
import matplotlib.font_manager  # noqa: F401  (its first import may print, so do it outside a cell)
import nbformat
import papermill
import psutil
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager


class _ThisPython(AsyncKernelManager):
    """Starts this interpreter, whatever environment the name ``python3`` is registered to."""

    def __init__(self, **options: Any) -> None:
        if os.name == "posix":  # sockets as files: parallel kernels cannot race for a port
            options |= {"transport": "ipc", "ip": str(Path(sys.argv[1], "kernel"))}
        super().__init__(**options)

    @property
    def kernel_spec(self) -> KernelSpec:
        launch = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        return KernelSpec(argv=launch, language="python")


def _failure(notebook: nbformat.NotebookNode) -> dict[str, Any] | None:
    """The first error or warning, with the cell that gave it."""
    cells = [c for c in notebook.cells if c.cell_type == "code"]
    cells = [c for c in cells if "injected-parameters" not in c.metadata.get("tags", [])]
    for number, cell in enumerate(cells, 1):
        for output in sorted(cell.outputs, key=lambda o: o.output_type != "error"):
            found = {"cell": number, "source": cell.source}
            if output.output_type == "error":
                trace = re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(output.traceback))
                return found | {"kind": output.ename, "message": output.evalue, "trace": trace}
            if output.get("name") == "stderr":
                return found | {"kind": "Warning", "message": output.text.strip()}
    return None


def _clean(notebook: nbformat.NotebookNode) -> None:
    """Drop local paths and timestamps, and give the cells stable ids."""
    notebook.metadata.pop("papermill", None)
    notebook.metadata.pop("jupytext", None)
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        cell.metadata.pop("papermill", None)
        cell.metadata.pop("execution", None)


def _end_with_parent(folder: Path) -> None:
    """Standard input closes when the parent dies. Then stop the kernel, and leave nothing."""
    os.read(0, 1)
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def main(folder: Path) -> None:
    job = json.loads((folder / "job.json").read_text(encoding="utf-8"))
    source, output = folder / "source.ipynb", folder / "output.ipynb"
    notebook = jupytext.reads(job["source"], fmt="myst")
    notebook.metadata.kernelspec = {
        "name": "python3",
        "display_name": "Python 3",
        "language": "python",
    }
    nbformat.write(notebook, source)
    try:
        notebook = papermill.execute_notebook(
            source,
            output,
            job["parameters"],
            progress_bar=False,
            request_save_on_cell_execute=False,
            start_timeout=300,
            kernel_manager_class=_ThisPython,
        )
    except papermill.PapermillExecutionError:
        notebook = nbformat.read(output, as_version=4)
        if not _failure(notebook):
            raise
    if failure := _failure(notebook):
        (folder / "failure.json").write_text(json.dumps(failure), encoding="utf-8")
    else:
        _clean(notebook)
        # Not nbformat.write, which would sort the fields of each claim.
        (folder / "executed.ipynb").write_text(json.dumps(notebook), encoding="utf-8")


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, args=[Path(sys.argv[1])], daemon=True).start()
    main(Path(sys.argv[1]))
