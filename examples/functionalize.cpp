// A function that writes through a view: eagerly, in its two functional forms, and on Lazy.
#include <exception>
#include <iostream>

#include <shunt/dispatcher/registration.h>
#include <shunt/shunt.h>

namespace {

using shunt::Tensor;

Tensor double_second_column(const Tensor& matrix) {
  matrix.t()[1].mul_(2);
  return matrix.sum({1});
}

// Prints what would reach a backend.
void show_call(shunt::Call call, shunt::Arguments arguments, shunt::Results results) {
  std::cout << "  " << call.op().name() << '(' << shunt::join(arguments) << ")\n";
  const shunt::ExcludeGuard outermost_calls_only(call.kernel().key.layer);
  call.redispatch(arguments, results);
}

}  // namespace

int main() try {
  const shunt::UserLayer backend_view("Show", shunt::LayerPlace::BeneathFunctionalize);
  const shunt::Registration shower = shunt::register_fallback(backend_view, show_call);
  const auto make_matrix = [] { return shunt::arange(4.0).view({2, 2}).clone(); };

  const auto run = [&](const char* title, const auto& function) {
    const Tensor matrix = make_matrix();
    std::cout << title << ":\n";
    const Tensor sums = [&] {
      const shunt::IncludeGuard show(backend_view);
      return function(matrix);
    }();
    std::cout << "  gives " << sums << ", and leaves " << matrix.flatten() << "\n\n";
  };
  run("Eagerly", double_second_column);
  run("Without mutation", shunt::functionalize(double_second_column));
  run("Without mutation or views", shunt::functionalize(double_second_column, shunt::Remove::MutationsAndViews));

  const Tensor sums = double_second_column(make_matrix().to(shunt::kLazy));
  std::cout << "On Lazy, nothing has run yet but this graph is waiting:\n" << shunt::lazy::pending_graph(sums);
  std::cout << "Reading the result runs it: " << sums << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
