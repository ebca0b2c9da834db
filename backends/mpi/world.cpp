#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <mutex>

#include <mpi.h>

#include <shunt/backends/mpi/distributed.h>
#include <shunt/backends/mpi/world.h>

namespace dist {
namespace {

void check(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  fail("MPI failed: {}", text.data());
}

void leave(int status, void* /*unused*/);

struct World {
  World() {
    int is_started = 0;
    check(MPI_Initialized(&is_started));
    int threads = MPI_THREAD_SINGLE;
    check(is_started != 0 ? MPI_Query_thread(&threads)
                          : MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threads));
    if (threads < MPI_THREAD_SERIALIZED) fail("MPI must be started with MPI_THREAD_SERIALIZED or more");
    if (is_started == 0) on_exit(leave, nullptr);
    check(MPI_Comm_dup(MPI_COMM_WORLD, &all));
    check(MPI_Comm_set_errhandler(all, MPI_ERRORS_RETURN));
    check(MPI_Comm_rank(all, &rank));
    check(MPI_Comm_size(all, &size));
  }

  void agree(std::string doing) const {
    constexpr int kLength = 256;
    doing.resize(kLength - 1);
    std::vector<std::array<char, kLength>> each(size);
    check(MPI_Allgather(doing.c_str(), kLength, MPI_CHAR, each.data(), kLength, MPI_CHAR, all));
    const auto other = std::ranges::find_if(each, [&](const auto& text) { return text != each[0]; });
    if (other != each.end())
      fail("the ranks disagree: rank 0 {}, and rank {} {}", each[0].data(), other - each.begin(), other->data());
  }

  // With the lock, once the sums are done.
  std::unique_lock<std::mutex> turn() {
    std::unique_lock lock(mutex);
    if (sums.valid()) sums.get();
    return lock;
  }

  MPI_Comm all = MPI_COMM_NULL;
  int rank = 0;
  int size = 1;
  std::mutex mutex;
  std::future<void> sums;
};

World& the_world() {
  static auto* const world = new World;  // Never destroyed: a failing rank must not wait for its sums.
  return *world;
}

// MPI_Finalize waits for all ranks. For one that leaves without it, mpirun ends the job.
void leave(int status, void* /*unused*/) try {
  if (status != 0) return;
  const auto turn = the_world().turn();
  the_world().agree("has ended");
  MPI_Finalize();
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  std::fflush(nullptr);
  std::_Exit(1);
}

int count_of(int64_t items) {
  if (items > INT_MAX) unsupported("MPI takes up to {} elements at once, but this has {}", INT_MAX, items);
  return static_cast<int>(items);
}

MPI_Datatype type_of(const Tensor& tensor) {
  switch (tensor.dtype()) {
    case kFloat: return MPI_FLOAT;
    case kDouble: return MPI_DOUBLE;
    case kLong: return MPI_INT64_T;
    case kInt: return MPI_INT32_T;
    case kChar: return MPI_INT8_T;
    default: return tensor.element_size() == 1 ? MPI_UINT8_T : MPI_INT16_T;
  }
}

void reduce_in_place(const Tensor& tensor, std::string_view reduce) {
  the_world().agree(format("calls all_reduce ({}) on {}", reduce, summary(tensor)));
  MPI_Op op = reduce == "sum" ? MPI_SUM : (reduce == "max" ? MPI_MAX : MPI_MIN);
  check(MPI_Allreduce(MPI_IN_PLACE, tensor.raw_data(), count_of(tensor.numel()), type_of(tensor), op, the_world().all));
}

}  // namespace

int rank() { return the_world().rank; }

int world_size() { return the_world().size; }

void world::all_reduce(const Tensor& tensor, std::string_view reduce) {
  const auto turn = the_world().turn();
  reduce_in_place(tensor, reduce);
}

void world::reduce_scatter(const Tensor& source, const Tensor& share) {
  const auto turn = the_world().turn();
  the_world().agree(format("calls reduce_scatter on {}", summary(source)));
  check(MPI_Reduce_scatter_block(source.raw_data(), share.raw_data(), count_of(share.numel()), type_of(source), MPI_SUM,
                                 the_world().all));
}

void world::all_gather(const Tensor& source, const Tensor& all) {
  const auto turn = the_world().turn();
  the_world().agree(format("calls all_gather on {}", summary(source)));
  const int count = count_of(source.numel());
  check(MPI_Allgather(source.raw_data(), count, type_of(source), all.raw_data(), count, type_of(source),
                      the_world().all));
}

void world::broadcast(const Tensor& tensor, int root) {
  const auto turn = the_world().turn();
  the_world().agree(format("calls broadcast from {} on {}", root, summary(tensor)));
  check(MPI_Bcast(tensor.raw_data(), count_of(tensor.numel()), type_of(tensor), root, the_world().all));
}

void world::start_sum(const Tensor& tensor) {
  World& world = the_world();
  const std::scoped_lock lock(world.mutex);
  world.sums = std::async(std::launch::async, [tensor, earlier = std::move(world.sums)]() mutable {
    if (earlier.valid()) earlier.get();
    reduce_in_place(tensor, "sum");
  });
}

void world::wait() { the_world().turn(); }

}  // namespace dist
