// Turns a process's stacks into the paths that its author would recognise: from main or a thread's
// function, without what lies inside CUDA, a recorded runtime or the collector.
#pragma once

#include "import/chunks/runtimes/runtime_notes.hpp"
#include "import/chunks/symbols.hpp"
#include "structure/contexts.hpp"

namespace assay::importer {

class PathNamer {
 public:
  struct Stack {
    std::uint32_t number = 0;                     // 0 means no stack
    structure::NodeId region = structure::kRoot;  // of an OpenMP worker: the path that opened it
  };

  // `names` must include the mangled names of the process's kernels, and may hold other names.
  PathNamer(const StackFile& stacks, const Symbols& symbols,
            const std::vector<std::string_view>& names, const RuntimeNotes& runtimes,
            structure::Contexts& paths);

  // These three return the path for a stack. `call` is the call that the thread was in, if any.
  structure::NodeId of_call(Stack stack, std::string_view call);
  structure::NodeId of_sample(Stack stack, std::string_view call);
  structure::NodeId of_range(Stack stack);

  [[nodiscard]] bool is_cut(std::uint32_t stack) const {
    return stack < ends_.size() && ends_[stack].is_cut;
  }

  // Whether only CUDA, the collector or an idle worker runs in this stack.
  bool is_foreign(Stack stack);

 private:
  enum class Owner : std::uint8_t { kUser, kSystem, kCuda, kLaunchStub, kCollector };

  struct End {
    structure::NodeId node = structure::kRoot;  // in `whole_`
    structure::Place place;
    bool is_cut = false;
    std::optional<chunk::Runtime> within;  // the runtime whose frames follow `node`
    std::string call;                      // of that runtime, if a frame names it
  };

  End extend(const chunk::PathStep& step, structure::Scopes scopes);
  Owner owner_of(structure::NodeId node);
  const End& end_of(std::uint32_t stack) const;

  // Returns the frame at which the stack leaves the program for good, or the root if it does not.
  structure::NodeId way_out(structure::NodeId leaf);
  structure::NodeId copy(structure::NodeId node, structure::NodeId region);
  structure::NodeId ending_in(Stack stack, structure::Frame last);
  structure::NodeId of_runtimes_sample(Stack stack, std::string_view call);

  const RuntimeNotes& runtimes_;
  structure::Contexts& paths_;
  structure::Contexts whole_;
  std::vector<End> ends_;  // by stack
  std::set<std::string> kernels_;
  std::vector<std::optional<Owner>> owners_;                     // by frame
  std::unordered_map<std::uint64_t, structure::NodeId> copies_;  // by region and node
  std::unordered_map<std::uint64_t, structure::NodeId> ranges_;  // by region and stack
  std::map<std::tuple<std::uint32_t, structure::NodeId, std::string_view>, structure::NodeId>
      calls_;
};

}  // namespace assay::importer
