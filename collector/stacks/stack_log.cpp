#include "collector/stacks/stack_log.hpp"

#include <sys/resource.h>

#include <new>
#include <ranges>
#include <utility>

namespace assay::collector {

using chunk::NoteKind;
using chunk::Type;
using namespace std::chrono_literals;

namespace {

// Python's frames are consistent whenever it calls out, so only an interrupted walk checks reads.
constexpr AddressRange kAnywhere = {1, ~Address{0}};

// The ThreadSanitizer of gcc 12 does not see a lock that is taken by the steady clock.
auto deadline_after(std::chrono::milliseconds patience) {
  return std::chrono::system_clock::now() + patience;
}

// Finding the bounds of a thread's stack takes 3 KiB or more, which a fibre may not have.
ThreadState& own_thread() {
  ThreadState* thread = ThreadState::find();
  if (thread == nullptr) SpareStack().run([&] { thread = &ThreadState::own(); });
  if (thread == nullptr) throw std::bad_alloc();
  return *thread;
}

}  // namespace

std::int64_t user_time_ns(int whose) {
  rusage usage = {};
  ::getrusage(static_cast<decltype(RUSAGE_SELF)>(whose), &usage);
  return usage.ru_utime.tv_sec * 1'000'000'000 + usage.ru_utime.tv_usec * 1000;
}

// Takes the log's lock, unless this thread has it already. A signal handler gives up soon, because
// its thread may hold something that a forking thread needs.
class StackLog::Hold {
 public:
  Hold(StackLog& log, ThreadState* thread, std::chrono::milliseconds patience = 5s)
      : lock_(log.mutex_, std::defer_lock) {
    if (thread != nullptr && thread->is_logging.exchange(true)) return;
    thread_ = thread;
    if (!lock_.try_lock()) static_cast<void>(lock_.try_lock_until(deadline_after(patience)));
  }
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold() {
    lock_ = {};
    if (thread_ != nullptr) thread_->is_logging = false;
  }

  explicit operator bool() const { return lock_.owns_lock(); }

