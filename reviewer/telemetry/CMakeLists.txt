# Its CMake package would also ask for the HTTP libraries of the parts that are not used.
find_library(PROMETHEUS_CORE prometheus-cpp-core REQUIRED)

scrutineer_library(scrutineer_telemetry
  SOURCES log.cc metrics.cc
  DEPS scrutineer_proto ${PROMETHEUS_CORE})
