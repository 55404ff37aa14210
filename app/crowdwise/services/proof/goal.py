"""The goal "reach and prove": when the crowd stops, and what is kept back for the judge."""

from sqlalchemy import Connection, select

from crowdwise.core.pacing import NEVER_REACHED
from crowdwise.db import rows
from crowdwise.db.database import Database
from crowdwise.db.tables import Certificate, Project, ProofOutlook
from crowdwise.services.common import lookup
from crowdwise.services.proof import estimates, reports
from crowdwise.services.quality import verdicts
from crowdwise.services.selection import llm_scheduling, routing_context, stages
from crowdwise.services.work import boot

# The crowd is tried with this share of what the proof would cost, or this many answers if fewer.
_TRIAL_SHARE = 0.1
_LONGEST_TRIAL = 1000
_NOTHING_LEFT = ProofOutlook(sure_enough=0, cost_now=0, cost_later=0, judges_paid=0, whole_cost=0)


def review(database: Database, project_id: int) -> None:
    """After a retrain, and after a change in the goal, the annotators or a certificate."""
    with database.snapshot() as db:
        project = lookup.project(db, project_id)
        if project.goal != "prove" or not project.item_count:
            return
        outlook = _NOTHING_LEFT if _with_the_judge(db, project) else _look_ahead(db, project)
    with database.write() as db:
        if lookup.project(db, project_id, lock=True).goal != "prove":
            return
        rows.change(db, Project, project_id, proof_outlook=outlook)
        stages.Rule(routing_context.reload(db, project_id)).restage_all(db)
        boot.reopen(db, project_id)
        llm_scheduling.schedule_calls(db, project_id)


def _with_the_judge(db: Connection, project: Project) -> bool:
    """Whether a certificate that meets the goal, for all of today's items, is open or proved."""
    meets = select(Certificate.id).where(
        Certificate.project_id == project.id,
        Certificate.question == 0,
        Certificate.state != "stopped",
        Certificate.target >= project.goal_accuracy,
        Certificate.items_ever >= verdicts.items_ever(db, project.id),
    )
    return db.scalar(meets.limit(1)) is not None


def _look_ahead(db: Connection, project: Project) -> ProofOutlook:
    price, claim = project.judge_price or 0, estimates.Claim(project.goal_accuracy)
    outlook = estimates.Outlook(db, project, lookup.question(project))
    buying = outlook.best_buy(db, claim, price)
    later = buying.doubts if buying else None
    to_come = price * outlook.verdicts(claim, doubts=later) + (buying.cost if buying else 0)
    # Until annotators have come and been tried, what they are worth is a guess.
    known = bool(routing_context.of(db, project).useful.any())
    if buying:
        trial = min(
            _TRIAL_SHARE * price * outlook.verdicts(claim) / (buying.price + 1), _LONGEST_TRIAL
        )
        known = project.answer_count >= trial
    return ProofOutlook(
        sure_enough=outlook.confidence_at(buying.bar if buying else 1) if known else NEVER_REACHED,
        cost_now=price * outlook.verdicts(claim, worse=1),
        cost_later=price * outlook.verdicts(claim, worse=1, doubts=later),
        judges_paid=reports.cost(db, project.id),
        whole_cost=project.spent + to_come if known else 0,
    )
