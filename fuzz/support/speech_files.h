// A small, sound speech corpus: the utterances a and 7, of three frames and two.
#pragma once

#include <string>
#include <vector>

#include "serialize/legacy_file.h"

namespace CNTK::fuzz {

struct SpeechFile {
    std::string name, bytes;
};

inline std::vector<SpeechFile> SoundSpeechFiles() {
    using test::Bytes;
    using U16 = std::uint16_t;
    const Bytes first(U16{1}, 'a', 3, U16{2}, U16{0}, U16{1}, U16{2}, U16{2}),
        second(U16{1}, '7', 2, U16{1}, U16{1}, U16{2});
    return {
        {"features.htk", Bytes(5, 100000, U16{8}, U16{9}).data + std::string(40, '?')},
        {"features.scp", "a.mfc=.../features.htk[0,2]\r\n\n7=...\\features.htk[3,4]\n.../features.htk\n"},
        {"states.list", "sil\nah[2]\nah[3]\n"},
        {"labels.mlf", "#!MLF!#\n\"*/a.lab\"\n0 100000 sil 0\n100000 300000 ah[3] 2\n.\n\"7.lab\"\n0 2 ah[2] 1\n.\n"},
        {"labels.bin", "MLF" + Bytes(U16{2}, first, second).data},
        {"lattices.index", ".../lattices.toc\n"},
        {"lattices.toc", "a=.../lattices.bin[0]\n7=[12]\n"},
        {"lattices.bin", "LAT NODSEDGSALNSEND"},
    };
}

}  // namespace CNTK::fuzz
