from crowdwise.schemas.common import Reply


class Restored(Reply):
    """The `result` of a restore job."""

    project_id: int
    retrain_job_id: int | None
    """The job that rebuilds the models. Until it ends, labels rest on the answers alone."""
