// A traced reshape serves any strides, until something writes through it.
#include <exception>
#include <iostream>

#include <shunt/shunt.h>

using shunt::Tensor;

int main() try {
  const Tensor rows = shunt::arange(6.0).view({2, 3});
  const Tensor columns = shunt::arange(6.0).view({3, 2}).t();

  const auto squares = shunt::compile([](const Tensor& x) { return x.reshape({6}).square(); });
  std::cout << shunt::to_string(squares.capture(rows).forward);
  std::cout << "Contiguous: " << squares(rows) << "\nTransposed: " << squares(columns) << '\n';
  std::cout << "Traces: " << squares.traces() << "\n\n";

  // Eagerly this changes a contiguous `x`, whose reshape is a view, and leaves a transposed one as it is.
  const auto clear = shunt::compile([](const Tensor& x) { x.reshape({6}).zero_(); });
  clear(rows);
  std::cout << "It traced again, because " << clear.last_miss() << ":\n"
            << shunt::to_string(clear.capture(rows).forward);
  clear(columns);
  std::cout << "And again, because " << clear.last_miss() << '\n';
  std::cout << "Contiguous: " << rows.flatten() << "\nTransposed: " << columns.flatten() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
