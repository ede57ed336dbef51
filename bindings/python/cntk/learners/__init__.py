"""Learners, which turn gradients into new parameter values, and the schedules of their rates."""

from cntk.learners._learner import *
from cntk.learners._rules import *
from cntk.learners._rules import (
    _infer_learning_parameter_schedule,
    _infer_learning_rate_schedule_and_ref_minibatch_size,
    _verify_momentum_type,
)
from cntk.learners._schedules import *
