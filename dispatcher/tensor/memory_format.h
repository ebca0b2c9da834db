// ATen's names for how a result is to be laid out.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace shunt {

enum class MemoryFormat : std::uint8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };

inline constexpr std::array<std::string_view, 4> kMemoryFormatNames{"contiguous_format", "preserve_format",
                                                                    "channels_last", "channels_last_3d"};

inline std::string to_string(MemoryFormat format) {
  return std::string(kMemoryFormatNames.at(static_cast<std::size_t>(format)));
}

constexpr std::optional<MemoryFormat> parse_memory_format(std::string_view name) {
  for (std::size_t i = 0; i < kMemoryFormatNames.size(); ++i) {
    if (name == kMemoryFormatNames[i]) return static_cast<MemoryFormat>(i);
  }
  return std::nullopt;
}

// Every tensor is strided; the type exists because ATen's signatures name it.
enum class Layout : std::uint8_t { Strided };
inline constexpr Layout kStrided = Layout::Strided;

}  // namespace shunt
