#include "os/test_setting.h"
#include "snapshot/copy_backend.h"
#include "snapshot/fork_backend.h"
#include "snapshot/pss_backend.h"
#include "snapshot/remap_backend.h"
#include "snapshot/thread_backend.h"

namespace forkmark::snapshot {

std::span<const BackendKind> backendKinds() {
  static constexpr BackendKind kKinds[] = {
      {"stw", create<Backend>},
      {"barrier", create<BarrierBackend>},
      {"copy", createCopyBackend},
      {"fork", createForkBackend},
      {"remap", createRemapBackend},
      // Last, since only tests and benchmarks get it: against a fork it has no advantage over
      // `fork`.
      {"pss", createPssBackend},
  };
  const bool withPss = os::testSetting("FORKMARK_TEST_PSS") != nullptr;
  return {kKinds, std::size(kKinds) - (withPss ? 0 : 1)};
}

}  // namespace forkmark::snapshot
