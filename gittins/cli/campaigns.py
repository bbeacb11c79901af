"""Start a campaign from a report, or back up, restore or export the campaign store."""

import os
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from gittins.cli import breakdown, options as shared
from gittins.cli.output import print_json, print_table
from gittins.errors import ConflictError, InputError, NotFoundError


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    create = actions.add_parser("create", help="start a campaign from a report's counts, with GITTINS_API_KEY")
    create.set_defaults(action=_create)
    create.add_argument("name")
    shared.add_report(create)
    create.add_argument("--url", default="http://127.0.0.1:8000", help="the service")
    create.add_argument("--budget", type=float, help="impressions planned")
    create.add_argument("--holdout", type=float, help="the share served uniformly")
    create.add_argument(
        "--fit-prior", action="store_true", help="fix the prior at the report's, instead of learning it"
    )
    shared.add_json(create)

    backup = actions.add_parser("backup", help="copy the store to a new file, also while it serves")
    backup.set_defaults(action=_backup)
    restore = actions.add_parser("restore", help="copy a backup into a store without campaigns")
    restore.set_defaults(action=_restore)
    export = actions.add_parser("export", help="each arm's totals as CSV")
    export.set_defaults(action=_export)
    export.add_argument("--output", "-o", type=Path, help="by default, standard output")
    for action in (backup, restore):
        action.add_argument("file", type=Path)
    for action in (backup, restore, export):
        action.add_argument("--state", default=os.environ.get("GITTINS_STATE") or None, help="as for gittins serve")


def run(options: Namespace) -> None:
    if getattr(options, "state", None) == "none":
        raise InputError("is none, which keeps no campaigns", "state")
    options.action(options)


def _create(options: Namespace) -> None:
    from gittins.client import Client
    from gittins.priors import fit_prior

    report = shared.report(options)
    prior = fit_prior(report.arms) if options.fit_prior else None
    arms = breakdown.arms_without_counts(report) if report.rows else report.arms
    with Client(options.url, os.environ.get("GITTINS_API_KEY")) as client:
        with suppress(NotFoundError):
            client.get_campaign(options.name)
            raise ConflictError(f"the campaign {options.name!r} exists already", "name")
        client.put_campaign(options.name, arms, budget=options.budget, prior=prior, holdout=options.holdout)
        try:
            for batch in breakdown.batches(report):
                client.add_counts(options.name, **batch)
        except BaseException:  # half a report would mislead the policy
            client.delete_campaign(options.name)
            raise
        made = client.get_campaign(options.name)
    if options.json:
        print_json(made)
    else:
        print_table(
            ("id", "impressions", "clicks", "score"), ((a.id, a.impressions, a.clicks, a.score) for a in made.arms)
        )


def _backup(options: Namespace) -> None:
    from gittins.campaigns.store import archive

    print(f"copied {archive.backup(options.state, options.file):,} campaigns to {options.file}")


def _restore(options: Namespace) -> None:
    from gittins.campaigns.store import archive

    print(f"restored {archive.restore(options.file, options.state):,} campaigns")


def _export(options: Namespace) -> None:
    from gittins.campaigns.store import archive

    archive.export(options.state, options.output)
