#include <algorithm>
#include <array>
#include <memory>

#include <nvrtc.h>

#include <shunt/backends/cuda/pointwise/compiler.h>
#include <shunt/dispatcher/base/error.h>

namespace shunt::cuda {
namespace {

struct Header {
  const char* name;
  const char* text;
};
constexpr auto kHeaders = std::to_array<Header>({
#include "embedded_headers.inc"
});

void check(nvrtcResult status) {
  if (status != NVRTC_SUCCESS) fail("NVRTC failed: {}", nvrtcGetErrorString(status));
}

std::string output_of(nvrtcProgram program, nvrtcResult (*size_of)(nvrtcProgram, std::size_t*),
                      nvrtcResult (*read)(nvrtcProgram, char*)) {
  std::size_t size = 0;
  check(size_of(program, &size));
  std::string bytes(size, '\0');
  check(read(program, bytes.data()));
  return bytes;
}

}  // namespace

std::string compile(const std::string& source, int architecture) {
  std::array<const char*, kHeaders.size()> names{};
  std::array<const char*, kHeaders.size()> texts{};
  std::ranges::transform(kHeaders, names.begin(), &Header::name);
  std::ranges::transform(kHeaders, texts.begin(), &Header::text);
  nvrtcProgram program = nullptr;
  check(nvrtcCreateProgram(&program, source.c_str(), "chain.cu", texts.size(), texts.data(), names.data()));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program, nvrtcDestroyProgram);
  const std::string target = format("--gpu-architecture=sm_{}", architecture);
  const std::array options{target.c_str(), "--std=c++20", "--minimal", "--disable-warnings", "--no-source-include"};
  const nvrtcResult status = nvrtcCompileProgram(program, options.size(), options.data());
  if (status == NVRTC_ERROR_COMPILATION || status == NVRTC_ERROR_INVALID_OPTION) {
    unsupported("the arithmetic does not compile for these dtypes on cuda:\n{}",
                output_of(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str());
  }
  check(status);
  return output_of(program, nvrtcGetCUBINSize, nvrtcGetCUBIN);
}

}  // namespace shunt::cuda
