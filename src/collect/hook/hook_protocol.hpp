#pragma once

#include "collect/hook/hook_collector.hpp"
