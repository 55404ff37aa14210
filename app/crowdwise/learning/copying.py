"""Applies each annotator's knowledge base to the items that resemble what they answered."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from crowdwise.core import item_tables
from crowdwise.core.arrays import Floats, Ints, normalise, softmax
from crowdwise.core.auto.inference import Fit
from crowdwise.core.item_tables import ItemTable
from crowdwise.core.papers import knowledge_base
from crowdwise.core.skill import Skill
from crowdwise.learning.encoding import Encoder
from crowdwise.learning.training_data import NewCopies, TrainingData

# One changed word moves a short text a long way. Audited copies count only as far as they prove
# right, so they may come from that far.
AUDITED_TEXT_SIMILARITY = 0.8
# To a sentence model, texts on one topic are already 0.8 alike.
AUDITED_SENTENCE_SIMILARITY = 0.9
MAX_COPIES_PER_ITEM = 3
_BLOCK = 1000


def find(data: TrainingData, skill: Skill, profiles: Floats) -> NewCopies:
    mode, answers = data.strategy.knowledge_base, data.answers
    if mode == "off" or not len(skill.annotator_ids) or data.pool.encoder.is_empty:
        return NewCopies.none()
    audited = mode == "audited"
    threshold = threshold_for(data.pool.encoder, audited=audited)
    entries: Ints = np.flatnonzero(~skill.at_chance[answers.annotator])
    if not audited:
        entries = _confident_entries(data, skill, profiles)
    # A copy of a model's answer would count beside the model's own vote on that item.
    entries = entries[~answers.by_model[entries]]
    similarity = data.pool.neighbours(threshold, cosine=not audited)[
        answers.item[entries]
    ].T.tocsr()

    votes = answers + data.copies
    shape = (len(data.gold), len(data.annotator_ids))
    voters = sparse.csr_matrix((np.ones(len(votes)), (votes.item, votes.annotator)), shape)
    room = MAX_COPIES_PER_ITEM - np.bincount(data.copies.item, minlength=shape[0])
    items, originals = [], []
    for item in np.flatnonzero((np.diff(similarity.indptr) > 0) & data.may_copy & (room > 0)):
        near = slice(*similarity.indptr[item : item + 2])
        nearby, closeness = entries[similarity.indices[near]], similarity.data[near]
        confidence = skill.local_accuracy(profiles[item : item + 1], np.arange(shape[1]))[0]
        confidence[voters.indices[slice(*voters.indptr[item : item + 2])]] = -1
        # CLA-RA consults the one annotator it would ask next; an audit can afford several.
        asked = (
            np.unique(answers.annotator[nearby]) if audited else confidence.argmax(keepdims=True)
        )
        asked = asked[confidence[asked] >= 0]
        for annotator in asked[np.argsort(-confidence[asked], kind="stable")][: room[item]]:
            theirs = np.where(answers.annotator[nearby] == annotator, closeness, 0)
            [entry] = knowledge_base.recall(theirs[None], threshold)
            if entry != knowledge_base.NO_ENTRY:
                items.append(item)
                originals.append(nearby[entry])
    return NewCopies(np.array(items, dtype=int), np.array(originals, dtype=int))


def measure_trust(data: TrainingData, fit: Fit, prior: ItemTable) -> float:
    """How far copies foretell the answers bought for the same items: a posterior mean."""
    if data.strategy.knowledge_base != "audited":
        return 1.0
    checked = data.leading(data.copies).where(data.has_votes(data.answers)[data.copies.item])
    items = np.unique(checked.item)
    trusts = np.linspace(0.025, 0.975, 20)
    log_belief = np.log(trusts**2 * (1 - trusts))
    for block in item_tables.blocks(len(items), len(fit.skill.lures)) if len(items) else ():
        at = items[block]
        copies, before, bought = (
            checked.about(at, len(prior))[0],
            prior[at],
            fit.item_likelihood(at),
        )
        for position, trust in enumerate(trusts):
            said = replace(fit.skill, copy_trust=trust).likelihood(fit.profiles[at], copies)
            foretold = normalise(before * said) * bought
            log_belief[position] += np.log(foretold.sum(axis=1) + 1e-12).sum()
    return float(softmax(log_belief) @ trusts)


def threshold_for(encoder: Encoder, *, audited: bool) -> float:
    if audited and encoder.terms is not None and not encoder.embedded:
        return AUDITED_TEXT_SIMILARITY
    if audited and encoder.embedded.keys() == {"text"}:
        return AUDITED_SENTENCE_SIMILARITY
    return knowledge_base.SIMILARITY_THRESHOLD


def _confident_entries(data: TrainingData, skill: Skill, profiles: Floats) -> Ints:
    answers, columns = data.answers, np.arange(len(data.annotator_ids))
    blocks = np.split(np.arange(len(answers)), range(_BLOCK, len(answers), _BLOCK))
    admitted = [
        knowledge_base.admits(
            skill.local_accuracy(profiles[answers.item[block]], columns), answers.annotator[block]
        )
        for block in blocks
    ]
    return np.flatnonzero(np.concatenate(admitted))
