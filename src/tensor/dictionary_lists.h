// Lists of one type, which a Dictionary keeps as vectors of DictionaryValues.
#pragma once

#include <vector>

#include "cntk/dictionary.h"

namespace CNTK::detail {

template <typename T>
DictionaryValue ToList(const std::vector<T>& items) {
    std::vector<DictionaryValue> list;
    list.reserve(items.size());
    for (const T& item : items) list.emplace_back(item);
    return list;
}

template <typename T>
std::vector<T> FromList(const DictionaryValue& list) {
    std::vector<T> items;
    for (const DictionaryValue& item : list.Value<std::vector<DictionaryValue>>()) items.push_back(item.Value<T>());
    return items;
}

}  // namespace CNTK::detail
