"""The HTML templates, in which users' text stays text."""

from pathlib import Path

import jinja2

from .units import counted, number, quantity


def render(template: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(counted=counted, number=number, quantity=quantity)
    return environment.get_template(template).render(values)
