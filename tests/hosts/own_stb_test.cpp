// A host with an stb_image of its own, flipped as OpenGL wants.
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_BMP
#include <stb/stb_image.h>

#include <fstream>
#include <memory>

#include "support/testing.h"

namespace CNTK::test {
namespace {

using namespace std::string_literals;

// One column of grey: 10 above 20.
const std::string kColumn = "BM\x3E\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0\1\0\0\0\2\0\0\0\1\0\x18\0"s +
                            std::string(24, '\0') + "\24\24\24\0\12\12\12\0"s;

int HostsTopPixel() {
    int width = 0, height = 0;
    const std::unique_ptr<stbi_uc, void (*)(void*)> levels(
        stbi_load_from_memory(reinterpret_cast<const stbi_uc*>(kColumn.data()), static_cast<int>(kColumn.size()),
                              &width, &height, nullptr, 1),
        stbi_image_free);
    return levels ? *levels : -1;
}

TEST(Hosts, KeepTheirOwnStbImage) {
    const ScratchFolder folder;
    std::ofstream(folder.path / "column.bmp", std::ios::binary) << kColumn;
    std::ofstream(folder.path / "map.txt") << ".../column.bmp\t0\n";

    stbi_set_flip_vertically_on_load(1);
    const MinibatchSourcePtr source = CreateCompositeMinibatchSource(
        MinibatchSourceConfig({ImageDeserializer((folder.path / "map.txt").wstring(), L"label", 1, L"image")}));
    const ValuePtr image =
        source->GetNextMinibatch(1, DeviceDescriptor::CPUDevice()).at(source->StreamInfo(L"image")).data;
    EXPECT_EQ(image->Data()->DataBuffer<float>()[0], 10);
    EXPECT_EQ(HostsTopPixel(), 20);
}

}  // namespace
}  // namespace CNTK::test
