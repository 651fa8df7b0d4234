#pragma once

#include <optional>

namespace ops::detail {

/// Keeps a user's object in a problem. Problems are made empty and then assigned to, and a map or
/// a term, such as a lambda that captures, need allow neither.
template <class T>
class Assignable {
  public:
    Assignable() = default;
    Assignable(const T& object) : object_(object) {}
    Assignable(const Assignable&) = default;

    Assignable& operator=(const Assignable& other) {
        if (this == &other) return *this;
        object_.reset();
        if (other.object_) object_.emplace(*other.object_);
        return *this;
    }

    const T& operator*() const { return *object_; }  // NOLINT(bugprone-unchecked-optional-access)

  private:
    std::optional<T> object_;
};

}  // namespace ops::detail
