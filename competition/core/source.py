"""Fingerprints of Python code. Comments, docstrings and blank lines do not count."""

import hashlib
import re
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]
# The code between a Dataset and a run's predictions and scores.
KIT = ("features", "models", *(f"competition/{name}" for name in ("core", "data", "runs", "tasks")))

# Every command that fits hashes podium's code. These patterns are far quicker than parsing it.
LONG_STRING = r'"""(?:[^"\\]++|\\.|"(?!""))*+"""' + r"|'''(?:[^'\\]++|\\.|'(?!''))*+'''"
STRING = rf"""{LONG_STRING}|"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'"""
COMMENT = re.compile(rf"({STRING})|#[^\n]*+", re.DOTALL)
DOCSTRING = re.compile(rf"(:) *+\n\s*+r?(?:{LONG_STRING})(?= *\n)|({STRING})", re.DOTALL)


def code_fingerprint(text: str) -> str:
    '''The same for two texts that differ only in comments, docstrings or blank lines.

    >>> code_fingerprint('"""Says hello."""\\nx = 1  # one') == code_fingerprint("x = 1")
    True
    '''
    text = COMMENT.sub(lambda match: match[1] or "", text)
    # A docstring follows the colon that opens a block, so the module gets a colon too.
    text = DOCSTRING.sub(lambda match: match[1] or repr(match[2]), f":\n{text}\n")
    lines = filter(None, map(str.rstrip, text.split("\n")))
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def file_fingerprint(path: Path) -> str:
    return code_fingerprint(path.read_text("utf-8-sig", "surrogateescape"))


@cache
def kit_source(packages: tuple[str, ...] = KIT) -> str:
    """A fingerprint of podium's own code in these packages."""
    paths = (path for package in packages for path in sorted((ROOT / package).rglob("*.py")))
    return hashlib.sha256("".join(map(file_fingerprint, paths)).encode()).hexdigest()
