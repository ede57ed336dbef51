"""Larger building blocks."""

from cntk.layers.models import attention
from cntk.layers.models.attention import AttentionModel

__all__ = ["AttentionModel", "attention"]
