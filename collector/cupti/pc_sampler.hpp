// Samples the program counters of kernels, and saves their cubins. Kernels run one at a time unless
// sampling is continuous, and then a sample does not say which launch it is of.
#pragma once

#include <atomic>
#include <map>
#include <set>

#include "collector/cupti/pc_sampling.hpp"
#include "collector/cupti/repeater.hpp"
#include "collector/cupti/sample_tally.hpp"

namespace assay::collector {

class PcSampler {
 public:
  PcSampler(const Cupti& cupti, Journal& journal, const Settings& settings)
      : cupti_(cupti), journal_(journal), settings_(settings) {}

  void add_context(CUcontext context);
  void remove_context(CUcontext context);
  void save_cubin(std::string_view cubin);
  void set_capturing(bool on);

  // Call these two before and after each call that starts kernels.
  void before_launch();
  void after_launch(CUcontext context, std::uint32_t correlation, bool is_captured);

  // These do nothing unless sampling is continuous. drain() takes the samples from CUPTI, and is
  // for the program's threads: beside a launch on another thread, CUPTI can hang.
  void drain();
  void keep_adding_up();  // for the flushing thread
  void finish();

 private:
  // CUPTI keeps pointers to the members of this struct.
  struct Context {
    std::vector<std::uint32_t> reasons;
    std::map<std::uint32_t, std::uint32_t> reason_ids;  // from CUPTI's number to our name's
    SampleBuffer shared;  // CUPTI fills it on the program's threads, and at the end
    SampleBuffer drained;
  };

  template <class Signature, class Parameters>
  bool require(Cupti::Function<Signature> function, Parameters parameters);

  void start(CUcontext context);
  void stop(CUcontext context);
  bool list_reasons(CUcontext context, Context& state);
  bool configure(CUcontext context, Context& state);
  void switch_sampling(CUcontext context, bool on);
  void drain(CUcontext context, Context& state);
  std::vector<chunk::GpuSample> transcribe(Context& state, SampleBuffer& buffer,
                                           std::uint32_t correlation);
  [[nodiscard]] bool follows_capture() const;
  [[nodiscard]] bool is_switched() const;

  const Cupti& cupti_;
  Journal& journal_;
  const Settings& settings_;

  // Unless sampling is continuous, this mutex is held from the start of a launch to its end, while
  // CUPTI fills the buffer.
  std::recursive_mutex mutex_;
  std::set<CUcontext> living_contexts_;
  std::map<CUcontext, Context> contexts_;  // those that are being sampled
  NameTable names_{journal_, chunk::NoteKind::kSampleName};
  SampleTally tally_{journal_};
  Repeater adder_;
  std::atomic<std::int64_t> next_drain_ = 0;
  bool is_capturing_ = false;

  std::mutex cubins_mutex_;
  std::set<std::uint64_t> saved_cubins_;
};

}  // namespace assay::collector
