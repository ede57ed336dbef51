// A Trainer's checkpoint, with a minibatch source's inside it.
#include "support/harness.h"
#include "support/training.h"

void CNTK::fuzz::TestOne(const std::string& bytes) {
    // Compiling would take most of the time, and restoring replaces all that an earlier input left.
    static Training training;
    training.Restore(DictionaryFrom(bytes));
    training.Step();
    training.Step();
}
