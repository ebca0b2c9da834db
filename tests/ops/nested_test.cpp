// Nested tensors: construction, what users can ask of them, and how they meet the other layers.
#include <fstream>
#include <iterator>

#include <shunt/dispatcher/typed_operator.h>
#include <shunt/ops/autograd/derivative.h>
#include <shunt/ops/autograd/function.h>
#include <shunt/ops/nested/handle.h>

#include "shell.h"
#include "testing.h"

namespace shunt {
namespace {

// Rows of 2, 0 and 3 by 2, which count from 0.
Tensor sample(ScalarType dtype = kFloat) { return nested_tensor(counting({5, 2}, dtype).split({2, 0, 3})); }

}  // namespace

TEST_CASE("three ways to build a nested tensor give one that matches", "[nested]") {
  const Tensor listed = sample();
  CHECK(listed.sizes().vec() == Sizes{3, -1, 2});
  CHECK(listed.numel() == 10);
  CHECK_CLOSE(values(listed), counting({5, 2}));
  CHECK(elements_of(offsets(listed)) == Numbers{0, 2, 2, 5});
  CHECK(elements_of(component_sizes(listed)) == Numbers{2, 2, 0, 2, 3, 2});
  const Tensor padded = listed.to_padded_tensor(-1);
  CHECK(elements_of(padded) == Numbers{0, 1, 2, 3, -1, -1, -1, -1, -1, -1, -1, -1, 4, 5, 6, 7, 8, 9});
  const Tensor lengths = tensor({2, 0, 3});
  for (const Tensor& other :
       {nested_tensor_from_padded(padded, lengths), nested_tensor_from_jagged(counting({5, 2}), tensor({0, 2, 2, 5})),
        nested_tensor_from_jagged(padded.flatten(0, 1), tensor({0, 3, 6, 9}), lengths),
        nested_tensor_from_padded(padded.transpose(1, 2), lengths, 2).transpose(1, 2),
        nested_tensor_from_jagged(counting({5, 2}).t().contiguous(), tensor({0, 2, 2, 5}), {}, 2).transpose(1, 2)}) {
    CHECK(other.equal(listed));
    CHECK_CLOSE(values(other + listed), counting({5, 2}) * 2);
  }
}

TEST_CASE("equal lengths are still ragged, in the dimension that is named", "[nested]") {
  const std::vector<Tensor> equal = ones({2, 3, 4}).unbind();
  CHECK(nested_tensor(equal).sizes().vec() == Sizes{2, -1, 4});
  CHECK(nested_tensor(equal, 2).sizes().vec() == Sizes{2, 3, -1});
  CHECK_FALSE(nested_tensor(equal, 2).sum(2).is_nested());
  CHECK(nested_tensor(equal, 2).sum(1).is_nested());
  CHECK(nested_tensor(equal).equal(nested_tensor(equal, 2)));
}

TEST_CASE("what cannot be a nested tensor is refused as it is built", "[nested]") {
  const Tensor rows = counting({5, 2});
  CHECK_REFUSED(nested_tensor({}), "nested_tensor: expected at least one component");
  CHECK_REFUSED(nested_tensor({rows, rows[0]}), "component 1 is f32[2], but the first is f32[5, 2]");
  CHECK_REFUSED(nested_tensor({sample()}), "must be a dense tensor");
  CHECK_REFUSED(nested_tensor({rows}, 0), "dimension 0 is the batch");
  CHECK_REFUSED(nested_tensor_from_jagged(rows, tensor({0, 3, 2})), "number 2 is 2, after 3");
  CHECK_REFUSED(nested_tensor_from_jagged(rows, tensor({0, 6})), "at most 5");
  CHECK_REFUSED(nested_tensor_from_jagged(rows, tensor({-1, 2})), "they go from -1 to 2");
  CHECK_REFUSED(nested_tensor_from_jagged(rows, tensor({0.0, 2.0})), "'offsets' must be a vector of integers");
  CHECK_REFUSED(nested_tensor_from_jagged(rows, tensor({0, 2, 5}), tensor({3, 1})),
                "length 0 is 3, but its offsets leave room for 0 to 2");
  CHECK_REFUSED(nested_tensor_from_jagged(rows[0].expand({5, 2}), tensor({0, 5})), "share memory");
  CHECK_REFUSED(nested_tensor_from_padded(rows, tensor({1, 1, 3, 1, 1})), "length 2 is 3");
}

TEST_CASE("what a nested tensor cannot do is a clear error", "[nested]") {
  const Tensor x = sample();
  CHECK_REFUSED(x.size(1), "dimension 1 of nested f32[3, -1, 2] is ragged");
  CHECK_REFUSED(x.data_ptr(), "the tensor is nested");
  CHECK_REFUSED(x.transpose(0, 1), "dimension 0 is the batch");
  CHECK_REFUSED(x.sum(0), "together with its one ragged dimension");
  CHECK_REFUSED(x + nested_tensor(counting({5, 2}).split({2, 3, 0})), "in component 1, ");
  CHECK_REFUSED(x.repeat({1, 1, 2}), "repeat: there is no kernel for NestedTensorCPU");
  CHECK_REFUSED(zeros({2}).add_(x), "cannot be written to the dense");
  CHECK_CONTAINS(to_string(x), "nested_tensor([\ntensor([[0., 1.],");
}

TEST_CASE("a jagged view shares memory and gradients with its values, holes aside", "[nested]") {
  const Tensor leaf = counting({6, 3}).requires_grad_();
  const Tensor rows = leaf * 1;
  const Tensor x = nested_tensor_from_jagged(rows.slice(1, 1), tensor({1, 3, 6}), tensor({1, 2}));
  CHECK(base_of(x).is_same(rows));
  x.mul_(2);
  CHECK(elements_of(rows.select(1, 2)) == Numbers{2, 10, 8, 22, 28, 17});
  x.sum().backward();
  CHECK(elements_of(leaf.grad().sum(1)) == Numbers{0, 4, 0, 4, 4, 0});

  const Tensor packed = sample();
  CHECK(base_of(values(packed)).is_same(packed));
  CHECK(base_of(packed.transpose(1, 2)[0][1]).is_same(packed));
  CHECK_FALSE(_unsafe_view(packed.transpose(1, 2), {3, 2, 1, -1}).is_view());
}

TEST_CASE("views of one ragged dimension never visit the components", "[nested]") {
  const Tensor x = nested_tensor(counting({9, 4, 2}).split({2, 3, 4}));
  const Tensor inner = x.transpose(1, 3).contiguous();
  for (const Tensor& view :
       {x.transpose(1, 2).view({3, 2, 2, -1, 2}), x.flatten(1).narrow(0, 1, 2), x.select(2, 1).unsqueeze(1),
        inner.reshape({3, 8, -1}).slice(1, 2, 7, 2), inner.view({3, -1})}) {
    CHECK(nested::components_of(view).probe() != nullptr);
  }
}

TEST_CASE("a nested leaf gets a nested gradient, through hooks and functions of users", "[nested]") {
  struct Cube {
    struct Saved {
      Tensor x;
    };
    static std::pair<Tensor, Saved> forward(const Tensor& x) { return {x * x * x, {x}}; }
    static Tensor backward(const Saved& saved, const Tensor& grad) { return 3 * saved.x * saved.x * grad; }
  };
  const Tensor leaf = sample(kDouble).requires_grad_();
  CHECK(leaf.is_leaf());
  CHECK_REFUSED(leaf[0].zero_(), "a view of a leaf");
  for (int i = 0; i < 2; ++i) {
    const Tensor turned = leaf.transpose(1, 2);
    turned.register_hook([](const Tensor& grad) { return grad * tensor({1, 10}).view({2, 1}); });
    autograd::apply<Cube>(turned).sum().backward();
  }
  CHECK_CLOSE(leaf.grad(), leaf * leaf * 6 * tensor({1, 10}));
  CHECK(error_of([&] {
          autograd::gradgradcheck([](TensorList x) { return std::vector{autograd::apply<Cube>(x[0])}; }, leaf);
        }) == "no error");
  CHECK_REFUSED((leaf * 2).backward(sample(kDouble).transpose(1, 2)), "but its gradient has {[2, 2], [2, 0], [2, 3]}");
}

TEST_CASE("an operator can have a kernel and a derivative for nested tensors alone", "[nested]") {
  Registration all = define_operator("test::scale(Tensor x, Tensor by) -> Tensor", "NestedTensorCPU",
                                     [](const Tensor& x, const Tensor& by) { return x * by; });
  const auto of_x = [](const autograd::FormulaInputs& inputs, Results results) {
    results[0] = inputs.gradients[0] * inputs.argument<Tensor>(1);
  };
  const auto of_by = [](const autograd::FormulaInputs& inputs, Results results) {
    results[0] = inputs.gradients[0] * inputs.argument<Tensor>(0);
  };
  all += register_kernel("test::scale", "AutogradNestedTensor",
                         autograd::recording_kernel({0, {{1, 2, 0, 0, 1, 1, of_x}, {2, 1, 0, 0, 1, 1, of_by}}}));
  const auto scale = [](TensorList x) {
    return std::vector{Operator::find("test::scale")({x[0], x[1]})[0].to<Tensor>()};
  };
  for (const Tensor& by : {randn({2}, kDouble), randn({3, 1, 1}, kDouble), sample(kDouble).sum(2, true)}) {
    const std::vector inputs{sample(kDouble).requires_grad_(), by.requires_grad_()};
    CHECK(error_of([&] { autograd::gradcheck(scale, inputs); }) == "no error");
    CHECK(error_of([&] { autograd::gradgradcheck(functionalize(scale), inputs); }) == "no error");
  }
}

TEST_CASE("view replay and to_meta cover nested views of dense tensors, and dense views of nested ones", "[nested]") {
  const Tensor rows = counting({5, 2});
  const Tensor jagged = nested_tensor_from_jagged(rows, tensor({0, 2, 2, 5})).transpose(1, 2);
  const Tensor other_rows = rows * 10;
  const Tensor replayed = view_function(jagged)(other_rows);
  CHECK_CLOSE(replayed, jagged * 10);
  CHECK(base_of(replayed).is_same(other_rows));
  CHECK_CLOSE(reverse_view_function(jagged)(replayed), other_rows);

  const Tensor base = sample().requires_grad_();
  const Tensor column = base.transpose(1, 2)[2][1];
  const Tensor other = base * 10;
  CHECK(elements_of(view_function(column)(other)) == Numbers{50, 70, 90});
  CHECK(base_of(view_function(column)(other)).is_same(other));
  CHECK_REFUSED(view_function(column)(rows), "expected a nested tensor");

  const std::vector<Tensor> meta = to_meta({column, base, jagged, rows});
  CHECK(base_of(meta[0]).is_same(meta[1]));
  CHECK(base_of(meta[2]).is_same(meta[3]));
  CHECK((meta[1].is_meta() && meta[1].is_leaf() && meta[2].sizes() == jagged.sizes()));
  meta[0].sum().backward();
  CHECK_CLOSE(meta[1].grad(), base);
}

TEST_CASE("functionalized writes pass between a nested tensor and its dense relatives", "[nested]") {
  const auto program = [](const Tensor& rows) {
    const Tensor x = nested_tensor_from_jagged(rows, tensor({0, 2, 5}), tensor({1, 3}));
    x.transpose(1, 2).add_(tensor({10.0, 20.0}).view({2, 1}).to(rows.device()));
    x[1][0].zero_();
    rows.mul_(2);
    return x.softmax(1).sum(1) + x.amax(1) + rows[1];
  };
  const Tensor eager = counting({5, 2});
  const Tensor expected = program(eager);
  for (const Remove remove : {Remove::Mutations, Remove::MutationsAndViews}) {
    const Tensor rows = counting({5, 2});
    CHECK_CLOSE(functionalize(program, remove)(rows), expected);
    CHECK_CLOSE(rows, eager);
  }
  CHECK_CLOSE(program(counting({5, 2}).to(kLazy)), expected);
}

TEST_CASE("the manual's table of what nested tensors support is the present one", "[nested]") {
  std::ifstream file(SHUNT_SOURCE_FOLDER "/docs/nested.md");
  const std::string page(std::istreambuf_iterator<char>(file), {});
  const auto [status, table] = Scratch().run("\"$BUILD/shunt\" ops --nested");
  INFO("it should be\n" << table);
  CHECK((status == 0 && page.find(table) != std::string::npos));
}

}  // namespace shunt
