// A small training job, whose checkpoints have every optional part but those of other workers.
#pragma once

#include "CNTKLibrary.h"

namespace CNTK::fuzz {

class Training {
public:
    Training();

    void Step();
    /// The two files of a checkpoint, as one dictionary.
    Dictionary Checkpoint();
    void Restore(const Dictionary& checkpoint);

private:
    Variable m_input;
    MinibatchSourcePtr m_source;
    TrainerPtr m_trainer;
};

}  // namespace CNTK::fuzz
