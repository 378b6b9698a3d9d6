find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(Protobuf REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
# Not through pkg-config, which takes half a minute over Abseil's dependencies.
find_package(gRPC CONFIG REQUIRED QUIET)
# Its -pthread, which glibc does not need, would keep gRPC's users from the precompiled headers.
set_property(TARGET re2::re2 PROPERTY INTERFACE_COMPILE_OPTIONS "")

# fmt 9 checks format strings in a way that Clang 20 and later refuse.
add_compile_definitions(FMT_CONSTEVAL=)
