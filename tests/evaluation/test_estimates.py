"""The estimates against plain formulas and known truths, and the cases that must give no number."""

import numpy as np
import pytest
from made_logs import ADS, NINE, MadeLog, covers
from scipy import stats

from gittins import InputError
from gittins.evaluation import BySegment, compare, evaluate

ROWS = 20_000
TIMES = np.linspace(0, 1, ROWS, endpoint=False)
RATES = np.array([0.08, 0.05, 0.03, 0.06])
PHONE = np.arange(ROWS) % 2 == 0


def edited(seed, scale=1.0):
    """Rates fall and ads swap places. The holdout starts late, mint joins, white pauses, and milk's bid rises."""
    rates = scale * np.exp(-1.5 * TIMES)[:, None] * np.where(TIMES[:, None] < 0.5, RATES, RATES[::-1])
    playing, values = np.ones((ROWS, 4), bool), np.ones((ROWS, 4))
    playing[TIMES < 0.4, 3] = playing[(TIMES >= 0.5) & (TIMES < 0.7), 2] = False
    values[TIMES >= 0.6, 1] = 2.0
    return MadeLog(seed, ROWS, rates, np.where(TIMES < 0.2, 0.0, 0.3), values, playing)


def assert_refused(found, words):
    assert words in found.reason
    assert found.self_normalised is found.doubly_robust is found.logged is found.difference is None


def test_the_self_normalised_estimate_is_its_formula_for_every_kind_of_policy():
    log = MadeLog(0, values=(1.0, 2.0, 0.5, 1.5))
    arm, earned = log.columns["arm"], log.columns["value"] * log.columns["reward"]
    by_device = arm == np.where(PHONE, "dark", "mint")
    for policy, chance in [
        (None, 0.25),
        ("milk", arm == "milk"),
        (["milk"], arm == "milk"),
        ({"dark": 0.25, "mint": 0.75}, 0.25 * (arm == "dark") + 0.75 * (arm == "mint")),
        ({"phone": "dark", "desktop": "mint"}, by_device),
        (BySegment("device", {"phone": "dark"}, default="mint"), by_device),
        (lambda context: "dark" if context["device"] == "phone" else {"mint": 1.0}, by_device),
    ]:
        found = evaluate(log.table(), policy)
        weights = chance / log.columns["propensity"]
        assert found.self_normalised.mean == pytest.approx(np.average(earned, weights=weights), rel=1e-9)
        assert found.logged.mean == pytest.approx(earned.mean(), rel=1e-9)
        assert found.difference.mean == pytest.approx(found.doubly_robust.mean - found.logged.mean)
        assert (found.impressions, found.clicks) == (ROWS, np.count_nonzero(earned * weights))


def test_a_fixed_ad_gives_the_same_figures_alone_in_a_comparison_and_as_a_rule():
    table = edited(0).table()
    together = {found.policy: found for found in compare(table)}
    assert list(together) == ["even split", "always dark", "always milk", "always mint", "always white"]
    for ad in ADS:
        alone, ruled = evaluate(table, ad), evaluate(table, lambda context, ad=ad: ad)
        assert alone == together[f"always {ad}"]
        for name in ("self_normalised", "doubly_robust", "logged", "difference"):
            assert vars(getattr(ruled, name)) == pytest.approx(vars(getattr(alone, name)))


@pytest.mark.parametrize(("scale", "columns"), [(1.0, None), (1.0, NINE), (8.0, None)])
def test_intervals_cover_the_truth_through_drift_and_edits(scale, columns):
    hits = []
    for seed in range(40):
        log = edited(seed, scale)
        even, *fixed = compare(log.table(columns), [None, *ADS])
        hits += [covers(even.difference, log.even_split() - log.logged[log.explored].mean())]
        for found, truth in zip([even, *fixed], [log.even_split(), *map(log.always, ADS)], strict=True):
            hits += [covers(each, truth) for each in (found.self_normalised, found.doubly_robust) if each]
    assert len(hits) > 400
    assert 0.92 <= np.mean(hits) <= 0.985


def test_rare_clicks_get_poisson_limits_not_normal_ones():
    log = [{"arm": "ab"[i % 2], "propensity": 0.5, "reward": i % 4000 == 0} for i in range(40_000)]
    found = evaluate(log, "a").self_normalised
    assert found.mean * 20_000 == pytest.approx(10)
    assert found.low * 20_000 == pytest.approx(stats.gamma.ppf(0.025, 10), rel=0.01)
    assert found.high * 20_000 == pytest.approx(stats.gamma.ppf(0.975, 10.5), rel=0.01)


def test_one_very_heavy_row_does_not_shrink_the_lower_side():
    log = [{"arm": "a", "propensity": 0.99, "reward": i % 100 == 0} for i in range(10_000)]
    found = evaluate([*log, {"arm": "a", "propensity": 0.005, "reward": 0}], "a").self_normalised
    assert found.low < 0.85 * found.mean
    assert found.high > 2 * found.mean


