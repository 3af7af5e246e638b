#include "collector/journal.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace assay::collector {
namespace {

using chunk::NoteKind;

constexpr std::size_t kMostWaitingBytes = 1 << 20;
constexpr std::size_t kLongestText = 1 << 20;

thread_local std::uint32_t cached_thread_id = 0;

void add_note(std::string& notes, const Journal::Entry& entry) {
  const std::string_view text = entry.text.substr(0, kLongestText);
  const std::string_view detail = entry.detail.substr(0, kLongestText);
  // Reserved first, so that a failure leaves no half note.
  notes.reserve(notes.size() + sizeof(chunk::Note) + text.size() + detail.size());
  notes += bytes_of(chunk::Note{entry.kind, thread_id(), chunk::now(), entry.a, entry.b,
                                static_cast<std::uint32_t>(text.size()),
                                static_cast<std::uint32_t>(detail.size())});
  notes += text;
  notes += detail;
}

// open() and write() are cancellation points, which the call that we stand in for is not.
class NoCancellation {
 public:
  NoCancellation() { ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
  NoCancellation(const NoCancellation&) = delete;
  NoCancellation& operator=(const NoCancellation&) = delete;
  ~NoCancellation() { ::pthread_setcancelstate(before_, nullptr); }

 private:
  int before_ = 0;
};

// A signal handler that uses NVTX, or calls exit(), may interrupt the thread that holds our locks.
class Entered {
 public:
  Entered() : is_again_(std::exchange(is_inside, true)) {}
  Entered(const Entered&) = delete;
  Entered& operator=(const Entered&) = delete;
  ~Entered() { is_inside = is_again_; }

  [[nodiscard]] bool is_again() const { return is_again_; }

 private:
  static inline thread_local bool is_inside = false;
  bool is_again_;
};

}  // namespace

void add_chunk(std::string& chunks, chunk::Type type, std::string_view records) {
  if (records.empty()) return;
  chunks +=
      bytes_of(chunk::Header{.type = type, .bytes = static_cast<std::uint32_t>(records.size())});
  chunks += records;
}

std::uint32_t thread_id() {
  if (cached_thread_id == 0) cached_thread_id = static_cast<std::uint32_t>(::syscall(SYS_gettid));
  return cached_thread_id;
}

void forget_thread_id() { cached_thread_id = 0; }

std::uint64_t Journal::note(const Entry& entry) {
  const Entered entered;
  if (entered.is_again()) {
    report(EINTR);
    return 0;
  }
  std::unique_lock lock(notes_mutex_);
  if (note_count_++ == 0)
    add_note(notes_, {NoteKind::kProcess, ::getpid(), ::getppid(), program_invocation_short_name});
  add_note(notes_, entry);
  const std::uint64_t count = note_count_;
  const bool is_due = !is_buffering_ || notes_.size() > kMostWaitingBytes;
  lock.unlock();
  if (is_due) write_waiting({});
  return count;
}

void Journal::begin_buffering() {
  note({NoteKind::kBuffering});
  is_buffering_ = true;
}

void Journal::finish() {
  is_buffering_ = false;
  note({NoteKind::kFinished});
}

void Journal::flush(std::string_view chunks) {
  if (const Entered entered; entered.is_again()) {
    report(EINTR);
  } else {
    write_waiting(chunks);
  }
}

void Journal::write_waiting(std::string_view chunks) {
  const std::scoped_lock file_lock(file_mutex_);
  std::string waiting;
  {
    const std::scoped_lock lock(notes_mutex_);
    add_chunk(waiting, chunk::Type::kNotes, notes_);
    notes_.clear();
  }
  write(waiting);
  write(chunks);
}

// After one failure nothing more is written, so the file never has a hole.
void Journal::write(std::string_view bytes) {
  if (bytes.empty() || has_failed_) return;
  const NoCancellation guard;
  const std::int32_t error = try_write(bytes);
  if (error == 0) return;
  has_failed_ = true;
  report(error);
}

// The mapping needs no descriptor and no rights, but on a full disk touching it could raise SIGBUS.
void Journal::report(std::int32_t error) const {
  if (write_error_ != nullptr && error != ENOSPC && error != EDQUOT) {
    *write_error_ = error;
    return;
  }
  const int file = ::open((folder_ + "/" + chunk::kWriteErrorFile).c_str(), O_WRONLY | O_CLOEXEC);
  if (file < 0) return;
  [[maybe_unused]] const ssize_t ignored = ::write(file, &error, sizeof error);
  ::close(file);
}

// The file is opened for each write: programs close and reuse descriptors that are not theirs.
int Journal::try_write(std::string_view bytes) {
  // Past this limit, write() would kill the program with SIGXFSZ.
  if (rlimit limit = {};
      ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes_written_ + bytes.size() > limit.rlim_cur)
    return EFBIG;
  const int file =
      path_.empty() ? create_file() : ::open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file < 0) return errno;
  int error = 0;
  while (!bytes.empty() && error == 0) {
    const ssize_t written = ::write(file, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
      bytes_written_ += written;
    } else if (errno != EINTR) {
      error = errno;
    }
  }
  if (::close(file) != 0 && error == 0 && errno != EINTR) error = errno;
  return error;
}

// A pid comes again after exec().
int Journal::create_file() {
  for (int attempt = 0;; ++attempt) {
    path_ = folder_ + "/" + std::to_string(::getpid()) + "-" + std::to_string(attempt) +
            chunk::kExtension;
    const int file = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file >= 0 || errno != EEXIST) return file;
  }
}

}  // namespace assay::collector
