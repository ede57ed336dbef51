// Where a command's text goes.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace tool {

/// Standard output, or a file that appears whole or not at all. A write that fails throws.
class ResultFile {
public:
    /// An empty path means standard output.
    explicit ResultFile(const std::string& path = "");
    ResultFile(const ResultFile&) = delete;
    ResultFile& operator=(const ResultFile&) = delete;
    ~ResultFile();

    void Write(std::string_view text);
    void Commit();

private:
    [[noreturn]] void FailToWrite() const;

    std::string m_path, m_temporary;
    std::FILE* m_file = stdout;
};

/// Throws if a result would replace the file that it is made from.
void RequireDistinct(const std::string& resultPath, const std::string& sourcePath);

}  // namespace tool
