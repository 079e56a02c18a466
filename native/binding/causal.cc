#include <memory>

#include "binding/exports.h"
#include "profile/causal_tables.h"
#include "profile/marker_probe.h"
#include "profile/trace_files.h"

namespace forkmark::binding {
namespace {

using Call = const Napi::CallbackInfo&;

std::string textAt(Call call, size_t index) { return call[index].As<Napi::String>(); }
int32_t idAt(Call call, size_t index) { return call[index].As<Napi::Number>(); }
int64_t nsAt(Call call, size_t index) { return call[index].As<Napi::Number>(); }

template <class Integer>
Napi::Value number(Call call, Integer value) {
  return Napi::Number::New(call.Env(), static_cast<double>(value));
}

template <class Callback>
void addClosure(Napi::Object target, const char* name, Callback callback) {
  target[name] = Napi::Function::New(target.Env(), callback, name);
}

// The process has one of these for good. A simulation makes its own.
struct Books {
  explicit Books(profile::DelayLedger* shared)
      : own(shared == nullptr ? std::make_unique<profile::DelayLedger>() : nullptr),
        ledger(shared == nullptr ? *own : *shared) {}
  std::unique_ptr<profile::DelayLedger> own;
  profile::DelayLedger& ledger;
  profile::CausalTables tables;
};

struct OpenAccount {
  OpenAccount(const std::shared_ptr<Books>& owner, int64_t nowNs)
      : books(owner), account(owner->ledger, nowNs, true) {}
  std::shared_ptr<Books> books;
  profile::DelayAccount account;
};

Napi::Value wrapAccount(Napi::Env env, const std::shared_ptr<OpenAccount>& open) {
  const auto object = Napi::Object::New(env);
  addClosure(object, "advance", [open](Call call) {
    return number(call, open->account.advance(nsAt(call, 0), idAt(call, 1)));
  });
  addClosure(object, "add", [open](Call call) { open->account.add(nsAt(call, 0)); });
  return object;
}

void addLedger(Napi::Object object, const std::shared_ptr<Books>& books) {
  addClosure(object, "openAccount", [books](Call call) {
    return wrapAccount(call.Env(), std::make_shared<OpenAccount>(books, nsAt(call, 0)));
  });
  addClosure(object, "select", [books](Call call) {
    books->ledger.select(nsAt(call, 0), idAt(call, 1), static_cast<uint32_t>(idAt(call, 2)));
  });
  addClosure(object, "totalNs",
             [books](Call call) { return number(call, books->ledger.totalNs(nsAt(call, 0))); });
  addClosure(object, "setMarkCandidate",
             [books](Call call) { books->ledger.markCandidate = idAt(call, 0); });
  addClosure(object, "markerBusyNs",
             [books](Call call) { return number(call, books->ledger.markerBusyNs.load()); });
}

void addTables(Napi::Object object, const std::shared_ptr<Books>& books) {
  addClosure(object, "intern", [books](Call call) {
    const auto capacity = static_cast<size_t>(idAt(call, 2));
    return number(call, books->tables.intern(textAt(call, 0), textAt(call, 1), capacity));
  });
  addClosure(object, "names", [books](Call call) -> Napi::Value {
    auto names = Napi::Array::New(call.Env());
    for (const auto& name : books->tables.names(textAt(call, 0))) names[names.Length()] = name;
    return names;
  });
  addClosure(object, "arrive",
             [books](Call call) { books->tables.arrive(idAt(call, 0), nsAt(call, 1)); });
  addClosure(object, "depart", [books](Call call) -> Napi::Value {
    return Napi::Boolean::New(call.Env(), books->tables.depart(idAt(call, 0), nsAt(call, 1)));
  });
  addClosure(object, "requests", [books](Call call) -> Napi::Value {
    const profile::Requests requests = books->tables.requests(idAt(call, 0));
    auto result = Napi::Object::New(call.Env());
    result["arrivals"] = number(call, requests.arrivals);
    result["departures"] = number(call, requests.departures);
    result["inFlightNs"] = number(call, requests.inFlightNs(nsAt(call, 1)));
    return result;
  });
}

const std::shared_ptr<Books>& processBooks() {
  // Never destroyed: a Worker may still be running while the process exits.
  static const auto* books =
      new std::shared_ptr<Books>(std::make_shared<Books>(&profile::openProcessLedger()));
  return *books;
}

Napi::Value openCausalBooks(Call call) {
  const auto books =
      textAt(call, 0) == "process" ? processBooks() : std::make_shared<Books>(nullptr);
  const auto object = Napi::Object::New(call.Env());
  addLedger(object, books);
  addTables(object, books);
  return object;
}

}  // namespace

void exportCausal(Napi::Object exports) {
  addClosure(exports, "openCausalBooks", openCausalBooks);
  addClosure(exports, "causalPause", [](Call call) { profile::pauseNs(nsAt(call, 0)); });
  addClosure(exports, "openTraceFile",
             [](Call call) { profile::openTraceFile(textAt(call, 0), textAt(call, 1)); });
  addClosure(exports, "extendTraceFile", [](Call call) {
    return number(call,
                  profile::extendTraceFile(textAt(call, 0), textAt(call, 1), textAt(call, 2)));
  });
  addClosure(exports, "closeTraceFile",
             [](Call call) { profile::closeTraceFile(textAt(call, 0)); });
}

}  // namespace forkmark::binding
