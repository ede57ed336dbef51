"""What programs have come to use of CNTK's lowest layer. The classes are those of the rest of the package."""

from collections.abc import Sequence
from typing import Any

from cntk import _core
from cntk._arrays import NDArrayView, NDShape, Value
from cntk._dictionary import Dictionary, DictionaryValue, SizeTWrapper
from cntk.axis import Axis
from cntk.device import DeviceDescriptor
from cntk.eval import Evaluator
from cntk.io._sources import MinibatchSource, MinibatchSourceConfig
from cntk.io._streams import MinibatchData, StreamConfiguration, StreamInformation
from cntk.learners._learner import Learner
from cntk.learners._rules import AdditionalLearningOptions
from cntk.learners._schedules import Schedule
from cntk.logging._writers import ProgressWriter
from cntk.ops.functions import BackPropState, Function
from cntk.train import DistributedLearner, Trainer
from cntk.train.training_session import SizeSchedule
from cntk.variables import Constant, Parameter, Variable

training_double_parameter_schedule = Schedule
minibatch_size_schedule = SizeSchedule

DataType_Unknown, DataType_Float, DataType_Double, DataType_UChar, DataType_Float16, DataType_Int8, DataType_Int16 = (
    range(7)
)
DataType_Int32, DataType_Int64, DataType_UInt8, DataType_Bool = range(7, 11)
StorageFormat_Dense, StorageFormat_SparseCSC, StorageFormat_SparseBlockCol = range(3)
DeviceKind_CPU, DeviceKind_GPU = range(2)
TraceLevel_Error, TraceLevel_Warning, TraceLevel_Info = range(3)

_settings = _core.settings
allow_renaming_functions = _settings.allow_renaming_functions
always_allow_setting_default_device = _settings.always_allow_setting_default_device
disable_cpueval_optimization = _settings.disable_cpu_eval_optimization
disable_forward_values_sharing = _settings.disable_forward_values_sharing
enable_cpueval_optimization = _settings.enable_cpu_eval_optimization
enable_forward_values_sharing = _settings.enable_forward_values_sharing
enable_synchronous_gpukernel_execution = _settings.enable_synchronous_gpu_kernels
force_deterministic_algorithms = _settings.force_deterministic_algorithms
get_max_num_cputhreads = _settings.threads
is_native_user_function_registered = _core.function.is_native_registered
set_computation_network_trace_level = _settings.set_network_trace_level
set_fixed_random_seed = _settings.set_fixed_random_seed
set_gpumemory_allocation_trace_level = _settings.set_gpu_memory_trace_level
set_max_num_cputhreads = _settings.set_threads
should_force_deterministic_algorithms = _settings.should_force_deterministic_algorithms
to_dictionary = _core.reader.to_dictionary
use_sparse_gradient_aggregation_in_data_parallel_sgd = _settings.use_sparse_gradient_aggregation


def reset_random_seed(seed: int = 0) -> None:
    """Restarts the automatic seeds, so that the same program makes the same model again."""
    _settings.reset_random_seed(seed)


def constant_initializer(value: float = 0.0) -> Dictionary:
    """The initializer that makes every element `value`."""
    return _core.initializer.constant(value)


def are_equal(
    a: NDArrayView | Value, b: NDArrayView | Value, relative_tolerance: float = 0, absolute_tolerance: float = 0
) -> bool:
    """Whether shapes and types agree, and each pair of elements is within one of the tolerances."""
    return (_core.value if isinstance(a, Value) else _core.view).are_equal(a, b, relative_tolerance, absolute_tolerance)


def adam_learner(
    parameters: Sequence[Parameter],
    rate: Schedule,
    momentum: Schedule,
    unit_gain: bool,
    variance_momentum: Schedule,
    epsilon: float = 1e-8,
    adamax: bool = False,
    options: AdditionalLearningOptions | None = None,
) -> Learner:
    """`cntk.adam`, with C++'s arguments."""
    converted = (options or AdditionalLearningOptions())._converted()
    return _core.learner.adam(
        list(parameters), rate, momentum, unit_gain, variance_momentum, epsilon, adamax, converted
    )


def universal_learner(parameters: Sequence[Parameter], gradients: Sequence[Any], update: Function) -> Learner:
    """`cntk.universal`, from a constant for each gradient and the graph that reads those."""
    return _core.learner.universal(list(parameters), list(gradients), update)
