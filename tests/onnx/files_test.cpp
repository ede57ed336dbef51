// Replacing an exported model and its data.
#include <sys/wait.h>

#include <csignal>
#include <fstream>

#include "cases.h"

namespace CNTK::test {
namespace {

class OnnxFiles : public testing::Test {
protected:
    // Its weights are all `version`, and there are 1000 times as many.
    void Export(size_t version) const {
        const Parameter weights({10 * version, 100}, static_cast<float>(version), Cpu());
        Times(weights, InputVariable({100}, DataType::Float))->Save(m_path.wstring(), ModelFormat::ONNX, true);
    }

    [[noreturn]] void ExportForever() const noexcept {
        for (size_t turn = 0;; ++turn) Export(1 + turn % 3);
    }

    // The version of the model on the disk, whose data must be of the same one.
    size_t StoredVersion() const {
        ::onnx::ModelProto model;
        std::ifstream file(m_path, std::ios::binary);
        EXPECT_TRUE(model.ParseFromIstream(&file));
        const auto weights = std::ranges::find(model.graph().initializer(), ::onnx::TensorProto::EXTERNAL,
                                               &::onnx::TensorProto::data_location);
        const size_t version = std::stoul(weights->external_data(2).value()) / sizeof(float) / 1000;
        std::ifstream data(m_folder.path / weights->external_data(0).value(), std::ios::binary);
        float first = 0;
        data.read(reinterpret_cast<char*>(&first), sizeof first);
        EXPECT_EQ(first, static_cast<float>(version));
        return version;
    }

    std::ptrdiff_t FileCount() const { return std::distance(std::filesystem::directory_iterator(m_folder.path), {}); }

    ScratchFolder m_folder;
    std::filesystem::path m_path = m_folder.path / "model.onnx";
};

TEST_F(OnnxFiles, BelongTogetherWheneverAnExportIsKilled) {
    Export(1);
    for (useconds_t wait = 0; wait < 20000; wait += 200) {
        const pid_t child = fork();
        ASSERT_GE(child, 0);
        if (child == 0) ExportForever();
        usleep(wait);
        kill(child, SIGKILL);
        waitpid(child, nullptr, 0);
        EXPECT_LE(StoredVersion(), 3);
    }
    Export(4);
    EXPECT_EQ(StoredVersion(), 4);
    EXPECT_EQ(FileCount(), 2);
}

TEST_F(OnnxFiles, AModelTooLargeForOneIsRefusedBeforeItsWeightsAreMade) {
    // No machine has the memory for these.
    constexpr size_t kSide = 1 << 24;
    const Parameter weights({kSide, kSide}, DataType::Float, GlorotUniformInitializer(), Cpu());
    const FunctionPtr model = Times(weights, InputVariable({kSide}, DataType::Float));
    ExpectThrows([&] { model->Save(m_path.wstring(), ModelFormat::ONNX); }, {"model.onnx", "externalParameterFiles"});
    EXPECT_EQ(FileCount(), 0);
}

}  // namespace
}  // namespace CNTK::test
