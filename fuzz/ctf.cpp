// The CNTK text format.
#include "support/exercise.h"
#include "support/harness.h"

void CNTK::fuzz::TestOne(const std::string& bytes) {
    const std::wstring path = ScratchFile("data.ctf", bytes);
    Attempt([&] { ExerciseData(CTFDeserializer(path, {{L"a", 3}, {L"b", 1000, /*isSparse=*/true}})); });

    Deserializer tolerant = CTFDeserializer(path, {{L"b", 1000, true, L"", /*definesMbSize=*/true}});
    tolerant.Add(L"maxErrors", 1000, L"chunkSizeInBytes", 64);
    ExerciseData(tolerant);
}
