// An ONNX graph as plain data, and its file.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace CNTK::onnx {

/// These tell the importer that a file is ours, and which dimensions were the batch and the steps.
constexpr const char* kProducer = "libcntkcore";
constexpr const char* kDenotations[] = {"DATA_BATCH", "DATA_TIME"};
/// What follows a sequence's name in that of its lengths.
constexpr const char* kLengthsSuffix = "_lengths";

using Integers = std::vector<std::int64_t>;

/// The numbers are those of the format.
enum class Type {
    Float = 1,
    UInt8 = 2,
    Int8 = 3,
    Int16 = 5,
    Int32 = 6,
    Int64 = 7,
    Bool = 9,
    Float16 = 10,
    Double = 11
};

struct Graph;

using Attribute =
    std::variant<std::int64_t, float, std::string, Integers, std::vector<std::string>, std::shared_ptr<Graph>>;
using Attributes = std::map<std::string, Attribute>;

struct Node {
    std::string op;
    std::vector<std::string> inputs, outputs;
    Attributes attributes;
    std::string origin;  ///< The Function that it is part of.
};

/// An input or output. Each dimension is a number, a name, or an empty name if nothing is known of it.
struct Declaration {
    std::string name;
    Type type;
    std::vector<std::variant<std::int64_t, std::string>> dims;
    size_t dynamicAxes = 0;  ///< So many of the first have kDenotations.
};

struct Initializer {
    Type type;
    Integers dims;
    std::shared_ptr<const std::string> bytes;
};

struct Graph {
    std::string name;
    std::vector<Declaration> inputs, outputs;
    std::map<std::string, Initializer> initializers;
    std::vector<Node> nodes;  ///< Each follows those that it reads.
};

/// Drops the nodes and initializers that no output needs.
void Prune(Graph& graph);

/// Throws unless a file can hold so many bytes.
void RequireRoomInOneFile(size_t bytes, const std::wstring& path);

/// With `externalData`, large initializers go to a second file beside the first. If it throws or is killed, the path
/// holds the old model with its data, or the new one with its own.
void WriteFile(const Graph& graph, const std::wstring& path, bool externalData);

}  // namespace CNTK::onnx
