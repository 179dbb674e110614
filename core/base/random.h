#pragma once

// These draw from the system, so that processes which start together do not get the same numbers.

#include <string>

namespace symship::inline base {

// Sixteen hex digits that no other process will pick.
std::string random_name();

double random_between(double least, double most);

}  // namespace symship::inline base
