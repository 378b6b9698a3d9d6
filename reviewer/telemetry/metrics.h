#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "scrutineer/v1/review.pb.h"

namespace scrutineer::telemetry {

// What one server has done, for Prometheus. Thread-safe.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  void CountCall(const std::string& method, const std::string& code);
  void CountSubmitted();
  // `seconds` runs from submission to verdict.
  void CountFinished(v1::Verdict verdict, v1::ReviewMode mode, double seconds);
  void CountStaleResult();
  void SetQueue(int64_t waiting, int64_t running);
  void SetStoreUp(bool up);

  // In Prometheus's text format.
  std::string Text() const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace scrutineer::telemetry
