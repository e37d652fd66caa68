// This header has been joined with the one below.
#pragma once

#include "data/forecast.hpp"
