#include "distributed/group.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "core/error.h"
#include "core/immortal.h"
#include "core/platform/floating_point.h"
#include "core/platform/module.h"
#include "core/slow_mutex.h"

namespace CNTK::distributed {

using namespace detail;

namespace {

constexpr std::string_view kLeaving = "Finalize";

struct Job {
    SlowMutex mutex;  // Its holder waits for the other workers.
    std::shared_ptr<Group> everyone;
    std::atomic<bool> left = false;
};

/// Never destroyed: MPI must not be called while the process exits.
Job& TheJob() {
    return Immortal([] { return Job(); });
}

std::unique_ptr<Transport> Join() {
    const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
    void* entry =
        WithContext([] { return LoadModule("mpi", "CNTK_JoinJob"); },
                    [] { return "MPICommunicator needs Open MPI, and a library built where it is installed"; });
    return std::unique_ptr<Transport>(reinterpret_cast<decltype(&CNTK_JoinJob)>(entry)());
}

void RequireNotFinalized() {
    if (TheJob().left) Throw<std::logic_error>("MPICommunicator: it cannot be used after Finalize.");
}

}  // namespace

std::shared_ptr<Group> Group::Everyone() {
    Job& job = TheJob();
    const std::scoped_lock lock(job.mutex);
    RequireNotFinalized();
    if (!job.everyone) {
        std::unique_ptr<Transport> transport = Join();
        std::vector<DistributedWorkerDescriptor> members;
        for (const std::string& host : Share(*transport, transport->Host()))
            members.push_back({members.size(), Wide(host)});
        job.everyone = std::make_shared<Group>(std::move(transport), std::move(members));
    }
    return job.everyone;
}

void Group::Leave() {
    Job& job = TheJob();
    const std::scoped_lock lock(job.mutex);
    if (!job.everyone || job.left.exchange(true)) return;
    // Those who wait in Begin learn that they wait in vain.
    if (!job.everyone->m_departed) Share(*job.everyone->m_transport, kLeaving);
    job.everyone->m_transport->Finalize();
}

Group::Group(std::unique_ptr<Transport> transport, std::vector<DistributedWorkerDescriptor> members)
    : m_transport(std::move(transport)), m_members(std::move(members)) {}

size_t Group::PlaceOf(const DistributedWorkerDescriptor& worker) const {
    const auto found = std::ranges::find(m_members, worker);
    if (found == m_members.end()) Reject("MPICommunicator: it has no worker of rank {}.", worker.m_globalRank);
    return found - m_members.begin();
}

std::shared_ptr<Group> Group::Subgroup(const DistributedCommunicator::WorkerSet& workers) {
    RequireRunning();
    std::vector<int> places;
    for (const DistributedWorkerDescriptor& worker : workers) places.push_back(static_cast<int>(PlaceOf(worker)));
    if (!workers.contains(m_members[Place()])) return nullptr;

    std::ranges::sort(places);
    std::vector<DistributedWorkerDescriptor> members(places.size());
    std::ranges::transform(places, members.begin(), [&](int place) { return m_members[place]; });
    return std::make_shared<Group>(m_transport->Subset(places), std::move(members));
}

void Group::RequireRunning() const {
    RequireNotFinalized();
    if (m_departed) Fail("MPICommunicator: worker {} has left the job.", *m_departed);
}

Transport& Group::Begin(const std::string& call) {
    RequireRunning();
    const std::vector<std::string> calls = Share(*m_transport, call);
    for (size_t place = 0; place < calls.size(); ++place)
        if (calls[place] == kLeaving) m_departed = m_members[place].m_globalRank;
    RequireRunning();
    for (size_t place = 0; place < calls.size(); ++place)
        if (calls[place] != call)
            Fail(
                "MPICommunicator: all workers must make the same calls, but worker {} calls {} and worker {} calls {}.",
                m_members[Place()].m_globalRank, call, m_members[place].m_globalRank, calls[place]);
    return *m_transport;
}

std::vector<std::string> Share(Transport& transport, std::string_view message) {
    return transport.Exchange(std::vector(transport.Size(), message));
}

std::string DescribeCall(std::string_view name, const std::vector<NDArrayViewPtr>& arrays) {
    std::string list;
    for (const NDArrayViewPtr& array : arrays) {
        if (!array) Reject("{}: an array is null.", name);
        list += fmt::format("{}{} {}", list.empty() ? "" : ", ", array->GetDataType(), array->Shape());
    }
    return fmt::format("{}({})", name, list);
}

}  // namespace CNTK::distributed
