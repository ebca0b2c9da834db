// Models that PyTorch exported.
#include "exporter.h"
#include "property.h"
#include "shell.h"

namespace shunt {
namespace {

using Json = Exporter::Json;

constexpr auto T = Exporter::tensor;

struct Tied {
  Tied() {
    model.state("parameter", "encode", weight, "weight_0");
    model.state("parameter", "decode", weight, "weight_0");
    model.state("buffer", "calls", zeros({}), "weight_1");
    model.state("tensor_constant", "shift", shift, "tensor_0");
    model.input("x", {-1, 3});
    model.input("y", {-1, 3});
    model.call("sym_size.int", {{"self", T("x")}, {"dim", {{"as_int", 0}}}}, {Exporter::size("n")});
    model.call("_operator.mul", {{"a", Exporter::size("n")}, {"b", {{"as_int", 3}}}}, {Exporter::size("count")});
    model.call("linear.default", {{"input", T("x")}, {"weight", T("encode")}}, {T("hidden")});
    model.call("mul.Tensor", {{"self", T("hidden")}, {"other", {{"as_float", 0.5}}}}, {T("half")});
    model.call("tanh_.default", {{"self", T("half")}}, {T("active")});
    model.call("matmul.default", {{"self", T("active")}, {"other", T("decode")}}, {T("back")});
    model.call("add.Tensor", {{"self", T("back")}, {"other", T("shift")}}, {T("moved")});
    model.call("t.default", {{"self", T("moved")}}, {T("turned")});
    model.call("view.default", {{"self", T("turned")}, {"size", {{"as_sym_ints", {{{"as_name", "count"}}}}}}},
               {T("flat")});
    model.call("sub.Tensor", {{"self", {{"as_int", 1}}}, {"other", T("y")}}, {T("rest")});
    model.call("add.Tensor", {{"self", T("calls")}, {"other", {{"as_int", 1}}}}, {T("more")});
    model.output("more", "calls");
    model.output("flat");
    model.output("rest");
  }

  Tensor expected(const Tensor& x, const Tensor& w) const {
    return ((linear(x, w) / 2).tanh().mm(w) + shift).t().flatten();
  }
  Json& program() { return model.documents["models/model.json"]; }
  Json& weights() { return model.documents["data/weights/model_weights_config.json"]["config"]; }
  Model load() const {
    model.save(path);
    return Model(path);
  }

