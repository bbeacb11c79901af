"""The actions that make and change campaigns."""

from argparse import SUPPRESS, Action, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from gittins.cli import options as shared
from gittins.cli.campaigns.actions import add_service_action, connect
from gittins.cli.campaigns.showing import print_status
from gittins.cli.output import did_you_mean, print_json
from gittins.errors import ConflictError, InputError, StaleError

if TYPE_CHECKING:
    from gittins.results.status import CampaignStatus

Settings = dict[str, tuple[Callable[[str], Any], str]]


def _number(text: str) -> float | None:
    try:
        return None if text == "none" else float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number, a percentage or none") from None


def _listed(text: str) -> list[str] | None:
    return None if text == "none" else [part.strip() for part in text.split(",")]


def _pair(text: str) -> list[float | None] | None:
    return None if text == "none" else [_number(part) for part in text.split(",")]


_CAMPAIGN_SETTINGS: Settings = {
    "budget": (_number, "impressions planned"),
    "holdout": (_number, "the share of pages served at random, to measure the lift"),
    "click_window_seconds": (_number, "how long a decision can be clicked"),
    "half_life_seconds": (_number, "how fast evidence fades"),
    "settled_loss": (_number, "the share of the earnings that stopping may cost"),
    "log_retention_seconds": (_number, "how long the log keeps a decision"),
    "log_max_decisions": (_number, "how many decisions the log keeps"),
    "context_fields": (_listed, "the attributes that OpenFeature and pages may send, with commas between"),
}
_MODEL_SETTINGS: Settings = {
    "prior": (_pair, "a Beta prior, as ALPHA,BETA"),
    "sigma": (_number, "the known deviation of numeric rewards"),
}
_AD_SETTINGS: Settings = {
    "value": (_number, "the pay per click"),
    "min_share": (_number, "the least share of the impressions"),
    "max_share": (_number, "the greatest share of the impressions"),
    "link": (lambda text: None if text == "none" else text, "the ad's url, where its click link leads"),
}


class _Once(Action):
    def __call__(self, parser: ArgumentParser, options: Namespace, value: Any, flag: str | None = None) -> None:
        if self.dest in options:
            parser.error(f"{flag} is given twice; to give ads different settings, edit them one at a time")
        setattr(options, self.dest, value)


def _add_settings(parser: ArgumentParser, title: str, settings: Settings) -> None:
    group = parser.add_argument_group(title)
    for name, (read, about) in settings.items():
        group.add_argument(
            "--" + name.replace("_", "-"), action=_Once, type=read, default=SUPPRESS, metavar="X", help=about
        )


def _given(options: Namespace, settings: Settings) -> dict[str, Any]:
    return {"url" if name == "link" else name: value for name, value in vars(options).items() if name in settings}


def add_actions(actions: Any) -> None:
    create = add_service_action(actions, "create sweets report.csv --budget 1e6", _create)
    shared.add_report(create)
    create.add_argument(
        "--fit-prior", action="store_true", help="fix the prior at the report's, instead of learning it"
    )
    _add_settings(create, "settings", _CAMPAIGN_SETTINGS)

    edit = add_service_action(actions, "edit sweets --holdout 0.1 --ad dark --max-share 0.5", _edit)
    listed: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "ID"}
    edit.add_argument("--ad", **listed, help="the ads whose settings are to change")
    edit.add_argument("--add", **listed, help="ads to add, or to bring back from retirement")
    edit.add_argument("--retire", **listed, help="ads to stop serving; their counts are kept")
    _add_settings(edit, "settings of the campaign", _CAMPAIGN_SETTINGS | _MODEL_SETTINGS)
    _add_settings(edit, "settings for all the ads that --ad and --add name", _AD_SETTINGS)

    pause = add_service_action(actions, "pause sweets dark", _pause)
    resume = add_service_action(actions, "resume sweets dark", _resume)
    for parser in (pause, resume):
        parser.add_argument("ads", nargs="*", metavar="AD", help="by default, every ad")
    for parser in (create, edit, pause, resume):
        shared.add_json(parser)


def _print(status: "CampaignStatus", options: Namespace) -> None:
    print_json(status) if options.json else print_status(status)


def _create(options: Namespace) -> None:
    """Start a campaign from a report's counts."""
    from gittins.priors import fit_prior
    from gittins.reports.batches import arms_without_counts, batches

    report = shared.report(options)
    prior = fit_prior(report.arms) if options.fit_prior else None
    arms = arms_without_counts(report) if report.rows else report.arms
    with connect(options) as client:
        try:
            client.put_campaign(options.name, arms, prior=prior, only_new=True, **_given(options, _CAMPAIGN_SETTINGS))
        except StaleError:
            raise ConflictError(f"the campaign {options.name!r} exists already", "name") from None
        try:
            for batch in batches(report.rows):
                client.add_counts(options.name, **batch)
        except BaseException:  # half a report would mislead the policy
            client.delete_campaign(options.name)
            raise
        _print(client.get_campaign(options.name), options)


def _edit(options: Namespace) -> None:
    """Change the settings that are named, and leave the rest. The value none resets a setting."""
    settings, of_ads = _given(options, _CAMPAIGN_SETTINGS | _MODEL_SETTINGS), _given(options, _AD_SETTINGS)
    if of_ads and not (options.ad or options.add):
        raise InputError("is needed, to say which ads are to change", "--ad")
    if not (settings or of_ads or options.add or options.retire):
        raise InputError("name a setting to change; --help lists them")
    arms = [{"id": ad, **of_ads} for ad in options.ad + options.add] + [
        {"id": ad, "retired": True} for ad in options.retire
    ]
    _update(options, options.ad + options.retire, lambda _: arms, settings)


def _pause(options: Namespace) -> None:
    """Stop serving some ads, or all."""
    _update(options, options.ads, lambda every: [{"id": ad, "paused": True} for ad in options.ads or every], {})


def _resume(options: Namespace) -> None:
    """Serve paused ads again."""
    _update(options, options.ads, lambda every: [{"id": ad, "paused": False} for ad in options.ads or every], {})


def _update(
    options: Namespace, named: list[str], arms: Callable[[list[str]], list[dict[str, Any]]], settings: dict[str, Any]
) -> None:
    """The ads that are `named` must be listed already, since a patch would take a mistyped one for a new ad."""
    with connect(options) as client:
        status = client.get_campaign(options.name)
        listed = [arm.id for arm in status.arms]
        for ad in set(named) - set(listed):
            if any(arm.id == ad for arm in status.retired):
                raise InputError(f"the ad {ad!r} is retired; edit --add brings it back")
            raise InputError(f"the campaign has no ad {ad!r}{did_you_mean(ad, listed)}")
        _print(client.update_campaign(options.name, arms(listed), if_match=status.etag, **settings), options)
