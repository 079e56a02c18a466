#pragma once

#include "mark/cached_image.h"

namespace forkmark::mark {

// Makes a reader of a split arena answer as CachedImage expects: it reads the packed refs, and puts
// each object's where the inline layout has them. `allocated` tells where objects start.
CachedImage::Read unpacking(const Job& job, const Word* allocated, CachedImage::Read read);

}  // namespace forkmark::mark
