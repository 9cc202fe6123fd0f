"""Learn to predict classes and numbers, score rows in the database, and say which customers are leaving."""

from cubemine.mining.prediction.churning.finding import churn, churn_table
from cubemine.mining.prediction.model.predictor import Predictor
from cubemine.mining.prediction.model.saving import load_model, predict, saved_models
from cubemine.mining.prediction.scoring.predictions import Predictions
from cubemine.mining.prediction.training import train

__all__ = [
    "Predictions",
    "Predictor",
    "churn",
    "churn_table",
    "load_model",
    "predict",
    "saved_models",
    "train",
]
