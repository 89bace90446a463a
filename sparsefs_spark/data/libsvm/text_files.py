"""Byte ranges of text files, plain or compressed, as chunks of whole lines."""

import lzma
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

import pyarrow as pa

from sparsefs_spark.data.libsvm.parser import parse
from sparsefs_spark.data.row_checks import RawRows
from sparsefs_spark.data.storage.location import Location
from sparsefs_spark.errors import InputError
from sparsefs_spark.settings.sections import CODECS, Reading

CHUNK_BYTES = 1 << 20
REQUEST_BYTES = 16 << 20  # each read of an object store is a round trip
LONGEST_LINE = 64 << 20
EXPANSION = 5  # roughly, the bytes of text in a compressed byte
OPEN_COST = 16 << 10  # the bytes that could be parsed in the time that a file takes to open
_SUFFIXES = {".gzip": "gzip", ".zstd": "zstd"} | {suffix: codec for codec, suffix in CODECS.items()}


def codec_of(name: str) -> str | None:
    return _SUFFIXES.get(name[name.rfind(".") :].lower())


@dataclass(frozen=True)
class FileRange:
    """The bytes of a text file that make a split. A compressed file is one split."""

    file: Location
    start: int
    end: int

    @property
    def origin(self) -> str:
        return str(self.file)

    @property
    def size(self) -> int:
        return self.end - self.start

    @property
    def cost(self) -> int:
        return OPEN_COST + self.size * (EXPANSION if codec_of(self.file.name) else 1)

    def place(self, line: int) -> str:
        return f"{self.file}:{line + 1}"

    @property
    def read_size(self) -> int:
        return REQUEST_BYTES if self.file.storage.direct and not self.file.is_local else CHUNK_BYTES

    def unpacked(self, file: BinaryIO, codec: str, tick: Callable[[int], None]) -> Iterator[bytes]:
        done = 0
        try:
            if not self.size:
                raise EOFError("it is empty")
            for piece in _xz_pieces(file) if codec == "xz" else _arrow_pieces(file, codec):
                tick(file.tell() - done)
                done = file.tell()
                yield piece
        except (OSError, EOFError, lzma.LZMAError) as error:
            raise InputError(f"{self.file} is cut off, damaged or not a {codec} file: {error}") from None


@dataclass(frozen=True)
class TextSplit(FileRange):
    """The lines of a file that start after byte `start` and no later than byte `end`, which is Hadoop's rule.

    The first split has the first line as well.
    """

    def read(self, reading: Reading, tick: Callable[[int], None]) -> Iterator[RawRows]:
        with self.file.reading(), self.file.storage.open(self.file.path) as file:
            codec = codec_of(self.file.name)
            pieces = self.unpacked(file, codec, tick) if codec else self._range(file, tick)
            yield from parse(whole_lines(pieces), reading)

    def _range(self, file: pa.NativeFile, tick: Callable[[int], None]) -> Iterator[bytes]:
        position, end = 0, file.size()
        if self.start or self.end < end:
            position, end = next_line(file, self.start) if self.start else 0, next_line(file, self.end)
            file.seek(position)
        while position < end and (block := file.read(min(self.read_size, end - position))):
            position += len(block)
            tick(len(block))
            yield from (block[start : start + CHUNK_BYTES] for start in range(0, len(block), CHUNK_BYTES))


def _arrow_pieces(file: BinaryIO, codec: str) -> Iterator[bytes]:
    with pa.CompressedInputStream(file, codec) as stream:
        while piece := stream.read(CHUNK_BYTES):
            yield piece


def _xz_pieces(file: BinaryIO) -> Iterator[bytes]:
    """Unpack every stream of the file. `lzma.open` would stop without a word at padding or at a damaged header."""
    decoder = None
    while packed := file.read(CHUNK_BYTES):
        while packed := packed if decoder else packed.lstrip(b"\0"):
            decoder = decoder or lzma.LZMADecompressor(lzma.FORMAT_XZ)
            yield decoder.decompress(packed, CHUNK_BYTES)
            while not (decoder.eof or decoder.needs_input):
                yield decoder.decompress(b"", CHUNK_BYTES)
            packed, decoder = (decoder.unused_data, None) if decoder.eof else (b"", decoder)
    if decoder:
        raise EOFError("it ends inside a stream")


def text_splits(file: Location, size: int, split_size: int) -> list[TextSplit]:
    if codec_of(file.name):
        return [TextSplit(file, 0, size)]
    return [TextSplit(file, start, min(start + split_size, size)) for start in range(0, size, split_size)]


class LineTooLongError(Exception):
    """The next line is past the limit. Only the caller knows its number."""

    cause = f"the line is longer than {LONGEST_LINE >> 20} MiB; is this libsvm text, with one row a line?"


def next_line(file: BinaryIO, position: int) -> int:
    """Return where the first line after the byte at `position` starts. An overlong line ends past the limit."""
    file.seek(position)
    limit = position + LONGEST_LINE + CHUNK_BYTES
    while position <= limit and (piece := file.read(1 << 14)):
        if ends := [end for end in (piece.find(b"\n"), piece.find(b"\r")) if end >= 0]:
            end = min(ends)
            return position + end + (2 if (piece[end : end + 2] + file.read(1)).startswith(b"\r\n") else 1)
        position += len(piece)
    return position


def whole_lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Cut a stream again so that each chunk ends with a line end, and never between CR and LF."""
    held: list[bytes | memoryview] = []
    for piece in pieces:
        cut = piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1
        if cut:
            yield b"".join([*held, memoryview(piece)[:cut]])
            held = []
        held.append(piece[cut:])
        if sum(map(len, held)) > LONGEST_LINE:
            raise LineTooLongError
    if rest := b"".join(held):
        yield rest + b"\n"
