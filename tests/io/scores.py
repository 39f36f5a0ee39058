"""One tune in every score format, and what the tests of the score readers share."""

import io
import zipfile

from bench.reading import read_melodies

ABC = """X:1
T:Air
M:3/4
L:1/4
K:Em
|:B|"Em"{a}e2-e/f/|(3g/f/e/ ^dz|1 e2:|2 b3-|b2|]
"""

KERN = """!!!OTL: Air
**kern
*k[f#]
*e:
*M3/4
*>[A,A1,A,A2]
*>A
4b
=1
8aaq
[2ee
8ee]
8ff#
=2
12gg
12ff#
12ee
4dd#
4r
=3
*>A1
2ee
=:|!
*>A2
[2.bb
=4
2bb]
==
*-
"""


def note(name, duration, more=""):
    pitch = (
        f"<pitch><step>{name[0]}</step><alter>{name.count('#')}</alter>"
        f"<octave>{name[-1]}</octave></pitch>"
        if name
        else "<rest/>"
    )
    return f"<note>{more}{pitch}<duration>{duration}</duration></note>"


def musicxml(*measures, attributes="<time><beats>3</beats><beat-type>4</beat-type></time>"):
    """One part, with six divisions to the quarter."""
    first = f"<attributes><divisions>6</divisions>{attributes}</attributes>{measures[0]}"
    body = "".join(f"<measure>{measure}</measure>" for measure in (first, *measures[1:]))
    return (
        '<?xml version="1.0"?><score-partwise><work><work-title>Air</work-title></work>'
        '<part-list><score-part id="P1"><part-name>Flute</part-name></score-part></part-list>'
        f'<part id="P1">{body}</part></score-partwise>'
    )


def ending(number, kind):
    return f'<barline><ending number="{number}" type="{kind}"/></barline>'


def backward(times=2):
    return f'<barline><repeat direction="backward" times="{times}"/></barline>'


START, STOP = '<tie type="start"/>', '<tie type="stop"/>'
MUSICXML = musicxml(
    note("B4", 6),
    note("A5", 0, "<grace/>") + note("E5", 12, START) + note("E5", 3, STOP) + note("F#5", 3),
    note("G5", 2) + note("F#5", 2) + note("E5", 2) + note("D#5", 6) + note("", 6),
    ending(1, "start") + note("E5", 12) + ending(1, "stop") + backward(),
    ending(2, "start") + note("B5", 18, START) + ending(2, "discontinue"),
    note("B5", 12, STOP),
    attributes="<key><fifths>1</fifths><mode>minor</mode></key>"
    "<time><beats>3</beats><beat-type>4</beat-type></time>",
)

CSV = "onset,duration,pitch\n0,1,60\n1,0.5,62\n1.5,0.5,\n2,2,64\n"


def zipped(xml):
    container = '<container><rootfiles><rootfile full-path="s.xml"/></rootfiles></container>'
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in (("META-INF/container.xml", container), ("s.xml", xml)):
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


FILES = {
    "abc": ABC.encode(),
    "krn": KERN.encode(),
    "musicxml": MUSICXML.encode(),
    "mxl": zipped(MUSICXML),
}


def read_all(suffix, content, **options):
    data = content.encode() if isinstance(content, str) else content
    return read_melodies(f"tune.{suffix}", data, **options)


def read(suffix, content, **options):
    [melody] = read_all(suffix, content, **options)
    return melody
