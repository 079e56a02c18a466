// Gives TypeScript a heap's memory and its back end. src/native/heap.ts documents each function.
#include <algorithm>
#include <stdexcept>
#include <vector>

#include "binding/exports.h"
#include "binding/open_heap.h"
#include "collect/registry.h"
#include "mark/marker.h"

namespace forkmark::binding {
namespace {

using collect::Backend;
using Call = const Napi::CallbackInfo&;

constexpr size_t kLargestBufferBytes = size_t{1} << 32;
constexpr uint32_t kChunksPerBuffer = kLargestBufferBytes / Layout::ChunkBytes;

OpenHeap& heapOf(Call call) { return heapBehind(call[0]); }

Backend& backendOf(Call call) {
  if (!heapOf(call).backend) throw Napi::Error::New(call.Env(), "the heap is closed");
  return *heapOf(call).backend;
}

uint32_t integer(Napi::Value given, uint32_t most = UINT32_MAX) {
  const uint32_t value = given.As<Napi::Number>();
  if (value > most) throw Napi::RangeError::New(given.Env(), "an argument is out of range");
  return value;
}

uint64_t nanoseconds(Call call, size_t index) {
  return static_cast<uint64_t>(std::clamp(call[index].As<Napi::Number>().DoubleValue(), 0.0, 1e9) *
                               1e6);
}

uint32_t chunkOf(Call call) {
  const collect::Geometry& geometry = backendOf(call).memory().geometry();
  return integer(call[1], geometry.objectChunks + geometry.dataChunks - 1);
}

// Reads an array of the root count, the stack's height, the pairs' words and each space's chunks.
collect::UsedSizes usedSizesOf(Call call) {
  const collect::Geometry& geometry = backendOf(call).memory().geometry();
  const auto numbers = call[1].As<Napi::Array>();
  collect::UsedSizes used{};
  used.rootCount = integer(numbers.Get(0U), Layout::RootSlots);
  used.stackHeight = integer(numbers.Get(1), Layout::RootSlots);
  used.pairWords = integer(numbers.Get(2), Layout::PairWords);
  for (uint32_t space = 0; space < geometry.spaceCount(); space++) {
    used.objectChunks[space] = integer(numbers.Get(3 + space), geometry.spaceChunks());
  }
  used.dataChunks = integer(numbers.Get(3 + geometry.spaceCount()), geometry.dataChunks);
  return used;
}

Napi::ArrayBuffer bufferOver(Napi::Env env, const Share& heap, os::Bytes bytes) {
  return Napi::ArrayBuffer::New(
      env, bytes.data(), bytes.size(), [](Napi::Env, void*, Share* share) { delete share; },
      new Share(heap));
}

Napi::Array buffersOverData(Napi::Env env, const Share& heap) {
  Napi::Array buffers = Napi::Array::New(env);
  for (os::Bytes rest = heap->backend->memory().data(); !rest.empty();) {
    const size_t size = std::min(rest.size(), kLargestBufferBytes);
    buffers.Set(buffers.Length(), bufferOver(env, heap, rest.first(size)));
    rest = rest.subspan(size);
  }
  return buffers;
}

Napi::Value backendNames(Call call) {
  Napi::Array names = Napi::Array::New(call.Env());
  for (const std::string& name : collect::backendNames()) names.Set(names.Length(), name);
  return names;
}

Napi::Value probeBackend(Call call) {
  static std::byte outside;
  napi_value buffer = nullptr;
  if (napi_create_external_arraybuffer(call.Env(), &outside, 0, nullptr, nullptr, &buffer) ==
      napi_no_external_buffers_allowed) {
    throw std::runtime_error("this runtime forbids external buffers, as Electron does");
  }
  const auto backend = collect::createBackend(call[0].As<Napi::String>(), {1, 1, 1});
  backend->prove();
  return Napi::String::New(call.Env(), backend->handicap());
}

Napi::Value openHeap(Call call) {
  const Napi::Env env = call.Env();
  const bool split = call[4].As<Napi::Boolean>();
  const collect::Geometry geometry{
      integer(call[1], kChunksPerBuffer) * (split ? Layout::SplitSpaces : 1),
      integer(call[2], 4 * kChunksPerBuffer), integer(call[3], Layout::MaxMarkThreads), split};
  const Share heap = std::make_shared<OpenHeap>();
  heap->backend = collect::createBackend(call[0].As<Napi::String>(), geometry);
  const collect::HeapMemory& memory = heap->backend->memory();

  Napi::Object result = Napi::Object::New(env);
  result["handle"] = Napi::External<Share>::New(env, new Share(heap),
                                                [](Napi::Env, Share* share) { delete share; });
  result["objects"] = bufferOver(env, heap, memory.arena().first(geometry.spaceBytes()));
  result["roots"] =
      bufferOver(env, heap, memory.arena().subspan(geometry.objectBytes(), collect::kTableBytes));
  result["data"] = buffersOverData(env, heap);
  result["bitmaps"] = bufferOver(env, heap, memory.bitmaps());
  result["scan"] = bufferOver(env, heap, memory.scan());
  result["marks"] = bufferOver(env, heap, memory.marks());
  result["channel"] =
      bufferOver(env, heap, std::as_writable_bytes(std::span(&memory.channel(), 1)));
  return result;
}

Napi::Value spaceBuffer(Call call) {
  const collect::HeapMemory& memory = backendOf(call).memory();
  const collect::Geometry& geometry = memory.geometry();
  if (!geometry.split) throw Napi::Error::New(call.Env(), "the heap is not split");
  const size_t space = integer(call[1], geometry.spaceCount() - 1);
  const os::Bytes whole = call[2].As<Napi::Boolean>() ? memory.numbers() : memory.arena();
  return bufferOver(call.Env(), *call[0].As<Napi::External<Share>>().Data(),
                    whole.subspan(space * geometry.spaceBytes(), geometry.spaceBytes()));
}

Napi::Value dataWindow(Call call) {
  const collect::HeapMemory& memory = backendOf(call).memory();
  const uint32_t chunks = memory.geometry().dataChunks;
  const size_t first = integer(call[1], chunks - 1);
  const size_t count = integer(call[2], std::min<uint32_t>(chunks - first, kChunksPerBuffer));
  return bufferOver(call.Env(), *call[0].As<Napi::External<Share>>().Data(),
                    memory.data().subspan(first * Layout::ChunkBytes, count * Layout::ChunkBytes));
}

void closeHeap(Call call) {
  const auto buffers = call[1].As<Napi::Array>();
  for (uint32_t i = 0; i < buffers.Length(); i++) buffers.Get(i).As<Napi::ArrayBuffer>().Detach();
  if (call[2].As<Napi::Boolean>()) backendOf(call).memory().abandonData();
  heapOf(call).backend.reset();
}

void markInPlace(Call call) {
  collect::HeapMemory& memory = backendOf(call).memory();
  const mark::Job job = memory.beginJob(integer(call[2]), usedSizesOf(call));
  mark::markMapped(job, memory.arena().data(), mark::Place::kMutator);
}

Napi::Value traceInPlace(Call call) {
  collect::HeapMemory& memory = backendOf(call).memory();
  const mark::Job job = memory.beginJob(0, usedSizesOf(call));
  const auto refs = call[2].As<Napi::Int32Array>();
  const size_t count = std::min<size_t>(refs.ElementLength(), Layout::BlockWords);
  mark::Worklist& worklist = job.worklists[0];
  if (!call[3].As<Napi::Boolean>()) worklist.clear();
  const bool hasMore = mark::markStep(job, memory.arena().data(),
                                      {reinterpret_cast<const mark::Word*>(refs.Data()), count},
                                      nanoseconds(call, 4));
  return Napi::Number::New(call.Env(), hasMore ? static_cast<double>(worklist.bytes()) : 0);
}

Napi::Value prepareCapture(Call call) {
  Backend& backend = backendOf(call);
  return Napi::Boolean::New(call.Env(),
                            backend.prepare(backend.memory().frozenRanges(usedSizesOf(call))));
}

void stopPreparing(Call call) { backendOf(call).stopPreparing(); }

void captureHeap(Call call) {
  Backend& backend = backendOf(call);
  const collect::UsedSizes used = usedSizesOf(call);
  backend.capture(backend.memory().beginJob(integer(call[2]), used),
                  backend.memory().frozenRanges(used));
}

Napi::Value markerFailure(Call call) {
  const auto failure = backendOf(call).failure();
  if (!failure) return call.Env().Null();
  Napi::Object result = Napi::Object::New(call.Env());
  result["code"] = failure->code;
  result["message"] = failure->message;
  return result;
}

void awaitMarker(Call call) {
  backendOf(call).awaitCompletion(integer(call[1]), nanoseconds(call, 2));
}

void resumePager(Call call) { backendOf(call).pager().resume(); }
void awaitPager(Call call) { backendOf(call).pager().waitUntilIdle(); }
void ringMarker(Call call) { backendOf(call).ring(); }
void stopMarker(Call call) { backendOf(call).stop(); }
void abandonMarker(Call call) { backendOf(call).abandon(); }
void faultInChunk(Call call) { backendOf(call).faultIn(chunkOf(call)); }
void discardChunk(Call call) { backendOf(call).discard(chunkOf(call)); }
void sleepMs(Call call) { os::sleepNs(nanoseconds(call, 0)); }

Napi::Value commitChunk(Call call) {
  return Napi::Boolean::New(call.Env(), backendOf(call).commit(chunkOf(call)));
}

Napi::Value releaseImage(Call call) {
  const auto state = backendOf(call).release(nanoseconds(call, 1), call[2].As<Napi::Boolean>());
  return Napi::Number::New(call.Env(), static_cast<int>(state));
}

Napi::Value handicap(Call call) {
  return Napi::String::New(call.Env(), backendOf(call).handicap());
}

Napi::Value clonePid(Call call) {
  return Napi::Number::New(call.Env(), backendOf(call).clonePid());
}

Napi::Value residentBytes(Call call) {
  return Napi::Number::New(call.Env(),
                           static_cast<double>(backendOf(call).residentBytes().value_or(0)));
}

double msOf(uint64_t ns) { return static_cast<double>(ns) / 1e6; }

Napi::Value markReport(Call call) {
  const Napi::Env env = call.Env();
  const mark::Report& report = backendOf(call).memory().channel().report;
  const collect::ImageCost cost = backendOf(call).imageCost();
  Napi::Array threads = Napi::Array::New(env);
  for (uint32_t i = 0; i < report.threadCount; i++) {
    Napi::Object thread = Napi::Object::New(env);
    thread["tid"] = static_cast<double>(report.threads[i].id);
    thread["cpuMs"] = msOf(report.threads[i].cpuNs);
    thread["worklistBytes"] = static_cast<double>(report.threads[i].worklistBytes);
    threads.Set(i, thread);
  }
  Napi::Object result = Napi::Object::New(env);
  result["pid"] = report.pid;
  result["threads"] = threads;
  // A marker that never completed has no end.
  const uint64_t endNs = report.endNs;
  result["markMs"] = endNs == 0 ? 0 : msOf(endNs - report.startNs);
  result["copiedBytes"] = static_cast<double>(cost.copiedBytes);
  result["cloneBytes"] = static_cast<double>(cost.cloneBytes);
  result["cloneCpuMs"] = msOf(cost.cloneCpuNs);
  result["ageMs"] = endNs == 0 ? 0 : msOf(os::monotonicNs() - endNs);
  return result;
}

}  // namespace

void exportHeap(Napi::Object exports) {
  add<backendNames>(exports, "backendNames");
  add<probeBackend>(exports, "probeBackend");
  add<openHeap>(exports, "openHeap");
  add<spaceBuffer>(exports, "spaceBuffer");
  add<dataWindow>(exports, "dataWindow");
  add<closeHeap>(exports, "closeHeap");
  add<markInPlace>(exports, "markInPlace");
  add<traceInPlace>(exports, "traceInPlace");
  add<prepareCapture>(exports, "prepareCapture");
  add<stopPreparing>(exports, "stopPreparing");
  add<captureHeap>(exports, "captureHeap");
  add<markerFailure>(exports, "markerFailure");
  add<awaitMarker>(exports, "awaitMarker");
  add<ringMarker>(exports, "ringMarker");
  add<stopMarker>(exports, "stopMarker");
  add<abandonMarker>(exports, "abandonMarker");
  add<releaseImage>(exports, "releaseImage");
  add<markReport>(exports, "markReport");
  add<commitChunk>(exports, "commitChunk");
  add<faultInChunk>(exports, "faultInChunk");
  add<discardChunk>(exports, "discardChunk");
  add<resumePager>(exports, "resumePager");
  add<awaitPager>(exports, "awaitPager");
  add<handicap>(exports, "handicap");
  add<clonePid>(exports, "clonePid");
  add<residentBytes>(exports, "residentBytes");
  add<sleepMs>(exports, "sleepMs");
}

}  // namespace forkmark::binding
