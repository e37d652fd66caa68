#pragma once

#include "collect/proc/process_tree.hpp"
