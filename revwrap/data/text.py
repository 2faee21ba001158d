"""Reading text files as people save them."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

from revwrap.errors import InputError

MAX_FILE_BYTES = 2**30
_PIECE = 2**20
_GZIP_MAGIC = b"\x1f\x8b"


@contextmanager
def open_text(path: Path | str) -> Iterator[TextIO]:
    """A UTF-8 file, gzipped or not, with every line ending as a newline.

    Bytes that are not UTF-8 become U+FFFD: old programs leave them in comments.
    """
    try:
        with Path(path).open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP_MAGIC) else file
            yield io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip file is damaged ({error}). Copy it again.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None


def read_text(path: Path | str) -> str:
    """All that `open_text` gives, up to a limit."""
    with open_text(path) as reader:
        too_large = os.fstat(reader.fileno()).st_size > MAX_FILE_BYTES
        pieces = iter(lambda: reader.read(_PIECE), "")
        text = "" if too_large else "".join(islice(pieces, MAX_FILE_BYTES // _PIECE + 1))
    if too_large or len(text) > MAX_FILE_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES:,} bytes of text.")
    text = text.rstrip("\0")  # a copy that was padded to the size of a block
    if "\0" in text:
        raise InputError(
            f"{path}: holds NUL bytes (is it binary, UTF-16 or damaged?). Save it as UTF-8."
        )
    if not text or text.isspace():
        raise InputError(f"{path}: the file is empty.")
    return text


@contextmanager
def naming(path: Path | str, remedy: str = "") -> Iterator[None]:
    """Put the file's name before the message of any InputError, and a further remedy after it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}{remedy}") from None


def excerpt(text: str) -> str:
    """Users' text as an error message shows it."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)
