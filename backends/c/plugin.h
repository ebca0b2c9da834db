/* The stable interface for plug-ins in C. A plug-in includes only this, links to nothing of shunt's, and defines
 *
 *   const ShuntPlugin shunt_c_plugin = {SHUNT_C_VERSION, start};
 *
 * Within a version, nothing here changes its place or its meaning. Every `const char*` result is NULL for success, or
 * else a message, which shunt copies at once. */
#ifndef SHUNT_C_PLUGIN_H
#define SHUNT_C_PLUGIN_H

/* NOLINTBEGIN: this is C. */
#include <stddef.h>
#include <stdint.h>

#define SHUNT_C_VERSION 1

enum {
  SHUNT_BOOL,
  SHUNT_UINT8,
  SHUNT_INT8,
  SHUNT_INT16,
  SHUNT_INT32,
  SHUNT_INT64,
  SHUNT_FLOAT16,
  SHUNT_BFLOAT16,
  SHUNT_FLOAT32,
  SHUNT_FLOAT64
};

/* Element i lies `offset` + the sum of i[d] * strides[d] elements into the block. */
typedef struct ShuntTensor {
  void* block; /* What the backend's `allocate` gave or, with `on_host`, an address. */
  int64_t offset;
  const int64_t* sizes;
  const int64_t* strides;
  int32_t rank;
  int32_t dtype;
  int32_t device_index;
  int32_t on_host;
} ShuntTensor;

/* Bools are integers, and so are dtypes, memory formats (contiguous is 0) and devices (their index). */
enum { SHUNT_NONE, SHUNT_TENSOR, SHUNT_INTEGER, SHUNT_REAL, SHUNT_STRING, SHUNT_LIST };

typedef struct ShuntValue {
  int32_t kind;
  uint32_t length; /* Of a list or a string. */
  union {
    const ShuntTensor* tensor;
    int64_t integer;
    double real;
    const char* string; /* It does not end in a 0. */
    const struct ShuntValue* items;
  } as;
} ShuntValue;

/* One call, whose values last until the kernel returns. */
typedef struct ShuntCall {
  void* state; /* As it was registered. */
  const ShuntValue* arguments;
  size_t argument_count;
  /* With a shape rule these are tensors, checked and allocated, for the kernel to fill. Otherwise it sets each to a
   * number, to a tensor from `allocate`, or for `Tensor(a!)` to that argument. */
  ShuntValue* results;
  size_t result_count;
  /* Contiguous, on the call's device. NULL if that fails, and then the call will. */
  const ShuntTensor* (*allocate)(struct ShuntCall* call, int32_t dtype, int32_t rank, const int64_t* sizes);
} ShuntCall;

typedef const char* (*ShuntKernel)(ShuntCall* call);

/* Threads may call these at the same time. Copies come after all earlier work, and are done with the host's memory
 * when they return. What the backend has no kernel for runs on the CPU. */
typedef struct ShuntBackend {
  const char* name;
  void* state;
  void* (*allocate)(void* state, size_t bytes, int32_t device_index); /* NULL if there is no memory. */
  void (*free)(void* state, void* block, int32_t device_index);
  const char* (*copy_in)(void* state, void* block, size_t offset, const void* host, size_t bytes, int32_t device_index);
  const char* (*copy_out)(void* state, void* host, const void* block, size_t offset, size_t bytes,
                          int32_t device_index);
  const char* (*synchronize)(void* state, int32_t device_index); /* May be NULL. */
} ShuntBackend;

/* For use while `start` runs. shunt notes each mistake, and reports all of them when `start` returns. */
typedef struct ShuntHost {
  void (*register_backend)(struct ShuntHost* host, const ShuntBackend* backend);
  /* As in "mine::scale(Tensor x, float by) -> Tensor". */
  void (*define_operator)(struct ShuntHost* host, const char* schema);
  /* `backend` may also be "CPU". */
  void (*register_kernel)(struct ShuntHost* host, const char* operator_name, const char* backend, ShuntKernel kernel,
                          void* state);
} ShuntHost;

typedef struct ShuntPlugin {
  uint32_t version;
  const char* (*start)(ShuntHost* host);
} ShuntPlugin;
/* NOLINTEND */

#endif
