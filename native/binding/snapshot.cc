// snapshot.capture(). src/native/snapshot.ts describes these functions.
#include <cstring>
#include <memory>
#include <vector>

#include "binding/exports.h"
#include "binding/runtime_clone.h"
#include "snapshot/changes.h"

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
  const auto watchable = info[2].As<Napi::Array>();
  auto held = std::make_unique<Capture>();
  std::vector<capture::Range> ranges;
  for (uint32_t i = 0; i < views.Length(); i++) {
    const auto placement = static_cast<capture::Placement>(sizeOf(placements.Get(i)));
    ranges.push_back({bytesOf(views.Get(i)), placement, watchable.Get(i).ToBoolean()});
    held->sizes.push_back(ranges.back().bytes.size());
  }
  held->frozen = capture::freeze(ranges);
  return Napi::External<Capture>::New(info.Env(), held.release(),
                                      [](Napi::Env, Capture* gone) { delete gone; });
}

// From the arguments (frozen, index, offset, view).
capture::Pairing pairingOf(const Napi::CallbackInfo& info) {
  const Capture& held = captureOf(info);
  const size_t index = sizeOf(info[1]);
  const size_t offset = sizeOf(info[2]);
  const os::Bytes live = bytesOf(info[3]);
  if (!held.frozen || index >= held.sizes.size() || offset > held.sizes[index] ||
      live.size() > held.sizes[index] - offset) {
    throw Napi::RangeError::New(info.Env(), "that range is not frozen");
  }
  return {*held.frozen, index, offset, live};
}

void readFrozen(const Napi::CallbackInfo& info) {
  const capture::Pairing pairing = pairingOf(info);
  if (pairing.live.empty()) return;
  const capture::Extent whole{pairing.offset, pairing.live.size()};
  pairing.frozen.visit(pairing.index, {&whole, 1}, [&](size_t at, std::span<const std::byte> held) {
    std::memcpy(&pairing.live[at - pairing.offset], held.data(), held.size());
  });
}

Napi::Value diffFrozen(const Napi::CallbackInfo& info) {
  const auto extents = capture::changedExtents(pairingOf(info), sizeOf(info[4]));
  if (!extents) return info.Env().Null();
  auto numbers = Napi::Float64Array::New(info.Env(), 2 * extents->size());
  double* next = numbers.Data();
  for (const auto [offset, length] : *extents) {
    *next++ = static_cast<double>(offset);
    *next++ = static_cast<double>(length);
  }
  return numbers;
}

void restoreFrozen(const Napi::CallbackInfo& info) { capture::undoChanges(pairingOf(info)); }

Napi::Value frozenClonePid(const Napi::CallbackInfo& info) {
  const Capture& held = captureOf(info);
  return Napi::Number::New(info.Env(), held.frozen ? held.frozen->clonePid() : 0);
}

void releaseFrozen(const Napi::CallbackInfo& info) { captureOf(info).frozen.reset(); }

void detachBuffer(const Napi::CallbackInfo& info) { info[0].As<Napi::ArrayBuffer>().Detach(); }

}  // namespace

void exportSnapshot(Napi::Object exports) {
  add<freezeRanges>(exports, "freezeRanges");
  add<readFrozen>(exports, "readFrozen");
  add<diffFrozen>(exports, "diffFrozen");
  add<restoreFrozen>(exports, "restoreFrozen");
  add<frozenClonePid>(exports, "frozenClonePid");
  add<releaseFrozen>(exports, "releaseFrozen");
  add<detachBuffer>(exports, "detachBuffer");
  exportRuntimeClone(exports);
}

}  // namespace forkmark::binding
