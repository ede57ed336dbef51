// Mutates a file as a Dictionary. Few changes to its bytes would get past protobuf's framing.
#include <climits>
#include <cmath>
#include <map>
#include <random>

#include "harness.h"

extern "C" size_t LLVMFuzzerMutate(char* bytes, size_t count, size_t capacity);

namespace CNTK::fuzz {
namespace {

using List = std::vector<DictionaryValue>;
using Type = DictionaryValue::Type;

/// Every value at any depth, by the nearest key above it.
using Places = std::map<std::wstring, std::vector<DictionaryValue*>>;

void Collect(const std::wstring& key, DictionaryValue& value, Places& places) {
    places[key].push_back(&value);
    if (value.ValueType() == Type::Vector)
        for (DictionaryValue& item : value.Value<List>()) Collect(key, item, places);
    if (value.ValueType() == Type::Dictionary)
        for (auto& [innerKey, inner] : value.Value<Dictionary>()) Collect(innerKey, inner, places);
}

Places PlacesIn(Dictionary& dictionary) {
    Places places;
    for (auto& [key, value] : dictionary) Collect(key, value, places);
    return places;
}

class Mutator {
public:
    explicit Mutator(unsigned seed) : m_random(seed) {}

    bool OneIn(size_t count) { return Below(count) == 0; }

    /// Keys are drawn first, so that an attribute changes as often as all the uids together.
    void Mutate(Dictionary& dictionary) {
        do {
            const Places places = PlacesIn(dictionary);
            if (places.empty()) return;
            const auto& alike = Pick(places).second;
            DictionaryValue& value = *Pick(alike);
            if (value.ValueType() == Type::String || OneIn(8))
                value = *Pick(OneIn(4) ? Pick(places).second : alike);
            else
                Change(value);
        } while (OneIn(2));
    }

    /// Replaces a value by one that the donor has under the same key.
    void Graft(Dictionary& dictionary, Dictionary& donor) {
        Places places = PlacesIn(dictionary);
        const Places offered = PlacesIn(donor);
        std::erase_if(places, [&](const auto& entry) { return !offered.contains(entry.first); });
        if (places.empty()) return;
        const auto& [key, values] = Pick(places);
        *Pick(values) = *Pick(offered.at(key));
    }

private:
    size_t Below(size_t count) { return m_random() % count; }

    template <typename Range>
    const typename Range::value_type& Pick(const Range& range) {
        return *std::next(range.begin(), static_cast<std::ptrdiff_t>(Below(range.size())));
    }

    /// Mostly small, and otherwise next to a power of two or to its negative.
    size_t Count() {
        constexpr size_t kOperators = 100;
        if (OneIn(2)) return Below(OneIn(2) ? 5 : kOperators);
        const size_t edge = (size_t{1} << Below(OneIn(2) ? 33 : 64)) + Below(3) - 1;
        return OneIn(4) ? -edge : edge;
    }

    double Real() {
        if (OneIn(2)) return Pick(std::vector<double>{0, -1, 0.5, 1, 1e-30, 1e30, INFINITY, -INFINITY, NAN});
        return static_cast<double>(static_cast<std::int64_t>(Count()));
    }

    Axis AnyAxis() {
        if (OneIn(2)) return Axis(static_cast<int>(OneIn(4) ? Count() : Below(8) - 3));
        return Pick(std::vector{Axis::DefaultBatchAxis(), Axis::DefaultDynamicAxis(), Axis::OperandSequenceAxis(),
                                Axis::AllAxes(), Axis::AllStaticAxes(), Axis::EndStaticAxis(),
                                Axis::UnknownDynamicAxes()[0], Axis(L"other")});
    }

    template <typename T>
    void Resize(std::vector<T>& items, T extra) {
        const auto place = items.begin() + static_cast<std::ptrdiff_t>(Below(items.size() + 1));
        if (place != items.end() && OneIn(2))
            items.erase(place);
        else
            items.insert(place, std::move(extra));
    }

    NDShape Changed(const NDShape& shape) {
        std::vector<size_t> sizes = shape.Dimensions();
        const size_t size = OneIn(6) ? SIZE_MAX - Below(3) : Count();  // The last three stand for unknown sizes.
        if (sizes.empty() || OneIn(3))
            Resize(sizes, OneIn(2) ? 1 : size);
        else
            sizes[Below(sizes.size())] = size;
        return sizes;
    }

    /// A parameter's record stays whole: its shape follows its value's.
    void Change(Dictionary& dictionary) {
        if (dictionary.Contains(L"value") && dictionary[L"value"].ValueType() == Type::NDArrayView) {
            Change(dictionary[L"value"]);
            dictionary[L"shape"] = dictionary[L"value"].Value<NDArrayView>().Shape();
        } else if (dictionary.Size() > 0) {
            const std::wstring dropped = Pick(dictionary.Keys());
            Dictionary rest;
            for (auto& [key, value] : dictionary)
                if (key != dropped) rest[key] = std::move(value);
            dictionary = std::move(rest);
        }
    }

    DictionaryValue Changed(const NDArrayView& array) {
        constexpr size_t kMaxElements = 1024;
        const NDShape shape = OneIn(2) ? array.Shape() : Changed(array.Shape());
        if (shape.TotalSize() > kMaxElements) return array;
        const DataType type = OneIn(4) ? Pick(std::vector{DataType::Double, DataType::Float16}) : array.GetDataType();
        return NDArrayView(Real(), type, shape, DeviceDescriptor::CPUDevice());
    }

    void Change(List& items) { Resize(items, items.empty() ? AnyAxis() : Pick(items)); }

    void Change(DictionaryValue& value) {
        switch (value.ValueType()) {
            case Type::Bool: value = !value.Value<bool>(); break;
            case Type::Int: value = static_cast<int>(Count()); break;
            case Type::Float: value = static_cast<float>(Real()); break;
            case Type::Double: value = Real(); break;
            case Type::NDShape: value = Changed(value.Value<NDShape>()); break;
            case Type::Axis: value = AnyAxis(); break;
            case Type::NDArrayView: value = Changed(value.Value<NDArrayView>()); break;
            case Type::Vector: Change(value.Value<List>()); break;
            case Type::Dictionary: Change(value.Value<Dictionary>()); break;
            default: value = Count();
        }
    }

    std::mt19937_64 m_random;
};

/// Returns the size of what it wrote, or 0 if the bytes are no dictionary or the result does not fit.
size_t Edit(const std::string& bytes, const std::function<void(Dictionary&)>& edit, char* result, size_t capacity) {
    std::string edited;
    Attempt([&] {
        Dictionary dictionary = DictionaryFrom(bytes);
        edit(dictionary);
        edited = BytesOf(dictionary);
    });
    return edited.size() <= capacity ? edited.copy(result, capacity) : 0;
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(char* bytes, size_t count, size_t capacity, unsigned seed) {
    Mutator mutator(seed);
    const auto mutate = [&](Dictionary& dictionary) { mutator.Mutate(dictionary); };
    const size_t size = mutator.OneIn(16) ? 0 : Edit({bytes, count}, mutate, bytes, capacity);
    return size > 0 ? size : LLVMFuzzerMutate(bytes, count, capacity);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const char* bytes, size_t count, const char* donorBytes, size_t donorCount,
                                            char* result, size_t capacity, unsigned seed) {
    const auto graft = [&](Dictionary& dictionary) {
        Dictionary donor = DictionaryFrom({donorBytes, donorCount});
        Mutator(seed).Graft(dictionary, donor);
    };
    return Edit({bytes, count}, graft, result, capacity);
}

}  // namespace CNTK::fuzz
