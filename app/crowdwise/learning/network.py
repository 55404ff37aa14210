"""CLA-RA's annotator model. Importing this imports torch."""

import numpy as np
import torch
from torch import nn

from crowdwise.core.arrays import Floats
from crowdwise.core.papers import clara
from crowdwise.core.skill import NetworkSkill, newcomer_accuracy
from crowdwise.learning import judged_answers
from crowdwise.learning.training_data import TrainingData

HIDDEN_WIDTH = 32
STEPS = 60
LEARNING_RATE = 0.01


def masked_loss(targets: torch.Tensor, outputs: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """Eq. 2: squared error over the annotators who were asked, averaged over items."""
    return (mask * (targets - outputs) ** 2).sum(dim=1).mean()


def fit(data: TrainingData) -> tuple[NetworkSkill, Floats] | None:
    """The skill and the items' profiles, or None while no item has a majority to learn from."""
    answers, truth = judged_answers.against_majority(data)
    if not len(answers):
        return None
    rows = np.unique(answers.item).tolist()
    targets, mask = clara.agreement_targets(answers, truth, len(data.annotator_ids))
    torch.set_num_threads(1)
    torch.manual_seed(data.pool.seed)
    inputs = torch.tensor(data.pool.inputs).float()
    body = nn.Sequential(*_layer(inputs.shape[1]), *_layer(HIDDEN_WIDTH))
    head = nn.Linear(HIDDEN_WIDTH, targets.shape[1])
    optimiser = torch.optim.Adam([*body.parameters(), *head.parameters()], lr=LEARNING_RATE)
    known, wanted, asked = inputs[rows], torch.tensor(targets), torch.tensor(mask)
    for _ in range(STEPS):
        optimiser.zero_grad()
        torch.autograd.backward(masked_loss(wanted, torch.sigmoid(head(body(known))), asked))
        optimiser.step()

    with torch.no_grad():
        hidden = body(inputs)
        mean_confidence = torch.sigmoid(head(hidden[rows])).mean(dim=0).numpy()
    # The outputs for people with no judged answer were never trained: they are newcomers.
    judged = np.append(mask.any(axis=0), False)
    usual = newcomer_accuracy(data.class_count)
    skill = NetworkSkill(
        annotator_ids=data.annotator_ids,
        accuracy=np.where(judged, np.append(mean_confidence, 0), usual),
        at_chance=np.zeros_like(judged),
        weights=np.pad(head.weight.detach().numpy().T, ((0, 0), (0, 1))) * judged,
        bias=np.where(
            judged, np.append(head.bias.detach().numpy(), 0), np.log(usual / (1 - usual))
        ),
    )
    return skill, hidden.numpy().astype(float)


def _layer(input_width: int) -> list[nn.Module]:
    return [nn.Linear(input_width, HIDDEN_WIDTH), nn.LayerNorm(HIDDEN_WIDTH), nn.ReLU()]
