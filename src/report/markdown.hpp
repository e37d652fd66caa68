#pragma once

#include "report/exports.hpp"
