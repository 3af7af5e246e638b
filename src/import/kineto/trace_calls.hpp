// Finds the calls of a Kineto trace by their correlation id, and knows their roles.
#pragma once

#include "import/kineto/kineto_trace.hpp"

namespace assay::importer::kineto {

class TraceCalls {
 public:
  struct Name {
    const run::Api* api = nullptr;
    std::string_view plain;
    run::CallFacts facts;
  };

  explicit TraceCalls(const Trace& trace);

  // Returns the outermost call with this id, or null.
  [[nodiscard]] const CallEvent* find(std::uint32_t correlation) const;

  [[nodiscard]] const Name& name_of(const CallEvent& call) const { return names_.at(call.name); }
  [[nodiscard]] bool starts_work(const CallEvent& call) const;
  [[nodiscard]] bool launches_graph(const CallEvent* call) const {
    return call != nullptr && name_of(*call).plain.ends_with("GraphLaunch");
  }

  // Whether calls that are not nested have the same id, so that work could belong to either.
  [[nodiscard]] bool has_ambiguous_ids() const { return has_ambiguous_ids_; }
  [[nodiscard]] std::uint32_t lowest_id() const { return by_id_.empty() ? 0 : by_id_[0].first; }

 private:
  std::vector<std::pair<std::uint32_t, const CallEvent*>> by_id_;
  std::unordered_map<std::uint32_t, Name> names_;
  bool has_ambiguous_ids_ = false;
};

}  // namespace assay::importer::kineto
