#include "graph/combine.h"

#include "cntk/ops/structure.h"

namespace CNTK {

constexpr detail::OpDef detail::kCombine{
    .name = L"Combine", .fileCode = 44, .arity = {0, SIZE_MAX}, .infer = nullptr, .lower = nullptr};

FunctionPtr Combine(const std::vector<Variable>& outputs, const std::wstring& name) {
    return Primitive(detail::kCombine, outputs, {}, name);
}

}  // namespace CNTK
