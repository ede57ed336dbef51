#include "../scale_function.h"

extern "C" CNTK::Function* CreateScale(const CNTK::Variable* operands, size_t count, const CNTK::Dictionary* attributes,
                                       const wchar_t* name) {
    return new CNTK::test::Scale(L"NativeScale", {operands, operands + count}, *attributes, name);
}
