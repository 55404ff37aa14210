"""The one account of how many labels are right, and the calibration that it rests on."""

from collections.abc import Iterator

import numpy as np
from sqlalchemy import Connection, select

from crowdwise.core import calibration
from crowdwise.core.auto import forecast
from crowdwise.core.calibration import Calibration
from crowdwise.db import rows
from crowdwise.db.tables import Audit, Project
from crowdwise.schemas.reports import Accuracy, Estimate
from crowdwise.services.common import confidences, jobs, lookup
from crowdwise.services.projects import confidence_target, item_status
from crowdwise.services.quality import audit_results, verdicts
from crowdwise.services.quality.verdicts import Pool, Verdict
from crowdwise.services.selection import llm_scheduling


def recalibrate(db: Connection, project_id: int) -> None:
    """After new verdicts, and after a retrain, whose labels they then speak of."""
    project = lookup.project(db, project_id, lock=True)
    learned = {
        question.name: {"chances": curve.chances}
        for question in lookup.form(project).questions
        if (curve := _fit(verdicts.pool(db, project, question).verdicts))
    }
    if not (learned or project.calibration):
        return
    rows.change(db, Project, project_id, calibration=learned or None)
    if project.target_confidence:
        confidence_target.apply(db, project_id)
        llm_scheduling.schedule_calls(db, project_id)


def _fit(pooled: list[Verdict]) -> Calibration | None:
    usable = [
        each
        for each in pooled
        if each.verdict is not None and each.label is not None and not each.gold
    ]
    noted = [each.confidence for each in usable if each.confidence is not None]
    if len(noted) < calibration.FEWEST_VERDICTS:
        return None
    # Leaving out those with no confidence noted would leave out the errors that were mended.
    usual = float(np.median(noted))
    confidence = np.array([each.confidence or usual for each in usable])
    return calibration.fit(confidence, np.array([each.label == each.verdict for each in usable]))


def of(db: Connection, project: Project, asked: str | None = None) -> Accuracy:
    """Of the first question's labels, unless another is named."""
    form = lookup.form(project)
    question = form.routed[0] if asked is None else form.question(asked)
    pool, curve = verdicts.pool(db, project, question), confidences.calibration(project, question)
    judged = sum(each.verdict is not None for each in pool.verdicts)
    confidence, counts = item_status.confidence_counts(db, project, question)
    items = max(project.item_count, 1)
    gold = item_status.gold_count(db, project, question) / items
    labelled = int(counts[confidence > 0].sum()) / items
    own = gold + float(confidence @ counts) / items
    value = gold + float(curve.of(confidence) @ counts) / items if curve else own
    if judged and not curve:
        value += _known_shortfall(pool) / items
    if judged:
        counted = _counted(project, curve, pool, value, gold)
        low, high = counted.low, counted.high
    else:
        counted = None
        low, high = forecast.unchecked_range(value, gold, labelled)
    estimate = Estimate(
        value=round(min(max(value, low), high), 4), low=round(low, 4), high=round(high, 4)
    )
    # Until the next retrain, a curve can outlast the verdicts that it was fitted to.
    calibrated = bool(curve and judged)
    said = list(_explain(pool, judged, calibrated=calibrated))
    if jobs.halfway(db, project.id):
        said.append("A file is being added or removed, and this may be far off until it is done.")
    theirs = select(Audit.id).filter_by(project_id=project.id, annotator_id=None, finished=False)
    return Accuracy(
        question=question.name,
        estimate=estimate if project.item_count and form.questions else None,
        judged=judged,
        counted=counted,
        calibrated=calibrated,
        uncalibrated=round(own, 4),
        explanation=" ".join(said),
        open_audit_id=db.scalar(theirs),
    )


def _known_shortfall(pool: Pool) -> float:
    """With too few verdicts to calibrate by, the judged labels still count as what they are."""
    return sum(
        (each.label == each.verdict) - (each.confidence or 0)
        for each in pool.verdicts
        if each.verdict is not None and not (each.gold or each.singled_out)
    )


def _counted(
    project: Project, curve: Calibration | None, pool: Pool, expected: float, gold: float
) -> Estimate:
    """The share of right labels, by the pool. `expected` is all the items' mean confidence,
    and `gold` the share of them that have gold.
    """
    sample, sure = pool.verdicts, 0.0
    if _is_gold_set_apart(sample):
        sample, sure = [v for v in sample if not v.gold], gold
    decided = [each for each in sample if each.verdict is not None]
    right: float = sum(each.label == each.verdict for each in decided)
    if curve and sure < 1 and (pool.added or any(v.singled_out for v in decided)):
        # The sample no longer mirrors the items. The confidences tell by how much.
        usual = (expected - sure) / (1 - sure)
        right += sum(usual - _shown(curve, each, usual) for each in decided)
        right = min(max(right, 0), len(decided))
    low, high = audit_results.bounds(right, len(decided) - right, len(sample) - len(decided))
    low, share, high = (sure + (1 - sure) * each for each in (low, right / len(decided), high))
    # Items that came after the draw could all be right, or all wrong.
    unseen = pool.added / project.item_count
    low, high = low * (1 - unseen), high + unseen * (1 - high)
    present = [each for each in pool.verdicts if each.verdict is not None and not each.withdrawn]
    known = [each.label_now == each.verdict for each in present]
    least, most = sum(known) / project.item_count, 1 - known.count(False) / project.item_count
    low, share, high = (round(min(max(each, least), most), 4) for each in (low, share, high))
    return Estimate(value=share, low=low, high=high)


def _is_gold_set_apart(sample: list[Verdict]) -> bool:
    """A sample from before items became gold speaks only for the others.

    Gold is then taken to be right, unless a verdict says otherwise.
    """
    decided = [each for each in sample if each.verdict is not None]
    disputed = any(each.gold and each.label != each.verdict for each in decided)
    return any(each.mended for each in decided) and not disputed


def _shown(curve: Calibration, each: Verdict, usual: float) -> float:
    if each.confidence is None:
        return usual
    return 1 if each.gold else float(curve.of(each.confidence))


def _explain(pool: Pool, judged: int, *, calibrated: bool) -> Iterator[str]:
    if not judged:
        yield "Unchecked: accuracy and confidences are crowdwise's own guess, and usually too high."
    else:
        yield f"Checked on {judged:,} random item{'s' * (judged != 1)}."
    if judged and not calibrated:
        yield (
            "Confidences are still crowdwise's own guess, and usually too high: calibrating them "
            f"takes {calibration.FEWEST_VERDICTS} checked labels that are not gold."
        )
    if judged and pool.added:
        yield f"The range allows for {pool.added:,} item(s) that were added after a check."
    if pool.outgrown:
        yield f"{pool.outgrown:,} earlier verdict(s) no longer count, since items were added."