 private:
  std::unique_lock<std::timed_mutex> lock_;
  ThreadState* thread_ = nullptr;
};

StackLog::StackLog(const Settings& settings, const FrameRules& rules, std::string path)
    : rules_(rules), file_(settings, std::move(path)) {}

StackLog* StackLog::open(const Settings& settings, Journal& journal) {
  std::string why_not;
  const FrameRules* rules = FrameRules::load(settings.unwinder, why_not);
  if (rules == nullptr) {
    journal.note({NoteKind::kGap, static_cast<int>(chunk::Gap::kNoUnwinder), 0, why_not});
    return nullptr;
  }
  journal.note({NoteKind::kCpuSampling, settings.cpu_period_ns});
  journal.flush();
  auto* log = new StackLog(settings, *rules, journal.path() + chunk::kStacksEnding);
  if (const std::string_view version = log->python_.unknown_version(); !version.empty())
    journal.note({NoteKind::kGap, static_cast<int>(chunk::Gap::kUnknownPython), 0, version});
  return log;
}

std::uint32_t StackLog::walk(const ThreadState& thread, const ucontext_t& context,
                             bool was_interrupted) {
  const Registers registers = registers_of(context);
  // Coroutines and signal handlers may run on other stacks.
  const Address bottom = registers[kStackPointer];
  SafeMemory memory(thread.stack.holds(bottom) ? AddressRange{bottom, thread.stack.end}
                                               : AddressRange());
  stack_.clear();
  unwinder_.walk(registers, memory, stack_);
  SafeMemory anywhere(kAnywhere);
  return number(python_.woven_into(stack_, was_interrupted ? memory : anywhere));
}

std::uint32_t StackLog::walk_own(const ThreadState& thread) {
  assay_get_context(&own_context_);
  std::uint32_t path = 0;
  spare_.run([&] { path = walk(thread, own_context_, false); });
  return path;
}

std::uint32_t StackLog::number(const Stack& stack) {
  // Paths that are forgotten get new numbers, which the importer joins again.
  constexpr std::size_t kMostRemembered = 1 << 20;
  if (paths_.size() > kMostRemembered) paths_.clear();
  std::uint32_t path = 0;
  std::size_t depth = 0;
  for (const StackFrame& frame : std::views::reverse(stack)) {
    const chunk::PathStep step = {path, frame.code, frame.offset};
    if (depth == last_path_.size() || last_path_[depth].first != step) {
      const auto [entry, is_new] = paths_.try_emplace(step, path_count_ + 1);
      if (is_new) {
        steps_ += bytes_of(step);
        ++path_count_;
      }
      last_path_.resize(depth);
      last_path_.emplace_back(step, entry->second);
    }
    path = last_path_[depth++].second;
  }
  return path;
}

std::uint32_t StackLog::own_path() {
  ThreadState& thread = own_thread();
  const Hold hold(*this, &thread);
  return hold ? walk_own(thread) : 0;
}

[[gnu::noinline]] std::uint32_t StackLog::own_path_from(const void* site) {
  ThreadState& thread = own_thread();
  if (!thread.paths) thread.paths = std::make_unique<PathMemo>();
  const auto bottom = reinterpret_cast<Address>(__builtin_frame_address(0));
  auto caller = reinterpret_cast<Address>(site);
  // Python's frames are not on the stack, so the memo could not check them by itself.
  if (python_.is_present()) {
    const Hold hold(*this, &thread);
    if (!hold) return 0;
    SafeMemory anywhere(kAnywhere);
    spare_.run([&] { caller ^= python_.digest(anywhere); });
  }
  if (const std::uint32_t known = thread.paths->find(bottom, caller)) return known;
  const Hold hold(*this, &thread);
  if (!hold) return 0;
  const std::uint32_t path = walk_own(thread);
  thread.paths->keep(bottom, caller, stack_, thread.stack, path);
  return path;
}

void StackLog::add_call(std::uint32_t correlation) {
  ThreadState& thread = own_thread();
  // The driver calls that a runtime call makes have its id.
  if (std::exchange(thread.last_correlation, correlation) == correlation) return;
  const chunk::CallPath call = {correlation, own_path_from(nullptr)};
  if (call.path == 0) return;
  if (const Hold hold(*this, &thread); hold) spare_.run([&] { calls_ += bytes_of(call); });
}

bool StackLog::add_sample(ThreadState& thread, const ucontext_t& context, chunk::CpuSample sample) {
  const Hold hold(*this, &thread, 1ms);
  if (!hold) return false;
  spare_.run([&] {
    sample.path = walk(thread, context, true);
    samples_ += bytes_of(sample);
    write_if_due(sample.time);
  });
  return true;
}

bool StackLog::add_overdue(ThreadState& thread, chunk::CpuSample sample) {
  const Hold hold(*this, &thread, 1ms);
  if (!hold) return false;
  spare_.run([&] {
    log_gap(chunk::Gap::kUnsampledThread, sample.weight_ns);
    log_unsampled(thread.start_routine, sample);
  });
  return true;
}

void StackLog::add_unsampled(ThreadState* thread, Address function, chunk::CpuSample sample) {
  if (const Hold hold(*this, thread); hold) spare_.run([&] { log_unsampled(function, sample); });
}

void StackLog::add_gap(ThreadState* thread, chunk::Gap gap, std::int64_t amount) {
  if (const Hold hold(*this, thread); hold) spare_.run([&] { log_gap(gap, amount); });
}

void StackLog::log_unsampled(Address function, chunk::CpuSample sample) {
  stack_.assign({{chunk::kUnsampledCode}});
  SafeMemory memory({});
  if (const Module* module = function == 0 ? nullptr : codes_.module_at(function, memory))
    stack_.push_back({module->number, function - module->bias});
  sample.path = number(stack_);
  samples_ += bytes_of(sample);
  write_if_due(sample.time);
}

void StackLog::log_gap(chunk::Gap gap, std::int64_t amount) {
  add_note(notes_, {.kind = NoteKind::kGap, .a = static_cast<int>(gap), .b = amount}, {}, {});
}

void StackLog::flush(bool is_last) {
  const Hold hold(*this, ThreadState::find());
  if (hold && (is_last || !steps_.empty() || !calls_.empty() || !samples_.empty()))
    spare_.run([&] { write(is_last); });
}

void StackLog::write_if_due(std::int64_t time) {
  constexpr std::int64_t kLongestWait = 250'000'000;
  if (time - last_write_ > kLongestWait) write(false);
}

// The last note says whether more may have been lost.
void StackLog::write(bool is_last) {
  add_chunk(chunks_, Type::kNotes, notes_);
  add_chunk(chunks_, Type::kPathSteps, steps_);
  add_chunk(chunks_, Type::kCallPaths, calls_);
  add_chunk(chunks_, Type::kCpuSamples, samples_);
  add_chunk(chunks_, Type::kNotes,
            bytes_of(chunk::Note{.kind = is_last ? NoteKind::kFinished : NoteKind::kBuffering,
                                 .a = user_time_ns(RUSAGE_SELF)}));
  file_.append(chunks_);
  for (std::pmr::string* written : {&notes_, &steps_, &calls_, &samples_, &chunks_})
    written->clear();
  last_write_ = chunk::now();
}

// The thread counts as logging meanwhile, so that its signal handler does not wait for its own
// lock.
void StackLog::before_fork() {
  ThreadState* thread = ThreadState::find();
  if (thread != nullptr && thread->is_logging.exchange(true)) return;
  if (mutex_.try_lock_until(deadline_after(5s))) {
    forking_thread_ = thread_id();
  } else if (thread != nullptr) {
    thread->is_logging = false;
  }
}

void StackLog::after_fork() {
  if (std::uint32_t own = thread_id(); !forking_thread_.compare_exchange_strong(own, 0)) return;
  mutex_.unlock();
  if (ThreadState* thread = ThreadState::find()) thread->is_logging = false;
}

}  // namespace assay::collector
