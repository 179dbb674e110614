#include "extractor/object/module.h"

#include <algorithm>

#include "formats/manifest_merge.h"

namespace symship {
namespace {

// Copies of one file differ in this if they are compressed differently.
uint64_t stored_size(const ObjectFile& file) {
  uint64_t size = 0;
  for (const Section& section : file.sections()) size += section.stored.size();
  return size;
}

}  // namespace

Module::Module(std::shared_ptr<const ObjectFile> file)
    : identity_(file->identity()), files_{std::move(file)} {}

void Module::add(std::shared_ptr<const ObjectFile> file) {
  identity_ = merge_identities(identity_, file->identity());
  add_supplement(std::move(file));
}

void Module::add_supplement(std::shared_ptr<const ObjectFile> file) {
  files_.push_back(std::move(file));
  // The name and size break ties, so that the order of the inputs does not show in the output.
  std::ranges::stable_sort(files_, std::greater(), [](const auto& each) {
    return std::tuple(each->richness(), each->has_section_headers(), each->has_code(),
                      each->input().file_name(), stored_size(*each));
  });
}

const ObjectFile& Module::symbol_source() const {
  return **std::ranges::max_element(files_, {},
                                    [](const auto& file) { return file->symbol_richness(); });
}

const ObjectFile* Module::code_source() const {
  const auto& best = *std::ranges::max_element(
      files_, {}, [](const auto& file) { return file->identity().name_source; });
  return best->has_code() ? best.get() : nullptr;
}

const Section* Module::section(std::string_view name) const {
  for (const auto& file : files_) {
    if (const Section* section = file->section(name)) return section;
  }
  return nullptr;
}

uint64_t Module::unwind_data_size() const {
  uint64_t size = 0;
  for (const std::string_view name : {".eh_frame", ".debug_frame", ".ARM.exidx", ".ARM.extab"}) {
    if (const Section* found = section(name)) size += found->size;
  }
  return size;
}

}  // namespace symship
