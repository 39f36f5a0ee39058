"""Fills the templates, which escape all users' text. A page carries its own style and script."""

import base64
import hashlib
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from gpualign.support.text import counted, printable

HERE = Path(__file__).parent
SCRIPTS = (HERE / "player.js", HERE / "list.js")


def fragment(template: str, **values: object) -> Markup:
    return Markup(_environment().get_template(template).render(values))


def page(template: str, *, scripts: tuple[Path, ...] = SCRIPTS, **values: object) -> Markup:
    """The page's security policy allows these scripts alone, by their hash."""
    script = "\n".join(path.read_text("utf-8") for path in scripts)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return fragment(template, script=Markup(script), digest=Markup(digest), **values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(HERE),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters["counted"] = counted
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
