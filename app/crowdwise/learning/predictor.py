"""The delivered classifier: content in, class probabilities out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from crowdwise.core.arrays import Floats
from crowdwise.errors import EncoderError, InvalidError, RefusalError
from crowdwise.learning import embedding, model_file, stored_models
from crowdwise.learning.embedding import TFIDF, Encoders
from crowdwise.learning.encoding import Encoder
from crowdwise.learning.model_file import Description
from crowdwise.questions.base import Question
from crowdwise.questions.form import Form
from crowdwise.schemas.contents import whole_text
from crowdwise.schemas.items import Content, Prediction
from crowdwise.schemas.questions import QuestionLabel

if TYPE_CHECKING:
    from PIL.Image import Image

# Gives the picture of the item at a position, if it has one.
Pictures = Callable[[int], "Image | None"]


@dataclass(frozen=True)
class Predictor:
    form: Form
    feature_names: list[str]
    encoders: Encoders
    encoder: Encoder
    models: list[Description | None]
    """One for each aggregated question, and None where it has not been learned."""

    def to_bytes(self) -> bytes:
        encoders, encoder = self.encoders, self.encoder
        views = {view for each in self.models if each for view in stored_models.views_read(each)}
        if encoder.sentences and "sentences" not in views:
            # Whoever uses it then needs no sentence model.
            encoders, encoder = encoders._replace(text=TFIDF), replace(encoder, sentences=None)
        parts = {
            **model_file.names(self.form),
            "feature_names": self.feature_names,
            "encoders": encoders._asdict(),
            "encoder": encoder.describe(),
        }
        models = {"model": self.models[0]} if self.form.is_plain else {"models": self.models}
        return model_file.write(parts | models | {"version": model_file.lowest_version(parts)})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        stored = model_file.read(content)
        with model_file.damage_explained():
            plain = "questions" not in stored
            predictor = cls(
                form=model_file.form_of(stored),
                feature_names=stored["feature_names"],
                encoders=Encoders(**stored["encoders"]),
                encoder=Encoder.restore(stored["encoder"]),
                models=[stored["model"]] if plain else stored["models"],
            )
            # Parts that do not fit together show now, and not on someone's first item.
            predictor.predict([Content()], lambda _: None)
        return predictor

    def predict(
        self,
        items: Sequence[Content],
        pictures: Pictures,
        place: Callable[[int], str] = "items.{}".format,
    ) -> list[Prediction]:
        """A kind of content that the classifier never learned from is ignored."""
        if not items:
            return []
        self._check(items, place)
        matrix = self.encoder.transform(
            [(whole_text(item), item.features) for item in items],
            self._embed(items, pictures, place),
        )
        labels = {
            question.name: _labels(question, stored_models.score(model, matrix))
            if model
            else [QuestionLabel(label=None, confidence=None)] * len(items)
            for question, model in zip(self.form.questions, self.models, strict=True)
        }
        return [
            self._prediction(dict(zip(labels, row, strict=True)))
            for row in zip(*labels.values(), strict=True)
        ]

    def _prediction(self, labels: dict[str, QuestionLabel]) -> Prediction:
        first, *others = labels.values()
        label = first.label if isinstance(first.label, str) and not others else None
        return Prediction(
            label=label,
            probabilities=None if label is None else first.probabilities,
            labels=None if self.form.is_plain else labels,
        )

    def _check(self, items: Sequence[Content], place: Callable[[int], str]) -> None:
        known, own = set(self.feature_names), self.encoder.embedded.get("vector")
        for position, item in enumerate(items):
            try:
                if unknown := sorted((item.features or {}).keys() - known):
                    raise ValueError(f"features: no item of this project has {unknown[0]!r}")
                self.encoder.table.check(item.features or {})
                if own and item.vector and len(item.vector) != len(own.mean):
                    raise ValueError(
                        f"vector: has {len(item.vector)} numbers, "
                        f"where the project's have {len(own.mean)}"
                    )
            except ValueError as error:
                raise InvalidError(f"{place(position)}.{error}") from error

    def _embed(
        self, items: Sequence[Content], pictures: Pictures, place: Callable[[int], str]
    ) -> dict[str, Floats]:
        ways: dict[str, Callable[[], dict[int, Floats]]] = {
            "text": lambda: self._embed_texts(items),
            "picture": lambda: self._embed_pictures(len(items), pictures, place),
            "vector": lambda: {k: np.array(c.vector) for k, c in enumerate(items) if c.vector},
        }
        embeddings, sentences = {}, self.encoder.sentences
        centrings = self.encoder.embedded | ({"text": sentences} if sentences else {})
        for kind, centring in centrings.items():
            embeddings[kind] = embedding.stack(ways[kind]().items(), len(items))
            if embeddings[kind].shape[1] not in (0, len(centring.mean)):
                raise EncoderError(
                    f"the {kind} model is not the one that the classifier learned on"
                )
        return embeddings

    def _embed_texts(self, items: Sequence[Content]) -> dict[int, Floats]:
        texts = {position: text for position, text in enumerate(map(whole_text, items)) if text}
        if not texts:
            return {}
        vectors = embedding.of_texts(self.encoders.text, list(texts.values()))
        return dict(zip(texts, vectors, strict=True))

    def _embed_pictures(
        self, count: int, pictures: Pictures, place: Callable[[int], str]
    ) -> dict[int, Floats]:
        vectors = {}
        for position in range(count):
            try:
                image = pictures(position)
            except RefusalError as error:
                raise InvalidError(f"{place(position)}: {error}") from error
            if image is not None:
                vectors[position] = embedding.of_picture(self.encoders.image, image)
        return vectors


def _labels(question: Question, beliefs: Floats) -> list[QuestionLabel]:
    labels, confidences = question.decide(beliefs)
    rows = zip(question.join(labels), confidences.tolist(), question.chances(beliefs), strict=True)
    return [
        QuestionLabel(
            label=question.value(code),
            confidence=confidence,
            probabilities=dict(zip(question.classes, chances.tolist(), strict=True)),
        )
        for code, confidence, chances in rows
    ]
