scrutineer_library(scrutineer_support
  SOURCES bundle.cc cache_folder.cc descriptor.cc failure.cc files.cc hash.cc installation.cc profile.cc
    stage_clock.cc text.cc
  DEPS scrutineer_proto OpenSSL::Crypto absl::cord)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/scrutineer/version.h
  CONTENT "#pragma once\n#define SCRUTINEER_VERSION \"@PROJECT_VERSION@\"\n")
