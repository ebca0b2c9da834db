#include <shunt/dispatcher/tensor/scalar_type.h>

namespace shunt {
namespace {

struct Names {
  std::string_view full;
  std::string_view brief;
};

constexpr std::array<Names, kScalarTypes> kNames{{
    {"bool", "bool"},
    {"uint8", "u8"},
    {"int8", "i8"},
    {"int16", "i16"},
    {"int32", "i32"},
    {"int64", "i64"},
    {"float16", "f16"},
    {"bfloat16", "bf16"},
    {"float32", "f32"},
    {"float64", "f64"},
}};

}  // namespace

std::string to_string(ScalarType type) { return std::string(kNames.at(static_cast<std::size_t>(type)).full); }

std::string_view short_name(ScalarType type) { return kNames.at(static_cast<std::size_t>(type)).brief; }

std::optional<ScalarType> parse_scalar_type(std::string_view name) {
  for (std::size_t i = 0; i < kScalarTypes; ++i) {
    if (name == kNames[i].full || name == kNames[i].brief) return static_cast<ScalarType>(i);
  }
  return std::nullopt;
}

}  // namespace shunt
