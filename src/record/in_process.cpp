#include "record/in_process.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <utility>

#include "import/open.hpp"
#include "record/driver.hpp"
#include "record/kokkos.hpp"
#include "record/provenance.hpp"
#include "run/writer.hpp"

namespace assay::record {
namespace {

constexpr const char* kRunName = "run.assay";
constexpr const char* kOwnExecutable = "/proc/self/exe";

template <class Signature>
Signature* collector_function(const char* name) {
  void* library = ::dlopen(collector_path().c_str(), RTLD_NOW | RTLD_LOCAL);
  void* function = library == nullptr ? nullptr : ::dlsym(library, name);
  if (function == nullptr) base::fail("cannot load the collector: {}", ::dlerror());
  return reinterpret_cast<Signature*>(function);
}

}  // namespace

void route_nvtx_to_collector() {
  ::setenv("NVTX_INJECTION64_PATH", collector_path().c_str(), 0);
  if (!has_chosen_kokkos_tool({}))
    ::setenv(kKokkosToolVariable, kokkos_connector_path().c_str(), 0);
}

InProcessRecording::InProcessRecording(bool keeps_chatter, bool watches_migrations)
    : recording_(folder_.path() / kRunName, {.launch = {{program_invocation_name}},
                                             .keeps_chatter = keeps_chatter,
                                             .watches_migrations = watches_migrations}) {
  if (const DeviceList list = list_devices(); list.devices.empty())
    base::fail("cannot record: {}", list.why_none);
  static const importer::Facts kExecutable = describe_executable(kOwnExecutable);
  recording_.add_facts(kExecutable);
  recording_.add_facts({{std::string(run::kBlockKey), std::string(run::kRecorded)}});
  route_nvtx_to_collector();
  auto* stop_collector = collector_function<void()>("assay_collector_stop");
  if (collector_function<int(const char*)>("assay_collector_start")(recording_.folder().c_str()) ==
      0)
    base::fail("this process is being recorded already, by another Recorder or by assay trace");
  stop_collector_ = stop_collector;
}

InProcessRecording::~InProcessRecording() {
  if (stop_collector_ != nullptr) stop_collector_();
}

std::shared_ptr<const run::Run> InProcessRecording::stop() {
  if (stop_collector_ == nullptr) base::fail("this recorder has stopped already");
  std::exchange(stop_collector_, nullptr)();
  recording_.end(0);
  recording_.write_trace({});
  return importer::open_run_file(folder_.path() / kRunName, "the recording");
}

}  // namespace assay::record
