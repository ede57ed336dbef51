// The user's code runs under no lock of ours, in the host's floating-point mode, and its exceptions pass unchanged.
#include <sys/wait.h>

#include <atomic>
#include <cfenv>
#include <latch>
#include <set>
#include <thread>

#include "cntk/layers.h"
#include "network/hooks.h"

namespace CNTK::test {
namespace {

void RunWithUsersValues(const FunctionPtr& f, const Variable& x, const Hook& hook) {
    const auto value = [&] { return std::make_shared<HookedValue>(Array({2, 1}, {1, 2}), hook); };
    Values outputs = {{f, value()}}, gradients = {{x, value()}};
    const BackPropStatePtr state = f->Forward({{x, value()}}, outputs, TestedDevice(), {f});
    f->Backward(state, {{f, value()}}, gradients);
    outputs.at(f)->UnpackVariableValue(f, Cpu());
}

void SaveAndLoad(const FunctionPtr& f, const Hook& hook) {
    Function::RegisterUDFDeserializeCallback(
        L"Hooked", [&](const std::vector<Variable>& operands, const std::wstring&, const Dictionary&) {
            hook("Deserialize");
            return Hooked(operands[0], hook);
        });
    const ScratchFolder folder;
    const std::wstring path = (folder.path / "model").wstring();
    f->Save(path);
    Function::Load(path);
    f->Restore(path);
    Function::Deserialize(f->Serialize());
}

void TrainAndResume(const Hook& hook) {
    Bench bench;
    const Variable x = bench.GivenBatch({1}, {1});
    const Parameter w = bench.Weights({1}, {1}), b = bench.Weights({1}, {0});
    const LearnerPtr universal = UniversalLearner({b}, [&](const Parameter& parameter, const Variable& gradient) {
        hook("Rule");
        return Assign(parameter, parameter - Hooked(gradient, hook));
    });
    const FunctionPtr loss = ElementTimes(w, x) + b;
    const TrainerPtr trainer = CreateTrainer(loss, loss, nullptr, {universal, std::make_shared<HookedLearner>(w, hook)},
                                             {std::make_shared<HookedWriter>(hook)});
    const auto source = std::make_shared<HookedSource>(bench.arguments.at(x), hook);
    const ScratchFolder folder;
    const std::wstring path = (folder.path / "run").wstring();
    const TrainingSessionPtr session = CreateTrainingSession(trainer, source, 1, {{x, source->stream}}, 1, 0,
                                                             DataUnit::Sample, CheckpointConfig(path, 1));
    session->Train(TestedDevice());
    session->RestoreFromCheckpoint(path);
}

void BuildLayers(const Hook& hook) {
    const Layers::Layer layer = [&](const Variable& x) {
        hook("Layer");
        return x;
    };
    const Layers::Cell cell{{NDShape{1}}, [&](const Variable& x, const std::vector<Variable>& states) {
                                hook("Cell");
                                return std::vector<Variable>{x + states[0]};
                            }};
    Layers::Sequential({layer.Named(L"mine"), Layers::Fold(cell)})(InputVariable({1}, DataType::Double));
}

// Reaches every kind of user code, by each of the library's ways to it.
void UseEveryHook(const Hook& hook) {
    const Variable x = InputVariable({kInferred}, DataType::Double, true, L"x", BatchAxis());
    const FunctionPtr f = HookedBlock(x, hook);
    RunWithUsersValues(f, x, hook);
    f->Clone();
    SaveAndLoad(f, hook);
    TrainAndResume(hook);
    BuildLayers(hook);
}

std::vector<std::string> HookCalls() {
    std::vector<std::string> calls;
    UseEveryHook([&](const std::string& member) { calls.push_back(member); });
    return calls;
}

// A fork waits until no thread holds a lock of ours, so from another thread it shows that this one holds none.
void ForkOnAnotherThread() {
    std::thread([] {
        const pid_t child = fork();
        if (child == 0) _exit(0);
        waitpid(child, nullptr, 0);
    }).join();
}

TEST(UserCode, RunsUnderNoLock) {
    const Watchdog watchdog;
    std::set<std::string> reached;
    UseEveryHook([&](const std::string& member) {
        reached.insert(member);
        ForkOnAnotherThread();
    });
    EXPECT_EQ(reached, (std::set<std::string>{"Backward", "Cell", "Clone", "CopyFrom", "Data", "Deserialize", "Forward",
                                              "GetNextMinibatch", "InferOutputs", "Layer", "RestoreLearner",
                                              "RestoreSource", "Rule", "Serialize", "Update", "Writer"}));
}

TEST(UserCode, ItsDestructorsRunUnderNoLock) {
    const Watchdog watchdog;
    int destroyed = 0;
    const auto probe = [&] {
        return std::shared_ptr<void>(nullptr, [&](void*) {
            ForkOnAnotherThread();
            ++destroyed;
        });
    };
    const auto registerOwnerOf = [](const std::shared_ptr<void>& owned) {
        Function::RegisterUDFDeserializeCallback(L"Replaced", [owned](const auto&...) { return FunctionPtr(); });
    };
    registerOwnerOf(probe());
    registerOwnerOf(nullptr);
    Bench bench;
    bench.Evaluate(Hooked(bench.RandomBatch({1}), [owned = probe()](const std::string&) {}));
    EXPECT_EQ(destroyed, 2);
}

// As with Python's lock: the thread in the hook goes on only once the other one's call has returned.
TEST(UserCode, MayWaitForAnotherThreadThatUsesTheSameFunction) {
    const Watchdog watchdog;
    for (const std::string waiting : {"InferOutputs", "Data", "Forward", "CopyFrom", "Backward"}) {
        const Variable x = InputVariable({kInferred}, DataType::Double, true, L"x", BatchAxis());
        FunctionPtr f;
        Numbers othersResult;
        std::atomic<bool> isArmed = false;
        const Hook hook = [&](const std::string& member) {
            if (member != waiting || !isArmed.exchange(false)) return;
            std::thread([&] {
                RunWithUsersValues(f, x, hook);
                Values outputs = {{f, nullptr}};
                f->Evaluate({{x, std::make_shared<Value>(Array({2, 1}, {3, 4}))}}, outputs);
                othersResult = NumbersOf(outputs.at(f));
            }).join();
        };
        f = HookedBlock(x, hook);
        isArmed = true;
        RunWithUsersValues(f, x, hook);
        EXPECT_EQ(othersResult, (Numbers{6, 8})) << waiting;
        EXPECT_EQ(f->Output().Shape(), NDShape{2}) << waiting;
    }
}

TEST(UserCode, ThreadsThatInferANewFunctionTogetherGetTheSameOutputs) {
    const Watchdog watchdog;
    std::latch bothInside(2);
    const auto node = std::make_shared<HookedFunction>(InputVariable({1}, DataType::Double),
                                                       [&](const std::string&) { bothInside.arrive_and_wait(); });
    Variable theirs;
    std::thread other([&] { theirs = node->Output(); });
    const Variable mine = node->Output();
    other.join();
    EXPECT_TRUE(mine == theirs);
}

TEST(UserCode, ABackwardThatWouldWaitForItIsRefused) {
    const Watchdog watchdog;
    Bench bench;
    const Variable x = bench.Batch({1}, {1});
    std::function<Numbers()> backward;
    const FunctionPtr f = Hooked(x, [&](const std::string& member) {
        if (member == "Backward") std::thread([&] { ExpectThrows(backward, {"in use by another Backward"}); }).join();
    });
    Values outputs = {{f, nullptr}};
    const BackPropStatePtr state = f->Forward(bench.arguments, outputs, TestedDevice(), {f});
    backward = [&] {
        Values gradients = {{x, nullptr}};
        f->Backward(state, {{f, bench.arguments.at(x)}}, gradients);
        return NumbersOf(gradients.at(x));
    };
    EXPECT_EQ(backward(), Numbers{2});
    EXPECT_EQ(backward(), Numbers{2});
}

template <typename Exception>
void ExpectTheVeryObjectFromEachCall(const Exception& prototype) {
    const std::vector<std::string> calls = HookCalls();
    for (size_t failing = 0; failing < calls.size(); ++failing) {
        size_t count = 0;
        std::exception_ptr thrown, caught;
        try {
            UseEveryHook([&](const std::string&) {
                if (count++ == failing) std::rethrow_exception(thrown = std::make_exception_ptr(prototype));
            });
        } catch (...) {
            caught = std::current_exception();
        }
        EXPECT_TRUE(thrown && caught == thrown) << "call " << failing << ", to " << calls[failing];
    }
}

TEST(UserCode, ItsExceptionsPassUnchanged) {
    struct Foreign {};
    ExpectTheVeryObjectFromEachCall(std::invalid_argument("of a type that the library throws too"));
    ExpectTheVeryObjectFromEachCall(Foreign());
}

TEST(UserCode, AnExceptionThatItCatchesItselfTakesNoContextFromOurs) {
    const Layers::Layer careful = [](const Variable& x) {
        const Layers::Layer failing = [](const Variable&) -> Variable { throw std::runtime_error("mine"); };
        EXPECT_THROW(failing(x), std::runtime_error);
        return x;
    };
    const Layers::Layer inner = Layers::Sequential({careful, Layers::Conv({2, 2}, 1)});
    ExpectThrows([&] { Layers::Sequential({inner})(InputVariable({1}, DataType::Double)); },
                 {"Layer 1 of 1", "Layer 2 of 2"});
}

TEST(UserCode, RunsInTheHostsFloatingPointMode) {
    std::set<std::string> wrong;
    std::fesetround(FE_UPWARD);
    UseEveryHook([&](const std::string& member) {
        const volatile float tiny = 1e-30F, denormal = tiny * 1e-10F;
        if (std::fegetround() != FE_UPWARD || denormal == 0) wrong.insert(member);
    });
    std::fesetround(FE_TONEAREST);
    EXPECT_EQ(wrong, std::set<std::string>());
}

}  // namespace
}  // namespace CNTK::test
