/* Evaluation of saved models from C, and from any language that can call it. This header stands alone. */
#pragma once

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C, under CNTK's names. */
#include <stdbool.h>
#include <stdint.h>

#ifndef CNTK_API
/** Marks what the shared library exports. */
#define CNTK_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/** The values of a CNTK_StatusCode. */
#define CNTK_SUCCESS 0
#define CNTK_ERROR_INVALID_HANDLE (-1) /**< The model's handle is null. */
#define CNTK_ERROR_NULL_POINTER (-2)   /**< Another pointer is null. */
#define CNTK_ERROR_INTERNAL_ERROR (-3) /**< Whatever C++ would have thrown: a bad file, name or shape, say. */
#define CNTK_ERROR_INVALID_INPUT (-4)  /**< Reserved, as in CNTK. */

#define CNTK_STATUSCODE_DescriptionSize 4096U

/** How a call went. One that fails leaves its results untouched. */
typedef struct CNTK_StatusCode {
    int32_t value;
    char description[CNTK_STATUSCODE_DescriptionSize]; /**< UTF-8, like all text here. Empty on success. */
} CNTK_StatusCode;

/** A loaded model, with the state that its recurrences carry from call to call. */
typedef void* CNTK_ModelHandle;
#define CNTK_INVALID_MODEL_HANDLE 0

/** Only the CPU is supported. */
typedef enum CNTK_DeviceKind { CNTK_DeviceKind_CPU = 0, CNTK_DeviceKind_GPU = 1 } CNTK_DeviceKind;

/** A place where models run. */
typedef struct CNTK_DeviceDescriptor {
    CNTK_DeviceKind kind;
    uint32_t id;
} CNTK_DeviceDescriptor;

/** Whether a clone shares the parameters, copies them, or copies them into constants. */
typedef enum CNTK_ParameterCloningMethod {
    CNTK_ModelParameterShare = 0,
    CNTK_ModelParameterClone = 1,
    CNTK_ModelParameterFreeze = 2
} CNTK_ParameterCloningMethod;

/** `size` dimensions, of which the first varies fastest. A free one is `(uint32_t)-3`. */
typedef struct CNTK_Shape {
    uint32_t* value;
    uint32_t size;
} CNTK_Shape;

/** An argument or output, and the shape of one sample. Variables that share a name go by their uids instead. */
typedef struct CNTK_Variable {
    char* name;
    CNTK_Shape shape;
} CNTK_Variable;

/** Dense numbers. They are converted for a model of another data type, and for a sparse argument. */
typedef struct CNTK_Value {
    CNTK_Shape shape;
    float* data;
} CNTK_Value;

/** Lists the devices. Free the list with CNTK_ReleaseArray. */
CNTK_API CNTK_StatusCode CNTK_AllDevices(CNTK_DeviceDescriptor** devices, uint32_t* count);
/** The device that serves when none is given. */
CNTK_API CNTK_StatusCode CNTK_DefaultDevice(CNTK_DeviceDescriptor* device);

/** Loads a model file. A null device means the default one. */
CNTK_API CNTK_StatusCode CNTK_LoadModel(const char* path, const CNTK_DeviceDescriptor* device, CNTK_ModelHandle* model);
/** A copy with recurrent state of its own. `flatten` replaces each block with its body. */
CNTK_API CNTK_StatusCode CNTK_CloneModel(CNTK_ModelHandle model, CNTK_ParameterCloningMethod method, bool flatten,
                                         CNTK_ModelHandle* clone);
/** Frees a model. Null is allowed. */
CNTK_API void CNTK_ReleaseModel(CNTK_ModelHandle model);

/** List a model's arguments or outputs. Give each item to CNTK_CleanVariable, and the list to CNTK_ReleaseArray. */
CNTK_API CNTK_StatusCode CNTK_GetModelArgumentsInfo(CNTK_ModelHandle model, CNTK_Variable** arguments, uint32_t* count);
CNTK_API CNTK_StatusCode CNTK_GetModelOutputsInfo(CNTK_ModelHandle model, CNTK_Variable** outputs, uint32_t* count);

/**
 * Evaluates one sequence. Variables are matched by name. Each input value is shaped [sample x steps]; its flag is
 * true to begin a new sequence, and false to continue that of the previous call.
 *
 * If `*outputValues` is null, it gets a new list: give each item to CNTK_CleanValue, and the list to
 * CNTK_ReleaseArray. Otherwise it is the caller's list, whose values must have the results' sizes, and are filled.
 */
CNTK_API CNTK_StatusCode CNTK_EvaluateSequence(CNTK_ModelHandle model, const CNTK_Variable* inputs,
                                               const CNTK_Value* inputValues, const bool* resetFlags,
                                               uint32_t inputCount, const CNTK_Variable* outputs, uint32_t outputCount,
                                               CNTK_Value** outputValues);

/** Free what a struct from this library points to, and empty it. Null is allowed. */
CNTK_API void CNTK_CleanShape(CNTK_Shape* shape);
CNTK_API void CNTK_CleanVariable(CNTK_Variable* variable);
CNTK_API void CNTK_CleanValue(CNTK_Value* value);
/** Frees a list from this library, but not what its items point to. Null is allowed. */
CNTK_API void CNTK_ReleaseArray(void* array);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */
