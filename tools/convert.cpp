#include "model.h"
#include "output.h"

namespace tool {

void Convert(const ModelOptions& options, const std::string& resultPath) {
    RequireDistinct(resultPath, options.path);
    const bool isOnnx = Lowercase(resultPath).ends_with(".onnx");
    LoadModel(options).function->Save(Wide(resultPath), isOnnx ? CNTK::ModelFormat::ONNX : CNTK::ModelFormat::CNTKv2);
}

}  // namespace tool
