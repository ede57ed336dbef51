// Scaled dot-product attention: as one kernel, or as products and maps.
#pragma once

#include "ir/builder.h"

namespace CNTK::ir {

/// Queries, keys and values are [size x heads x rows x batch]. With a layout, the rows are its own and the batch is 1.
/// Without one, the rows are the steps of one sequence, and the batch counts the sequences or is 1 for all.
struct Attention {
    AttentionOp op;
    Value queries, keys, values;
    Value queryLayout, keyLayout;
    Value bias;       ///< Optional. It broadcasts to ScoresShape.
    Value randomKey;  ///< For dropout.

    /// [key steps x query steps x heads x sequences]
    Shape ScoresShape() const;
};

/// Both give the queries' shape with the values' size, and zeros to a query that sees no key. They draw the same
/// numbers for dropout. The first has no second derivative, and the other holds all the scores, padded.
Value AttendInOneKernel(const Attention& attention);
Value AttendByProducts(const Attention& attention, bool inLoop);

/// Along axis 0. Where all are masked, it gives zeros.
Value MaskedSoftmax(const Value& scores);

}  // namespace CNTK::ir