def test_the_model_narrows_the_interval_where_it_can_predict_and_refunds_count():
    log, rng = MadeLog(1), np.random.default_rng(1)
    means = np.where(PHONE, 50.0, -20.0)[:, None] + [0.0, 3.0, 6.0, 9.0]
    arm = (log.columns["arm"][:, None] == ADS).argmax(axis=1)
    log.columns["reward"] = rng.normal(means[np.arange(ROWS), arm])
    found = evaluate(log.table(), "white")
    robust, normalised = found.doubly_robust, found.self_normalised
    assert covers(robust, 21.0)
    assert covers(normalised, 21.0)
    assert robust.high - robust.low < 0.4 * (normalised.high - normalised.low)


def test_other_ads_large_orders_raise_an_ads_upper_limit():
    def interval(largest):
        amounts = [largest if i == 1 else float(i % 100 < 2) for i in range(4000)]
        log = [{"arm": "ab"[i % 2], "propensity": 0.5, "reward": amount} for i, amount in enumerate(amounts)]
        return evaluate(log, "a").self_normalised

    plain, tailed = interval(1.0), interval(50.0)
    assert (tailed.mean, tailed.low) == pytest.approx((plain.mean, plain.low))
    assert tailed.high > 1.3 * plain.high


def test_a_dear_ad_does_not_blur_a_cheap_one():
    found = evaluate(MadeLog(1, values=(1.0, 1.0, 1000.0, 1.0)).table(), "dark")
    robust, normalised = found.doubly_robust, found.self_normalised
    assert covers(robust, 0.08)
    assert robust.high - robust.low < 1.05 * (normalised.high - normalised.low)


def test_slots_are_judged_by_position_and_a_page_counts_once():
    rng, pages = np.random.default_rng(0), 3000
    orders, keen = rng.permuted(np.tile(ADS[:2], (pages, 1)), axis=1), rng.random(pages) < 0.2
    log = [
        {"time": page, "arm": ad, "position": slot + 1, "propensity": 0.5, "reward": bool(keen[page])}
        for page in range(pages)
        for slot, ad in enumerate(orders[page].tolist())
    ]
    both, first = evaluate(log), evaluate(log, position=1)
    assert (both.impressions, first.impressions) == (2 * pages, pages)
    assert vars(both.self_normalised) == pytest.approx(vars(first.self_normalised), rel=0.005)
    page = evaluate(log, ["dark", "milk"])
    assert page.self_normalised.mean == pytest.approx(keen[orders[:, 0] == "dark"].mean())
    assert evaluate(log, lambda context, position: ADS[position - 1]).doubly_robust == page.doubly_robust
    assert_refused(evaluate(log, position=3), "no impressions in position 3")
    with pytest.raises(InputError, match="no ad for position 2"):
        evaluate(log, ["dark"])


def test_only_the_rows_in_which_an_ad_had_a_chance_are_used():
    log = edited(2)
    even, mint, white = compare(log.table(), [None, "mint", "white"])
    assert (even.impressions, mint.impressions, white.impressions) == (16_000, 12_000, pytest.approx(12_000, abs=1))
    assert mint.logged.mean == pytest.approx((log.columns["value"] * log.columns["reward"])[8000:].mean())
    assert mint.notes == [
        "Left out 4,000 of the decisions: those made with no holdout.",
        "Left out 4,000 of the decisions: those made while an ad of the policy was not playing.",
    ]
    for nine, full in zip(compare(log.table(NINE), [None, "mint", "white"]), (even, mint, white), strict=True):
        assert nine.impressions == pytest.approx(full.impressions, rel=0.01)
        assert nine.self_normalised.mean == pytest.approx(full.self_normalised.mean, rel=0.01)


def test_a_short_absence_shows_in_the_count_of_eligible_ads():
    playing = np.ones((ROWS, 4), bool)
    playing[:100, 3] = False
    assert evaluate(MadeLog(0, playing=playing).table(), "mint").impressions == ROWS - 100


def test_voided_rows_are_left_out():
    log = MadeLog(3)
    log.columns["voided"] = np.arange(ROWS) % 7 == 0
    found, kept = evaluate(log.table()), evaluate(log.table().filter(~log.columns["voided"]))
    assert found.doubly_robust == kept.doubly_robust
    assert found.notes == ["Left out 2,858 of the decisions: those that were voided."]


@pytest.mark.parametrize("columns", [None, NINE])
def test_no_holdout_gives_no_number(columns):
    for found in compare(MadeLog(0, holdout=0.0).table(columns), [None, "dark", "new", {"dark": 1.0}]):
        assert_refused(found, "no holdout")


