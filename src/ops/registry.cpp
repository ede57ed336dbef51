#include "ops/registry.h"

#include "core/immortal.h"

#include <unordered_map>

namespace CNTK::ops {

const detail::OpDef* FindOp(size_t fileCode) {
    const auto& known = detail::Immortal([] {
        std::unordered_map<size_t, const detail::OpDef*> byCode;
        for (const Family& family : {
                 ActivationOps(), AlignmentOps(),    AlongAxisOps(),   AttentionOps(), ConvolutionOps(),
                 CropOps(),       CrossEntropyOps(), DynamicAxisOps(), EinsumOps(),    ElementwiseOps(),
                 GradientOps(),   IndexingOps(),     LinearOps(),      LossOps(),      NormalizationOps(),
                 PoolingOps(),    PositionOps(),     RandomOps(),      RankingOps(),   RecurrenceOps(),
                 ReductionOps(),  RegionOps(),       RnnStackOps(),    SequenceOps(),  ShapeOps(),
                 SimilarityOps(), StorageOps(),      StructureOps(),   OnnxOps(),
             })
            for (const detail::OpDef* def : family) detail::Assert(byCode.emplace(def->fileCode, def).second);
        return byCode;
    });
    const auto found = known.find(fileCode);
    return found == known.end() ? nullptr : found->second;
}

}  // namespace CNTK::ops
