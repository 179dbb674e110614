#pragma once

#include "uploader/destination.h"
#include "uploader/stores/object_store.h"

namespace symship {

// Merges entries and records into a store on a server.
std::unique_ptr<Destination> open_remote_destination(std::unique_ptr<ObjectStore> objects);

}  // namespace symship
