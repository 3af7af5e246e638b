// Turns the items of a trace's "traceEvents" into the records of a Trace.
#pragma once

#include "import/kineto/kineto_trace.hpp"
#include "import/shared/json_stream.hpp"

namespace assay::importer::kineto {

// Within these limits, no sum or difference of a trace's times overflows.
constexpr Time kLatestTime = Time{1} << 61;
constexpr Time kLongestTime = Time{1} << 55;

class EventReader {
 public:
  explicit EventReader(Trace& trace) : trace_(trace) {}

  void read(JsonValue json);

  // Until 2022, the user's ranges had the category of operators.
  [[nodiscard]] bool has_ranges_among_operators() const { return has_ranges_among_operators_; }

 private:
  struct Event {
    std::string_view phase;
    std::string_view category;
    std::string_view name;
    JsonValue pid;
    JsonValue tid;
    JsonValue start;
    JsonValue duration;
    JsonValue id;
    JsonValue arguments;
  };

  void read_span(const Event& event);
  void read_instant(const Event& event);
  void read_metadata(const Event& event);
  void add_operator(const Event& event, const HostEvent& host);
  void add_call(const Event& event, const HostEvent& host);
  void add_work(const Event& event, run::WorkKind kind);
  void add_wait(JsonValue arguments);
  void skip(const Event& event, std::string_view why);
  std::optional<HostEvent> host_event(const Event& event);
  std::uint32_t thread_of(const Event& event);

  Trace& trace_;
  std::map<std::pair<std::int64_t, run::Tid>, std::uint32_t> threads_;
  std::string inputs_;
  bool has_ranges_among_operators_ = false;
};

}  // namespace assay::importer::kineto
