// A server that keeps replacing its model.
#include "support/networks.h"

namespace CNTK::test {
namespace {

TEST(Reloading, AThousandRoundsLeaveMemoryFlat) {
    const ScratchFolder folder;
    const auto path = [&](size_t round) {
        return (folder.path / Networks()[round % Networks().size()].name).wstring();
    };
    for (size_t i = 0; i < Networks().size(); ++i) Networks()[i].build()->Save(path(i));
    const auto serve = [&](size_t rounds) {
        for (size_t round = 0; round < rounds; ++round) Scores(Function::Load(path(round))->Clone(), round);
    };

    SetMaxNumCPUThreads(1);  // Other threads have caches of freed memory.
    serve(60);               // Meets every network with every batch size, which fills the caches of the process.
    const size_t warm = AllocatedBytes();
    EXPECT_GT(warm, 0);
    serve(1000);
    SetMaxNumCPUThreads(0);
    // The smallest block takes 32 bytes, so a leak in even one of the networks would be above this.
    EXPECT_LT(AllocatedBytes(), warm + 8000);
}

}  // namespace
}  // namespace CNTK::test
