// Finds the numbers, pointers and buffers inside a value, lambdas and private members included.
#pragma once

#include <gyre/detail/task_record.hpp>
#include <gyre/view.hpp>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

namespace gyre::detail {

template <class T>
inline constexpr bool is_span = false;
template <class T, std::size_t Extent>
inline constexpr bool is_span<std::span<T, Extent>> = true;

template <class T>
inline constexpr bool is_view = false;
template <class T, std::size_t Rank>
inline constexpr bool is_view<View<T, Rank>> = true;

/// Records the span or view `part` as a window on `storage`.
template <class Window>
void record_buffer(TaskRecorder& recorder, const Window& part, const Storage& storage) {
  using T = std::remove_pointer_t<decltype(part.data())>;
  static_assert(Element<T>, "gyre: a buffer's elements must be trivially copyable");
  BufferArgument buffer{
      .storage = storage, .element_size = sizeof(T), .element_alignment = alignof(T), .is_const = std::is_const_v<T>};
  if constexpr (is_span<Window>) {
    constexpr bool has_length = Window::extent == std::dynamic_extent;
    static_assert(sizeof(Window) == sizeof(T*) + (has_length ? sizeof(std::size_t) : 0));
    if constexpr (!has_length) buffer.required_count = Window::extent;
    recorder.add_buffer(&part, std::move(buffer), has_length);
  } else {
    buffer.required_count = part.size();
    recorder.add_buffer(&part, std::move(buffer), false);
    for (const std::int64_t& extent : part.extents()) recorder.add_bytes(&extent, sizeof extent);
  }
}

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

template <class T>
void record_value(TaskRecorder& recorder, const T& value);

// Receives the printf-style calls that __builtin_dump_struct makes. A scalar member comes as an lvalue, and a member
// with no format of its own as a temporary pointer to it.
struct MemberVisitor {
  TaskRecorder& recorder;
  bool has_bit_fields = false;

  template <class Member>
  void operator()(const char* /*format*/, const char* /*indent*/, const char* /*type*/, const char* /*name*/,
                  Member&& member) {
    if constexpr (std::is_lvalue_reference_v<Member>) {
      visit(std::addressof(member));
    } else {
      visit(member);
    }
  }

  void operator()(const char* /*format*/, const char* /*indent*/, const char* /*type*/, const char* /*name*/,
                  std::size_t /*width*/, auto /*bit_field*/) {
    has_bit_fields = true;
  }

  template <class... Text>
    requires(sizeof...(Text) < 5)
  void operator()(const Text&... /*punctuation*/) {}

  template <class T>
  void visit(T* member) {
    if constexpr (std::is_object_v<T> && !std::is_volatile_v<T>) {
      if constexpr (requires { sizeof(T); }) {
        if constexpr (Copyable<T>) {
          if (recorder.is_part(member)) return record_value(recorder, *member);
        }
      }
    }
    recorder.refuse("holds a reference to host memory",
                    "Capture by value, with a std::span for each container, or pass them as arguments.");
  }
};

template <class T>
void record_value(TaskRecorder& recorder, const T& value) {
  if constexpr (is_span<T> || is_view<T>) {
    using Mutable = std::remove_const_t<std::remove_pointer_t<decltype(value.data())>>;
    record_buffer(recorder, value, {.elements = {const_cast<Mutable*>(value.data()), value.size()}});
  } else if constexpr (is_optional<T>) {
    // Its value is in a union, and the flag follows that.
    if (value) record_value(recorder, *value);
    recorder.add_bytes(reinterpret_cast<const std::byte*>(std::addressof(value)) + sizeof(typename T::value_type), 1);
  } else if constexpr (std::is_array_v<T>) {
    for (const auto& element : value) record_value(recorder, element);
  } else if constexpr (std::is_pointer_v<T>) {
    constexpr bool is_function = std::is_function_v<std::remove_pointer_t<T>>;
    recorder.add_address(is_function ? FieldKind::function : FieldKind::pointer, static_cast<const void*>(&value));
  } else if constexpr (std::is_class_v<T>) {
#ifdef __clang__
    MemberVisitor visitor{recorder};
    __builtin_dump_struct(std::addressof(value), visitor);  // NOLINT(readability-redundant-parentheses): its own.
    if (visitor.has_bit_fields) recorder.add_unclaimed_bytes(std::addressof(value), sizeof value);
#else
    recorder.refuse("cannot be read, since this file was built without Gyre's clang plugin",
                    "List the file in gyre_add_kernels.");
#endif
  } else {
    recorder.add_bytes(std::addressof(value), sizeof value);
  }
}

}  // namespace gyre::detail
