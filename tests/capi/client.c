/* A whole client in C, which also shows that the header is valid there. */
#include "CNTKLibraryC.h"

/* Feeds the model's first argument three pairs, and gives the last number of its first output. */
CNTK_StatusCode LastNumber(const char* path, float* number) {
    float pairs[] = {1, 2, 3, 4, 5, 6};
    uint32_t dimensions[] = {2, 3}, count = 0;
    const CNTK_Value input = {{dimensions, 2}, pairs};
    const bool reset = true;
    CNTK_ModelHandle model = CNTK_INVALID_MODEL_HANDLE;
    CNTK_Variable *arguments = 0, *outputs = 0;
    CNTK_Value* results = 0;

    CNTK_StatusCode status = CNTK_LoadModel(path, 0, &model);
    if (status.value == CNTK_SUCCESS) status = CNTK_GetModelArgumentsInfo(model, &arguments, &count);
    if (status.value == CNTK_SUCCESS) status = CNTK_GetModelOutputsInfo(model, &outputs, &count);
    if (status.value == CNTK_SUCCESS)
        status = CNTK_EvaluateSequence(model, arguments, &input, &reset, 1, outputs, 1, &results);
    if (status.value == CNTK_SUCCESS) *number = results->data[results->shape.value[0] * results->shape.value[1] - 1];

    CNTK_CleanValue(results);
    CNTK_CleanVariable(outputs);
    CNTK_CleanVariable(arguments);
    CNTK_ReleaseArray(results);
    CNTK_ReleaseArray(outputs);
    CNTK_ReleaseArray(arguments);
    CNTK_ReleaseModel(model);
    return status;
}
