scrutineer_library(scrutineer_transport
  SOURCES channel.cc grpc_support.cc remote_backend.cc remote_jobs.cc
  DEPS scrutineer_access scrutineer_grpc
  PCH pch_grpc)
