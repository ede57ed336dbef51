"""Trainers, sessions, and training on many processes."""

from cntk.train import distributed, trainer
from cntk.train.distributed import *
from cntk.train.trainer import *
from cntk.train.training_session import *
