#include "cntk/device.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <optional>

#include "backend/gpu.h"
#include "cntk/switches.h"
#include "core/error.h"
#include "core/immortal.h"
#include "core/mutex.h"
#include "core/platform/files.h"

namespace CNTK {

using namespace detail;

namespace {

// A GPU's reservation among the processes that use this library.
std::unique_ptr<platform::MachineLock> Reserve(unsigned gpu) {
    return std::make_unique<platform::MachineLock>(fmt::format("cntkcore-gpu-{}", gpu));
}

struct Choice {
    Mutex mutex;
    std::optional<DeviceDescriptor> device;
    std::unique_ptr<platform::MachineLock> reservation;
    std::vector<DeviceDescriptor> excluded;
    std::atomic<bool> isFixed = false;

    bool Excludes(const DeviceDescriptor& candidate) const { return std::ranges::count(excluded, candidate) > 0; }
};

Choice& DefaultChoice() {
    return Immortal([] { return Choice(); });
}

// The first GPU that is free, else the CPU.
DeviceDescriptor BestDevice(const Choice& choice) {
    for (const DeviceDescriptor& device : DeviceDescriptor::AllDevices())
        if (!choice.Excludes(device) && !device.IsLocked()) return device;
    Fail("There is no default device: SetExcludedDevices has excluded all that are not locked.");
}

}  // namespace

const wchar_t* DeviceKindName(DeviceKind kind) { return kind == DeviceKind::CPU ? L"CPU" : L"GPU"; }

std::wstring DeviceDescriptor::AsString() const {
    if (m_kind == DeviceKind::CPU) return L"CPU";
    return Wide(fmt::format("GPU[{}] {}", m_id, GetGPUProperties(*this).name));
}

bool DeviceDescriptor::IsLocked() const { return m_kind == DeviceKind::GPU && Reserve(m_id)->IsTaken(); }

DeviceDescriptor DeviceDescriptor::GPUDevice(unsigned id) {
    const backend::GpuList& list = backend::ListGpus();
    if (list.gpus.empty()) Reject("There is no GPU {}: {}. Use DeviceDescriptor::CPUDevice().", id, list.whyNone);
    if (id >= list.gpus.size()) Reject("There is no GPU {}: the last is GPU {}.", id, list.gpus.size() - 1);
    return {DeviceKind::GPU, id};
}

const std::vector<DeviceDescriptor>& DeviceDescriptor::AllDevices() {
    return Immortal([] {
        std::vector<DeviceDescriptor> devices;
        for (const GPUProperties& gpu : backend::ListGpus().gpus) devices.push_back(GPUDevice(gpu.deviceId));
        devices.push_back(CPUDevice());
        return devices;
    });
}

const GPUProperties& DeviceDescriptor::GetGPUProperties(const DeviceDescriptor& device) {
    if (device.Type() != DeviceKind::GPU) Reject("GetGPUProperties: the device CPU is not a GPU.");
    return backend::ListGpus().gpus[device.Id()];
}

DeviceDescriptor DeviceDescriptor::UseDefaultDevice() {
    Choice& choice = DefaultChoice();
    if (choice.isFixed) return *choice.device;
    const std::scoped_lock lock(choice.mutex);
    if (!choice.device || choice.Excludes(*choice.device)) choice.device = BestDevice(choice);
    choice.isFixed = true;
    return *choice.device;
}

bool DeviceDescriptor::TrySetDefaultDevice(const DeviceDescriptor& device, bool lock) {
    Choice& choice = DefaultChoice();
    const std::scoped_lock guard(choice.mutex);
    const bool changes = choice.device != device;
    if (changes && choice.isFixed && !Internal::IsSettingDefaultDeviceAlwaysAllowed())
        Fail("TrySetDefaultDevice: the default device is already in use, and is {}.", Utf8(choice.device->AsString()));
    if (choice.Excludes(device) || (lock && device.Type() == DeviceKind::CPU)) return false;
    if (lock && (changes || !choice.reservation)) {
        auto reservation = Reserve(device.Id());
        if (!reservation->IsHeld()) return false;
        choice.reservation = std::move(reservation);
    } else if (changes) {
        choice.reservation.reset();
    }
    if (changes) choice.device = device;
    return true;
}

void DeviceDescriptor::Reset() {
    Choice& choice = DefaultChoice();
    const std::scoped_lock lock(choice.mutex);
    choice.isFixed = false;
    choice.device.reset();
    choice.reservation.reset();
    choice.excluded.clear();
}

void DeviceDescriptor::SetExcludedDevices(const std::vector<DeviceDescriptor>& devices) {
    Choice& choice = DefaultChoice();
    const std::scoped_lock lock(choice.mutex);
    if (!choice.isFixed) choice.excluded = devices;
}

}  // namespace CNTK
