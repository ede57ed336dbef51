"""Measuring a metric without training."""

from cntk.eval import evaluator
from cntk.eval.evaluator import Evaluator

__all__ = ["Evaluator", "evaluator"]
