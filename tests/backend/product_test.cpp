// Matrix products, by our kernels and by the BLAS, against Eigen's in the reference back end.
#include "support/testing.h"

namespace CNTK::test {
namespace {

class Products : public testing::TestWithParam<ProductProvider> {
protected:
    Products() { SetProductProvider(GetParam()); }
    ~Products() override {
        SetProductProvider(m_before);
        SetMaxNumCPUThreads(0);
    }

    ProductProvider m_before = GetProductProvider();
};

struct Sizes {
    size_t m, n, k;
};

// The gradients are products with either operand transposed.
Numbers ProductAndGradients(Sizes sizes, DataType type) {
    Bench bench(type);
    const Variable x = bench.RandomBatch({sizes.k}, sizes.n);
    const Parameter w = bench.RandomWeights({sizes.m, sizes.k}, -0.1, 0.1);
    const FunctionPtr y = Sin(Times(w, x) + bench.RandomWeights({sizes.m}));
    Values outputs = {{y, nullptr}}, gradients = {{x, nullptr}, {w, nullptr}};
    y->Gradients(bench.arguments, gradients, outputs, Cpu());
    Numbers all;
    for (const ValuePtr& value : {outputs.at(y), gradients.at(x), gradients.at(w)})
        for (const double number : NumbersOf(value)) all.push_back(number);
    return all;
}

TEST_P(Products, AgreeWithEigen) {
    const Sizes rows[] = {{1, 1, 1},    {1, 50, 400}, {300, 1, 7},   {17, 13, 1},
                          {33, 7, 800}, {70, 5, 390}, {130, 97, 65}, {9, 420, 31}};
    for (const Sizes& sizes : rows) {
        SCOPED_TRACE(testing::Message() << sizes.m << " x " << sizes.n << " x " << sizes.k);
        const Numbers expected = [&] {
            const UsingOptions options({.referenceBackEnd = true});
            return ProductAndGradients(sizes, DataType::Double);
        }();
        for (const size_t threads : {1, 3}) {
            SetMaxNumCPUThreads(threads);
            ExpectNear(ProductAndGradients(sizes, DataType::Float), expected, 2e-5);
            ExpectNear(ProductAndGradients(sizes, DataType::Double), expected, 1e-13);
        }
    }
}

// Weights are packed at the second call.
TEST_P(Products, AgreeWithEigenWhereColumnsLieWholePagesApart) {
    const auto product = [] {
        Bench bench(DataType::Float);
        return NumbersOf(
            bench.Evaluate(Times(bench.RandomWeights({520, 1024}, -0.1, 0.1), bench.RandomBatch({1024}, 275))));
    };
    SetMaxNumCPUThreads(1);
    const Numbers fast = product();
    const UsingOptions options({.referenceBackEnd = true});
    ExpectNear(fast, product(), 2e-5);
}

TEST_P(Products, GiveTheSameBitsAtEveryCall) {
    for (const Sizes& sizes :
         {Sizes{50, 1, 900}, Sizes{619, 1, 500}, Sizes{130, 4, 500}, Sizes{40, 13, 1000}, Sizes{100, 70, 400}}) {
        SetMaxNumCPUThreads(3);
        Bench bench(DataType::Float);
        const FunctionPtr y = Times(bench.RandomWeights({sizes.m, sizes.k}), bench.RandomBatch({sizes.k}, sizes.n));
        const auto evaluate = [&] {
            Values outputs = {{y, nullptr}};
            y->Evaluate(bench.arguments, outputs, Cpu());
            return NumbersOf(outputs.at(y));
        };
        const Numbers first = evaluate();
        for (int call = 0; call < 3; ++call) EXPECT_TRUE(evaluate() == first) << sizes.m << " x " << sizes.n;
    }
}

INSTANTIATE_TEST_SUITE_P(BuiltIn, Products, testing::Values(ProductProvider::BuiltIn));
#ifdef CNTK_HAS_BLAS
INSTANTIATE_TEST_SUITE_P(Blas, Products, testing::Values(ProductProvider::Blas));
#endif

}  // namespace
}  // namespace CNTK::test
