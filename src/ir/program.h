// The kernel program: a flat list of instructions over typed values.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "core/graph_algorithms.h"
#include "ir/operations.h"
#include "ir/tensor.h"

namespace CNTK::ir {

using ValueId = size_t;

constexpr size_t kNone = static_cast<size_t>(-1);

/// A layout's shape is [rows x steps x sequences].
struct Type {
    Element element;
    Shape shape;
    bool operator==(const Type&) const = default;
};

/// Forward and Backward are separate calls, so nothing is fused across the line between them.
enum class Phase { Forward, Backward };

/// Where an instruction belongs.
struct Origin {
    Phase phase = Phase::Forward;
    size_t label = 0;     ///< Into Program::labels.
    size_t loop = kNone;  ///< Into Program::loops.
};

struct Instruction {
    Operation op;
    std::vector<ValueId> operands;
    std::vector<ValueId> results;
    std::vector<Dim> sizes;  ///< Parameters that may depend on the minibatch.
    Origin origin;

    template <typename... Ops>
    bool Is() const {
        return (std::holds_alternative<Ops>(op) || ...);
    }
    bool IsView() const { return Is<ReshapeOp, PermuteOp, SliceOp, BroadcastOp>(); }
    /// Whether it does anything when the program runs.
    bool IsKernel() const { return !IsView() && !Is<InputOp, OutputOp, LiteralOp, ConcatOp, CustomGradientOp>(); }
    /// Whether the host runs it, on dense operands, whatever the back end.
    bool RunsOnHost() const { return Is<TableOp, RandomKeyOp, HostOp>(); }
    /// Whether it is that table.
    template <typename Table>
    bool IsTable() const {
        const auto* table = std::get_if<TableOp>(&op);
        return table != nullptr && VisitTable(*table, []<typename T>(const T&) { return std::is_same_v<T, Table>; });
    }
    /// Whether it picks columns of that operand by index, so that a loop must show it every row.
    bool Indexes(size_t operand) const { return operand == 0 && Is<GatherOp, ShiftOp>(); }
};

/// Instructions that run one step of a layout at a time.
struct Loop {
    ValueId layout;
    bool lastStepFirst;
};

/// A fact about sizes that could not be proved while compiling. It is checked once its symbols are bound.
struct Requirement {
    enum class Kind { Equal, AtLeast, Broadcast };

    Kind kind;
    Dim actual, wanted;
    std::string subject;
    size_t label;

    /// For Broadcast, the actual size may also be 1.
    bool Holds(Index actualSize, Index wantedSize) const;
    std::string Complaint(Index actualSize, Index wantedSize) const;
};

class Program;

/// A handle for building programs; `builder.h` has the functions on it.
class Value {
public:
    Value() = default;
    Value(Program& program, ValueId id) : m_program(&program), m_id(id) {}

    explicit operator bool() const { return m_program != nullptr; }
    Program& Owner() const { return *m_program; }
    ValueId Id() const { return m_id; }
    const Type& GetType() const;
    Element GetElement() const { return GetType().element; }
    const Shape& Dims() const { return GetType().shape; }
    const Dim& operator[](size_t axis) const { return Dims()[axis]; }
    size_t Rank() const { return Dims().size(); }

private:
    Program* m_program = nullptr;
    ValueId m_id = kNone;
};

/// Every instruction comes after the producers of its operands, the source of a shift excepted.
/// Values keep their numbers for good; passes rebuild the instruction list around them.
class Program {
public:
    std::deque<Instruction> instructions;
    std::vector<ValueId> inputs;
    size_t outputCount = 0;
    std::vector<Loop> loops;
    std::vector<Requirement> requirements;
    std::vector<std::string> labels = {"Program"};  ///< The graph's nodes, as the user named them.
    Origin origin;                                  ///< That of the instructions emitted next.
    bool isImported = false;                        ///< Part of it follows a file so freely that it is always verified.

    /// Appends an instruction with new results.
    std::vector<Value> Emit(Operation op, const std::vector<Value>& operands, std::vector<Type> results,
                            std::vector<Dim> sizes = {});
    /// Appends an instruction whose results exist, and makes it their producer.
    void Append(Instruction instruction);
    /// Empties the list, so that a pass can append what it keeps.
    std::deque<Instruction> TakeInstructions();
    /// Keeps only these instructions, in this order.
    void Keep(const std::vector<size_t>& order);

    Value AddInput(Type type);
    size_t AddOutput(const Value& value);

    /// A size that the caller, or the host instruction whose result first has it, gives at run time.
    Dim NewSymbol();
    size_t SymbolCount() const { return m_symbolSources.size(); }
    /// The first value that had the symbol as the size of an axis, or kNone.
    ValueId SymbolSource(size_t symbol) const { return m_symbolSources[symbol]; }
    /// The host instruction that binds the symbol, or kNone if the caller does.
    size_t BinderOf(size_t symbol) const;
    /// Those in its sizes and in the shapes of its results.
    std::vector<size_t> SymbolsOf(const Instruction& instruction) const;
    /// Records a requirement or, if its sizes are constants, checks it at once.
    void Require(Requirement::Kind kind, const Dim& actual, const Dim& wanted, std::string subject);

    size_t ValueCount() const { return m_values.size(); }
    const Type& TypeOf(ValueId value) const { return m_values[value].type; }
    size_t ProducerIndex(ValueId value) const { return m_values[value].producer; }
    const Instruction& Producer(ValueId value) const { return instructions[ProducerIndex(value)]; }
    Instruction& Producer(ValueId value) { return instructions[ProducerIndex(value)]; }
    Value Get(ValueId value) { return {*this, value}; }
    std::vector<Value> OperandsOf(const Instruction& instruction);

    /// Whether the value's last axis counts the rows of that loop.
    bool HasRows(ValueId value, size_t loop) const;
    /// Whether each row of the results depends only on that row of what the loop computes.
    bool IsRowWise(const Instruction& instruction, size_t loop) const;

    /// For each instruction, those that produce its operands or bind its symbols. Within one step of a loop a shift
    /// does not wait for its source; those edges are included only on request.
    detail::Edges Dependencies(bool acrossSteps) const;
    /// For each value, the instructions that have it as an operand, once per mention.
    detail::Edges Users() const;

private:
    struct ValueRecord {
        Type type;
        size_t producer;
    };

    std::deque<ValueRecord> m_values;
    std::vector<ValueId> m_symbolSources;
};

inline const Type& Value::GetType() const { return m_program->TypeOf(m_id); }

const char* Name(Element element);
std::string Text(const Type& type);

/// The kind's name and all its attributes, exactly. Equal texts mean equal operations, except for those that hold a
/// closure: CustomGradientOp, RandomKeyOp and HostOp.
std::string Describe(const Operation& op);

/// The program as text: its loops, its instructions and its requirements, each on a line.
std::string Print(const Program& program);
std::string Print(const Program& program, const Instruction& instruction);

/// One instruction for a reader of the graph: its node, its phase, its kind and the shape that it works on.
std::string Summary(const Program& program, const Instruction& instruction);

/// Throws `std::logic_error`, with the instruction and the rule, if the program breaks one that passes and kernels rely
/// on. The rules hold before and after every pass.
void Verify(const Program& program);
/// Likewise for those that hold only once it is scheduled.
void VerifySchedule(const Program& program);

}  // namespace CNTK::ir
