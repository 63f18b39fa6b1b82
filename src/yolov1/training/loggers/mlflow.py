"""MLflow: one run for one job."""

import logging
import os
from pathlib import Path

from lightning.pytorch.loggers import MLFlowLogger

from yolov1.core.errors import missing_extra

ID_TAG = "yolov1.run_id"


class MLflowLogger(MLFlowLogger):
    """Lightning's logger, but a resumed job continues its MLflow run, which is found by the job's `id`."""

    def __init__(self, name: str, id: str, experiment_name: str, tracking_uri: str | None = None) -> None:
        tracking_uri = (
            tracking_uri or os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{Path('logs/mlflow.db').absolute()}"
        )
        if tracking_uri.startswith("sqlite:///"):
            Path(tracking_uri.removeprefix("sqlite:///")).parent.mkdir(parents=True, exist_ok=True)
        try:
            import mlflow  # noqa: F401  it sets its logger's level as it is imported
        except ImportError as error:
            raise missing_extra("logger=mlflow", "mlflow") from error
        for library in ("mlflow", "alembic", "lightning.pytorch.loggers.mlflow"):
            logging.getLogger(library).setLevel(logging.ERROR)
        super().__init__(experiment_name, name, tracking_uri, tags={ID_TAG: id})
        if experiment := self._mlflow_client.get_experiment_by_name(experiment_name):
            earlier = self._mlflow_client.search_runs([experiment.experiment_id], f"tags.`{ID_TAG}` = '{id}'")
            self._run_id = earlier[0].info.run_id if earlier else None
