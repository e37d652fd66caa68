#pragma once

#include "collect/gpu/gpu_driver.hpp"
