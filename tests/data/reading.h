// Writes files for the reader's tests, and spells out what is read from them.
#pragma once

#include "support/testing.h"

namespace CNTK::test {

using Streams = std::vector<StreamConfiguration>;
using Sizes = std::vector<size_t>;
using Texts = std::vector<std::string>;

class Reading : public testing::Test {
protected:
    /// Puts a file in the scratch folder, and returns its path.
    std::wstring Write(const std::string& name, const std::string& bytes) const;
    /// A new file: the first is "1.ctf", the second "2.ctf".
    Deserializer File(const std::string& text, const Streams& streams = {{L"n", 1}});
    /// The numbers from 0 on, in sequences of these lengths. Every row takes kRowBytes.
    Deserializer Counting(const Sizes& lengths, const std::string& stream = "n");

    static constexpr size_t kRowBytes = 16;

    ScratchFolder m_folder;
    int m_files = 0;
};

/// Unshuffled, and without warnings.
MinibatchSourceConfig InOrder(const std::vector<Deserializer>& files, size_t sweeps = 1);
MinibatchSourcePtr Open(const Deserializer& file, size_t sweeps = 1);

/// Such as "1 2 | +3.": a bar between sequences, a plus before a continued one, and a full stop for a sweep's end.
std::string Spell(const MinibatchData& minibatch);

/// One stream of the next minibatches. An empty minibatch is "end".
Texts Read(const MinibatchSourcePtr& source, const Sizes& sizes, const std::wstring& stream = L"n", size_t workers = 1,
           size_t rank = 0);

}  // namespace CNTK::test
