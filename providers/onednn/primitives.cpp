// The operations that oneDNN has, for its versions 2 and 3.
#include <oneapi/dnnl/dnnl.hpp>

#include "onednn/steps.hpp"

namespace gyre::providers::onednn {
namespace {

using Layout = dnnl::memory::desc;
constexpr auto f32 = dnnl::memory::data_type::f32;
constexpr auto training = dnnl::prop_kind::forward_training;

#if DNNL_VERSION_MAJOR >= 3
using PoolForward = dnnl::pooling_forward;
using PoolBackward = dnnl::pooling_backward;
#else
using PoolForward = dnnl::pooling_v2_forward;
using PoolBackward = dnnl::pooling_v2_backward;
#endif

const dnnl::engine& cpu() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

// A gradient's hint is the description of its forward pass.
template <class Primitive, class... Argument>
Primitive::primitive_desc describe(const std::tuple<Argument...>& arguments, const auto&... hint) {
  dnnl::primitive_attr attributes;
  // oneDNN's own scratch memory would belong to the thread that prepared the call.
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
#if DNNL_VERSION_MAJOR >= 3
  return std::apply(
      [&](const Argument&... all) { return typename Primitive::primitive_desc(cpu(), all..., hint..., attributes); },
      arguments);
#else
  return {std::make_from_tuple<typename Primitive::desc>(arguments), attributes, cpu(), hint...};
#endif
}

Layout layout_of(const Tensor& tensor) { return {tensor.shape, f32, tensor.strides}; }

struct Argument {
  int role;
  // In `Data`.
  int place;
  Layout layout;
};

// The last argument is the result. Any that the primitive wants in another layout goes through a copy.
Step step_of(const dnnl::primitive_desc& description, const std::vector<Argument>& arguments,
             const dnnl::memory& indices = {}) {
  std::unordered_map<int, dnnl::memory> own{{DNNL_ARG_SCRATCHPAD, {description.scratchpad_desc(), cpu()}}};
  if (indices) own[DNNL_ARG_WORKSPACE] = indices;
  for (const auto& [role, place, layout] : arguments) {
    const Layout wanted = description.query_md(dnnl::query::exec_arg_md, role);
    if (wanted != layout) own[role] = dnnl::memory(wanted, cpu());
  }
  return [=, primitive = dnnl::primitive(description)](Data data) {
    dnnl::stream stream(cpu());
    auto all = own;
    dnnl::memory given;
    for (const auto& [role, place, layout] : arguments) {
      given = dnnl::memory(layout, cpu(), data[place]);
      if (!all.emplace(role, given).second && role != arguments.back().role)
        dnnl::reorder(given, all[role]).execute(stream, given, all[role]);
    }
    primitive.execute(stream, all);
    if (dnnl::memory& result = all[arguments.back().role]; result != given)
      dnnl::reorder(result, given).execute(stream, result, given);
    stream.wait();
  };
}

Step convolution(const Node& node) {
  const bool is_data = node.operation == "convolution_data_gradient";
  const bool is_filter = node.operation == "convolution_filter_gradient";
  const int x = is_data ? 2 : (is_filter ? 1 : 0);
  const int w = is_filter ? 2 : 1;
  const int y = 3 - x - w;

  Tensor filters = node.tensors[w];
  if (const auto groups = node.attributes.get<std::int64_t>("groups"); groups > 1) {
    filters.shape[0] /= groups;
    filters.strides.insert(filters.strides.begin(), filters.count());
    filters.shape.insert(filters.shape.begin(), groups);
  }
  auto gaps = node.attributes.get<Shape>("dilation");
  for (std::int64_t& gap : gaps) --gap;
  const auto any = [](const Tensor& tensor) { return Layout(tensor.shape, f32, dnnl::memory::format_tag::any); };
  const auto padding = node.attributes.get<Shape>("padding");
  const std::tuple geometry(dnnl::algorithm::convolution_direct, any(node.tensors[x]), any(filters),
                            any(node.tensors[y]), node.attributes.get<Shape>("stride"), gaps, padding, padding);
  const auto forward = describe<dnnl::convolution_forward>(std::tuple_cat(std::tuple(training), geometry));

  const Argument image{is_data ? DNNL_ARG_DIFF_SRC : DNNL_ARG_SRC, x, layout_of(node.tensors[x])};
  const Argument weights{is_filter ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS, w, layout_of(filters)};
  const Argument result{is_data || is_filter ? DNNL_ARG_DIFF_DST : DNNL_ARG_DST, y, layout_of(node.tensors[y])};
  if (is_data) return step_of(describe<dnnl::convolution_backward_data>(geometry, forward), {result, weights, image});
  if (is_filter)
    return step_of(describe<dnnl::convolution_backward_weights>(geometry, forward), {result, image, weights});
  return step_of(forward, {image, weights, result});
}

Step pool(const Node& node) {
  const bool is_max = node.operation.starts_with("max");
  const bool is_gradient = node.operation.ends_with("gradient");
  const int last = static_cast<int>(node.tensors.size()) - 1;
  const Layout x = layout_of(node.tensors[is_gradient ? last : 0]);
  const Layout y = layout_of(node.tensors[is_gradient ? 0 : last]);
  const auto padding = node.attributes.get<Shape>("padding");
  const std::tuple geometry(is_max ? dnnl::algorithm::pooling_max : dnnl::algorithm::pooling_avg_exclude_padding, x, y,
                            node.attributes.get<Shape>("stride"), node.attributes.get<Shape>("window"),
                            Shape(padding.size()), padding, padding);
  const auto forward = describe<PoolForward>(
      std::tuple_cat(std::tuple(is_gradient ? training : dnnl::prop_kind::forward_inference), geometry));
  const std::vector<Argument> there{{DNNL_ARG_SRC, 0, x}, {DNNL_ARG_DST, 1, y}};
  if (!is_gradient) return step_of(forward, there);

  const auto backward = describe<PoolBackward>(geometry, forward);
  const std::vector<Argument> back{{DNNL_ARG_DIFF_DST, 0, y}, {DNNL_ARG_DIFF_SRC, last, x}};
  if (!is_max) return step_of(backward, back);
  // Only a forward pass tells oneDNN where the maxima are.
  const dnnl::memory indices(forward.workspace_desc(), cpu());
  return [find = step_of(forward, there, indices), scatter = step_of(backward, back, indices),
          maxima = dnnl::memory(y, cpu())](Data data) {
    find({data[1], static_cast<float*>(maxima.get_data_handle())});
    scatter(data);
  };
}

Step matmul(const Node& node) {
  return [a = node.tensors[0], b = node.tensors[1], c = node.tensors[2]](Data data) {
    const auto step = [](const Tensor& one) { return one.rank() == 3 && one.extent(0) > 1 ? one.stride(0) : 0; };
    for (std::int64_t i = 0; i < (c.rank() == 3 ? c.extent(0) : 1); ++i) {
      gemm('N', 'N', c.extent(-2), c.extent(-1), a.extent(-1), 1, data[0] + (i * step(a)), data[1] + (i * step(b)), 0,
           data[2] + (i * step(c)));
    }
  };
}

}  // namespace

void gemm(char a_form, char b_form, std::int64_t m, std::int64_t n, std::int64_t k, float alpha, const float* a,
          const float* b, float beta, float* c) {
  dnnl::error::wrap_c_api(
      dnnl_sgemm(a_form, b_form, m, n, k, alpha, a, a_form == 'T' ? m : k, b, b_form == 'T' ? k : n, beta, c, n),
      "a matrix product failed");
}

Step primitive_step(const Node& node) {
  if (node.operation.starts_with("convolution")) return convolution(node);
  if (node.operation.starts_with("max_pool") || node.operation.starts_with("mean_pool")) return pool(node);
  return node.operation == "matmul" ? matmul(node) : Step();
}

}  // namespace gyre::providers::onednn
