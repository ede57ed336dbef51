// Takes back an inference, or a compilation, that fails halfway.
#pragma once

#include <vector>

#include "cntk/function.h"

namespace CNTK::detail {

/// Unless it is committed, its end undoes all that has been inferred beneath a root since its start.
///
/// Threads that make their first calls together have one each, and rely on what the others infer. So a variable is put
/// back only by the last transaction over it, and only as far as the last commit.
class InferenceTransaction {
public:
    explicit InferenceTransaction(const Function& root);
    InferenceTransaction(const InferenceTransaction&) = delete;
    InferenceTransaction& operator=(const InferenceTransaction&) = delete;
    ~InferenceTransaction();

    void Commit() { m_isCommitted = true; }

private:
    std::vector<Variable> m_variables;
    bool m_isCommitted = false;
};

}  // namespace CNTK::detail
