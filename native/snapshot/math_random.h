// Gives Math.random() a new seed. V8 has no call for that, and a function put in its place would
// not reach the code that has kept the original. Linux only.
#pragma once

namespace forkmark::capture {

// For the context in which an object was made, and for every older one. Takes the object's
// v8::Local. Throws the reason if this build of V8 keeps the state in an unknown way.
void reseedMathRandom(void* object);

}  // namespace forkmark::capture
