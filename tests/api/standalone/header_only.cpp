// What a program can do without linking the library. The exit status is the number of wrong answers.
#define CNTK_HEADERONLY_DEFINITIONS
#include "CNTKLibrary.h"

using namespace CNTK;

namespace {

bool HasNoSize(const NDShape& shape) {
    try {
        return shape.TotalSize() == 0;
    } catch (const std::runtime_error& error) {
        return std::string(error.what()).find("[2 x *]") != std::string::npos;
    }
}

}  // namespace

int main() {
    const auto stream = MakeSharedObject<StreamInformation>();
    stream->m_name = L"x";
    stream->m_sampleLayout = NDShape{2, 3, 4}.SubShape(1).AppendShape({5});
    const bool answers[] = {stream->AsString() == L"x([3 x 4 x 5])",
                            stream->m_sampleLayout.TotalSize() == 60,
                            *stream == *stream,
                            NDShape::Unknown().IsUnknown(),
                            HasNoSize({2, NDShape::FreeDimension}),
                            DataTypeSize(AsDataType<float16>()) == 2,
                            static_cast<float>(float16(1.5)) == 1.5F,
                            static_cast<unsigned>(DeviceKind::GPU) == static_cast<unsigned>(TraceLevel::Warning),
                            SentinelValueForAutoSelectRandomSeed > 0,
                            FunctionPtr() == nullptr};
    return static_cast<int>(std::count(std::begin(answers), std::end(answers), false));
}
