// Memory that is not shunt's.
#include <dlpack/dlpack.h>

#include "property.h"

namespace shunt {

TEST_CASE("a caller's memory is used where it lies, and given back once", "[ops]") {
  std::array<float, 6> data{0, 1, 2, 3, 4, 5};
  int deleted = 0;
  const Deleter count = [&](void* address) { deleted += address == data.data() ? 1 : 0; };
  Tensor row = from_blob(data.data(), {2, 3}, {1, 2}, count)[1];
  row.mul_(10);
  CHECK((data[3] == 30 && deleted == 0));
  row = {};
  CHECK(deleted == 1);
  CHECK_REFUSED(from_blob(data.data(), {2}, {-1}, count), "negative");
  CHECK_REFUSED(from_blob(reinterpret_cast<char*>(data.data()) + 1, {1}, count), "no multiple of 4");
  CHECK(deleted == 1);
}

TEST_CASE("DLPack shares memory both ways, and keeps it alive", "[ops]") {
  check_property(60, [] {
    const auto dtype = static_cast<ScalarType>(draw(0, kScalarTypes - 1));
    Tensor given = draw_layout(randint(0, 100, draw_sizes(3, 4, 0)).to(dtype));
    const Tensor copy = given.clone();
    const void* address = given.data_ptr();
    const Tensor back = from_dlpack(to_dlpack(std::exchange(given, {})));
    require(back.data_ptr() == address, "it was copied");
    require_close(back, copy);
  });
  std::array<int16_t, 3> data{7, 8, 9};
  int64_t size = 2;
  DLManagedTensor foreign{{data.data(), {kDLCPU, 0}, 1, {kDLInt, 16, 1}, &size, nullptr, 2}};
  CHECK_CLOSE(from_dlpack(&foreign), tensor({8, 9}).to(kShort));
  foreign.dl_tensor.dtype.code = kDLUInt;
  CHECK_REFUSED(from_dlpack(&foreign), "no dtype has the code 1 with 16 bits");
}

}  // namespace shunt
