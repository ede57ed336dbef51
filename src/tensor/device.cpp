#include "cntk/device.h"

#include <algorithm>
#include <atomic>

#include "core/error.h"

namespace CNTK {
namespace {

std::atomic<bool> g_cpuIsExcluded = false;
std::atomic<bool> g_defaultIsSettled = false;

}  // namespace

const wchar_t* DeviceKindName(DeviceKind kind) { return kind == DeviceKind::CPU ? L"CPU" : L"GPU"; }

std::wstring DeviceDescriptor::AsString() const {
    return m_kind == DeviceKind::CPU ? L"CPU" : L"GPU[" + std::to_wstring(m_id) + L"]";
}

bool DeviceDescriptor::IsLocked() const { return m_kind != DeviceKind::CPU; }

DeviceDescriptor DeviceDescriptor::GPUDevice(unsigned id) {
    detail::Reject("There is no GPU {}: libcntkcore has no GPU back end. Use DeviceDescriptor::CPUDevice().", id);
}

const std::vector<DeviceDescriptor>& DeviceDescriptor::AllDevices() {
    static const std::vector<DeviceDescriptor> kDevices = {CPUDevice()};
    return kDevices;
}

const GPUProperties& DeviceDescriptor::GetGPUProperties(const DeviceDescriptor& device) {
    detail::Reject("GetGPUProperties: the device {} is not a GPU.", detail::Utf8(device.AsString()));
}

DeviceDescriptor DeviceDescriptor::UseDefaultDevice() {
    if (g_cpuIsExcluded) detail::Fail("There is no default device: SetExcludedDevices has excluded them all.");
    g_defaultIsSettled = true;
    return CPUDevice();
}

bool DeviceDescriptor::TrySetDefaultDevice(const DeviceDescriptor& device, bool lock) {
    return device == CPUDevice() && !lock && !g_cpuIsExcluded;
}

void DeviceDescriptor::SetExcludedDevices(const std::vector<DeviceDescriptor>& devices) {
    if (!g_defaultIsSettled) g_cpuIsExcluded = std::ranges::count(devices, CPUDevice()) > 0;
}

}  // namespace CNTK
