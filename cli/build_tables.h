#pragma once

#include "uploader/stores/table_builder.h"

namespace symship {

// The TableBuilder for debuginfod servers. It is here because it joins two layers.
void build_tables(const BuildId& id, const FetchFile& fetch, const Path& bundle,
                  Diagnostics& diagnostics);

}  // namespace symship
