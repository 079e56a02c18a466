// Marks the live heap on the mutator's thread, so there is nothing to freeze or release.
#include "collect/registry.h"

namespace forkmark::collect {
namespace {

const Registration<Backend> kStw("stw");

}  // namespace
}  // namespace forkmark::collect
