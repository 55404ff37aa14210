"""Training the classifier, and using it."""

from collections.abc import Iterable

from crowdwise.client.transport import FilePath, Progress, Transport, batches, project_path
from crowdwise.schemas.items import (
    Content,
    Prediction,
    Predictions,
)
from crowdwise.schemas.jobs import Job


class Models(Transport):
    def retrain(self, project_id: int) -> Job:
        return self._call(Job, "POST", f"{project_path(project_id)}/retrain")

    def predict(self, project_id: int, items: Iterable[Content]) -> list[Prediction]:
        """The classifier's prediction for each item, in order."""
        path = f"{project_path(project_id)}/predict"
        # An ItemCreate is a Content too, and its other fields would be refused.
        contents = (
            Content(**{name: value for name, value in item if name in Content.model_fields})
            for item in map(Content.model_validate, items)
        )
        return [
            prediction
            for batch in batches("items", contents)
            for prediction in self._call(Predictions, "POST", path, batch).predictions
        ]

    def download_classifier(
        self, project_id: int, file: FilePath, *, on_progress: Progress | None = None
    ) -> None:
        """Saves what `crowdwise.classifier.Classifier` loads. `on_progress` hears the bytes."""
        self._download(f"{project_path(project_id)}/classifier", file, on_progress)
