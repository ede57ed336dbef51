// What an exported file looks like, and what cannot be exported.
#include <cstring>
#include <fstream>

#include "cases.h"
#include "serialize/scale_function.h"

namespace CNTK::test {
namespace {

namespace fs = std::filesystem;
using Texts = std::vector<std::string>;

::onnx::GraphProto Exported(const FunctionPtr& function) {
    const ScratchFolder folder;
    function->Save((folder.path / "model.onnx").wstring(), ModelFormat::ONNX);
    return ReadChecked(folder.path / "model.onnx").graph();
}

Texts OpsOf(const ::onnx::GraphProto& graph) {
    Texts ops;
    for (const ::onnx::NodeProto& node : graph.node()) ops.push_back(node.op_type());
    return ops;
}

// Each as "name dim dim ...", with ? for an unknown dimension.
Texts Signatures(const google::protobuf::RepeatedPtrField<::onnx::ValueInfoProto>& ports) {
    Texts signatures;
    for (const ::onnx::ValueInfoProto& port : ports) {
        std::string& text = signatures.emplace_back(port.name());
        for (const auto& dim : port.type().tensor_type().shape().dim())
            text += " " + (dim.has_dim_value()   ? std::to_string(dim.dim_value())
                           : dim.has_dim_param() ? dim.dim_param()
                                                 : "?");
    }
    return signatures;
}

// The numbers of the initializer that is an input of the first such node.
std::vector<float> WeightsOf(const ::onnx::GraphProto& graph, const std::string& op, int input) {
    const auto node = std::ranges::find(graph.node(), op, &::onnx::NodeProto::op_type);
    const auto weights = std::ranges::find(graph.initializer(), node->input(input), &::onnx::TensorProto::name);
    std::vector<float> numbers(weights->raw_data().size() / sizeof(float));
    std::memcpy(numbers.data(), weights->raw_data().data(), weights->raw_data().size());
    return numbers;
}

Variable Samples(const NDShape& shape, const wchar_t* name = L"x") {
    return InputVariable(shape, DataType::Float, name, BatchAxis());
}
Variable Steps(const NDShape& shape, const wchar_t* name = L"x") { return InputVariable(shape, DataType::Float, name); }

TEST(OnnxExport, AConvolutionalNetworkLooksOrdinary) {
    Bench b(DataType::Float);
    const Variable features =
        Convolution(b.RandomWeights({3, 3, 2, 4}), Samples({8, 6, 2}), {1, 1, 2}, {true}, {true, true, false});
    const Variable pooled = Pooling(ReLU(features + b.RandomWeights({1, 1, 4})), PoolingType::Max, {2, 2}, {2, 2});
    const auto graph = Exported(Softmax(Times(b.RandomWeights({5, 4, 3, 4}), pooled) + b.RandomWeights({5}), L"p"));
    EXPECT_EQ(OpsOf(graph),
              (Texts{"Conv", "Add", "Relu", "MaxPool", "Reshape", "MatMul", "Add", "Softmax", "Identity"}));
    EXPECT_EQ(Signatures(graph.input()), Texts{"x batch 2 6 8"});
    EXPECT_EQ(Signatures(graph.output()), Texts{"p batch 5"});
}

TEST(OnnxExport, EachSequenceAxisHasOptionalLengths) {
    const Variable x = Steps({3}), y = Steps({3}, L"y");
    const Variable z =
        InputVariable({NDShape::FreeDimension}, DataType::Float, L"z", {Axis(L"other"), Axis::DefaultBatchAxis()});
    const auto graph = Exported(Combine({Plus(x, y, L"sum"), Sequence::Slice(z, 1, 0, L"rest")}));
    EXPECT_EQ(Signatures(graph.input()), (Texts{"x batch x_steps 3", "y batch x_steps 3", "z batch z_steps z_2",
                                                "x_lengths batch", "z_lengths batch"}));
    EXPECT_EQ(Signatures(graph.output()), (Texts{"sum batch x_steps 3", "rest batch ? z_2", "rest_lengths batch"}));
    EXPECT_EQ(std::ranges::count(graph.initializer(), "z_lengths", &::onnx::TensorProto::name), 1);
}

TEST(OnnxExport, NamesAreMadeUnique) {
    const auto graph = Exported(Plus(Samples({2}, L"größe"), Samples({2}, L"größe"), L"größe"));
    EXPECT_EQ(Signatures(graph.input()), (Texts{"größe batch 2", "größe_2 batch 2"}));
    EXPECT_EQ(Signatures(graph.output()), Texts{"größe_3 batch 2"});
}

TEST(OnnxExport, ALoopsBodyHoldsOnlyWhatDependsOnItsState) {
    Bench b(DataType::Float);
    const Variable x = Steps({3}), last = PlaceholderVariable({2}, x.DynamicAxes());
    const FunctionPtr h = Tanh(Times(b.RandomWeights({2, 2}), last) + Times(b.RandomWeights({2, 3}), x));
    const auto graph = Exported(h->ReplacePlaceholders({{last, PastValue(h)}}));
    const auto scan = std::ranges::find(graph.node(), "Scan", &::onnx::NodeProto::op_type);
    ASSERT_NE(scan, graph.node().end());
    EXPECT_EQ(OpsOf(std::ranges::find(scan->attribute(), "body", &::onnx::AttributeProto::name)->g()),
              (Texts{"Where", "MatMul", "Add", "Tanh", "Identity", "Identity"}));
}

TEST(OnnxExport, AnLstmsGatesAreReordered) {
    const Parameter weights(Array({16}, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}, DataType::Float));
    const auto graph = Exported(OptimizedRNNStack(Steps({1}), weights, 1, 1));
    EXPECT_EQ(WeightsOf(graph, "LSTM", 1), (std::vector<float>{1, 4, 2, 3}));
    EXPECT_EQ(WeightsOf(graph, "LSTM", 2), (std::vector<float>{5, 8, 6, 7}));
    EXPECT_EQ(WeightsOf(graph, "LSTM", 3), (std::vector<float>{9, 12, 10, 11, 13, 16, 14, 15}));
}

TEST(OnnxExport, EqualRandomOpsStayApart) {
    const Variable x = Samples({3});
    EXPECT_EQ(std::ranges::count(OpsOf(Exported(UniformRandomLike(x) - UniformRandomLike(x))), "RandomUniformLike"), 2);
}

TEST(OnnxExport, ALongChain) {
    Variable y = Samples({2});
    for (int i = 0; i < 20000; ++i) y = Tanh(y);
    EXPECT_EQ(Exported(y).node_size(), 20001);
}

TEST(OnnxExport, LargeWeightsCanGoBesideTheFile) {
    const ScratchFolder folder;
    const FunctionPtr model = Times(Parameter({100, 30}, 0.5f), Samples({30}));
    model->Save((folder.path / "model.onnx").wstring(), ModelFormat::ONNX, true);
    EXPECT_EQ(ReadChecked(folder.path / "model.onnx").graph().initializer(0).external_data(0).value(),
              "model.onnx.data");
    EXPECT_EQ(fs::file_size(folder.path / "model.onnx.data"), 3000 * sizeof(float));
    EXPECT_LT(fs::file_size(folder.path / "model.onnx"), 1000U);
}

TEST(OnnxExport, ARefusalNamesTheNodeAndKeepsTheOldFile) {
    const Parameter weights({3}, 1.0f);
    const std::vector<std::pair<FunctionPtr, Texts>> rows = {
        {Assign(weights, Exp(weights)), {"Assign", "no ONNX form"}},
        {Exp(NDCGAt1(Samples({1}), Samples({1}), Samples({1}), L"rank")), {"NDCG 'rank'", "no ONNX form"}},
        {RandomSample(weights, 2, true), {"RandomSample", "no ONNX form"}},
        {AsComposite(std::make_shared<Scale>(L"Scale", std::vector{Samples({1})}, Dictionary(), L"own")),
         {"Scale 'own'", "user-defined"}},
        {Exp(PlaceholderVariable(L"open")), {"'open'", "must be replaced"}},
    };
    const ScratchFolder folder;
    std::ofstream(folder.path / "model.onnx") << "old";
    for (const auto& row : rows)
        ExpectThrows([&] { row.first->Save((folder.path / "model.onnx").wstring(), ModelFormat::ONNX); }, row.second);
    EXPECT_EQ(fs::file_size(folder.path / "model.onnx"), 3U);
    EXPECT_EQ(std::distance(fs::directory_iterator(folder.path), {}), 1);
}

}  // namespace
}  // namespace CNTK::test
