#include "collector/session.hpp"

#include <pthread.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <utility>

#include "collector/cupti/profiler.hpp"
#include "collector/cupti/tracer.hpp"
#include "collector/libraries.hpp"
#include "collector/stacks/cpu_sampler.hpp"
#include "collector/stacks/shield.hpp"

namespace assay::collector {
namespace {

using chunk::NoteKind;
using namespace std::chrono_literals;

constexpr auto kFlushPeriod = 100ms;
constexpr auto kSightingPeriod = 2ms;
constexpr auto kPatienceAtExit = 2s;
constexpr auto kPatienceInProcess = 60s;

// A process without CUDA gets no thread of ours, and loses nothing to _exit(), until it has made
// this many NVTX calls.
constexpr std::uint64_t kUnbufferedNotes = 2000;

std::atomic<Session*> running = nullptr;

// Keeps every session reachable, for leak checkers.
std::vector<Session*>& all_sessions() {
  static auto* sessions = new std::vector<Session*>;
  return *sessions;
}

bool is_last_thread() {
  std::FILE* file = std::fopen("/proc/self/status", "re");
  if (file == nullptr) return false;
  std::array<char, 4096> bytes = {};
  const std::string_view status(bytes.data(), std::fread(bytes.data(), 1, bytes.size(), file));
  std::fclose(file);
  return status.find("State:\tZ") != std::string_view::npos &&
         status.find("Threads:\t2\n") != std::string_view::npos;
}

}  // namespace

void report_internal_error() noexcept {
  try {
    if (Session* session = running)
      session->journal().note({NoteKind::kFault, static_cast<int>(chunk::Fault::kInternal)});
  } catch (...) {
    return;  // there is no one left to tell
  }
}

Session::Session(Settings settings, bool is_injected)
    : settings_(std::move(settings)),
      is_injected_(is_injected),
      journal_(settings_),
      filter_(settings_),
      frameworks_(settings_, journal_),
      capture_holds_(settings_.capture_profiler || !settings_.capture_range.empty() ? 0 : 1) {
  static const int kRegistered = ::pthread_atfork(before_fork, release_stacks, after_fork);
  static_cast<void>(kRegistered);
  const std::string_view sanitiser =
      settings_.cpu_period_ns > 0 ? sanitiser_that_forbids_samples() : "";
  if (!sanitiser.empty()) {
    settings_.cpu_period_ns = 0;
    journal_.note({NoteKind::kGap, static_cast<int>(chunk::Gap::kNoUnwinder), 0,
                   "samples would crash a program with " + std::string(sanitiser) +
                       "; build it without, or use --stacks"});
  }
  if (!settings_.unwinder.empty()) stacks_ = StackLog::open(settings_, journal_);
  guests_.set_capturing(capture_holds_ > 0);
}

Session* Session::current() { return running; }

void Session::watch_clocks(int device) {
  if (Session* session = running) session->clocks_.watch(device);
}

void Session::begin_injected() {
  static std::once_flag once;
  std::call_once(once, [] {
    const char* folder = std::getenv(chunk::kFolderVariable);
    auto settings = folder == nullptr ? std::nullopt : Settings::read(folder);
    if (!settings) return;
    begin_as_injected(std::move(*settings));
    // Unlike atexit(), this is not tied to the collector's library, so it comes after the
    // destructors of all libraries.
    ::on_exit([](int /*status*/, void* /*argument*/) { end_stacks(); }, nullptr);
    std::atexit(at_exit);
  });
}

void Session::begin_as_injected(Settings settings) {
  Session* session = all_sessions().emplace_back(new Session(std::move(settings), true));
  running = session;
  if (session->stacks_ != nullptr && session->settings_.cpu_period_ns > 0)
    CpuSampler::start(session->settings_, session->journal_, *session->stacks_);
}

void Session::begin_preloaded() {
  if (std::getenv(chunk::kPreloadedVariable) != nullptr) begin_injected();
}

bool Session::begin(Settings settings) {
  begin_injected();
  auto session = std::make_unique<Session>(std::move(settings), false);
  if (Session* none = nullptr; !running.compare_exchange_strong(none, session.get())) return false;
  all_sessions().emplace_back(session.release())->start_cuda();
  return true;
}

void Session::stop() {
  Session* session = running;
  if (session == nullptr || session->is_injected_) return;
  session->finish_on_flusher();
  running = nullptr;
}

void Session::before_fork() {
  if (Session* session = running; session != nullptr && session->stacks_ != nullptr)
    session->stacks_->before_fork();
}

void Session::release_stacks() {
  if (Session* session = running; session != nullptr && session->stacks_ != nullptr)
    session->stacks_->after_fork();
}

// The parent's session may be locked by threads that do not exist here, so it is given up.
void Session::after_fork() {
  release_stacks();
  forget_thread_id();
  Tracer::abandon();
  CpuSampler::abandon();
  Frameworks::abandon();
  if (ThreadState* thread = ThreadState::find()) thread->paths.reset();
  const Session* parent = running.exchange(nullptr);
  if (parent == nullptr || !parent->is_injected_) return;
  const auto begin_anew = [&] {
    begin_as_injected(parent->settings_);
    running.load()->is_forked_ = true;
  };
  if (parent->stacks_ == nullptr) {
    shielded(begin_anew);
  } else {
    parent->stacks_->spare_stack().run(begin_anew);
  }
}

void Session::finish_before_newer_statics() { std::atexit(at_exit); }

void Session::at_exit() {
  Session* session = running;
  if (session != nullptr && session->is_injected_) shielded([&] { session->finish_on_flusher(); });
}

// This runs after CUDA's own exit handlers, so that their time is sampled too.
void Session::end_stacks() {
  shielded([] {
    if (CpuSampler* sampler = CpuSampler::current()) {
      sampler->stop();
    } else if (Session* session = running; session != nullptr && session->stacks_ != nullptr) {
      session->stacks_->flush(true);
    }
  });
}

void Session::start_cuda() {
  std::call_once(cuda_started_, [this] {
    frameworks_.attach();
    start_flusher();
    const auto cupti = Cupti::load(settings_, journal_);
    const std::scoped_lock lock(capture_mutex_);
    if (cupti) {
      const auto on_profiler = [this](bool on) {
        const std::scoped_lock held(capture_mutex_);
        capture_holds_ = on ? 1 : 0;
        apply_capture();
      };
      if (settings_.metrics.empty()) {
        engine_ = std::make_unique<Tracer>(*cupti, journal_, settings_, stacks_, on_profiler);
      } else {
        engine_ = std::make_unique<Profiler>(*cupti, journal_, settings_, filter_, on_profiler);
      }
      if (engine_->attach()) attached_ = engine_.get();
    }
    // Handlers run in reverse order, and this one must come before CUPTI's.
    if (is_injected_) std::atexit(at_exit);
    if (is_capturing_ && attached_ != nullptr) engine_->set_capturing(true);
    apply_capture();
    journal_.flush();
  });
}

// A forked child, such as a data loader's worker, ends in _exit() and would lose what it buffered.
void Session::start_operators() {
  if (!settings_.records_operators || is_forked_ || !frameworks_.attach()) return;
  start_flusher();
  const std::scoped_lock lock(capture_mutex_);
  frameworks_.set_capturing(capture_holds_ > 0);
}

Host& Session::host_for(chunk::Runtime runtime) {
  guests_.admit(runtime);
  return guests_;
}

void Session::annotate(const Journal::Entry& entry) {
  filter_.hear(entry);
  if (journal_.note(entry) > kUnbufferedNotes && !has_flusher_) start_flusher();
}

bool Session::is_capture_range(std::string_view name, std::string_view domain) const {
  std::string_view wanted = settings_.capture_range;
  if (wanted.empty() || !wanted.starts_with(name)) return false;
  wanted.remove_prefix(name.size());
  return wanted.empty() || (wanted.front() == '@' && wanted.substr(1) == domain);
}

void Session::hold_capture(int change) {
  const std::scoped_lock lock(capture_mutex_);
  capture_holds_ = std::max(capture_holds_ + change, 0);
  apply_capture();
}

// The two notes are ordered so that they lie within the time in which everything is recorded.
void Session::apply_capture() {
  const bool wanted = capture_holds_ > 0;
  if (std::exchange(is_capturing_, wanted) == wanted) return;
  if (!wanted) journal_.note({NoteKind::kCaptureEnds});
  if (Engine* engine = attached_) engine->set_capturing(wanted);
  frameworks_.set_capturing(wanted);
  guests_.set_capturing(wanted);
  if (wanted) journal_.note({NoteKind::kCaptureBegins});
}

void Session::start_flusher() {
  std::call_once(flusher_started_, [this] {
    // The thread inherits this mask, so the program's signals never go to it.
    sigset_t all;
    sigset_t before;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    shielded([this] {
      journal_.begin_buffering();
      std::thread([this] { run_flusher(); }).detach();
      has_flusher_ = true;
    });
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  });
}

void Session::run_flusher() {
  ::pthread_setname_np(::pthread_self(), "assay-flush");
  std::unique_lock lock(flusher_mutex_);
  const auto period = frameworks_.takes_sightings() ? kSightingPeriod : kFlushPeriod;
  auto last_flush = std::chrono::steady_clock::now();
  while (!flusher_changed_.wait_for(lock, period, [this] { return should_finish_; })) {
    shielded([this] { frameworks_.take_sightings(); });
    if (std::chrono::steady_clock::now() - last_flush < kFlushPeriod) continue;
    last_flush = std::chrono::steady_clock::now();
    lock.unlock();
    shielded([this] {
      frameworks_.look_for_late_imports();
      clocks_.read();
      if (Engine* engine = attached_) engine->flush();
      guests_.flush();
      if (stacks_ != nullptr) stacks_->flush();
      note_libraries();
      journal_.flush();
    });
    lock.lock();
    // After pthread_exit() in main, this thread must not keep the process alive.
    if (attached_ == nullptr && is_last_thread()) should_finish_ = true;
  }
  lock.unlock();
  shielded([this] { finish(); });
  lock.lock();
  has_finished_ = true;
  flusher_changed_.notify_all();
}

// exit() may be called from a signal handler, by a thread that holds one of CUPTI's locks or ours.
// So another thread does the work, and is given up on once it makes no progress.
void Session::finish_on_flusher() {
  if (!has_flusher_) {
    note_libraries();
    return;
  }
  const auto patience = (is_injected_ ? kPatienceAtExit : kPatienceInProcess) + 3s;
  std::unique_lock lock(flusher_mutex_);
  if (std::exchange(should_finish_, true)) return;
  flusher_changed_.notify_all();
  std::uint64_t written = journal_.bytes_written();
  while (!flusher_changed_.wait_for(lock, patience, [this] { return has_finished_; })) {
    if (std::exchange(written, journal_.bytes_written()) == journal_.bytes_written()) return;
  }
}

void Session::finish() {
  note_libraries();
  frameworks_.detach(is_injected_);
  guests_.flush(true);
  if (Engine* engine = attached_) {
    {
      const std::scoped_lock lock(capture_mutex_);
      journal_.note({NoteKind::kStopped});
      engine->set_capturing(false);
      attached_ = nullptr;
    }
    engine->finish(is_injected_ ? kPatienceAtExit : kPatienceInProcess);
    if (!is_injected_) engine->detach();
  }
  journal_.finish();
}

// This runs throughout the session, since libraries may be unloaded and processes may _exit().
void Session::note_libraries() {
  const std::unique_lock lock(libraries_mutex_, std::try_to_lock);
  if (!settings_.list_libraries || !lock) return;
  for (const std::string& name : loaded_libraries()) {
    if (!libraries_.insert(name).second) continue;
    // Links stay unresolved, since they may come to point elsewhere.
    const bool is_program = name == kOwnExecutable;
    const std::unique_ptr<char, void (*)(void*)> real(
        ::realpath(is_program ? "/proc/thread-self/exe" : ".", nullptr), std::free);
    if (real == nullptr) continue;
    std::string path = real.get();
    if (!is_program) path = name.starts_with('/') ? name : path.append("/").append(name);
    journal_.note({NoteKind::kLibrary, 0, 0, path});
  }
}

}  // namespace assay::collector
