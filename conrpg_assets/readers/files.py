"""Opens a user's file as text, compressed or not."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from charset_normalizer import from_bytes
from xopen import xopen

from conrpg_models.errors import ConRPGError

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
PLAIN_TEXT = (".txt", ".text")
MARKDOWN = (".md", ".markdown")
MAX_LINE_CHARACTERS = 64 * 2**20
MAX_EXPANSION = 200
_ALWAYS_UNPACKED, _LINE_COST = 128 * 2**20, 150
_SAMPLE_BYTES = 4 * 2**20


def format_of(path: Path) -> str:
    """The extension under any compression, in lower case."""
    inner = path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
    return inner.suffix.lower()


def _encoding(path: Path) -> tuple[str, str]:
    """And what to do with bytes that do not fit it."""
    with xopen(path, "rb", threads=0) as raw:
        sample = raw.read(_SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES:
        # An even offset beside a line break splits no character, in UTF-8 or UTF-16.
        sample = sample[: (sample.rfind(b"\n") + 1) // 2 * 2]
    # UTF-8 with a few cut characters is also valid Windows-1252, which would garble the others.
    text = sample.decode(errors="replace")
    cut = text.count("\ufffd") - sample.count("\ufffd".encode())
    if 0 < cut <= 0.75 * (len(text) - len(text.encode("ascii", "ignore"))) and b"\0" not in sample:
        return "utf-8-sig", "replace"
    match = from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if match is None:
        raise ConRPGError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252.")
    return "utf-8-sig" if match.encoding == "utf_8" else match.encoding, "strict"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Names the file in whatever goes wrong."""
    try:
        yield
    except FileNotFoundError:
        raise ConRPGError(f"{path} does not exist.") from None
    except UnicodeError:
        raise ConRPGError(f"{path} changes its encoding part-way. Save it as UTF-8.") from None
    except ConRPGError:
        raise
    except Exception as error:  # each decompressor and parser has its own error type
        raise ConRPGError(f"Cannot read {path}: {error}.") from None


def require_sane_size(path: Path, unpacked: int) -> None:
    if unpacked > _ALWAYS_UNPACKED and unpacked > MAX_EXPANSION * path.stat().st_size:
        raise ConRPGError(
            f"{path} unpacks to over {MAX_EXPANSION} times its size, which text does not. "
            "If it is sound, unpack it yourself."
        )


def read_pieces(path: Path, exact: bool = False) -> Iterator[str]:
    """Lines with their line breaks. One that is over the limit comes in several pieces."""
    with reading(path):
        newline, (encoding, errors), size = "" if exact else None, _encoding(path), 0
        with xopen(
            path, "rt", encoding=encoding, errors=errors, newline=newline, threads=0
        ) as stream:
            while piece := stream.readline(MAX_LINE_CHARACTERS + 1):
                # A line takes time even if it is empty.
                require_sane_size(path, size := size + len(piece) + _LINE_COST)
                yield piece


def read_lines(path: Path, exact: bool = False) -> Iterator[str]:
    """Streams the lines: without their line breaks, or if `exact`, with them as they are."""
    for line in read_pieces(path, exact):
        if len(line) > MAX_LINE_CHARACTERS:
            raise ConRPGError(f"{path} has a line of over {MAX_LINE_CHARACTERS:,} characters.")
        yield line if exact else line.removesuffix("\n")


def read_text(path: Path) -> str:
    return "".join(read_lines(path, exact=True))
