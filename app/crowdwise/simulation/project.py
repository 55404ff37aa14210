"""Puts a data set and a crowd into a new project."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from crowdwise.schemas.annotators import AnnotatorCreate
from crowdwise.schemas.answers import ImportedAnswer
from crowdwise.schemas.projects import ProjectCreate
from crowdwise.schemas.tasks import Task
from crowdwise.simulation.crowd import Crowd, Member
from crowdwise.simulation.dataset import Dataset
from crowdwise.simulation.service import Service, finish_retrains


@dataclass(frozen=True)
class Participant:
    """A member of the crowd, signed in."""

    member: Member
    service: Service


@dataclass(frozen=True)
class SimulatedProject:
    id: int
    manager: Service
    dataset: Dataset
    gold: frozenset[str]
    participants: Mapping[int, Participant]
    """By annotator id."""

    @cached_property
    def _first_candidates(self) -> dict[str, str]:
        return {item.id: item.candidates[0].text for item in self.dataset.items if item.candidates}

    def answer(self, task: Task) -> str:
        """Answers in the order shown, and gives the label in the item's own."""
        participant, question = self.participants[task.annotator_id], self.dataset.question
        label = participant.member.answer(task.item.id)
        code, shown = question.code(question.from_words(label)), task.item.candidates
        if shown and shown[0].text != self._first_candidates[task.item.id]:
            code = question.mirrored(code)
        value = question.value(code)
        participant.service.answer(
            task.id, value if isinstance(value, str) else {question.name: value}
        )
        return label


def set_up(
    manager: Service,
    settings: ProjectCreate,
    dataset: Dataset,
    crowd: Crowd,
    *,
    gold: Iterable[str] = (),
    imported: Sequence[ImportedAnswer] = (),
) -> SimulatedProject:
    """The service learns the true class of the `gold` items, and of no others."""
    annotators = [AnnotatorCreate(name=member.name, price=member.price) for member in crowd.members]
    known = {item_id: dataset.question.from_words(dataset.truth[item_id]) for item_id in gold}
    project_id = manager.create_project(settings).id
    # Annotators come before items: the retrain that items start must not race their arrival.
    participants = {}
    for member, annotator in zip(crowd.members, annotators, strict=True):
        invited = manager.add_annotator(project_id, annotator)
        participants[invited.id] = Participant(member, manager.with_token(invited.token))
    for file in dataset.pictures:
        manager.upload_picture(project_id, file)
    items = (item.model_copy(update={"gold": known.get(item.id)}) for item in dataset.items)
    manager.add_items(project_id, items)
    finish_retrains(manager, project_id)
    for annotator_id, participant in participants.items():
        if participant.member.eligible is not None:
            manager.set_eligible_items(project_id, annotator_id, list(participant.member.eligible))
    if imported:
        if finish_retrains(manager, project_id).trained_at is None:
            # Encodes the items. A slow machine would otherwise learn from the answers meanwhile,
            # and the copies that it made of them would stay.
            manager.wait_for_job(manager.retrain(project_id).id)
        manager.import_answers(project_id, imported)
    return SimulatedProject(project_id, manager, dataset, frozenset(known), participants)
