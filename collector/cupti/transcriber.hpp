// Copies CUPTI's records into chunks, because they hold pointers and vary in size by version.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <span>
#include <unordered_map>

#include "collector/cupti/launch_names.hpp"

namespace assay::collector {

// From CUDA 13.2, a green context has a record of this kind, which our headers may lack.
constexpr std::uint32_t kFirstCuptiWithGreenRecords = 130200;
constexpr auto kGreenContextKind = static_cast<CUpti_ActivityKind>(59);

class Transcriber {
 public:
  Transcriber(const Cupti& cupti, Journal& journal, const Settings& settings,
              LaunchNames& launch_names)
      : cupti_(cupti), journal_(journal), settings_(settings), launch_names_(launch_names) {}

  void transcribe(std::span<std::uint8_t> buffer);

  // Notes how many records the buffer holds, and that they are lost.
  void drop(std::span<std::uint8_t> buffer, std::int64_t lent_at);

  [[nodiscard]] bool omits(const char* call) const;
  [[nodiscard]] std::uint64_t devices_seen() const { return devices_seen_; }

 private:
  template <class Visit>
  void for_each_record(std::span<std::uint8_t> buffer, const Visit& visit) const;
  void add(const CUpti_Activity& record);
  void add_context(const CUpti_Activity& record);
  void add_other(const CUpti_Activity& record);
  void add_call(const CUpti_Activity& record);
  void add_kernel(const CUpti_Activity& record);
  void add_device(const CUpti_Activity& record);
  template <class Record>
  void add_record(chunk::Type type, const Record& record);

  const Cupti& cupti_;
  Journal& journal_;
  const Settings& settings_;
  LaunchNames& launch_names_;
  std::atomic<std::uint64_t> devices_seen_ = 0;

  std::mutex mutex_;
  NameTable names_{journal_, chunk::NoteKind::kName};
  std::unordered_map<std::uint64_t, std::optional<std::uint32_t>> call_names_;  // none if omitted
  std::map<chunk::Type, std::string> records_;
  std::set<int> unknown_kinds_;
  std::set<std::uint32_t> named_threads_;
  std::string chunks_;
};

}  // namespace assay::collector
