#include <cmath>
#include <gyre/floats.hpp>

#include "cudnn/candidates.hpp"

namespace gyre::providers::cudnn {
namespace {

// Of the largest result. Several roundings to bfloat16 stay well within it.
constexpr float tolerance = 1.0F / 32;
constexpr int not_a_number = 0xff;  // In each byte of any type.

std::size_t bytes_of(const Tensor& tensor) { return tensor.span() * size_of(tensor.type); }

void with_elements(const Tensor& tensor, const auto& visit) {
  if (tensor.type == Type::f16) visit(std::vector<half>(tensor.span()));
  if (tensor.type == Type::bf16) visit(std::vector<bfloat16>(tensor.span()));
  if (tensor.type == Type::f32) visit(std::vector<float>(tensor.span()));
}

void copy_now(void* to, const void* from, const Tensor& tensor) {
  queue_copy(to, from, bytes_of(tensor), cudaStreamPerThread);
  check(cudaStreamSynchronize(cudaStreamPerThread));
}

// From 0.25 to 1 of either sign, so that no quotient dwarfs the others.
void fill_with_noise(const Tensor& tensor, void* address, std::uint64_t state) {
  with_elements(tensor, [&](auto elements) {
    for (auto& element : elements) {
      state = (state * 6364136223846793005U) + 1442695040888963407U;
      const float centred = (static_cast<float>(state >> 40U) * 0x1p-24F) - 0.5F;
      element = (1.5F * centred) + std::copysign(0.25F, centred);
    }
    copy_now(address, elements.data(), tensor);
  });
}

}  // namespace

Witness::Witness(const Call& call, PreparedCall& trusted, ProviderContext& context) : call_(call), context_(context) {
  for (const Tensor& tensor : call.tensors) {
    addresses_.push_back(tensor.use == Use::none ? nullptr : memory_.emplace_back(allocate(bytes_of(tensor))).get());
    if (tensor.use == Use::read) fill_with_noise(tensor, addresses_.back(), addresses_.size());
  }
  expected_ = results_of(trusted);
}

void Witness::require_agreement(PreparedCall& engine) {
  const Results found = results_of(engine);
  for (const auto& [name, right] : expected_) {
    float largest = 0;
    for (const float value : right) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
    const auto is_close = [&](float a, float b) { return !std::isfinite(a) || std::abs(a - b) <= tolerance * largest; };
    if (!std::ranges::equal(right, found.at(name), is_close)) throw Declined("its engine gets " + name + " wrong");
  }
}

std::shared_ptr<void> Witness::allocate(std::size_t bytes) try {
  return context_.allocate(bytes);
} catch (const std::runtime_error& error) {
  throw Declined(std::string("an engine cannot be checked: ") + error.what());
}

Witness::Results Witness::results_of(PreparedCall& prepared) {
  const std::shared_ptr<void> workspace = allocate(prepared.workspace_bytes);
  check(cudaMemsetAsync(workspace.get(), not_a_number, prepared.workspace_bytes, cudaStreamPerThread));
  const auto for_each_result = [&](const auto& visit) {
    for (std::size_t i = 0; i < addresses_.size(); ++i) {
      if (call_.tensors[i].use == Use::write || call_.tensors[i].use == Use::update)
        visit(call_.tensors[i], addresses_[i]);
    }
  };
  for_each_result([](const Tensor& tensor, void* address) {
    tensor.use == Use::update ? fill_with_noise(tensor, address, 0)
                              : check(cudaMemsetAsync(address, not_a_number, bytes_of(tensor), cudaStreamPerThread));
  });
  try {
    prepared.run({.tensors = addresses_, .workspace = workspace.get(), .stream = cudaStreamPerThread});
  } catch (const std::runtime_error& error) {
    throw Declined(error.what());
  }
  Results results;
  for_each_result([&](const Tensor& tensor, const void* address) {
    with_elements(tensor, [&](auto elements) {
      copy_now(elements.data(), address, tensor);
      results[tensor.name].assign(elements.begin(), elements.end());
    });
  });
  return results;
}

}  // namespace gyre::providers::cudnn
