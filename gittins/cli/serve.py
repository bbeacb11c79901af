"""Run the HTTP service. Each option can also be set by a variable, such as GITTINS_PORT."""

from argparse import ArgumentParser, Namespace

_OPTIONS = {
    "host": "the address to listen on (default: 127.0.0.1); any but a loopback address needs GITTINS_API_KEY",
    "port": "the port to listen on (default: 8000)",
    "tables": "a table file, or a folder of them, to serve beside the shipped tables",
    "workers": "the number of processes (default: 1); more need PostgreSQL, or --state none",
    "state": "where campaigns are kept: a SQLite file, a database URL, or none (default: a file in your data folder)",
    "drain_seconds": "how long requests get to finish after SIGTERM (default: 30)",
    "cache_megabytes": "the memory in which each worker keeps campaigns (default: 400)",
}
# Keys have no options, because other users of a machine can read a command line.
KEYS = {
    "api_key": "the key that may do everything",
    "serving_key": "a key for ad servers, which may choose, click and read",
    "page_key": "a key for web pages, which may only decide and click",
}


def configure(parser: ArgumentParser) -> None:
    keys = " ".join(f"GITTINS_{name.upper()} is {meaning}." for name, meaning in KEYS.items())
    parser.description = f"{__doc__} Keys come only from variables. {keys}"
    for name, summary in _OPTIONS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", help=summary)
    parser.add_argument(
        "--allow-origin",
        action="append",
        default=[],
        metavar="ORIGIN",
        help="a site whose pages may decide and click; repeat it for more, or list them in GITTINS_ALLOWED_ORIGINS",
    )
    parser.epilog = "example: gittins serve --state campaigns.db --allow-origin https://example.org"


def run(options: Namespace) -> None:
    from gittins_service.settings import ServiceSettings

    given = {name: getattr(options, name) for name in _OPTIONS}
    settings = ServiceSettings.from_environment(**given, allowed_origins=",".join(options.allow_origin))

    from gittins_service.server import serve

    serve(settings)
