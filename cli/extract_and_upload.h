#pragma once

#include "cli/console.h"
#include "extractor/extract.h"
#include "uploader/upload.h"

namespace symship {

struct ExtractedAndUploaded {
  Extracted extracted;
  std::vector<DestinationReport> uploads;
};

// Extracts, and sends each entry on its way while the others are still being made. Without a bundle
// in `options`, a temporary one is used.
ExtractedAndUploaded extract_and_upload(ExtractOptions options,
                                        std::span<const std::string> destinations,
                                        Console& console);

}  // namespace symship
