// Programs that a host call compiles and runs, once it has seen its operands. They run on the CPU.
#pragma once

#include <list>
#include <memory>

#include "core/mutex.h"
#include "ops/onnx/node.h"
#include "runtime/executable.h"

namespace CNTK::imported {

/// Dense numbers in the element that their type is computed in. An absent input has no type.
struct HostArray {
    DataType type = DataType::Unknown;
    Integers sizes;  ///< In ONNX's order.
    const std::byte* data = nullptr;
    std::shared_ptr<std::vector<std::byte>> owner = nullptr;

    static HostArray Holding(DataType type, double number);
    size_t ElementBytes() const { return SizeOf(ir::ComputedElement(type)); }
    Index Count() const;
    size_t Bytes() const { return Count() * ElementBytes(); }
    std::vector<double> Numbers() const;
};
using HostArrays = std::vector<HostArray>;

/// It is compiled for the sizes of its inputs, and for the numbers of those that its lowering has asked for. Threads
/// may share it.
class Subprogram {
public:
    using Lowering = std::function<Tensors(Context&, const Tensors&)>;

    Subprogram(Lowering lower, size_t depth) : m_lower(std::move(lower)), m_depth(depth) {}

    HostArrays Run(const HostArrays& inputs);

private:
    struct Compiled;

    std::shared_ptr<const Compiled> Find(const HostArrays& inputs);
    std::shared_ptr<const Compiled> Compile(const HostArrays& inputs, std::vector<size_t> decisive) const;

    Lowering m_lower;
    size_t m_depth;
    detail::Mutex m_mutex;
    std::list<std::shared_ptr<const Compiled>> m_compiled;  // The last used first.
};

/// A host call on all of a node's inputs.
Tensors CallHost(const Node& node, const std::vector<Form>& forms, std::function<HostArrays(const HostArrays&)> run);

/// The node as a Subprogram, with the results that it expects.
Tensors Defer(const Node& node);

}  // namespace CNTK::imported
