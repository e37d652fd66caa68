#include "collect/gpu/nvml_abi.hpp"

#include <gtest/gtest.h>
#include <nvml.h>

namespace oomcast::collect::nvml {
namespace {

TEST(NvmlAbi, ConstantsAreThoseOfNvidiasHeader) {
  EXPECT_EQ(success, NVML_SUCCESS);
  EXPECT_EQ(not_supported, NVML_ERROR_NOT_SUPPORTED);
  EXPECT_EQ(insufficient_size, NVML_ERROR_INSUFFICIENT_SIZE);
  EXPECT_EQ(driver_not_loaded, NVML_ERROR_DRIVER_NOT_LOADED);
  EXPECT_EQ(function_not_found, NVML_ERROR_FUNCTION_NOT_FOUND);
  EXPECT_EQ(gpu_is_lost, NVML_ERROR_GPU_IS_LOST);
  EXPECT_EQ(reset_required, NVML_ERROR_RESET_REQUIRED);
  EXPECT_EQ(version_mismatch, NVML_ERROR_LIB_RM_VERSION_MISMATCH);
  EXPECT_EQ(memory_v2_version, nvmlMemory_v2);
  EXPECT_EQ(value_not_available, static_cast<std::uint64_t>(NVML_VALUE_NOT_AVAILABLE));
  EXPECT_EQ(event_uncorrected_ecc, std::uint64_t{nvmlEventTypeDoubleBitEccError});
  EXPECT_EQ(event_xid, std::uint64_t{nvmlEventTypeXidCriticalError});
  EXPECT_EQ(temperature_gpu, NVML_TEMPERATURE_GPU);
  EXPECT_EQ(mig_enabled, unsigned{NVML_DEVICE_MIG_ENABLE});
  EXPECT_EQ(text_size, std::size_t{NVML_DEVICE_UUID_V2_BUFFER_SIZE});
  EXPECT_EQ(text_size, std::size_t{NVML_DEVICE_NAME_V2_BUFFER_SIZE});
}

TEST(NvmlAbi, LayoutsAreThoseOfNvidiasHeader) {
  EXPECT_EQ(sizeof(Device), sizeof(nvmlDevice_t));
  EXPECT_EQ(sizeof(Memory), sizeof(nvmlMemory_t));
  EXPECT_EQ(offsetof(Memory, free), offsetof(nvmlMemory_t, free));
  EXPECT_EQ(offsetof(Memory, used), offsetof(nvmlMemory_t, used));
  EXPECT_EQ(sizeof(MemoryV2), sizeof(nvmlMemory_v2_t));
  EXPECT_EQ(offsetof(MemoryV2, total), offsetof(nvmlMemory_v2_t, total));
  EXPECT_EQ(offsetof(MemoryV2, free), offsetof(nvmlMemory_v2_t, free));
  EXPECT_EQ(offsetof(MemoryV2, used), offsetof(nvmlMemory_v2_t, used));
  EXPECT_EQ(process_v1_size, sizeof(nvmlProcessInfo_v1_t));
  EXPECT_EQ(process_v2_size, sizeof(nvmlProcessInfo_t));
  EXPECT_EQ(offsetof(ProcessHead, used), offsetof(nvmlProcessInfo_t, usedGpuMemory));
  EXPECT_EQ(sizeof(Utilization), sizeof(nvmlUtilization_t));
  EXPECT_EQ(offsetof(Utilization, gpu), offsetof(nvmlUtilization_t, gpu));
  EXPECT_EQ(sizeof(EventData), sizeof(nvmlEventData_t));
  EXPECT_EQ(offsetof(EventData, type), offsetof(nvmlEventData_t, eventType));
  EXPECT_EQ(offsetof(EventData, data), offsetof(nvmlEventData_t, eventData));
}

}  // namespace
}  // namespace oomcast::collect::nvml
