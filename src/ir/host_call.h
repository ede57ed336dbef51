// What a table or a closure sees when a program has the host run it.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ir/sequence_layout.h"
#include "ir/tensor.h"

namespace CNTK::ir {

/// What one call leaves for a later call of the same run.
class KeptObject {
public:
    virtual ~KeptObject() = default;
};

/// Operands and results are numbered as in the instruction, and are dense, with axis 0 varying fastest.
class HostCall {
public:
    virtual size_t OperandCount() const = 0;
    virtual const Tensor& Operand(size_t index) const = 0;
    virtual const SequenceLayout& Layout(size_t index) const = 0;
    /// The instruction's `sizes`.
    virtual std::span<const Index> Sizes() const = 0;
    Index Size(size_t index) const { return Sizes()[index]; }

    /// Gives a symbol that this call defines its value. It must precede the first use of a result of that size.
    virtual void Bind(const Dim& symbol, Index size) = 0;
    /// The same for the symbol that is the length of a result with one axis.
    virtual void BindLength(size_t result, Index length) = 0;
    /// The memory to write a result to.
    virtual const Tensor& Result(size_t index) = 0;
    /// Makes a result the layout of new sequences with these lengths, and binds its symbols.
    virtual const SequenceLayout& SetLayout(size_t index, std::vector<size_t> lengths) = 0;

    /// Keeps an object for the rest of the run, under a number that a later call can be handed in a tensor.
    virtual Index Keep(std::unique_ptr<KeptObject> object) = 0;
    virtual const KeptObject& Kept(Index number) const = 0;

    /// Throws `std::invalid_argument`, naming the graph's node.
    [[noreturn]] virtual void Reject(const std::string& reason) const = 0;

    template <typename T>
    std::span<const T> In(size_t index) const {
        return {Operand(index).As<T>(), static_cast<size_t>(Operand(index).Count())};
    }
    template <typename T>
    std::span<T> Out(size_t index = 0) {
        const Tensor& result = Result(index);
        return {result.As<T>(), static_cast<size_t>(result.Count())};
    }

protected:
    ~HostCall() = default;
};

}  // namespace CNTK::ir
