#include "dataplane/base/os.h"

#include <absl/strings/str_cat.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <random>
#include <system_error>

#include "build_config.h"

namespace weft {
namespace {

// The directory of the program or library that holds this code.
std::filesystem::path LoadedFrom() {
  Dl_info symbol{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&LoadedFrom), &symbol, reinterpret_cast<void**>(&object),
          RTLD_DL_LINKMAP);
  const bool is_library = object != nullptr && object->l_name[0] != '\0';
  std::error_code ignored;
  return std::filesystem::canonical(is_library ? object->l_name : "/proc/self/exe", ignored)
      .parent_path();
}

// Resolved at load time: a library's name can be relative, and the program may change directory.
const std::filesystem::path kLoadedFrom = LoadedFrom();

}  // namespace

absl::Status SystemError(const std::string& what) {
  return absl::InternalError(absl::StrCat(what, ": ", std::generic_category().message(errno)));
}

FileDescriptor::~FileDescriptor() {
  if (fd_ >= 0) close(fd_);
}

absl::StatusOr<FileDescriptor> MakeMemoryFile(const char* name, size_t bytes) {
  FileDescriptor file(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file || ftruncate(file.get(), static_cast<off_t>(bytes)) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0) {
    return SystemError("cannot make shared memory");
  }
  return file;
}

absl::StatusOr<Mapping> Mapping::Private(size_t bytes) {
  return Map(bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
}

absl::StatusOr<Mapping> Mapping::Shared(const FileDescriptor& file, size_t bytes) {
  return Map(bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get());
}

absl::StatusOr<Mapping> Mapping::ReadOnly(const FileDescriptor& file) {
  return Map(lseek(file.get(), 0, SEEK_END), PROT_READ, MAP_SHARED, file.get());
}

absl::StatusOr<Mapping> Mapping::Map(size_t bytes, int protection, int flags, int fd) {
  void* data = mmap(nullptr, bytes, protection, flags, fd, 0);
  if (data == MAP_FAILED) return SystemError(absl::StrCat("cannot map ", bytes, " bytes"));
  Mapping mapping({static_cast<uint8_t*>(data), bytes});
  if (madvise(data, bytes, MADV_DONTDUMP) != 0 || madvise(data, bytes, MADV_DONTFORK) != 0) {
    return SystemError("cannot keep packet memory private");
  }
  return mapping;
}

Mapping::~Mapping() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

Event::Event() : fd_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!fd_) throw std::system_error(errno, std::generic_category(), "cannot make an eventfd");
}

void Event::Signal() const { eventfd_write(fd_.get(), 1); }

void Event::Clear() const {
  eventfd_t count = 0;
  eventfd_read(fd_.get(), &count);
}

FileDescriptor WatchProcess(int pid) {
  return FileDescriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
}

absl::Status CheckFitsMemory(double bytes, const std::string& what) {
  const double machine =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  if (bytes < 0.9 * machine) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(what, " need ", bytes / 0x1p30,
                                                 " GiB, and this machine has ", machine / 0x1p30));
}

uint64_t RandomSeed() {
  std::random_device device;
  return uint64_t{device()} << 32 | device();
}

absl::StatusOr<std::filesystem::path> FindProgram(const std::string& name) {
  for (const char* relative : {".", WEFT_BINDIR_TO_HELPERS, WEFT_LIBDIR_TO_HELPERS}) {
    std::filesystem::path path = (kLoadedFrom / relative / name).lexically_normal();
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  return absl::NotFoundError(
      absl::StrCat("cannot find ", name, " from ", kLoadedFrom.string(), "; reinstall Weft"));
}

}  // namespace weft
