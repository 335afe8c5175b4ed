"""Opens a user's file as text, compressed or not."""

from collections.abc import Iterator
from pathlib import Path

from charset_normalizer import from_bytes
from xopen import xopen

from conrpg_models.errors import ConRPGError

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
PLAIN_TEXT = (".txt", ".text")
MARKDOWN = (".md", ".markdown")
MAX_LINE_CHARACTERS = 64 * 2**20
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


def read_lines(path: Path, exact: bool = False) -> Iterator[str]:
    """Streams the lines: without their line breaks, or if `exact`, with them as they are."""
    try:
        newline, (encoding, errors) = "" if exact else None, _encoding(path)
        with xopen(
            path, "rt", encoding=encoding, errors=errors, newline=newline, threads=0
        ) as stream:
            while line := stream.readline(MAX_LINE_CHARACTERS + 1):
                if len(line) > MAX_LINE_CHARACTERS:
                    raise ValueError(f"a line has over {MAX_LINE_CHARACTERS:,} characters")
                yield line if exact else line.removesuffix("\n")
    except FileNotFoundError:
        raise ConRPGError(f"{path} does not exist.") from None
    except UnicodeError:
        raise ConRPGError(f"{path} changes its encoding part-way. Save it as UTF-8.") from None
    except ConRPGError:
        raise
    except Exception as error:  # each decompressor has its own error type
        raise ConRPGError(f"Cannot read {path}: {error}.") from None


def read_text(path: Path) -> str:
    return "".join(read_lines(path, exact=True))
