/* A backend in plain C, with a kernel for `neg` and an operator of its own.
 *
 *   cc -shared -fPIC $(pkg-config --cflags-only-I shunt) plain.c -o libplain.so
 *   shunt --plugin libplain.so check --backend plain
 */
#include <stdlib.h>
#include <string.h>

#include <shunt/backends/c/plugin.h>

static void* allocate(void* state, size_t bytes, int32_t device) {
  (void)state, (void)device;
  return malloc(bytes);
}

static void release(void* state, void* block, int32_t device) {
  (void)state, (void)device;
  free(block);
}

static const char* copy_in(void* state, void* block, size_t offset, const void* host, size_t bytes, int32_t device) {
  (void)state, (void)device;
  memcpy((char*)block + offset, host, bytes);
  return NULL;
}

static const char* copy_out(void* state, void* host, const void* block, size_t offset, size_t bytes, int32_t device) {
  (void)state, (void)device;
  memcpy(host, (const char*)block + offset, bytes);
  return NULL;
}

static int64_t count_of(const ShuntTensor* tensor) {
  int64_t count = 1;
  for (int32_t d = 0; d < tensor->rank; ++d) count *= tensor->sizes[d];
  return count;
}

/* Of element `index`, counted in row-major order. */
static char* address_of(const ShuntTensor* tensor, int64_t index, size_t size) {
  int64_t place = tensor->offset;
  for (int32_t d = tensor->rank - 1; d >= 0; --d) {
    place += index % tensor->sizes[d] * tensor->strides[d];
    index /= tensor->sizes[d];
  }
  return (char*)tensor->block + (place * size);
}

/* `neg` has a shape rule, so its result is there to be filled. This serves `neg_` and `neg.out` too. */
static const char* negate(ShuntCall* call) {
  static const size_t sizes[] = {1, 1, 1, 2, 4, 8, 2, 2, 4, 8};
  const ShuntTensor* self = call->arguments[0].as.tensor;
  const size_t size = sizes[self->dtype];
  for (int64_t i = 0; i < count_of(self); ++i) {
    uint64_t bits = 0; /* Little-endian. */
    memcpy(&bits, address_of(self, i, size), size);
    bits = self->dtype >= SHUNT_FLOAT16 ? bits ^ ((uint64_t)1 << ((8 * size) - 1)) : -bits;
    memcpy(address_of(call->results[0].as.tensor, i, size), &bits, size);
  }
  return NULL;
}

/* This one has none, and makes its result. */
static const char* sizes_of(ShuntCall* call) {
  const ShuntTensor* self = call->arguments[0].as.tensor;
  const int64_t rank = self->rank;
  const ShuntTensor* result = call->allocate(call, SHUNT_INT64, 1, &rank);
  if (result == NULL) return "no memory";
  if (rank > 0) memcpy(result->block, self->sizes, rank * sizeof(int64_t));
  call->results[0] = (ShuntValue){SHUNT_TENSOR, 0, {.tensor = result}};
  return NULL;
}

static const char* start(ShuntHost* host) {
  const ShuntBackend backend = {"Plain", NULL, allocate, release, copy_in, copy_out, NULL};
  host->register_backend(host, &backend);
  host->register_kernel(host, "neg", "Plain", negate, NULL);
  host->define_operator(host, "plain::sizes_of(Tensor self) -> Tensor");
  host->register_kernel(host, "plain::sizes_of", "Plain", sizes_of, NULL);
  host->register_kernel(host, "plain::sizes_of", "CPU", sizes_of, NULL);
  return NULL;
}

const ShuntPlugin shunt_c_plugin = {SHUNT_C_VERSION, start};
