// The operators, with C++'s operands and axes.
#include "bindings.h"

namespace CNTK::python {
namespace {

using V = const Variable&;
using Name = const std::wstring&;
using Shape = const NDShape&;
using OneAxis = const Axis&;
using Axes = const std::vector<Axis>&;
using Flags = const std::vector<bool>&;
using Ints = const std::vector<int>&;

// Picks an overload by its parameters, the name aside.
template <typename... Parameters>
using Operator = FunctionPtr (*)(Parameters..., Name);
template <typename... Parameters>
using Operators = std::initializer_list<std::pair<const char*, Operator<Parameters...>>>;

template <typename... Parameters>
void Define(nb::module_& module, std::type_identity_t<Operators<Parameters...>> operators) {
    for (const auto& [name, function] : operators) module.def(name, Operator<Parameters...>(function));
}

void BindElementwise(nb::module_& module) {
    Define<V>(module, {{"negate", Negate},
                       {"abs", Abs},
                       {"square", Square},
                       {"exp", Exp},
                       {"floor", Floor},
                       {"ceil", Ceil},
                       {"round", Round},
                       {"sin", Sin},
                       {"cos", Cos},
                       {"tan", Tan},
                       {"asin", Asin},
                       {"acos", Acos},
                       {"atan", Atan},
                       {"sinh", Sinh},
                       {"cosh", Cosh},
                       {"tanh", Tanh},
                       {"asinh", Asinh},
                       {"atanh", Atanh},
                       {"reciprocal", Reciprocal},
                       {"sqrt", Sqrt},
                       {"log", Log},
                       {"sigmoid", Sigmoid},
                       {"relu", ReLU},
                       {"plain_elu", ELU},
                       {"softplus", Softplus},
                       {"softsign", Softsign},
                       {"straight_through", StraightThrough},
                       {"element_not", ElementNot},
                       {"zeros_like", ZerosLike},
                       {"ones_like", OnesLike}});
    Define<V, V>(module, {{"plus", Plus},
                          {"minus", Minus},
                          {"element_times", ElementTimes},
                          {"element_divide", ElementDivide},
                          {"pow", Pow},
                          {"log_add_exp", LogAddExp},
                          {"element_max", ElementMax},
                          {"element_min", ElementMin},
                          {"equal", Equal},
                          {"not_equal", NotEqual},
                          {"less", Less},
                          {"less_equal", LessEqual},
                          {"greater", Greater},
                          {"greater_equal", GreaterEqual},
                          {"element_and", ElementAnd},
                          {"element_or", ElementOr},
                          {"element_xor", ElementXor},
                          {"param_relu", PReLU}});
    Define<V, double>(module, {{"elu", ELU}, {"leaky_relu", LeakyReLU}});
    module.def("selu", SELU)
        .def("hard_sigmoid", HardSigmoid)
        .def("clip", Clip)
        .def("element_select", ElementSelect)
        .def("sum", Sum)
        .def("mean", Mean);
}

void BindShapes(nb::module_& module) {
    Define<V>(module, {{"squeeze_all", Squeeze}});
    Define<V, Axes>(module, {{"squeeze", Squeeze}, {"transpose", Transpose}});
    Define<V, OneAxis>(module, {{"expand_dims", ExpandDims}, {"flatten", Flatten}});
    Define<V, Shape, OneAxis, OneAxis>(module, {{"reshape", Reshape}});
    Define<V, Axes, Ints, Ints, Ints>(module, {{"slice", Slice}});
    Define<V, V>(module, {{"gather", GatherOp}, {"crop_automatic", Crop}});
    Define<V, V, OneAxis>(module, {{"gather_along", GatherOp}});
    Define<V, size_t, OneAxis>(module, {{"top_k", TopK}});
    Define<V, V, size_t, size_t>(module, {{"crop_manual", Crop}});
    Define<V, V, V, V>(module, {{"crop_with_ancestors", Crop}});
    module.def("swap_axes", TransposeAxes)
        .def("splice", Splice)
        .def("pad", Pad)
        .def("one_hot", OneHotOp)
        .def("eye_like", EyeLike)
        .def("depth_to_space", DepthToSpace)
        .def("space_to_depth", SpaceToDepth);
}

void BindReductions(nb::module_& module) {
    Define<V>(module, {{"softmax", Softmax}, {"hardmax", Hardmax}});
    Define<V, OneAxis>(
        module, {{"softmax_along", Softmax}, {"log_softmax", LogSoftmax}, {"argmax", Argmax}, {"argmin", Argmin}});
    Define<V, Axes, bool>(module, {{"reduce_sum", ReduceSum},
                                   {"reduce_mean", ReduceMean},
                                   {"reduce_log_sum_exp", ReduceLogSum},
                                   {"reduce_max", ReduceMax},
                                   {"reduce_min", ReduceMin},
                                   {"reduce_prod", ReduceProd},
                                   {"reduce_l1", ReduceL1},
                                   {"reduce_l2", ReduceL2},
                                   {"reduce_sum_square", ReduceSumSquare}});
}

void BindNetworks(nb::module_& module) {
    Define<V, V, size_t, int>(module, {{"times", Times}});
    Define<V, V>(module, {{"transpose_times", TransposeTimes}});
    Define<V, V, Shape, Flags, Flags, Shape, Shape, size_t, size_t>(module,
                                                                    {{"convolution_transpose", ConvolutionTranspose}});
    Define<V, PoolingType, Shape, Shape, Flags, bool, bool>(module, {{"pooling", Pooling}});
    Define<V, double, bool, bool>(module, {{"mean_variance_normalization", MeanVarianceNormalization}});
    Define<V, V, V>(module, {{"per_dim_mean_variance_normalize", PerDimMeanVarianceNormalize}});
    module.def("convolution", Convolution)
        .def("unpooling", Unpooling)
        .def("roi_pooling", ROIPooling)
        .def("batch_normalization", BatchNormalization)
        .def("local_response_normalization", LocalResponseNormalization)
        .def("image_scaler", ImageScaler)
        .def("optimized_rnnstack", OptimizedRNNStack);
}

void BindLosses(nb::module_& module) {
    Define<V, V, OneAxis>(module, {{"cross_entropy_with_softmax", CrossEntropyWithSoftmax}});
    Define<V, V, size_t, OneAxis>(module, {{"classification_error", ClassificationError}});
    module.def("squared_error", SquaredError)
        .def("binary_cross_entropy", BinaryCrossEntropy)
        .def("weighted_binary_cross_entropy", WeightedBinaryCrossEntropy)
        .def("nce_loss", NCELoss)
        .def("cosine_distance", CosineDistance)
        .def("cosine_distance_with_negative_samples", CosineDistanceWithNegativeSamples)
        .def("lambda_rank", LambdaRank)
        .def("ndcg_at_1", NDCGAt1)
        .def("labels_to_graph", LabelsToGraph)
        .def("forward_backward", ForwardBackward)
        .def("edit_distance_error", EditDistanceError)
        .def("lattice_sequence_with_softmax", LatticeSequenceWithSoftmax);
}

void BindRandom(nb::module_& module) {
    module.def("dropout", Dropout)
        .def("uniform", UniformRandom)
        .def("uniform_like", UniformRandomLike)
        .def("normal", NormalRandom)
        .def("normal_like", NormalRandomLike)
        .def("gumbel", GumbelRandom)
        .def("gumbel_like", GumbelRandomLike)
        .def("bernoulli", BernoulliRandom)
        .def("bernoulli_like", BernoulliRandomLike)
        .def("random_sample", RandomSample)
        .def("inclusion_frequency", RandomSampleInclusionFrequency);
}

void BindSequences(nb::module_& module) {
    using Lengths = const std::pair<size_t, int>&;
    Define<V, V, size_t>(module, {{"past_value", PastValue}, {"future_value", FutureValue}});
    Define<V, Name>(module, {{"to_sequence", ToSequence}});
    Define<V, V, Name>(module, {{"to_sequence_of_lengths", ToSequence}});
    Define<V, V>(module, {{"sequence_gather", Sequence::Gather}, {"sequence_scatter", Sequence::Scatter}});
    Define<V, V, Lengths>(module,
                          {{"sequence_gather_on", Sequence::Gather}, {"sequence_scatter_from", Sequence::Scatter}});
    module.def("to_sequence_like", ToSequenceLike)
        .def("reconcile_dynamic_axes", ReconcileDynamicAxes)
        .def("to_batch", ToBatch)
        .def("unpack_batch", UnpackBatch)
        .def("is_first", Sequence::IsFirst)
        .def("is_last", Sequence::IsLast)
        .def("first", Sequence::First)
        .def("last", Sequence::Last)
        .def("sequence_slice", Sequence::Slice)
        .def("where", Sequence::Where)
        .def("broadcast_as", Sequence::BroadcastAs)
        .def("sequence_sum", Sequence::ReduceSum)
        .def("sequence_max", Sequence::ReduceMax)
        .def("sequence_softmax", Sequence::Softmax)
        .def("unpack", Sequence::Unpack);
}

void BindStructure(nb::module_& module) {
    module.def("combine", Combine)
        .def("alias", Alias)
        .def("stop_gradient", StopGradient)
        .def("as_composite", AsComposite)
        .def("cast", Cast)
        .def("assign", Assign)
        .def("custom_proxy_op", CustomProxyOp)
        .def("as_block", [](FunctionPtr body, const std::vector<std::pair<Variable, Variable>>& arguments, Name opName,
                            Name name) { return AsBlock(std::move(body), arguments, opName, name); });
}

}  // namespace

void BindOperators(nb::module_ module) {
    BindElementwise(module);
    BindShapes(module);
    BindReductions(module);
    BindNetworks(module);
    BindLosses(module);
    BindRandom(module);
    BindSequences(module);
    BindStructure(module);
}

}  // namespace CNTK::python
