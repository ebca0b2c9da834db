#include <atomic>
#include <cerrno>
#include <fstream>
#include <system_error>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <shunt/dispatcher/base/error.h>
#include <shunt/graph/files.h>

namespace shunt {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_errno() { throw std::system_error(errno, std::generic_category()); }

void write_directly(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  std::ofstream file(path, std::ios::binary);
  if (file) write(file);
  file.close();
  if (!file) throw_errno();
}

// Else a power cut could leave the new name on a file without its contents.
void flush_to_disk(const fs::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const bool flushed = file >= 0 && fsync(file) == 0;
  if (file >= 0) close(file);
  if (!flushed) throw_errno();
}

}  // namespace

void write_file(const fs::path& path, const std::function<void(std::ostream&)>& write) try {
  if (fs::exists(path) && !fs::is_regular_file(path)) return write_directly(path, write);
  static std::atomic<int> files = 0;
  const fs::path target = fs::weakly_canonical(path);
  const fs::path partial = target.parent_path() / format(".shunt-{}-{}.partial", getpid(), ++files);
  try {
    write_directly(partial, write);
    flush_to_disk(partial);
    if (fs::exists(target)) fs::permissions(partial, fs::status(target).permissions());
    fs::rename(partial, target);
  } catch (...) {
    std::error_code ignored;
    fs::remove(partial, ignored);
    throw;
  }
} catch (const std::system_error& error) {
  fail("cannot write the file '{}': {}", path.string(), error.code().message());
}

void write_file(const fs::path& path, std::string_view text) {
  write_file(path, [&](std::ostream& file) { file << text; });
}

MappedFile::MappedFile(const fs::path& path) try {
  const std::size_t size = fs::file_size(path);
  if (size == 0) return;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) throw_errno();
  void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file, 0);
  close(file);
  if (data == MAP_FAILED) throw_errno();
  bytes_ = {static_cast<std::byte*>(data), size};
} catch (const std::system_error& error) {
  fail("cannot read the file '{}': {}", path.string(), error.code().message());
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

}  // namespace shunt
