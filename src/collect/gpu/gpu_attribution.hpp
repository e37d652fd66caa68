#pragma once

#include "collect/gpu/gpu_collector.hpp"
