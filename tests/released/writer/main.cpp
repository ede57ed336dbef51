// Writes a folder of models, checkpoints and results for later versions to be tested on. Usage: write_released FOLDER
#include <fstream>
#include <iomanip>
#include <iostream>

#include "released/runs.h"

namespace {

void WriteNumbers(const std::filesystem::path& path, const CNTK::test::Numbers& numbers) {
    std::ofstream file(path);
    file.exceptions(std::ios::failbit | std::ios::badbit);
    for (const double number : numbers) file << std::setprecision(9) << number << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
    using namespace CNTK::test;
    if (argc != 2) throw std::invalid_argument("Usage: write_released FOLDER");
    CNTK::DeviceDescriptor::TrySetDefaultDevice(Cpu());
    for (const std::string& name : StoredRunNames()) {
        const std::filesystem::path folder = std::filesystem::path(argv[1]) / name;
        create_directories(folder);
        const StoredRun run = MakeStoredRun(name, 1);
        run.TrainUntil(StoredRun::kSteps);
        run.model->Save((folder / "model").wstring());
        run.trainer->SaveCheckpoint((folder / "checkpoint").wstring());
        WriteNumbers(folder / "output.txt", run.OutputOf(run.model));
        run.TrainUntil(2 * StoredRun::kSteps);
        WriteNumbers(folder / "resumed.txt", run.State());
    }
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
