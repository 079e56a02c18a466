// What the JavaScript threads of a causally profiled process share under a lock. The lock is native
// so that a Worker cannot be terminated while it holds it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace forkmark::profile {

// The requests of one latency point so far.
struct Requests {
  int64_t arrivals = 0;
  int64_t departures = 0;
  // The departures' times less the arrivals' times, modulo 2^64.
  uint64_t balanceNs = 0;

  // The time that all of them have spent in flight.
  int64_t inFlightNs(int64_t nowNs) const {
    const auto open = static_cast<uint64_t>(arrivals - departures);
    return static_cast<int64_t>(balanceNs + open * static_cast<uint64_t>(nowNs));
  }
};

class CausalTables {
 public:
  // The name's place in a list, to which it is added if there is room; otherwise -1.
  int32_t intern(const std::string& list, const std::string& name, size_t capacity) {
    const std::lock_guard lock(mutex_);
    std::vector<std::string>& names = lists_[list];
    const auto index =
        static_cast<size_t>(std::find(names.begin(), names.end(), name) - names.begin());
    if (index >= capacity) return -1;
    if (index == names.size()) names.push_back(name);
    return static_cast<int32_t>(index);
  }

  std::vector<std::string> names(const std::string& list) {
    const std::lock_guard lock(mutex_);
    return lists_[list];
  }

  void arrive(int32_t point, int64_t atNs) {
    const std::lock_guard lock(mutex_);
    Requests& requests = points_[point];
    requests.arrivals++;
    requests.balanceNs -= static_cast<uint64_t>(atNs);
  }

  // False if no request is in flight.
  bool depart(int32_t point, int64_t atNs) {
    const std::lock_guard lock(mutex_);
    Requests& requests = points_[point];
    if (requests.departures == requests.arrivals) return false;
    requests.departures++;
    requests.balanceNs += static_cast<uint64_t>(atNs);
    return true;
  }

  Requests requests(int32_t point) {
    const std::lock_guard lock(mutex_);
    return points_[point];
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::vector<std::string>> lists_;
  std::map<int32_t, Requests> points_;
};

}  // namespace forkmark::profile
