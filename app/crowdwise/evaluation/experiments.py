"""What is compared with what. Each experiment becomes one or more tables."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from crowdwise.evaluation import backtest, coverage, peers, ranking, scenarios, tags_and_ratings
from crowdwise.evaluation.attendance import Pattern
from crowdwise.evaluation.scenarios import Scenario
from crowdwise.evaluation.trial import Result, Routed, Unrouted

# From what its experiment's `scenario` gives, and a seed.
Method = Callable[[Any, int], Result]

CLARA_SETS = (
    *("car", "ecoli", "ionosphere", "kr-vs-kp", "mushroom", "ringnorm"),
    *("sonar", "spambase", "splice", "tic-tac-toe", "vehicle"),
)
AGB_SETS = ("german", "mushroom", "pendigits", "spambase")
RECORDED_SETS = ("dog", "music-genre", "rte", "sentiment-polarity", "web-relevance")
_LOGISTIC = {"classifier": "logistic"}


def _pulled(pattern: Pattern) -> dict[str, Method]:
    return {
        "auto, serves whoever asks": Routed("auto", {}, pattern, {"routing": "open"}),
        "auto, default": Routed("auto", {}, pattern),
        "auto, with a goal": Routed("auto", {}, pattern, {"goal": "best_value"}),
    }


@dataclass(frozen=True)
class Experiment:
    title: str
    scenario: Callable[[Path, str, int], object]
    sets: tuple[str, ...]
    methods: dict[str, Method]
    seeds: int = 10
    measures: tuple[str, ...] = ("accuracy",)
    quick_sets: tuple[str, ...] = ()
    """Quick mode runs these, with one seed."""
    peers: dict[str, tuple[str, Method]] = field(default_factory=dict)
    """Methods from other tools, each with the module that it needs."""


_CLARA_METHODS: dict[str, Method] = {
    "majority-3": Routed("majority-3"),
    "clara": Routed("clara", curve=True),
    "auto": Routed("auto", curve=True),
    "every answer": Unrouted("auto"),
}


def _at(
    per_item: int | None, most_items: int | None = None
) -> Callable[[Path, str, int], Scenario]:
    return partial(scenarios.recorded, per_item=per_item, most_items=most_items)


def _recorded(per_item: int, routed: dict[str, Method], quick: tuple[str, ...]) -> Experiment:
    return Experiment(
        f"C: recorded crowds, {per_item} answers an item",
        _at(per_item),
        RECORDED_SETS,
        {
            "majority vote": Unrouted("majority-1", _LOGISTIC, per_item),
            "auto, fixed overlap": Unrouted("auto", per_item=per_item),
            **routed,
        },
        seeds=5,
        measures=("accuracy", "claimed", "answers an item"),
        quick_sets=quick,
        peers={"crowd-kit Dawid-Skene": ("crowdkit", peers.CrowdKit("DawidSkene", per_item))},
    )


def _team(title: str, *, with_model: bool) -> Experiment:
    return Experiment(
        title,
        partial(scenarios.team, with_model=with_model),
        ("clinc-domains", "vehicle"),
        {"majority-3": Routed("majority-3", attendance="shifts"), **_pulled("shifts")},
        seeds=5,
        measures=("accuracy", "spent", "waiting"),
    )


EXPERIMENTS = {
    "a-uci": Experiment(
        "A: CLA-RA's setting, simulated annotators",
        scenarios.clara_simulated,
        CLARA_SETS,
        _CLARA_METHODS,
        quick_sets=("ecoli", "ionosphere", "vehicle"),
    ),
    "a-real": Experiment(
        "A: CLA-RA's setting, real annotators",
        scenarios.clara_recorded,
        ("medical", "reports-compendium", "reports-mozilla"),
        _CLARA_METHODS,
        quick_sets=("reports-mozilla",),
    ),
    "a-baselines": Experiment(
        "A: the baselines of CLA-RA's Table 2",
        scenarios.clara_any,
        (*CLARA_SETS, "reports-compendium", "reports-mozilla"),
        {name: Routed(name) for name in ("ceal-no-gold", "alio", "proactive", "daal")},
        measures=("accuracy", "answer accuracy"),
    ),
    "a-ablations": Experiment(
        "A: CLA-RA's ablations, and those of auto",
        scenarios.clara_simulated,
        ("car", "ecoli", "sonar"),
        {
            "clara": Routed("clara"),
            "clara, random items": Routed("clara", {"item_selection": "random"}),
            "clara, uncertain items": Routed("clara", {"item_selection": "uncertainty"}),
            "clara, random annotators": Routed("clara", {"annotator_selection": "anyone"}),
            "clara, no knowledge base": Routed("clara", {"knowledge_base": "off"}),
            "auto": Routed("auto"),
            "auto, no regions": Routed("auto", {"annotator_model": "bayesian-no-regions"}),
        },
    ),
    "b-gold": Experiment(
        "B: AGB's setting, 5% gold, budget 200",
        scenarios.agb_with_gold,
        AGB_SETS,
        {
            **{name: Routed(name) for name in ("ceal", "random", "alc", "gb", "agb")},
            "auto, linear classifier": Routed("auto", _LOGISTIC),
            "auto": Routed("auto"),
        },
        measures=("accuracy", "price", "answer accuracy", "answers"),
        quick_sets=("spambase",),
    ),
    "b-no-gold": Experiment(
        "B: AGB's setting, no gold, budget 1,000",
        scenarios.agb_without_gold,
        AGB_SETS,
        {
            "majority-3": Routed("majority-3", _LOGISTIC),
            "clara-agb": Routed("clara-agb", _LOGISTIC),
            "auto": Routed("auto"),
        },
        quick_sets=("pendigits",),
    ),
    "c-2": _recorded(2, {"auto, picks the pair": Routed("auto", curve=True)}, ("music-genre",)),
    "c-3": _recorded(
        3,
        {**_pulled("come once"), "auto, picks the pair": Routed("auto", curve=True)},
        ("dog",),
    ),
    "team": _team("A simulated team of five in shifts", with_model=False),
    "team-and-model": _team("The same team, with a simulated language model", with_model=True),
    "goal": Experiment(
        "More money than the labels need",
        scenarios.ample_budget,
        ("banking77",),
        _pulled("shifts"),
        seeds=5,
        measures=("accuracy", "spent"),
    ),
    "c-all": Experiment(
        "C: recorded crowds, all answers",
        _at(None),
        RECORDED_SETS,
        {"majority vote": Unrouted("majority-1", _LOGISTIC), "auto": Unrouted("auto")},
        seeds=1,
        measures=("accuracy", "claimed", "calibration error"),
        quick_sets=("dog", "music-genre", "rte"),
        peers={
            f"crowd-kit {name}": ("crowdkit", peers.CrowdKit(name.replace("-", "")))
            for name in ("Dawid-Skene", "GLAD", "MACE")
        },
    ),
    "model-labels": Experiment(
        "A model's labels, and 400 answers by a simulated expert",
        scenarios.model_labelled,
        ("misinfo",),
        {"least confident first": peers.least_confident_first, "auto": Routed("auto")},
        seeds=5,
        measures=("accuracy", "claimed", "answers overruled"),
        quick_sets=("misinfo",),
        peers={"cleanlab": ("cleanlab", peers.clean_labels)},
    ),
    "c-target": Experiment(
        "C: recorded crowds, stopping at a confidence of 0.9",
        _at(None, most_items=1000),
        RECORDED_SETS,
        {"auto": backtest.stopping_at_a_target},
        seeds=5,
        measures=(
            *("accuracy", "answers an item", "accuracy, checked", "answers an item, checked"),
            *("calibration error, checked", "within 2 points", "cannot be had"),
        ),
    ),
    "c-confidence": Experiment(
        "C: confidence at 3 random answers an item, unchecked and after 300 random verdicts",
        _at(3),
        RECORDED_SETS,
        {"auto": backtest.fixed_overlap},
        seeds=5,
        measures=(
            *("accuracy", "claimed", "calibration error", "calibration error, checked"),
            *("error in the accuracy, checked", "in the interval", "0.9 holds, checked"),
        ),
    ),
    "c-active-lab": Experiment(
        "C: cleanlab's ActiveLab, 2 answers an item",
        _at(2),
        ("sentiment-polarity",),
        {},
        seeds=5,
        measures=("accuracy", "calibration error"),
        peers={"cleanlab ActiveLab": ("cleanlab", peers.active_lab)},
    ),
    "duplicates": Experiment(
        "The knowledge base on text with 20% near-duplicates, stopping at a confidence of 0.9",
        scenarios.near_duplicates,
        ("clinc-domains",),
        {
            "auto, no knowledge base": Routed(
                "auto", {"knowledge_base": "off"}, target_confidence=0.9
            ),
            "auto": Routed("auto", target_confidence=0.9),
        },
        measures=("accuracy", "answers", "free answers"),
    ),
    "market": Experiment(
        "A simulated language model, crowd and expert, each alone and together",
        scenarios.mixed_market,
        ("clinc-domains",),
        {
            **{f"{name} alone": Routed("auto", only=name) for name in ("model", "crowd", "expert")},
            "together": Routed("auto"),
        },
        seeds=5,
        measures=("accuracy", "spent"),
    ),
    "tags": Experiment(
        "Tags from a recorded crowd, 3 answers an item",
        tags_and_ratings.tagged,
        ("medical-relations",),
        {
            "majority vote": tags_and_ratings.Median(),
            "majority of all 7": tags_and_ratings.Median(None),
            "auto, fixed overlap": Unrouted("auto", per_item=3),
            "auto, picks the pair": Routed("auto"),
            "the same, 2 an item": tags_and_ratings.routed_at_two,
        },
        seeds=5,
        measures=("micro F1", "accuracy"),
        peers={"crowd-kit Dawid-Skene": ("crowdkit", tags_and_ratings.dawid_skene_by_tag)},
    ),
    "ratings": Experiment(
        "Ratings from a recorded crowd, 3 random answers an item",
        tags_and_ratings.rated,
        ("web-relevance",),
        {
            "median": tags_and_ratings.Median(),
            "auto, as a choice": tags_and_ratings.as_a_choice,
            "auto, as a rating": Unrouted("auto", per_item=3),
        },
        seeds=5,
        measures=("mean absolute error", "accuracy"),
    ),
    "ranking": Experiment(
        "Ranking 59 systems from 2,000 recorded answers",
        ranking.recorded,
        ("llm-pairs",),
        {
            "GPT-4 alone": ranking.judge_alone,
            "random answers": ranking.random_answers,
            "ranking": ranking.Ranked("ranking", "come once"),
            "ranking, picks the pair": ranking.Ranked("ranking"),
        },
        measures=("spearman", "answers"),
    ),
    "ranking-intervals": Experiment(
        "How often a ranking's 95% intervals hold the truth, with simulated people and judges",
        lambda _, name, __: coverage.WORLDS[name],
        tuple(coverage.WORLDS),
        {"on arrays": lambda world, seed: Result(coverage.measure(world, seed))},
        measures=("win rates held", "head to head held", "scores held", "width"),
    ),
    "ranking-routed": Experiment(
        "The same through the router, with a biased judge's predictions",
        lambda _, name, __: ranking.WORLDS[name],
        tuple(ranking.WORLDS),
        {goal: partial(ranking.routed_coverage, goal) for goal in ("best_value", "ranking")},
        seeds=30,
        measures=("win rates held", "error for the favoured", "the judge's error"),
    ),
    "forecast": Experiment(
        "Forecasts during a budget of 3 answers an item, in points of accuracy",
        _at(3, most_items=1000),
        RECORDED_SETS,
        {"auto": backtest.forecasts_on_the_way},
        seeds=5,
        measures=tuple(
            f"{measure}, {basis}"
            for basis in ("unchecked", "100 verdicts", "300 verdicts")
            for measure in ("error", "in the band", "width")
        ),
    ),
}
