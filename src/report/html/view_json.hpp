#pragma once

#include "report/html/page.hpp"
