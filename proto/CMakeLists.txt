file(GLOB_RECURSE schemas CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.proto)
set(service_schemas ${schemas})
list(FILTER service_schemas INCLUDE REGEX "_service\\.proto$")
list(FILTER schemas EXCLUDE REGEX "_service\\.proto$")

# The vocabulary links no gRPC, so the analyser and the supervisor need none.
scrutineer_proto_library(scrutineer_proto SCHEMAS ${schemas})
if(service_schemas)
  scrutineer_proto_library(scrutineer_grpc SCHEMAS ${service_schemas} GRPC DEPS scrutineer_proto)
endif()
