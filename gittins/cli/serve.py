"""Run the HTTP service. Each option can also be set by a variable, such as GITTINS_PORT. Keys come only from
GITTINS_API_KEY (may do everything), GITTINS_SERVING_KEY (may choose, click and read) and GITTINS_PAGE_KEY (for web
pages; may only decide and click)."""

from argparse import ArgumentParser, Namespace

_OPTIONS = {
    "host": "127.0.0.1 by default; any address but a loopback one needs GITTINS_API_KEY",
    "port": "8000 by default",
    "tables": "a table file, or a folder of them, to serve beside the shipped tables",
    "workers": "processes; more than 1 needs PostgreSQL, or --state none",
    "state": "where campaigns are kept: a SQLite file, a database URL, or none; by default in your data folder",
    "drain_seconds": "how long requests get to finish after SIGTERM; 30 by default",
}


def configure(parser: ArgumentParser) -> None:
    for name, summary in _OPTIONS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", help=summary)
    parser.add_argument(
        "--allow-origin",
        action="append",
        default=[],
        metavar="ORIGIN",
        help="a site whose pages may decide and click; repeat it for more, or list them in GITTINS_ALLOWED_ORIGINS",
    )
    parser.epilog = "Example: gittins serve --state campaigns.db --allow-origin https://example.org"


def run(options: Namespace) -> None:
    from gittins_service.settings import ServiceSettings

    given = {name: getattr(options, name) for name in _OPTIONS}
    settings = ServiceSettings.from_environment(**given, allowed_origins=",".join(options.allow_origin))

    from gittins_service.server import serve

    serve(settings)
