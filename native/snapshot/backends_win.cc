#include "snapshot/copy_backend.h"
#include "snapshot/pss_backend.h"
#include "snapshot/thread_backend.h"

namespace forkmark::snapshot {

std::span<const BackendKind> backendKinds() {
  static constexpr BackendKind kKinds[] = {
      {"stw", create<Backend>},
      {"barrier", create<BarrierBackend>},
      {"copy", createCopyBackend},
      {"pss", createPssBackend},
  };
  return kKinds;
}

}  // namespace forkmark::snapshot
