// snapshot.capture(). src/native/snapshot.ts describes these functions.
#include <memory>
#include <vector>

#include "binding/exports.h"
#include "binding/runtime_clone.h"
#include "snapshot/frozen.h"

namespace forkmark::binding {
namespace {

struct Capture {
  std::vector<size_t> sizes;
  std::unique_ptr<capture::Frozen> frozen;
};

Capture& captureOf(const Napi::CallbackInfo& info) {
  return *info[0].As<Napi::External<Capture>>().Data();
}

size_t sizeOf(const Napi::Value& value) {
  return static_cast<size_t>(value.As<Napi::Number>().Int64Value());
}

// A DataView, because no Uint8Array in Node 20 spans more than 4 GiB.
os::Bytes bytesOf(const Napi::Value& view) {
  void* data = nullptr;
  size_t size = 0;
  const napi_env env = view.Env();
  if (napi_get_dataview_info(env, view, &size, &data, nullptr, nullptr) != napi_ok) {
    throw Napi::Error::New(env);
  }
  return {static_cast<std::byte*>(data), size};
}

Napi::Value freezeRanges(const Napi::CallbackInfo& info) {
  const auto views = info[0].As<Napi::Array>();
  const auto placements = info[1].As<Napi::Array>();
  auto held = std::make_unique<Capture>();
  std::vector<capture::Range> ranges;
  for (uint32_t i = 0; i < views.Length(); i++) {
    const auto placement = static_cast<capture::Placement>(sizeOf(placements.Get(i)));
    ranges.push_back({bytesOf(views.Get(i)), placement});
    held->sizes.push_back(ranges.back().bytes.size());
  }
  held->frozen = capture::freeze(ranges);
  return Napi::External<Capture>::New(info.Env(), held.release(),
                                      [](Napi::Env, Capture* gone) { delete gone; });
}

void readFrozen(const Napi::CallbackInfo& info) {
  const Capture& held = captureOf(info);
  const size_t index = sizeOf(info[1]);
  const size_t offset = sizeOf(info[2]);
  const os::Bytes into = bytesOf(info[3]);
  if (!held.frozen || index >= held.sizes.size() || offset > held.sizes[index] ||
      into.size() > held.sizes[index] - offset) {
    throw Napi::RangeError::New(info.Env(), "that range is not frozen");
  }
  held.frozen->read(index, offset, into);
}

Napi::Value frozenClonePid(const Napi::CallbackInfo& info) {
  const Capture& held = captureOf(info);
  return Napi::Number::New(info.Env(), held.frozen ? held.frozen->clonePid() : 0);
}

void releaseFrozen(const Napi::CallbackInfo& info) { captureOf(info).frozen.reset(); }

}  // namespace

void exportSnapshot(Napi::Object exports) {
  add<freezeRanges>(exports, "freezeRanges");
  add<readFrozen>(exports, "readFrozen");
  add<frozenClonePid>(exports, "frozenClonePid");
  add<releaseFrozen>(exports, "releaseFrozen");
  exportRuntimeClone(exports);
}

}  // namespace forkmark::binding
