#include "runtime/task_arguments.hpp"

#include <llvm/ADT/STLExtras.h>

#include <cstring>

namespace gyre {
namespace {

constexpr int task_shift = 32;

std::uint64_t bits_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

}  // namespace

TaskArguments::TaskArguments(const BoundTask& task, std::uint32_t number) : task_(task), fields_(task.fields) {
  for (const auto [slot, field] : llvm::enumerate(task.record->fields)) {
    values_.push_back(fields_[slot].value_or(field.bits));
    if (field.param) params_.push_back(slot);
  }
  std::size_t script_values = 0;
  for (const KernelSummary& kernel : task.summary->kernels)
    script_values = std::max(script_values, kernel.script_values.size());
  values_.resize(extra_slot(fields_.size(), Extra::count) + script_values);
  extra(Extra::failure_base) = std::uint64_t{number + 1} << task_shift;
}

TaskArguments::Failure TaskArguments::decode_status(std::uint64_t status) {
  return {.task = static_cast<std::uint32_t>((status >> task_shift) - 1), .number = static_cast<std::uint32_t>(status)};
}

void TaskArguments::bind(std::span<std::byte* const> regions, const void* status) {
  buffers_.clear();
  for (const Place& place : task_.buffers)
    buffers_.push_back(regions[place.region] + (place.bytes != 0 ? place.offset : 0));
  std::size_t next = 0;
  for (const auto [slot, field] : llvm::enumerate(task_.record->fields)) {
    if (field.kind == detail::FieldKind::buffer) values_[slot] = bits_of(buffers_[next++]);
  }
  extra(Extra::scratch) = bits_of(scratch());
  extra(Extra::status) = bits_of(status);
}

void TaskArguments::read_params() {
  for (const std::uint32_t slot : params_) {
    const detail::Field& field = task_.record->fields[slot];
    std::memcpy(&values_[slot], field.param.get(), field.size);
    fields_[slot] = values_[slot];
  }
}

std::span<std::uint64_t> TaskArguments::for_launch(const Launch& launch) {
  extra(Extra::resume) = launch.resume;
  std::size_t slot = extra_slot(fields_.size(), Extra::count);
  for (const auto [value, described] :
       llvm::zip(launch.script_values, task_.summary->kernels[launch.kernel].script_values)) {
    const std::int64_t buffer = described.is_address ? nominal_buffer(value) : -1;
    const bool is_nominal = buffer >= 0 && std::cmp_less(buffer, buffers_.size());
    values_[slot++] = is_nominal ? bits_of(buffers_[buffer]) + (value - nominal_address(buffer)) : value;
  }
  return values_;
}

}  // namespace gyre
