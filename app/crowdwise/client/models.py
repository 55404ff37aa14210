"""Training the classifier, and using it."""

from collections.abc import Iterable

from crowdwise.client.transport import Transport, batches, project_path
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
        contents = (
            Content(text=c.text, features=c.features) for c in map(Content.model_validate, items)
        )
        return [
            prediction
            for batch in batches("items", contents)
            for prediction in self._call(Predictions, "POST", path, batch).predictions
        ]
