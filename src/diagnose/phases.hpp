#pragma once

#include "diagnose/hook_details.hpp"
