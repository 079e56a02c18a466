#include "mark/kernels.h"

namespace forkmark::mark {

const Kernels& bestKernels() { return kPortableKernels; }

}  // namespace forkmark::mark
