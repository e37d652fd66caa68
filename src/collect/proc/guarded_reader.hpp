#pragma once

#include "collect/proc/system_files.hpp"
