#include "backend/derived_weights.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <optional>
#include <tuple>

#include "core/immortal.h"
#include "core/mutex.h"

namespace CNTK::backend {

using detail::kVolatile;

struct DerivedWeights::Copy {
    using Key = std::tuple<const Gpu*, std::vector<const void*>, std::vector<ir::Index>, std::string>;

    struct Registry {
        detail::Mutex mutex;
        std::map<Key, std::weak_ptr<Copy>> copies;
    };

    static Registry& All() {
        return detail::Immortal([] { return Registry(); });
    }

    explicit Copy(Gpu* gpu) : memory(gpu) {}
    ~Copy() {
        if (!key) return;
        const std::scoped_lock lock(All().mutex);
        // Another thread may have put a new copy in its place already.
        const auto found = All().copies.find(*key);
        if (found != All().copies.end() && found->second.expired()) All().copies.erase(found);
    }

    std::optional<Key> key;  // If it is shared.
    detail::Mutex deriving;
    std::atomic<detail::Version> sourcesVersion = kVolatile, version = kVolatile;
    DeviceMemory memory;
};

namespace {

// Versions only grow, so their sum changes whenever one of them does.
detail::Version JointVersion(std::span<const DerivedWeights::Source> sources) {
    detail::Version sum = kVolatile + 1;
    for (const DerivedWeights::Source& source : sources) {
        if (source.version == kVolatile) return kVolatile;
        sum += source.version;
    }
    return sum;
}

}  // namespace

void DerivedWeights::Select(std::span<const Source> sources, std::span<const ir::Index> sizes) {
    m_sourcesVersion = JointVersion(sources);
    const bool isShared = m_sourcesVersion != kVolatile && !m_recipe.empty();
    if (m_copy && isShared == m_isShared && std::ranges::equal(sizes, m_sizes) &&
        std::ranges::equal(sources, m_addresses, {}, &Source::data))
        return;

    std::shared_ptr<Copy> own = std::move(m_copy);
    if (!own || m_isShared) own = std::make_shared<Copy>(m_gpu);
    own->sourcesVersion = kVolatile;
    m_isShared = isShared;
    m_sizes.assign(sizes.begin(), sizes.end());
    m_addresses.resize(sources.size());
    std::ranges::transform(sources, m_addresses.begin(), &Source::data);
    m_copy = isShared ? FindShared() : std::move(own);
}

std::shared_ptr<DerivedWeights::Copy> DerivedWeights::FindShared() const {
    Copy::Key key(m_gpu, m_addresses, m_sizes, m_recipe);
    const std::scoped_lock lock(Copy::All().mutex);
    std::weak_ptr<Copy>& known = Copy::All().copies[key];
    std::shared_ptr<Copy> copy = known.lock();
    if (copy) return copy;
    known = copy = std::make_shared<Copy>(m_gpu);
    copy->key = std::move(key);
    return copy;
}

bool DerivedWeights::IsCurrent() const {
    return m_sourcesVersion != kVolatile && m_copy->sourcesVersion == m_sourcesVersion;
}

std::byte* DerivedWeights::Refresh(size_t bytes, void (*call)(const void*, std::byte*), const void* derive) {
    if (IsCurrent()) return m_copy->memory.Data();
    const std::scoped_lock lock(m_copy->deriving);
    if (IsCurrent()) return m_copy->memory.Data();

    m_copy->sourcesVersion = kVolatile;  // In case `derive` throws.
    m_copy->memory.Reserve(bytes);
    m_copy->version = m_sourcesVersion == kVolatile ? kVolatile : detail::NewVersion();
    call(derive, m_copy->memory.Data());
    m_copy->sourcesVersion = m_sourcesVersion;
    return m_copy->memory.Data();
}

detail::Version DerivedWeights::Version() const { return m_copy->version; }

}  // namespace CNTK::backend
