// A user-defined Function that multiplies by its attribute `factor`.
#pragma once

#include "CNTKLibrary.h"

namespace CNTK::test {

class Scale : public Function {
public:
    Scale(std::wstring opName, const std::vector<Variable>& operands, const Dictionary& attributes,
          const std::wstring& name)
        : Function(operands, attributes, name), m_opName(std::move(opName)) {}

    const std::wstring& OpName() const override { return m_opName; }

private:
    void InferOutputs(std::vector<Variable>& outputs) override {
        const Variable operand = Inputs()[0];
        outputs.push_back(OutputVariable(operand.Shape(), operand.GetDataType(), operand.DynamicAxes()));
    }

    BackPropStatePtr Forward(const std::vector<ValuePtr>& operands, std::unordered_map<Variable, ValuePtr>& outputs,
                             const DeviceDescriptor& /*device*/,
                             const std::unordered_set<Variable>& /*retainStateFor*/) override {
        const ValuePtr result = operands[0]->DeepClone(false);
        auto* elements = result->Data()->WritableDataBuffer<float>();
        for (size_t i = 0; i < result->Shape().TotalSize(); ++i) elements[i] *= Attributes()[L"factor"].Value<float>();
        outputs[Output()] = result;
        return nullptr;
    }

    std::wstring m_opName;
};

}  // namespace CNTK::test
