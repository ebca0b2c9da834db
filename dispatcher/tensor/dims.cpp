#include <algorithm>
#include <limits>

#include <shunt/dispatcher/base/error.h>
#include <shunt/dispatcher/tensor/dims.h>

namespace shunt {

void Dims::grow(std::size_t count) {
  const std::size_t capacity = 2 * count;
  if (capacity > std::numeric_limits<std::uint32_t>::max()) fail("a list of {} sizes is too long", count);
  auto* grown = pool::Allocator<int64_t>().allocate(capacity);
  std::copy_n(data_, size_, grown);
  free();
  data_ = grown;
  capacity_ = static_cast<std::uint32_t>(capacity);
}

void Dims::free_outline() noexcept { pool::Allocator<int64_t>().deallocate(data_, capacity_); }

}  // namespace shunt
