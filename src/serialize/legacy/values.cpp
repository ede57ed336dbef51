// The nodes that are fed or stored, and those that normalize with stored statistics.
#include "cntk/ops/normalization.h"
#include "core/data_type.h"
#include "serialize/legacy/nodes.h"
#include "tensor/array_state.h"

namespace CNTK::legacy {
namespace {

NDShape ReadEarlyParameterShape(Reader& in) {
    const auto rows = in.Get<size_t>(), columns = in.Get<size_t>();
    if (rows != 0) return {rows, columns};
    const NDShape sample = in.ShapeOrImage();
    return columns > 1 ? sample.AppendShape({columns}) : sample;
}

struct BatchNormalizationPayload {
    bool isSpatial = false;
    double timeConstant = 0, blendTimeConstant = 0;
    int layout = 1;
    double epsilon = 0;
    bool usesOwnEngine = true;
};

BatchNormalizationPayload ReadCurrentPayload(Reader& in) {
    BatchNormalizationPayload payload{in.Get<bool>(), in.Get<double>(), in.Get<double>(), in.Get<int>()};
    in.Skip(in.version == 19 ? sizeof(bool) : sizeof(size_t));
    payload.epsilon = in.Get<double>();
    payload.usesOwnEngine = in.Get<bool>();
    return payload;
}

// The node once had a version of its own.
BatchNormalizationPayload ReadEarlyPayload(Reader& in) {
    const std::int64_t revision = std::int64_t{in.Get<int>()} - 0x10000;
    in.Skip(sizeof(int) + sizeof(bool));
    BatchNormalizationPayload payload{in.Get<bool>(), in.Get<double>()};
    if (revision < 4) payload.timeConstant = 0;
    if (revision >= 2) {
        payload.layout = in.Get<int>();
        in.Skip(sizeof(size_t));
    }
    if (revision >= 3) {
        payload.epsilon = in.Get<double>();
        payload.usesOwnEngine = in.Get<bool>();
    }
    return payload;
}

// Early versions stored 1 over the deviation in its place.
void RestoreVariance(Site& site, double epsilon) {
    constexpr size_t kVariance = 4;
    const NDArrayViewPtr value = site.CopyOfValue(kVariance, DeviceDescriptor::CPUDevice());
    detail::WithElementType(value->GetDataType(), [&]<typename T>(T) {
        if constexpr (std::is_floating_point_v<T>)
            for (T& s : std::span(value->WritableDataBuffer<T>(), value->Shape().TotalSize()))
                s = static_cast<T>(1 / (double{s} * s) + epsilon);
    });
    site.ReplaceValue(kVariance, value, value->Shape());
}

}  // namespace

std::vector<Axis> AxesNamed(const std::wstring& name) {
    if (name.starts_with(L'*')) return Axis::DefaultInputVariableDynamicAxes();
    if (name.starts_with(L"__noSequenceAxis")) return {Axis::DefaultBatchAxis()};
    return {Axis(name), Axis::DefaultBatchAxis()};
}

Recipe ReadInput(Reader& in, bool isSparse) {
    const auto rows = in.Get<size_t>();
    in.Skip(sizeof(size_t));
    NDShape shape = in.ShapeOrImage();
    detail::RequireUsableShape(shape);
    if (rows != 0 && rows != detail::SizeOrUnbound(shape)) shape = {rows};
    const auto axisCount = in.Since<std::uint32_t>(8, 0);
    if (axisCount > 1) Fail("an input cannot have {} sequence axes.", axisCount);
    const std::vector<Axis> axes = AxesNamed(axisCount == 1 ? in.String() : L"");
    const bool needsGradient = in.Since(10, 0.0F) != 0;
    return {[=](Site& site) { return site.Input(shape, isSparse, needsGradient, axes); }};
}

Recipe ReadParameter(Reader& in) {
    const bool learns = in.version >= 3 ? in.Get<float>() != 0 : in.Get<bool>();
    const NDShape shape = in.version >= 3 ? in.Shape() : ReadEarlyParameterShape(in);
    const NDArrayViewPtr value = in.Matrix();
    return {[=](Site& site) {
        return site.Stored(learns ? VariableKind::Parameter : VariableKind::Constant, value, shape);
    }};
}

Recipe ReadStatistic(Reader& in) {
    if (!in.Get<bool>()) Fail("it was saved before its statistics had been computed.");
    const NDArrayViewPtr value = in.Matrix();
    return {[=](Site& site) { return site.Stored(VariableKind::Constant, value, site.Operand(0).Shape()); }};
}

Recipe ReadNormalization(Reader& /*in*/) {
    return {[](Site& site) -> Variable {
        return PerDimMeanVarianceNormalize(site.Operand(0), site.CopyOfValue(1, site.device),
                                           site.CopyOfValue(2, site.device));
    }};
}

Recipe ReadBatchNormalization(Reader& in) {
    const BatchNormalizationPayload payload = in.version >= 6 ? ReadCurrentPayload(in) : ReadEarlyPayload(in);
    if (payload.isSpatial) RequirePlanarLayout(payload.layout);
    return {[payload, version = in.version](Site& site) {
        if (version < 13) RestoreVariance(site, payload.epsilon);
        if (version < 19)
            site.operands.push_back(Constant({1}, site.type, 0, site.device, site.name + L".run_sample_count"));
        const bool usesCuDnn = !payload.usesOwnEngine && site.device.Type() == DeviceKind::GPU;
        return site.Make(Op::BatchNormalization,
                         Attributes(L"spatial", payload.isSpatial, L"normalizationTimeConstant", payload.timeConstant,
                                    L"blendTimeConstant", payload.blendTimeConstant, L"epsilon", payload.epsilon,
                                    L"useCuDNNEngine", usesCuDnn));
    }};
}

}  // namespace CNTK::legacy
