// Threads that continue sequences through one Function.
#include <barrier>
#include <future>

#include "threads/threads.h"

namespace CNTK::test {
namespace {

// A thread that stays alive between its jobs, as a pool's does.
class Worker {
public:
    Worker() = default;
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    ~Worker() {
        m_job = {};
        m_turn.arrive_and_wait();
        m_thread.join();
    }

    double Do(const std::function<double()>& work) {
        m_job = std::packaged_task<double()>(work);
        std::future<double> result = m_job.get_future();
        m_turn.arrive_and_wait();
        m_turn.arrive_and_wait();
        return result.get();
    }

private:
    void Serve() {
        for (m_turn.arrive_and_wait(); m_job.valid(); m_turn.arrive_and_wait()) {
            m_job();
            m_turn.arrive_and_wait();
        }
    }

    std::packaged_task<double()> m_job;
    std::barrier<> m_turn{2};
    std::thread m_thread{[this] { Serve(); }};
};

class Streams : public testing::Test {
public:
    Streams() { sum->ReplacePlaceholder(sum); }

    std::function<double()> Begin(double number) const { return Step(number, true); }
    std::function<double()> Continue(double number) const { return Step(number, false); }

    const Variable x = InputVariable({1}, DataType::Double);
    const FunctionPtr sum = x + PastValue(PlaceholderVariable());
    Worker a, b, c;

private:
    std::function<double()> Step(double number, bool begins) const {
        return [this, number, begins] {
            Values outputs = {{sum, nullptr}};
            sum->Evaluate({{x, Bench().Padded({1}, {{number}}, {begins})}}, outputs);
            return NumbersOf(outputs.at(sum)).at(0);
        };
    }
};

TEST_F(Streams, EachThreadContinuesItsOwn) {
    constexpr size_t kThreads = 4;
    std::barrier turn(kThreads);
    const std::vector<double> sums = AtOnce(kThreads, [&](size_t thread) {
        double last = Begin(100.0 * static_cast<double>(thread))();
        for (int step = 0; step < 20; ++step) {
            turn.arrive_and_wait();
            last = Continue(1)();
        }
        return last;
    });
    EXPECT_EQ(sums, (Numbers{20, 120, 220, 320}));
}

TEST_F(Streams, APoolPassesOneStreamAround) {
    a.Do(Begin(1));
    EXPECT_EQ(b.Do(Continue(1)), 2);
    EXPECT_EQ(a.Do(Continue(1)), 3);
    c.Do(Begin(10));
    EXPECT_EQ(a.Do(Continue(1)), 11);
    EXPECT_EQ(b.Do(Continue(1)), 12);
}

TEST_F(Streams, EachCallMayHaveANewThread) {
    Worker().Do(Begin(1));
    Worker().Do(Begin(10));
    EXPECT_EQ(Worker().Do(Continue(1)), 11);
    EXPECT_EQ(Worker().Do(Continue(1)), 12);
}

TEST_F(Streams, AThirdThreadCannotChooseBetweenTwo) {
    a.Do(Begin(1));
    b.Do(Begin(10));
    ExpectThrows([&] { c.Do(Continue(1)); }, {"PastValue", "unclear", "clone"});
    EXPECT_EQ(a.Do(Continue(1)), 2);
    EXPECT_EQ(b.Do(Continue(1)), 11);
}

TEST_F(Streams, InAPoolAThreadsOwnStreamMayNotBeTheOneThatIsMeant) {
    a.Do(Begin(1));
    b.Do(Continue(1));
    a.Do(Begin(10));
    b.Do(Begin(100));
    ExpectThrows([&] { a.Do(Continue(1)); }, {"unclear"});
}

TEST_F(Streams, ATrainerHasOneWhicheverThreadCallsIt) {
    const Parameter w({1}, DataType::Double, 1.0);
    const TrainerPtr trainer = CreateTrainer(sum, ElementTimes(w, sum), {SGDLearner({w}, 0.0)});
    const auto train = [&](Worker& worker, double number, bool begins) {
        return worker.Do([&] {
            trainer->TrainMinibatch({{x, Bench().Padded({1}, {{number}}, {begins})}}, false);
            return trainer->PreviousMinibatchLossAverage();
        });
    };
    train(a, 1, true);
    train(b, 10, true);
    EXPECT_EQ(train(a, 1, false), 11);
    EXPECT_EQ(train(c, 1, false), 12);
}

TEST_F(Streams, EndedThreadsLeaveNothingBehind) {
    const Variable wide = InputVariable({10000}, DataType::Double);
    const FunctionPtr delayed = PastValue(wide);
    const ValuePtr step = Bench().Padded({10000}, {Numbers(10000)});
    const auto call = [&] {
        Values outputs = {{delayed, nullptr}};
        delayed->Evaluate({{wide, step}}, outputs);
    };
    std::thread(call).join();
    const size_t before = AllocatedBytes();
    for (int thread = 0; thread < 100; ++thread) std::thread(call).join();
    EXPECT_LT(AllocatedBytes(), before + size_t{10} * 10000 * sizeof(double));
}

}  // namespace
}  // namespace CNTK::test
