// These tests call each name in CNTK's API as an old program would. The other folders test the behaviour in depth.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include "CNTKLibrary.h"

/// Checks that each of several conditions holds.
#define EXPECT_ALL(...) api::ExpectAll({__VA_ARGS__}, __FILE__, __LINE__)

namespace api {

using namespace CNTK;
using Floats = std::vector<float>;
using ValueMap = std::unordered_map<Variable, ValuePtr>;

const DeviceDescriptor kCpu = DeviceDescriptor::CPUDevice();
constexpr DataType kFloat = DataType::Float;

inline void ExpectAll(const std::vector<bool>& conditions, const char* file, int line) {
    for (size_t i = 0; i < conditions.size(); ++i)
        if (!conditions[i]) ADD_FAILURE_AT(file, line) << "Condition " << i + 1 << " does not hold.";
}

inline NDArrayViewPtr ArrayOf(const Floats& numbers) { return NDArrayView({numbers.size()}, numbers).DeepClone(false); }

inline Floats FloatsOf(const NDArrayViewPtr& array) {
    Floats numbers(array->Shape().TotalSize());
    NDArrayView(array->Shape(), numbers).CopyFrom(*array);
    return numbers;
}

/// The output, when the only argument is one sequence of the numbers.
inline Floats Run(const FunctionPtr& function, const Floats& numbers) {
    const Variable x = function->Arguments().at(0);
    ValueMap outputs = {{function->Output(), nullptr}};
    function->Evaluate({{x, Value::CreateSequence(x.Shape(), numbers, kCpu)}}, outputs, kCpu);
    return FloatsOf(outputs.begin()->second->Data());
}

/// A new folder, which is removed with its contents.
class Folder {
public:
    Folder() { EXPECT_NE(mkdtemp(&m_path[0]), nullptr); }
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;
    ~Folder() { EXPECT_EQ(std::system(("rm -r '" + m_path + "'").c_str()), 0); }

    std::string Narrow(const std::string& name) const { return m_path + "/" + name; }
    std::wstring operator/(const std::string& name) const {
        const std::string path = Narrow(name);
        return {path.begin(), path.end()};
    }

private:
    std::string m_path = testing::TempDir() + "cntk-api-XXXXXX";
};

}  // namespace api