def test_a_greedy_log_that_does_not_mention_a_holdout_gives_no_number():
    assert_refused(evaluate(MadeLog(0, holdout=0.0).table(["arm", "propensity", "reward"]), "dark"), "no holdout")


@pytest.mark.parametrize("columns", [None, NINE])
def test_an_ad_that_was_kept_from_a_segment(columns):
    playing = np.ones((ROWS, 4), bool)
    playing[PHONE, 3] = False
    log = MadeLog(4, playing=playing)
    table = log.table(columns)
    assert_refused(evaluate(table, "mint"), "'mint' never had a chance in the segment device='phone'")
    assert_refused(evaluate(table, lambda context: "mint"), "'mint' never had a chance in the segment device='phone'")
    assert_refused(evaluate(table, {"phone": "mint", "desktop": "dark"}), "'phone' was never shown its ad")
    assert covers(evaluate(table, {"phone": "dark", "desktop": "mint"}).doubly_robust, 0.07)
    assert covers(evaluate(table).doubly_robust, log.even_split())


def test_an_ad_that_callers_often_left_out_gives_no_number_but_the_even_split_stands():
    playing = np.ones((ROWS, 4), bool)
    playing[np.random.default_rng(0).random(ROWS) < 0.4, 1] = False
    log = MadeLog(5, playing=playing)
    assert_refused(evaluate(log.table(), "milk"), "not always eligible")
    assert covers(evaluate(log.table()).doubly_robust, log.even_split())


def test_other_questions_that_the_log_cannot_support():
    table = MadeLog(0).table()
    assert_refused(evaluate(table, "plain"), "never shows the ad 'plain'")
    assert_refused(evaluate(table, {"dark": 0.5, "plain": 0.5}), "never shows the ad 'plain'")
    assert_refused(evaluate(table, BySegment("device", {"tv": "dark"}, "milk")), "in the segment device='tv'")
    assert_refused(evaluate(table[:400], "white"), "Too few clicks")
    assert_refused(evaluate(MadeLog(0, rates=0.0).table()), "Too few clicks")
    assert_refused(evaluate([]), "no impressions")
    playing = np.ones((ROWS, 4), bool)
    playing[TIMES > 0.3, 0] = False
    retired = MadeLog(0, holdout=np.where(TIMES > 0.5, 0.3, 0.0), playing=playing)
    assert_refused(evaluate(retired.table(), "dark"), "never all playing")


def test_a_function_sees_every_context_past_the_limit_on_segments():
    log = MadeLog(6, 6000)
    rows = [{**row, "context": {"visitor": i % 3000}} for i, row in enumerate(log.dicts())]
    found = evaluate(rows, lambda context: ADS[int(context["visitor"]) % 2])
    same = evaluate(log.table(), {"phone": "dark", "desktop": "milk"})
    assert vars(found.self_normalised) == pytest.approx(vars(same.self_normalised))


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        (0.5, "must be None, an ad"),
        ({}, "at least one segment"),
        ({"dark": 0.5, "milk": 0.4}, "add up to 1"),
        ({"dark": 1.5, "milk": -0.5}, "at most 1"),
        ({"phone": "dark"}, "no ad for the segment device='desktop'"),
        (BySegment(["device", "country"], {"phone": "dark"}), "one value for each field"),
        (lambda context: None, "must give an ad's id"),
        (lambda context, hour: "dark", "must take a context"),
    ],
)
def test_bad_policies(policy, words):
    with pytest.raises(InputError, match=words):
        evaluate(MadeLog(0, 100).table(), policy)


THIRDS = [range(slot, 80, 3) for slot in range(3)]


@pytest.mark.parametrize(
    ("groups", "theirs"),
    [
        ([(range(80), 10_000, 38, 0, 0)], 3.8000),
        ([(range(40), 4995, 17, 5005, 21)], 3.4034),
        ([(THIRDS[0], 1141, 3, 2181, 10), (THIRDS[1], 1168, 6, 2244, 8), (THIRDS[2], 1062, 1, 2204, 10)], 2.9422),
    ],
)
def test_open_bandit_pipelines_figures(groups, theirs):
    """Its self-normalised clicks per 1,000 on the dataset's random sample, which depend only on these totals.

    For each position, the policy splits evenly among some items. Their impressions and clicks follow, then the rest's.
    """
    log = []
    for position, (items, *totals) in enumerate(groups, 1):
        for among, (shown, clicks) in ((items, totals[:2]), (sorted(set(range(80)) - set(items)), totals[2:])):
            same = {"position": position, "propensity_score": 1 / 80}
            log += [{"item_id": among[row % len(among)], "click": int(row < clicks), **same} for row in range(shown)]
    np.random.default_rng(0).shuffle(log)
    policy = [dict.fromkeys(items, 1 / len(items)) for items, *_ in groups]
    assert 1000 * evaluate(log, policy).self_normalised.mean == pytest.approx(theirs, abs=5e-5)
