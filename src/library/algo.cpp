#include <gyre/algo.hpp>

namespace gyre::algo {
namespace {

bool is_wide_integer(Type type) { return type >= Type::i32 && type <= Type::u64; }

bool is_line(const Operand& operand, std::int64_t length) {
  return operand.shape() == Shape{length} && operand.layout().is_packed();
}

// An input and its output, with as many elements as the call's first tensor.
void add_pair(LibraryCall& call, const std::string& in_name, const Operand& in, const std::string& out_name,
              const Operand& out, Use use) {
  const int first = call.add(in_name, Use::read, in);
  const int second = call.add(out_name, use, out);
  if (use == Use::write) call.allow_in_place(first, second);
  const std::int64_t length = call.call().tensors[0].count();
  call.require(is_line(in, length) && is_line(out, length),
               "each array must have one dimension, no gaps, and one length");
  call.require(
      out.type() == in.type() && (is_wide_integer(in.type()) || in.type() == Type::f32 || in.type() == Type::f64),
      in_name + " and " + out_name + " must have one type: an integer of 32 or 64 bits, float or double");
}

void add_count(LibraryCall& call, const std::string& name, Use use, const std::optional<Operand>& count) {
  if (!count) return;
  call.add(name, use, *count);
  call.require(count->layout().count() == 1 && is_wide_integer(count->type()),
               name + " must be one integer of 32 or 64 bits");
  call.require(use == Use::read || size_of(count->type()) == 8 || call.call().tensors[0].count() <= INT32_MAX,
               name + " needs 64 bits for so many elements");
}

LibraryCall scan(const char* operation, const Operand& in, const Operand& out, const ScanOptions& options) {
  LibraryCall call(operation);
  add_pair(call, "in", in, "out", out, Use::write);
  call.set("combine", std::array{"sum", "min", "max"}.at(static_cast<std::size_t>(options.combine)));
  return call;
}

LibraryCall compact(const char* operation, const Operand& in, const Operand& out, const Operand& kept,
                    const SelectOptions& options) {
  LibraryCall call(operation);
  add_pair(call, "in", in, "out", out, Use::update);
  add_count(call, "kept", Use::write, kept);
  add_count(call, "count", Use::read, options.count);
  return call;
}

}  // namespace

LibraryCall inclusive_scan(const Operand& in, const Operand& out, const ScanOptions& options) {
  return scan("algo.inclusive_scan", in, out, options);
}

LibraryCall exclusive_scan(const Operand& in, const Operand& out, const ScanOptions& options) {
  return scan("algo.exclusive_scan", in, out, options);
}

LibraryCall sort(const Operand& in, const Operand& out, const SortOptions& options) {
  LibraryCall call("algo.sort");
  add_pair(call, "in", in, "out", out, Use::write);
  add_count(call, "count", Use::read, options.count);
  call.set("descending", std::int64_t{options.descending});
  return call;
}

LibraryCall sort(const Operand& in, const Operand& values, const Operand& out, const Operand& values_out,
                 const SortOptions& options) {
  LibraryCall call = sort(in, out, options);
  add_pair(call, "values", values, "values_out", values_out, Use::write);
  return call;
}

LibraryCall select(const Operand& in, const Operand& flags, const Operand& out, const Operand& kept,
                   const SelectOptions& options) {
  LibraryCall call = compact("algo.select", in, out, kept, options);
  call.add("flags", Use::read, flags);
  call.require(is_line(flags, in.extent(0)) && flags.type() <= Type::u64,
               "flags must be bools or integers with no gaps, one for each element");
  return call;
}

LibraryCall unique(const Operand& in, const Operand& out, const Operand& kept, const SelectOptions& options) {
  return compact("algo.unique", in, out, kept, options);
}

}  // namespace gyre::algo
