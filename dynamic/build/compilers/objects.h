#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "dynamic/build/compilers/cuda_file.h"

namespace scrutineer::compilers {

// The template kernels that the host part's object refers to, demangled.
std::vector<std::string> InstancesWanted(const CudaFile& file, const std::filesystem::path& host);

// Links the two parts into one object. Throws Declined if the host part refers to a kernel or a
// variable that the device part does not have.
void JoinParts(const CudaFile& file, const std::filesystem::path& host,
               const std::filesystem::path& device, const std::filesystem::path& joined);

}  // namespace scrutineer::compilers
