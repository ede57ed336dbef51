// Float convolution by oneDNN, version 2 or 3. No other file knows of that library.
#pragma once

#include <memory>

#include "backend/backend.h"
#include "backend/windows.h"

namespace CNTK::backend::cpu {

class OneDnnConvolution {
public:
    explicit OneDnnConvolution(const ir::ConvolutionOp& op);
    ~OneDnnConvolution();

    static bool Supports(const Geometry& geometry);
    void Run(const Launch& launch, const Geometry& geometry);

private:
    struct Plan;

    Plan& PlanFor(const Launch& launch, const Geometry& geometry);

    const ir::ConvolutionOp& m_op;
    std::vector<std::unique_ptr<Plan>> m_plans;  // The most recently used first.
    detail::Memory m_weights;
    detail::Version m_weightsVersion = detail::kVolatile;
};

}  // namespace CNTK::backend::cpu
