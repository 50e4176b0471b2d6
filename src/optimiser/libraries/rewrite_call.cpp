#include "optimiser/libraries/rewrite_call.hpp"

#include <llvm/ADT/STLExtras.h>

#include "compiler/elements/match_epilogue.hpp"
#include "emitter/emit_c.hpp"
#include "planner/plan_call.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

[[noreturn]] void refuse(const std::string& reason) { throw Refusal(reason, "", ""); }

// Only its layout counts, since a planned task has places for its buffers.
template <class... Element>
Operand operand_among(const Tensor& tensor) {
  std::optional<Operand> whole;
  const auto take = [&]<class T>(std::span<T> nowhere) {
    if (type_of<T>() == tensor.type) whole.emplace(nowhere);
  };
  (take(std::span<Element>(std::bit_cast<Element*>(detail::allocation_alignment), tensor.span())), ...);
  return strided(*whole, tensor.shape, tensor.strides);
}

constexpr auto operand_like =
    operand_among<std::int8_t, std::uint8_t, std::int32_t, std::uint32_t, std::int64_t, std::uint64_t, fp8_e4m3,
                  fp8_e5m2, half, bfloat16, float, double, std::complex<float>, std::complex<double>>;

class CallWriter {
 public:
  CallWriter(const BoundTask& task, int tensor, const Meeting& meeting)
      : library_(*task.record->library),
        tensor_(tensor),
        meeting_(meeting),
        call_(library_.call()),
        places_(places_of(library_, task.buffers)) {
    folded_.record.fields = task.record->fields;
    const std::string& map = meeting.map.name();
    folded_.record.name = meeting.map_is_first ? map + " + " + task.record->name : task.record->name + " + " + map;
  }

  void add_callback() {
    const char* side = meeting_.map_is_first ? "load" : "store";
    for (const bool may_substitute : {true, false}) {
      const ElementMap map = describe_map(meeting_, may_substitute, call_.tensors.size(), folded_.record.fields.size());
      const ElementFunction function(map.recipe, text("gyre_{0}", side), false);
      if (!function.is_complete()) continue;
      call_.attributes[side] = emitter::emit_c(function.function(), emitter::cuda_c);
      places_[tensor_] = map.substitute.value_or(places_[tensor_]);
      for (const auto& [place, is_written] : map.buffers) {
        add({.name = text("a buffer of \"{0}\"", meeting_.map.name()),
             .type = Type::u8,
             .shape = {static_cast<std::int64_t>(place.bytes)},
             .strides = {1},
             .use = is_written ? Use::update : Use::read},
            place);
      }
      llvm::append_range(folded_.record.fields, map.params);
      call_.attributes["values"] = std::ssize(folded_.record.fields);
      return;
    }
    refuse("it needs the address of an element");
  }

  void add_epilogue() {
    const ElementMap map = describe_map(meeting_, true, 0, 0);
    if (!map.params.empty()) refuse("it depends on a Param");
    if (!map.recipe.gives_element || llvm::any_of(map.buffers, std::mem_fn(&ElementMap::Buffer::is_written)))
      refuse("it does not have just one result, with the type and layout of the library's");
    if (map.substitute && meeting_.tensor.use != Use::write)
      refuse("the call adds to its result, and the map has another");
    const Epilogue epilogue = match_epilogue(map.recipe);
    places_[tensor_] = map.substitute.value_or(places_[tensor_]);
    const std::size_t first_addend = call_.tensors.size();
    for (const Epilogue::Addend& addend : epilogue.addends) add_addend(addend, map.buffers[addend.tensor].place);
    if (epilogue.activation != "none") folded_.keeps_nan = !epilogue.drops_nan;
    call_.nodes.empty() ? finish_product(epilogue) : finish_graph(epilogue, first_addend);
  }

  FoldedCall finish() && {
    LibraryCall library(call_.operation);
    for (const auto [tensor, place] : llvm::zip(call_.tensors, places_)) {
      if (tensor.use == Use::none) {
        library.add_intermediate(tensor.name, tensor.type, tensor.shape);
        continue;
      }
      library.add(tensor.name, tensor.use, operand_like(tensor));
      folded_.record.buffers.push_back({.element_size = size_of(tensor.type), .is_const = tensor.use == Use::read});
      folded_.buffers.push_back(place);
    }
    for (const CallNode& node : call_.nodes) library.add_node(node);
    for (const auto& [name, value] : call_.attributes) library.set(name, value);
    for (const auto& [first, second] : library_.in_place()) library.allow_in_place(first, second);
    if (library_.trusts_indices()) library.trust_indices();
    library.set("folded", std::int64_t{1});
    folded_.record.library = std::make_shared<LibraryCall>(library.on(library_.provider()));
    return std::move(folded_);
  }

