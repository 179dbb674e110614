#pragma once

#include "uploader/destination.h"

namespace symship {

std::unique_ptr<Destination> open_folder_destination(const Path& root);

}  // namespace symship
