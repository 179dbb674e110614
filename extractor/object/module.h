#pragma once

#include <memory>
#include <vector>

#include "extractor/object/object_file.h"

namespace symship {

// All the files that are known of one binary, such as its stripped form and its debug file.
class Module {
 public:
  using Files = std::vector<std::shared_ptr<const ObjectFile>>;

  explicit Module(std::shared_ptr<const ObjectFile> file);

  // Throws if `file` is of a different binary.
  void add(std::shared_ptr<const ObjectFile> file);
  // Adds a file that is known to belong, and learns nothing about the binary from it.
  void add_supplement(std::shared_ptr<const ObjectFile> file);

  const BinaryIdentity& identity() const { return identity_; }
  Arch arch() const { return identity_.arch; }
  // Richest first.
  const Files& files() const { return files_; }
  const ObjectFile& richest() const { return *files_.front(); }
  // The file with the best symbol table.
  const ObjectFile& symbol_source() const;
  // A file with the code, preferably the one that ships; null if there are only debug files.
  const ObjectFile* code_source() const;

  // The section from the richest file that has its content, or null.
  const Section* section(std::string_view name) const;
  // The size of all call-frame data.
  uint64_t unwind_data_size() const;

 private:
  BinaryIdentity identity_;
  Files files_;
};

}  // namespace symship
