#include "reviewer/transport/grpc_support.h"

#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>
#include <spdlog/spdlog.h>

#include <mutex>

#include "support/text.h"

namespace scrutineer::transport {
namespace {

// The message travels in a header, where 8 KiB is the limit and a byte may take three.
constexpr size_t kMaxErrorBytes = 2000;

}  // namespace

// The two libraries number their codes alike.
grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()),
          ValidUtf8(MessageOf(status).substr(0, kMaxErrorBytes))};
}

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

void SendLibraryLogsToSpdlog() {
  static std::once_flag once;
  std::call_once(once, [] {
    gpr_set_log_function([](gpr_log_func_args* line) { spdlog::info("grpc: {}", line->message); });
    google::protobuf::SetLogHandler(
        [](google::protobuf::LogLevel, const char*, int, const std::string& message) {
          spdlog::warn("protobuf: {}", message);
        });
  });
}

}  // namespace scrutineer::transport
