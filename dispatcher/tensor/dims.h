// A vector of sizes, strides or dimension numbers that keeps the usual few inline.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include <shunt/dispatcher/base/array_ref.h>
#include <shunt/dispatcher/base/block_pool.h>

namespace shunt {

// Only the first size() inline elements are ever read.
class Dims {
 public:
  Dims() {}  // `Dims{}` must not pay for zeroing.
  Dims(IntArrayRef values) { assign(values); }
  Dims(std::initializer_list<int64_t> values) { assign(values); }
  Dims(const Dims& other) { assign(other); }
  ~Dims() { free(); }
  Dims& operator=(const Dims& other) {
    if (this != &other) assign(other);
    return *this;
  }

  static Dims filled(std::size_t count, int64_t value) {
    Dims dims;
    dims.resize(count);
    for (int64_t& element : dims) element = value;
    return dims;
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t* data() { return data_; }
  const int64_t* data() const { return data_; }
  int64_t* begin() { return data_; }
  int64_t* end() { return data_ + size_; }
  const int64_t* begin() const { return data_; }
  const int64_t* end() const { return data_ + size_; }
  int64_t& operator[](std::size_t index) { return data_[index]; }
  int64_t operator[](std::size_t index) const { return data_[index]; }
  int64_t& back() { return data_[size_ - 1]; }
  int64_t back() const { return data_[size_ - 1]; }
  // A template, so that comparing with an IntArrayRef does not convert it.
  template <std::same_as<Dims> Same>
  friend bool operator==(const Same& left, const Same& right) {
    return IntArrayRef(left) == IntArrayRef(right);
  }

  // New elements hold nothing until they are written.
  void resize(std::size_t count) {
    if (count > capacity_) [[unlikely]] {
      grow(count);
    }
    size_ = static_cast<std::uint32_t>(count);
  }
  void push_back(int64_t value) {
    resize(size_ + 1);
    back() = value;
  }
  void insert(std::size_t index, int64_t value) {
    push_back(value);
    for (std::size_t i = size_ - 1; i > index; --i) data_[i] = opaque(data_[i - 1]);
    data_[index] = value;
  }
  void erase(std::size_t index) {
    for (std::size_t i = index + 1; i < size_; ++i) data_[i - 1] = opaque(data_[i]);
    --size_;
  }

 private:
  static constexpr std::size_t kInline = 6;

  // Keeps a loop over two or three elements from becoming a call to memmove, which costs several times more.
  static int64_t opaque(int64_t value) {
    asm("" : "+r"(value));
    return value;
  }
  void assign(IntArrayRef values) {
    resize(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) data_[i] = opaque(values[i]);
  }
  void free() {
    if (capacity_ > kInline) [[unlikely]] {
      free_outline();
    }
  }
  void grow(std::size_t count);
  void free_outline() noexcept;

  std::array<int64_t, kInline> inline_;
  int64_t* data_ = inline_.data();
  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = kInline;
};

}  // namespace shunt
