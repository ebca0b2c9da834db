// Fashion-MNIST (Xiao, Rasul and Vollgraf, Zalando Research): 28 x 28 pictures of clothes in ten classes.
#pragma once

#include <filesystem>
#include <string>

#include <shunt/ops/core/tensor.h>

struct Pictures {
  shunt::Tensor pixels;  // float32 [count, 784], centred and scaled.
  shunt::Tensor labels;  // int64 [count]
};

inline constexpr const char* kDebianDataFolder = "/usr/share/datasets/fashion-mnist";

// `part` is "train" or "t10k". The folder has the data set's four IDX files, gzipped or not.
Pictures load_pictures(const std::filesystem::path& folder, const std::string& part);
