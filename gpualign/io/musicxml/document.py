"""From the bytes of a MusicXML file to its tree, and from elements to checked values."""

import codecs
import html
import io
import re
import zipfile
from contextlib import suppress
from itertools import islice

from lxml import etree
from lxml.etree import _Element as Element

from gpualign.support.errors import GpualignError

__all__ = [
    "EVENTS",
    "MARKS",
    "Element",
    "OverLimitError",
    "check_count",
    "number_of",
    "parsed",
    "refusal",
    "score_root",
    "text_of",
    "xml_in",
]

MAX_XML_BYTES = 64 << 20
MAX_XML_NODES = 2_500_000
"""Tags, attributes and entities. With its text, each takes up to 290 bytes in the tree."""
MAX_XML_NOTES = 200_000

MARKS = frozenset({"sound", "metronome", "words", "segno", "coda", "barline"})
EVENTS = MARKS | {"note", "backup", "forward", "attributes", "direction", "harmony", "figured-bass"}
"""The last three are listed only so that their fields are not taken for those of a note."""

_COUNTED = {"notes and rests": {"note"}, "directions and other marks": EVENTS - {"note"}}
_DECLARATION = re.compile(rb"\s*<\?xml\s[^>]*>")
_RANGES = {
    "divisions": (1e-3, 1e9),
    "duration": (0, 1e10),
    "alter": (-3, 3),
    "octave": (0, 9),
    "staff": (1, 99),
    "measure-repeat": (0, 999),
    "fifths": (-14, 14),
    "chromatic": (-127, 127),
    "diatonic": (-74, 74),
    "octave-change": (-10, 10),
}


class OverLimitError(GpualignError):
    """A refusal of the whole score, which needs no line number."""


def xml_in(data: bytes) -> bytes:
    """The text of a `.musicxml`, `.xml` or `.mxl` file, with its markup in ASCII."""
    data = _unzipped(data) if data.startswith(b"PK") else data
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        with suppress(UnicodeError):
            data = data.decode("utf-16").encode()
            if declared := _DECLARATION.match(data):
                data = data[declared.end() :]
    # Counting in the bytes refuses a large score without the cost of a parse.
    if len(data) > len(b"<note></note>") * MAX_XML_NOTES:
        check_count(data.count(b"</note>"), "notes and rests")
    _check_nodes(data)
    return data


def score_root(text: bytes) -> Element:
    """The `<score-partwise>` or `<score-timewise>`."""
    root = parsed(text)
    if etree.QName(root).localname not in ("score-partwise", "score-timewise"):
        raise GpualignError("not a MusicXML score")
    if len(text) > len(b"<note/>") * MAX_XML_NOTES:
        for what, tags in _COUNTED.items():
            elements = root.iter(*(f"{{*}}{tag}" for tag in tags))
            check_count(sum(1 for _ in islice(elements, MAX_XML_NOTES + 1)), what)
    if root.tag.startswith("{"):
        for element in root.iter(etree.Element):
            element.tag = element.tag.rpartition("}")[2]
    check_count(int(root.xpath("count(*) + count(*/*)")), "measures")
    for entity in root.iterchildren(etree.Entity):
        raise refusal(root, f"the entity {entity.text[:40]} is not expanded")
    return root


def refusal(element: Element, cause: str) -> GpualignError:
    return GpualignError(f"line {element.sourceline}: {cause}")


def number_of(tag: str, text: str | None) -> float:
    """The value of a numeric element, whose name is `tag` and whose content is `text`."""
    if text is None:
        raise GpualignError(f"<{tag}> is missing")
    least, most = _RANGES[tag]
    try:
        if least <= (number := float(text)) <= most:
            return number
    except ValueError:
        pass
    raise GpualignError(f"<{tag}> holds {text[:20]!r}, not a number from {least} to {most:,.0f}")


def text_of(element: Element | None) -> str:
    """The text on one line. Entities that HTML names, such as `&auml;`, become their letters."""
    return "" if element is None else " ".join(html.unescape("".join(element.itertext())).split())


def check_count(count: int, what: str) -> None:
    if count > MAX_XML_NOTES:
        raise OverLimitError(f"the score is over the limit of {MAX_XML_NOTES:,} {what}")


def _check_nodes(data: bytes) -> None:
    # No node takes fewer than three bytes.
    if len(data) > 3 * MAX_XML_NODES and sum(map(data.count, b"<=&")) > MAX_XML_NODES:
        raise GpualignError(f"the file is over the limit of {MAX_XML_NODES:,} tags and attributes")


def parsed(data: bytes) -> Element:
    parser = etree.XMLParser(
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_blank_text=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        return etree.fromstring(data.lstrip(b" \t\r\n"), parser)
    except etree.XMLSyntaxError as error:
        raise GpualignError(f"not valid XML: {' '.join(str(error.msg).split())[-200:]}") from None


def _unzipped(data: bytes) -> bytes:
    def read(name: str) -> bytes:
        member = archive.getinfo(name)
        # Other methods cannot limit their output, and MusicXML does not allow them.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise GpualignError("the .mxl file is not compressed with deflate")
        if member.file_size > MAX_XML_BYTES:
            raise GpualignError(
                f"unpacked, the score is over the limit of {MAX_XML_BYTES >> 20} MiB"
            )
        with archive.open(member) as stream:
            return stream.read(member.file_size)

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if "META-INF/container.xml" in archive.namelist():
                _check_nodes(container := read("META-INF/container.xml"))
                rootfiles = parsed(container).iterfind(".//{*}rootfile")
                return read(next(rootfiles).attrib["full-path"])
            return read(next(name for name in archive.namelist() if name.endswith("xml")))
    except GpualignError:
        raise
    except Exception:  # zipfile and zlib raise about ten kinds of exception.
        raise GpualignError("the .mxl archive is damaged or holds no score") from None
