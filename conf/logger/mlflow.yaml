# Needs the mlflow extra. To view: mlflow ui --backend-store-uri sqlite:///logs/mlflow.db
_target_: yolov1.training.MLflowLogger
experiment_name: yolov1
tracking_uri: null # null: MLFLOW_TRACKING_URI, or else logs/mlflow.db
