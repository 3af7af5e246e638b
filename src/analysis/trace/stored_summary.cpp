#include "analysis/trace/stored_summary.hpp"

#include <mutex>

#include "base/hash.hpp"

namespace assay::analysis {

std::string_view lasting_text(std::string_view text) {
  static std::mutex mutex;
  static std::set<std::string> texts;
  const std::scoped_lock lock(mutex);
  return *texts.emplace(text).first;
}

std::string summary_key(const run::Scope& scope, std::string_view question) {
  const std::span members = scope.members();
  const auto [low, high] =
      base::digest({reinterpret_cast<const char*>(members.data()), members.size_bytes()});
  return fmt::format("{} threads={} instances={} {:x}{:016x}", question,
                     static_cast<int>(scope.threads()), scope.size(), high, low);
}

}  // namespace assay::analysis
