#include "bindings.h"

NB_MODULE(_core, module) {  // NOLINT
    using namespace CNTK::python;

    AttachToInterpreter();
    CNTK::Internal::EnableReversingTensorShapesInErrorMessages();

    BindWrappers(module.def_submodule("handles"));
    BindSettings(module);
    BindArrays(module);
    BindDictionaries(module.def_submodule("dictionary"));
    BindVariables(module);
    BindFunctions(module.def_submodule("function"));
    BindUserFunctions(module.def_submodule("user_function"));
    BindOperators(module.def_submodule("ops"));
    BindModern(module.def_submodule("modern"));
    BindLearners(module);
    BindProgress(module.def_submodule("progress"));
    BindReaders(module.def_submodule("reader"));
    BindTraining(module);
    BindDistributed(module.def_submodule("distributed"));
}
