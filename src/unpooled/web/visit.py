"""One request, as a page sees it."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from urllib.parse import quote

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined

from unpooled.report.wording import counted, in_words, size
from unpooled.web.hubs import Hubs
from unpooled.web.jobs import Jobs
from unpooled.web.values import Values
from unpooled.web.workspace import Workspace


@dataclass
class Desk:
    """What lasts from one request to the next. `root` begins every path."""

    root: str
    workspace: Workspace
    jobs: Jobs = field(default_factory=Jobs)
    hubs: Hubs = field(default_factory=Hubs)
    last_folder: Path = field(default_factory=Path.cwd)


@dataclass(frozen=True)
class Visit:
    """A request for the page at `path`. `error` says why its form was just refused."""

    desk: Desk
    path: str
    values: Values
    subject: str = ""  # the rest of the path, such as a result's name
    error: str | None = None

    def link(self, path: str, values: Values | None = None, **more: object) -> str:
        values = values or Values()
        for name, value in more.items():
            values = values.setting(name, value)
        return self.desk.root + quote(path) + values.query()

    def redirect(self, path: str, values: Values | None = None, **more: object) -> web.Response:
        return web.Response(status=303, headers={"Location": self.link(path, values, **more)})

    def render(self, template: str, **content: object) -> web.Response:
        text = (
            _templates()
            .get_template(f"{template}.html")
            .render(visit=self, values=self.values, link=self.link, **content)
        )
        return web.Response(
            # A file's name may hold bytes that are no text.
            body=text.encode(errors="replace"),
            status=400 if self.error else 200,
            content_type="text/html",
            charset="utf-8",
        )


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("unpooled.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(counted=counted, in_words=in_words, size=size)
    return environment
