#include "graph/user_code.h"

#include <memory>
#include <typeinfo>

namespace CNTK::detail {
namespace {

// Rises when an exception leaves the user's code. Those that the user's code itself catches do not count.
thread_local size_t t_userThrows = 0;

}  // namespace

UserCode::UserCode() : m_throwsBefore(t_userThrows) {}

UserCode::~UserCode() { t_userThrows = m_throwsBefore + (std::uncaught_exceptions() > m_exceptionsInFlight ? 1 : 0); }

ExceptionOrigin::ExceptionOrigin() : m_throwsBefore(t_userThrows) {}

bool ExceptionOrigin::IsUserCode() const { return t_userThrows != m_throwsBefore; }

bool IsUserDefined(const Value& value) { return typeid(value) != typeid(Value); }

ValuePtr PlainValue(const ValuePtr& value) {
    if (!IsUserDefined(*value)) return value;
    const UserCode scope;
    return std::make_shared<Value>(value->Data(), value->Mask());
}

}  // namespace CNTK::detail
