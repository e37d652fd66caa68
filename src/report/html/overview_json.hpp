#pragma once

#include "report/overview.hpp"
