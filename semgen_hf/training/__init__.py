"""Trainers, collators and the arguments of the recipes."""

from .dataset import build_dataset
from .trainer import SemGenTrainer

__all__ = ["SemGenTrainer", "build_dataset"]
