// The file that `eval` reads, and what its readers deliver.
#pragma once

#include <cstdio>
#include <memory>

#include "model.h"

namespace tool {

/// Reads bytes once, front to back, so it may be a pipe.
class DataFile {
public:
    /// `-` is standard input.
    explicit DataFile(const std::string& path);

    const std::string& Path() const { return m_path; }
    /// The next bytes, without moving past them. At first they are a megabyte, or the whole file.
    std::string_view Ahead() const { return std::string_view(m_buffer).substr(m_next); }
    /// The next byte, or EOF.
    int Peek() { return m_next < m_buffer.size() || Refill() ? static_cast<unsigned char>(m_buffer[m_next]) : EOF; }
    void Skip(size_t bytes = 1) { m_next += bytes; }
    void SkipByteOrderMark() { m_next += Ahead().starts_with("\xEF\xBB\xBF") ? 3 : 0; }
    /// Always 0 for a pipe.
    double FractionRead() const { return m_size > 0 ? static_cast<double>(m_before + m_next) / m_size : 0; }

private:
    bool Refill();

    std::string m_path;
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> m_file;
    double m_size = 0;
    std::string m_buffer;
    size_t m_before = 0, m_next = 0;
};

struct Minibatch {
    std::unordered_map<CNTK::Variable, CNTK::ValuePtr> values;
    std::vector<std::string> ids;  ///< One for each sequence.
    bool hasSequences;             ///< Whether the file can have more than one row for an id.
    size_t rows;
    double fractionDone;
};

using MinibatchVisitor = std::function<void(const Minibatch&)>;

/// Both need a model whose inputs are vectors, which for CTF hold floats.
void ReadCsv(DataFile& file, const Model& model, const EvalOptions& options, const MinibatchVisitor& visit);
void ReadCtf(const std::string& path, const Model& model, const EvalOptions& options, const MinibatchVisitor& visit);

/// Whether the file begins as CNTK's text format does: with a bar, perhaps after an id.
bool IsCtf(const DataFile& file);

}  // namespace tool
