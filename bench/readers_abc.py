"""Compares every part of real ABC tunes with what Debian's abc2midi plays."""

import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import symusic

from gpualign import GpualignError
from gpualign.io.abc.read import read_abc

TOLERANCE = 0.022
"""In quarter notes. abc2midi rounds to 480 ticks."""

FIELD = r"(?![A-Ga-gz]:[|:])[A-Za-z]:.*|%.*"


def in_music(pattern, replacement):
    """A rewriting of the lines of music, outside their annotations and inline fields."""
    change = replacement if callable(replacement) else lambda _: replacement
    either = re.compile(
        rf'(?m)(?P<hit>{pattern})|^(?:{FIELD})|"[^"\n]*"|\[[A-Z]:[^]\n]*\]|![\w:]+!'
    )
    return lambda text: either.sub(lambda m: m[0] if m["hit"] is None else change(m[0]), text)


unornamented = in_music(r"[.~]|(?<!^)[TRM]|^[TRM](?!:)|![a-z:]+!", "")


def peer_notes(text):
    """The (onset, pitch) rows of each voice, with no ornaments, swing or accompaniment."""
    text = re.sub(r"(?m)^(?:R:|I:|%%MIDI).*\n", "", unornamented(text))
    text = re.sub(r"(?m)^Y:", "P:", text)
    text = re.sub(r"(?m)^K:.*", r"\g<0>\n%%MIDI ratio 3 1\n%%MIDI chordattack 0", text, count=1)
    with TemporaryDirectory() as folder:
        Path(folder, "t.abc").write_text(text)
        command = ["abc2midi", "t.abc", "-NGRA", "-NGUI", "-NFER", "-silent", "-o", "t.mid"]
        subprocess.run(command, cwd=folder, capture_output=True, timeout=60)
        try:
            score = symusic.Score.from_midi(Path(folder, "t.mid").read_bytes())
        except (OSError, RuntimeError):
            return []
    tracks = [track.notes.numpy() for track in score.tracks if track.note_num()]
    return [rows((notes["time"] - 1) / score.tpq, notes["pitch"]) for notes in tracks]


def our_notes(text):
    [score] = read_abc(text.encode(), None)
    if isinstance(score, GpualignError):
        raise score
    return [rows(part.onsets, part.pitches) for part in score.parts]


def rows(onsets, pitches):
    return np.column_stack([onsets, pitches])[np.lexsort((pitches, np.round(onsets, 2)))]


def agree(our_text, their_text):
    ours, theirs = our_notes(our_text), peer_notes(their_text)
    return len(ours) == len(theirs) and all(
        a.shape == b.shape and np.allclose(a, b, rtol=0, atol=TOLERANCE)
        for a, b in zip(ours, theirs, strict=True)
    )


def plain_bar(bar):
    line = bar.replace("[|]", "|")
    closes, opens = ":" in line.rstrip(":") or line == "::", line.endswith(":")
    if closes or opens:
        return ":| |:" if closes and opens else ":|" if closes else "|:"
    return "||" if re.search(r"\|\||\|\]|\[\|", bar.replace("[|]", "")) else "|"


def with_starts(text):
    """Write in each `|:` that section 4.8 of the standard implies, in a tune of one voice."""
    head, key, body = re.split(r"(?m)(^K:.*\n)", text, maxsplit=1)
    pieces = re.split(rf'(?m)(^(?:{FIELD})\n|"[^"\n]*"|(?::\||\|\||\|:)(?: ?\[?\d)?)', body)
    start, is_open = 0, False
    for at, piece in enumerate(pieces.copy()):
        if piece.startswith(":|") and not is_open:
            pieces[start] = f" |: {pieces[start]}" if pieces[start] else "|:\n"
        if piece.startswith(("|:", ":|", "P:")) or (piece == "||" and not is_open):
            start, is_open = at + 1, piece.startswith("|:")
    return head + key + "".join(pieces)


# Each cause, and a rewriting that removes it. The first list only respells the tune for abc2midi,
# so our reading of the original is what it checks. The second list changes the music for both.
RESPELLINGS = {
    "abc2midi misses a repeat sign in a compound bar line, such as [|]:| or |]|:": in_music(
        r"(?:\[\|\]?|\|\]|:\]|[|:]){2,}|\|\]|:\]", plain_bar
    ),
    "abc2midi drops the notes between two ! that break lines": in_music(r"![\w.:]+!|!", ""),
    'abc2midi takes the bracket in ["Coda" for a chord': in_music(r'\[(?="[^]|]*\|)', ""),
    "a repeat has no |:, and abc2midi does not start it where the standard says": with_starts,
}
REMOVALS = {
    "D.C. or D.S., which abc2midi does not follow": in_music(
        r'"[^"\n]*D\.? ?[CS]\b[^"\n]*"|!D\.[CS]\.!', ""
    ),
    "a grace note's accidental lasts through the bar, unless abc2midi is told to skip graces": (
        in_music(r"\{[^}\n]*\}", "")
    ),
    "abc2midi counts 3/4 as compound in a tuplet of 5, 7 or 9": in_music(r"\([579]", ""),
    "abc2midi ignores a broken rhythm between unequal notes": in_music("[<>]", ""),
    "a chord between + signs, from ABC 1.6, or a stray +": in_music(r"\+", ""),
    "a tuplet sign is typed twice": in_music(r"\(3\(3", "(3"),
    "a chord lacks its ] before a tuplet": in_music(r"\[\w+\(3", lambda t: f"{t[:-2]}](3"),
    "Z is typed for z within a bar": in_music("Z", "z"),
    "other repeat structure; the notes agree as written": lambda text: re.sub(
        r"(?m)^[PY]:.*\n", "", in_music(r"\[?[|:][|:\]]*(?: ?\[?\d)?|\[\d", "|")(text)
    ),
}


def verdict(text):
    """`agree`, `refused`, or the last cause that had to be removed before the readers agreed."""
    try:
        if agree(text, text):
            return "agree"
    except GpualignError:
        return "refused as malformed"
    for respelled in (False, True):
        ours = theirs = text
        for cause, rewrite in (RESPELLINGS if respelled else {}).items():
            if agree(ours, theirs := rewrite(theirs)):
                return cause
        for cause, rewrite in list(REMOVALS.items())[: None if respelled else -1]:
            if agree(ours := rewrite(ours), theirs := rewrite(theirs)):
                return cause
    return "unexplained"


def tunes_in(path):
    text = path.read_text(errors="replace")
    return [tune.strip() + "\n" for tune in re.split(r"(?m)^(?=X:)", text)[1:]]
