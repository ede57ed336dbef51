// Files whose rows have no ids are joined by position, or refused.
#include "data/pictures.h"

namespace CNTK::test {
namespace {

class Pairing : public Pictures {
protected:
    Deserializer Labels(const std::string& text) {
        Deserializer labels = File(text, {{L"m", 1}});
        labels[L"chunkSizeInBytes"] = 10;
        return labels;
    }

    static Texts Both(const std::vector<Deserializer>& files) {
        const MinibatchSourcePtr source = CreateCompositeMinibatchSource(InOrder(files));
        const auto& minibatch = source->GetNextMinibatch(9, Cpu());
        return {Spell(minibatch.at(source->StreamInfo(L"n"))), Spell(minibatch.at(source->StreamInfo(L"m")))};
    }
};

TEST_F(Pairing, BlankAndCommentRowsShiftNothing) {
    const std::vector<std::pair<std::string, std::string>> cases = {
        {"|n 1\n\n|n 2\n|n 3\n", "|m 1\n|m 2\n|m 3\n"},
        {"|n 1\n|n 2\n|n 3\n\n\n", "|# labels\n|m 1\n|m 2\n\n|m 3\n"},
        {"|n 1\r\n\r\n|n 2\r\n\r\n|n 3\r\n", "|m 1\r|m 2\r\r|m 3"},
        {"|# a\n|n 1\n\n|n 2\n|n 3\n", "# b\n|m 1\n\n|m 2\n|m 3\n"},
        {"\n|n 1\n\n|n 2\n|n 3\n", "2 |m 3\n0 |m 1\n\n1 |m 2\n"},
    };
    for (const auto& [features, labels] : cases) {
        EXPECT_EQ(Both({File(features), Labels(labels)}), Texts(2, "1 | 2 | 3.")) << features;
        if (labels[0] != '2') {
            EXPECT_EQ(Both({Labels(labels), File(features)}), Texts(2, "1 | 2 | 3.")) << features;
        }
    }
}

TEST_F(Pairing, ARowThatMayStandForAMissingSampleIsRefused) {
    const Texts labels = {"|m 1\n|m 2\n|m 3\n|m 4\n", "|m 1\n|m 2\n\n|m 4\n", "0 |m 1\n2 |m 3\n3 |m 4\n"};
    for (const std::string& text : labels) {
        for (const char* features : {"|n 1\n\n|n 3\n|n 4\n", "|n 1\n|# n 2\n|n 3\n|n 4\n"}) {
            const std::vector files = {File(features), Labels(text)};
            ExpectThrows([&] { Both(files); }, {std::to_string(m_files - 1) + ".ctf', line 2: this row holds no data",
                                                std::to_string(m_files) + ".ctf'"});
        }
    }
}

TEST_F(Pairing, ABadRowIsNeverPassedOver) {
    Deserializer features = File("|n 1\n|n x\n|n 3\n");
    features[L"maxErrors"] = 9;
    ExpectThrows([&] { Both({features, Labels("|m 1\n|m 2\n|m 3\n")}); }, {"1.ctf', line 2"});
}

TEST_F(Pairing, MapsPairLikeText) {
    Write("a", Encode(1, 1, {1}));
    Write("b", Encode(1, 1, {2}));
    const std::string map = "path\tclass\n.../a\t0\n\n# b\n.../b\t0\n";
    EXPECT_EQ(Both({Map(map), Labels("|m 1\n|m 2\n")}), Texts(2, "1 | 2."));
    EXPECT_EQ(Both({Labels("|m 1\n\n|m 2\n"), Map(map)}), Texts(2, "1 | 2."));
    ExpectThrows([&] { Both({Map(".../a\t0\n\n.../b\t0\n"), Labels("|m 1\n|m 9\n|m 2\n")}); },
                 {"map.txt', line 2: this row holds no data"});
}

}  // namespace
}  // namespace CNTK::test
