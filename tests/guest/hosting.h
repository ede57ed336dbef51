// What the tests of the library as a guest share.
#pragma once

#include <functional>
#include <string_view>

#include "CNTKLibraryExperimental.h"
#include "support/testing.h"

namespace CNTK::test {

/// Runs `body` in a forked child, and expects it to end without a failure, a signal or a hang.
/// It does nothing once the test has failed, since the child would inherit that.
void InChild(const std::function<void()>& body);

/// Is told the name of each of the user's members as it is called, destructors included.
using Hook = std::function<void(std::string_view member)>;

/// A source over a deserializer of four chunks. The numbers from 0 to 11 make sequences of one and two samples in turn.
MinibatchSourcePtr HookedSource(const Hook& hook, const MinibatchSourceConfig& config = {{}, false});

/// A deserializer for a new text file, with the stream 'n'.
Deserializer TextFile(const ScratchFolder& folder, const std::string& text, const std::string& stream = "n");

/// A deserializer for eight small images, with the keys from 0, in the stream 'image'.
Deserializer ImageFiles(const ScratchFolder& folder, const std::vector<ImageTransform>& transforms = {});

/// A stream of the next minibatch.
Numbers NextNumbers(const MinibatchSourcePtr& source, size_t samples, const std::wstring& stream = L"n");

}  // namespace CNTK::test
