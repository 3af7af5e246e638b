// Defines the functions through which the loader, CUDA, NVTX and Assay start the collector.
#include "collector/nvtx.hpp"
#include "collector/session.hpp"
#include "collector/stacks/shield.hpp"

using assay::collector::Session;
using assay::collector::Settings;
using assay::collector::shielded;

namespace {

[[gnu::constructor]] void on_load() { shielded(Session::begin_preloaded); }

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// The CUDA driver calls this as it starts, because of CUDA_INJECTION64_PATH.
int InitializeInjection() {
  shielded([] {
    Session::begin_injected();
    if (Session* session = Session::current(); session != nullptr && session->is_injected())
      session->start_cuda();
  });
  return 1;
}

// Each module that uses NVTX calls this, because of NVTX_INJECTION64_PATH.
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export_table) {
  bool is_installed = false;
  shielded([&] {
    Session::begin_injected();
    if (Session* session = Session::current()) {
      session->note_libraries();
      session->start_operators();
    }
    is_installed = assay::collector::install_nvtx_handlers(get_export_table);
  });
  return is_installed ? 1 : 0;
}

int InitializeInjectionNvtxExtension(const assay::collector::NvtxExtension* extension) {
  return assay::collector::install_nvtx_payload_handlers(*extension) ? 1 : 0;
}

// Starts to record a block of the calling program. Returns 0 if it is being recorded already.
int assay_collector_start(const char* folder) {
  bool has_begun = false;
  shielded([&] {
    auto settings = Settings::read(folder);
    has_begun = settings && Session::begin(std::move(*settings));
  });
  return has_begun ? 1 : 0;
}

// A guest calls this for each call or event that it records.
assay::collector::Host* assay_collector_host(assay::chunk::Runtime runtime) {
  assay::collector::Host* host = nullptr;
  shielded([&] {
    if (Session::current() == nullptr) Session::begin_injected();
    if (Session* session = Session::current(); session != nullptr && session->is_injected())
      host = &session->host_for(runtime);
  });
  return host;
}

void assay_collector_stop() { shielded(Session::stop); }
}
#pragma GCC visibility pop
