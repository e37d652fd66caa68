#pragma once

#include "training/trace.hpp"
