#include "ops/registry.h"

#include <unordered_map>

namespace CNTK::ops {

const detail::OpDef* FindOp(size_t fileCode) {
    static const auto kByCode = [] {
        std::unordered_map<size_t, const detail::OpDef*> byCode;
        for (const Family& family : {
                 ConvolutionOps(),
                 DynamicAxisOps(),
                 ElementwiseOps(),
                 LinearOps(),
                 NormalizationOps(),
                 PoolingOps(),
                 RandomOps(),
                 RecurrenceOps(),
                 ReductionOps(),
                 RnnStackOps(),
                 SequenceOps(),
                 ShapeOps(),
                 StructureOps(),
             })
            for (const detail::OpDef* def : family) detail::Assert(byCode.emplace(def->fileCode, def).second);
        return byCode;
    }();
    const auto found = kByCode.find(fileCode);
    return found == kByCode.end() ? nullptr : found->second;
}

}  // namespace CNTK::ops
