"""List, show, create and edit the campaigns of a running service, or back up, restore and export its store.

The actions that call the service take its address from --url or GITTINS_URL, and its key from GITTINS_API_KEY.
"""

from argparse import ArgumentParser, Namespace

from gittins.cli.campaigns import editing, log, showing, store


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "example: gittins campaigns show sweets"
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    for module in (showing, editing, log, store):
        module.add_actions(actions)


def run(options: Namespace) -> None:
    options.action(options)