  Scratch scratch;
  std::filesystem::path path = scratch.path() / "tied.pt2";
  Tensor weight = randn({3, 4}).t();
  Tensor shift = randn({5}).slice(0, 2);
  Exporter model;
};

}  // namespace

TEST_CASE("a model runs at any allowed size, eagerly, compiled and on another backend", "[models]") {
  const Tied tied;
  const Model model = tied.load();
  CHECK((join(model.input_names()) == "x, y" && join(model.output_names()) == "flat, rest"));
  const auto compiled = compile(model);
  const Model lazy = model.to("lazy");
  for (const int64_t batch : {1, 5}) {
    const Tensor x = randn({batch, 3});
    CHECK_CLOSE(model({x, x})[0].detach(), tied.expected(x, tied.weight));
    CHECK_CLOSE(compiled(NamedTensors{{"x", x}, {"y", x}}).at("rest"), 1 - x);
    CHECK_CLOSE(lazy({x.to("lazy"), x.to("lazy")})[0].detach().cpu(), tied.expected(x, tied.weight));
  }
  CHECK((model.state().at("calls").item<int>() == 4 && lazy.state().at("calls").item<int>() == 2));
}

TEST_CASE("tied weights are one parameter, which gets both gradients", "[models]") {
  const Tied tied;
  const Tensor x = randn({2, 3});
  const Tensor w = tied.weight.clone().requires_grad_();
  tied.expected(x, w).sum().backward();
  for (const Device device : {kCPU, Device("lazy")}) {
    const Model model = tied.load().to(device);
    const NamedTensors parameters = model.parameters();
    CHECK((parameters.size() == 2 && parameters.at("encode").is_same(parameters.at("decode"))));
    compile(model)(std::vector{x.to(device), x.to(device)})[0].sum().backward();
    CHECK_CLOSE(parameters.at("encode").grad().cpu(), w.grad());
  }
}

TEST_CASE("a part that was exported under no_grad records nothing", "[models]") {
  Tied tied;
  const Json inner{{"inputs", {T("a")}},
                   {"outputs", {T("b")}},
                   {"nodes", {Exporter::node("sin.default", {{"self", T("a")}}, {T("b")})}}};
  tied.model.call("torch.ops.higher_order.wrap_with_set_grad_enabled",
                  {{"", {{"as_bool", false}}}, {"", {{"as_graph", {{"graph", inner}}}}}, {"", T("flat")}},
                  {T("still")});
  tied.model.output("still");
  const std::vector<Tensor> outputs = tied.load()({ones({2, 3}), ones({2, 3})});
  CHECK_CLOSE(outputs[2], outputs[0].detach().sin());
  CHECK((outputs[0].requires_grad() && !outputs[2].requires_grad()));
}

TEST_CASE("inputs that the export does not allow are named", "[models]") {
  const Model model = Tied().load();
  const Tensor x = ones({2, 3});
  CHECK_REFUSED(model({x}), "the model takes x, y, but got 1");
  CHECK_REFUSED(model({x, ones({3, 3})}), "dimension 0 of the input 'y' must be 2, but is 3");
  CHECK_REFUSED(model({ones({9, 3}), x}), "must be at most 8");
  CHECK_REFUSED(model({x, ones({2, 4})}), "dimension 1 of the input 'y' must be 3");
  CHECK_REFUSED(model({x, x.to(kDouble)}), "the input 'y' must be float32");
  CHECK_REFUSED(model(NamedTensors{{"x", x}}), "the input 'y' is missing");
  CHECK_REFUSED(model(NamedTensors{{"x", x}, {"yy", x}}), "no input 'yy'");
}

TEST_CASE("a size that is derived from another is held to it, and a constant is an output", "[models]") {
  Tied tied;
  Json& module = tied.program()["graph_module"];
  module["graph"]["tensor_values"]["y"]["sizes"][0]["as_expr"]["expr_str"] =
      "Add(Mul(Integer(2), Symbol('batch', positive=True)), Integer(-1))";
  tied.model.output("flat");
  module["graph"]["outputs"].back() = {{"as_float", 2.5}};
  const Model model = tied.load();
  CHECK(model({ones({3, 3}), ones({5, 3})}).at(2).item<double>() == 2.5);
  CHECK_REFUSED(model({ones({3, 3}), ones({6, 3})}), "must be 5, but is 6");
}

TEST_CASE("an archive that shunt cannot take gets one clear error", "[models]") {
  const auto error_after = [](const std::function<void(Tied&)>& spoil) {
    Tied tied;
    spoil(tied);
    return error_of([&] { tied.load(); });
  };
  CHECK_CONTAINS(error_after([](Tied& tied) {
                   tied.model.call("fft_fft.default", {{"self", T("x")}}, {T("a")});
                   tied.model.call("torch.ops.mine.scale.twice", {{"self", T("a")}}, {T("b")});
                 }),
                 "lacks these operators: fft_fft, mine::scale.twice");
  CHECK_CONTAINS(error_after([](Tied& tied) { tied.weights()["calls"]["use_pickle"] = true; }), "never unpickles");
  CHECK_CONTAINS(error_after([](Tied& tied) { tied.weights().erase("calls"); }), "lacks the tensor 'calls'");
  CHECK_CONTAINS(error_after([](Tied& tied) { tied.model.files["data/weights/weight_0"].resize(8); }),
                 "but the storage has 2");
  CHECK_CONTAINS(error_after([](Tied& tied) { tied.program()["schema_version"]["major"] = 9; }), "reads version 8");
  CHECK_CONTAINS(error_after([](Tied& tied) { tied.model.files["padding"].resize(80 << 20); }),
                 "more than 16 times its size");
}

TEST_CASE("a damaged archive is refused, or else runs as it did", "[models]") {
  const Tied tied;
  const Tensor x = ones({2, 3});
  const Tensor expected = tied.load()({x, x})[0].detach();
  const std::string whole = tied.scratch.read("tied.pt2");
  check_property(200, [&] {
    std::string bytes = whole;
    const int64_t place = draw(0, std::ssize(bytes) - 1);
    draw_bool() ? bytes.resize(place) : static_cast<void>(bytes[place] = static_cast<char>(draw(0, 255)));
    tied.scratch.write("tied.pt2", bytes);
    Tensor found;
    error_of([&] { found = Model(tied.path)({x, x})[0].detach(); });
    if (found.defined()) require_close(found, expected);
  });
}

TEST_CASE("a program with any one value spoiled gives a result or an error", "[models]") {
  Tied tied;
  const Json flat = tied.program().flatten();
  const Json original = tied.program();
  check_property(300, [&] {
    Json::json_pointer place(std::next(flat.begin(), draw(0, static_cast<int64_t>(flat.size()) - 1)).key());
    for (int64_t up = draw(0, 2); up > 0; --up) place = place.parent_pointer();
    tied.program() = original;
    tied.program()[place] = Json::parse(draw_from({"null", "-1", "7", "[]", "{}", "\"x\"", "\"n\"", "true",
                                                   R"({"as_ints": []})", R"({"as_int": 4611686018427387904})"}));
    require(!error_of([&] { tied.load()({ones({2, 3}), ones({2, 3})}); }).empty(), "an error has no message");
  });
}

TEST_CASE("shunt run takes a model from one safetensors file to another, in every mode", "[models]") {
  const Tied tied;
  tied.load();
  const Tensor x = randn({4, 3});
  save_safetensors(tied.scratch.path() / "in.safetensors", {{"x", x}, {"y", x}});
  const std::string command = "\"$BUILD/shunt\" run tied.pt2 --inputs in.safetensors ";
  for (const char* mode : {"", "--functionalize views", "--functionalize copies", "--backend lazy",
                           "--compile --dot g.dot", "--profile t.json"}) {
    std::filesystem::remove(tied.scratch.path() / "out.safetensors");
    CHECK(tied.scratch.run(command + "--outputs out.safetensors " + mode).status == 0);
    CHECK_CLOSE(load_safetensors(tied.scratch.path() / "out.safetensors").at("flat"), tied.expected(x, tied.weight));
  }
  CHECK_CONTAINS(tied.scratch.run(command + "--backend meta").output, R"("flat":{"dtype":"float32","size":[12])");
}

}  // namespace shunt
