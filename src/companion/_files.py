"""Writing files safely."""

import uuid
from pathlib import Path


def write_whole(file: Path, content: bytes) -> None:
    """Write `file` so that a reader sees the old content or the new, never a part."""
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
