"""Writes docs/reference from the commands' help and the docstrings: `python docs/generate.py`.

It reads the declarations themselves, so the pages depend on no terminal and no library's layout.
"""

import inspect
import re
from collections import Counter
from dataclasses import fields, is_dataclass
from itertools import chain
from pathlib import Path

import click

import gpualign as ga
from gpualign.cli import cli

FOLDER = Path(__file__).with_name("reference")
NOTICE = "<!-- Written by `python docs/generate.py`. Edit the help texts and docstrings. -->"
SHARED_BY = 5
"""An option that so many commands or functions take is described once."""
MEMBERS = {
    "Alignment": "transposition span_a span_b matched_notes",
    "Clustering": "order newick",
    "Corpus": "with_lines path_of sizes save",
    "Duplicates": "keep",
    "Hit": "melody alignment",
    "Key": "parse",
    "Melody": "from_notes from_pretty_midi to_pretty_midi notes lines seconds transposed inverted",
    "Meter": "parse",
    "Model": "load to_toml",
    "Node": "postorder",
    "Split": "train validation test sizes",
}
"""The methods and properties that are meant for users."""


def pages():
    return {FOLDER / "commands.md": commands_page(), FOLDER / "python.md": python_page()}


def commands_page():
    commands = dict(sorted(cli.commands.items()))
    options = {name: list(options_of(command)) for name, command in commands.items()}
    shared = shared_among(options.values())
    blocks = [
        "# Command reference",
        "This is the text of `gpualign COMMAND --help`. "
        "[Searching and comparing](../searching.md) explains the modes and the output.",
        " · ".join(f"[{name}](#{name})" for name in commands),
    ]
    for name, command in commands.items():
        arguments = (argument_of(p) for p in command.params if isinstance(p, click.Argument))
        usage = " ".join(["gpualign", name, *arguments])
        blocks += [f"## {name}", f"`{usage}`", inspect.cleandoc(command.help)]
        blocks += described(options[name], shared, "option")
    return page(*blocks, "## Shared options", table(shared, "option"))


def argument_of(argument):
    name = argument.metavar or argument.name.upper()
    return name if argument.required else f"[{name}]"


def options_of(command):
    """Each option's name, its full spelling and its help."""
    for option in (each for each in command.params if isinstance(each, click.Option)):
        value = option.metavar or "|".join(getattr(option.type, "choices", ["FILE"]))
        spelling = ", ".join([*option.opts, *option.secondary_opts])
        usage = spelling if option.is_flag else f"{spelling} {value}"
        yield option.opts[0], f"`{usage}`", option.help + " Required." * option.required


def python_page():
    public = {name: getattr(ga, name) for name in sorted(ga.__all__)}
    functions = {name: each for name, each in public.items() if inspect.isfunction(each)}
    classes = {name: each for name, each in public.items() if inspect.isclass(each)}
    shared = shared_among(parameters_in(sections_of(each)) for each in functions.values())
    blocks = [
        "# Python reference",
        "These are the docstrings of `gpualign`. [Python](../python.md) is the introduction.",
        *(" · ".join(f"[{n}](#{n.lower()})" for n in names) for names in (functions, classes)),
    ]
    for name, function in functions.items():
        blocks += [f"## {name}", *documented(name, function, shared)]
    for name, kind in classes.items():
        blocks += [f"## {name}", *class_blocks(name, kind, shared)]
    return page(*blocks, "## Shared options", table(shared, "parameter"))


def class_blocks(name, kind, shared):
    yield from documented(name, kind, shared)
    if kind is ga.Corpus:
        yield from documented(name, kind(["C4"]).__init__, shared)
    names = [each.name for each in fields(kind)] if is_dataclass(kind) else []
    if names := names or getattr(kind, "_fields", ()):
        yield f"Its fields are {', '.join(f'`{each}`' for each in names)}."
    for member in MEMBERS.get(name, "").split():
        yield f"### {name}.{member}"
        yield from documented(member, getattr(kind, member), shared)


def documented(name, thing, shared):
    sections = sections_of(thing)
    if inspect.isfunction(thing) or inspect.ismethod(thing):
        left_out = {entry[0] for entry in parameters_in(sections) if entry in shared}
        yield f"`{name}({signature_of(thing, left_out)})`"
    for heading, text in sections.items():
        if heading == "Parameters":
            yield from described(parameters_in(sections), shared, "parameter")
        elif heading == "Attributes":
            yield table(entries_in(text), "attribute")
        elif heading == "Returns":
            kind, _, meaning = text.partition("\n")
            yield " ".join(f"**Returns** {kind}. {meaning}".split())
        elif ">>>" in text:
            prose, prompt, example = text.partition(">>>")
            yield from [prose.strip(), f"```text\n{prompt}{example}\n```"]
        else:
            yield text


def signature_of(function, left_out):
    """Without annotations, whose spelling varies with Python's version."""
    given = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    own = [p for p in given if p.name not in left_out]
    text = str(inspect.Signature([p.replace(annotation=p.empty) for p in own]))[1:-1]
    return ", ".join(filter(None, [text, "**options" * (len(own) < len(given))]))


def sections_of(thing):
    """A NumPy docstring's texts by heading. The summary has an empty one."""
    summary, *rest = re.split(r"\n(\w+)\n-{3,}\n", inspect.getdoc(thing) or "")
    return {"": summary.strip()} | dict(zip(rest[::2], map(str.strip, rest[1::2]), strict=True))


def parameters_in(sections):
    return entries_in(sections.get("Parameters", ""))


def entries_in(section):
    """Each entry's name, its name with its type, and its description."""
    entries = re.findall(r"^(\S.*?)(?: : (.*))?$((?:\n .*)*)", section, re.MULTILINE)
    return [(n, f"`{n}`: {kind}".rstrip(": "), " ".join(text.split())) for n, kind, text in entries]


def shared_among(lists):
    counts = Counter(entry for entry in chain.from_iterable(lists) if entry[2])
    return [entry for entry, count in counts.items() if count >= SHARED_BY]


def described(entries, shared, noun):
    if own := [entry for entry in entries if entry not in shared]:
        yield table(own, noun)
    if names := [f"`{entry[0]}`" for entry in entries if entry in shared]:
        yield f"It takes the [shared options](#shared-options) {', '.join(names)}."


def table(entries, noun):
    rows = [(noun, "meaning"), ("---", "---"), *(entry[1:] for entry in entries)]
    return "\n".join("| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in rows)


def page(*blocks):
    return "\n\n".join(filter(None, [NOTICE, *blocks])) + "\n"


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
