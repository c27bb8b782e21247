"""Results that a later command may replace, unless the reader made or edited the file."""

import hashlib
from pathlib import Path

from companion._errors import UsageError
from companion._files import write_whole
from companion.build import cache

_LEDGER = ".companion-files"


def check(file: Path) -> list[str]:
    """Refuse a file that is not as `write` left it. Returns its checksum, if it exists."""
    if not file.exists():
        return []
    found = hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else ""
    if found not in (cache.load(file.with_name(_LEDGER)) or {}).get(file.name, []):
        raise UsageError(f"{file} is not as companion left it; move it, or choose another --out")
    return [found]


def write(file: Path, content: bytes) -> None:
    # Both checksums are noted first, so that being killed between the two writes does no harm.
    ledger = file.with_name(_LEDGER)
    both = [*check(file), hashlib.sha256(content).hexdigest()]
    cache.save(ledger, (cache.load(ledger) or {}) | {file.name: both})
    write_whole(file, content)