 private:
  int add(Tensor tensor, const Place& place) {
    call_.tensors.push_back(std::move(tensor));
    places_.push_back(place);
    return static_cast<int>(places_.size()) - 1;
  }

  // With the rank of the result, and an extent of 1 where it is repeated.
  void add_addend(const Epilogue::Addend& addend, Place place) {
    const Tensor& result = meeting_.tensor;
    const auto size = static_cast<std::int64_t>(size_of(result.type));
    const std::optional<Shape> steps = addend.offset.strides_in(result);
    place.offset += addend.offset.constant;
    if (!steps || place.offset % size != 0 || llvm::any_of(*steps, [&](std::int64_t step) { return step % size != 0; }))
      refuse("what it adds does not follow the dimensions of the result");
    Tensor tensor{.name = text("addend {0}", call_.tensors.size()), .type = result.type, .shape = result.shape};
    for (const auto [extent, step] : llvm::zip(tensor.shape, *steps)) extent = step != 0 ? extent : 1;
    tensor.strides = packed_strides(tensor.shape);
    for (const auto [stride, step] : llvm::zip(tensor.strides, *steps)) stride = step != 0 ? step / size : stride;
    place.bytes = tensor.span() * size;
    add(std::move(tensor), place);
  }

  void finish_product(const Epilogue& epilogue) {
    Attributes& attributes = call_.attributes;
    const bool has_bias = call_.find("bias") >= 0;
    if (attributes.get<std::string>("activation") != "none" ||
        (has_bias && (epilogue.scale != 1 || !epilogue.addends.empty())))
      refuse("the call has such an epilogue already");
    if (epilogue.activation == "erf_gelu") refuse("a product's gelu is the one by tanh");
    if (!epilogue.addends.empty()) {
      Tensor& bias = call_.tensors.back();
      const std::int64_t columns = meeting_.tensor.extent(-1);
      if (epilogue.addends.size() > 1 || bias.extent(-1) != columns || bias.count() != columns || !bias.is_packed())
        refuse("what it adds is not one number for each column");
      bias = {.name = "bias", .type = bias.type, .shape = {columns}, .strides = {1}};
    }
    for (const char* factor : {"alpha", "beta"}) {
      if (const auto before = attributes.get<double>(factor); before != 0) attributes[factor] = before * epilogue.scale;
    }
    attributes["activation"] = epilogue.activation;
  }

  void finish_graph(const Epilogue& epilogue, std::size_t first_addend) {
    const std::string& activation = epilogue.activation;
    if (epilogue.scale != 1 || activation == "gelu" || activation == "hard_swish")
      refuse("a graph has no node for " + (epilogue.scale != 1 ? "a constant factor" : "this " + activation));
    call_.operation = "dnn.graph";
    // Each node takes over the result from the one before it, and gives that one's new place.
    const auto append = [&](const std::string& operation, std::optional<int> second = {}) {
      Tensor between = meeting_.tensor;
      between.name = text("{0} {1}", call_.nodes.back().operation, call_.nodes.size());
      between.use = Use::none;
      const int place = call_.nodes.back().outputs.front() = add(between, {});
      call_.nodes.push_back({.operation = operation, .inputs = {place}, .outputs = {tensor_}});
      if (second) call_.nodes.back().inputs.push_back(*second);
      return place;
    };
    for (std::size_t number = 0; number < epilogue.addends.size(); ++number) append("add", first_addend + number);
    if (activation == "silu") {
      append("multiply", append("sigmoid"));
    } else if (activation != "none") {
      append(activation == "erf_gelu" ? "gelu" : activation);
    }
  }

  const LibraryCall& library_;
  int tensor_;
  const Meeting& meeting_;
  Call call_;
  std::vector<Place> places_;
  FoldedCall folded_;
};

}  // namespace

std::optional<Opening> find_opening(const Call& call, bool map_is_first) {
  if (call.operation == "blas.gemm" || call.operation == "dnn.convolution") {
    if (map_is_first) return std::nullopt;
    return Opening{Fold::epilogue, call.find(call.nodes.empty() ? "c" : "y")};
  }
  if (call.find("in") < 0 || call.find("out") < 0 || call["in"].use != Use::read || call["out"].use != Use::write)
    return std::nullopt;
  if (call.attributes.contains(map_is_first ? "load" : "store")) return std::nullopt;
  return Opening{Fold::callbacks, call.find(map_is_first ? "in" : "out")};
}

FoldedCall rewrite_call(const BoundTask& task, const Opening& opening, const Meeting& meeting) {
  CallWriter writer(task, opening.tensor, meeting);
  opening.fold == Fold::epilogue ? writer.add_epilogue() : writer.add_callback();
  return std::move(writer).finish();
}

}  // namespace gyre
