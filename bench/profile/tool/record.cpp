#include "bench/profile/tool/record.hpp"

#include <cstring>
#include <stdexcept>

namespace memstrata::profile {
namespace {

std::string_view take_bytes(std::string_view& rest, std::size_t bytes) {
  if (bytes > rest.size()) throw std::runtime_error("the record is cut short");
  const std::string_view taken = rest.substr(0, bytes);
  rest.remove_prefix(bytes);
  return taken;
}

template <class Value>
Value take_value(std::string_view& rest) {
  Value value;
  std::memcpy(&value, take_bytes(rest, sizeof value).data(), sizeof value);
  return value;
}

Entry take_entry(std::string_view& rest, const std::vector<Entry>& earlier) {
  std::string_view peeked = rest;
  std::string_view body = take_bytes(rest, take_value<EntryHeader>(peeked).bytes);
  const auto header = take_value<EntryHeader>(body);
  Entry entry{.kind = header.kind, .timing = header.timing, .overflow = header.overflow != 0};
  entry.totals = take_value<Totals>(body);
  entry.label = take_bytes(body, header.text_bytes[0]);
  entry.source_label = take_bytes(body, header.text_bytes[1]);
  entry.space = take_bytes(body, header.text_bytes[2]);
  entry.source_space = take_bytes(body, header.text_bytes[3]);
  if (header.region != no_region) {
    if (header.region >= earlier.size()) throw std::runtime_error("the record is damaged");
    entry.regions = earlier[header.region].regions;
    entry.regions.push_back(earlier[header.region].label);
  }
  return entry;
}

}  // namespace

Record parse_record(std::string_view contents) {
  Record record{.header = take_value<RecordHeader>(contents)};
  if (record.header.magic != record_magic) {
    throw std::runtime_error("the record was not written by this version's library");
  }
  std::string_view rest = take_bytes(contents, record.header.used_bytes - sizeof(RecordHeader));
  while (!rest.empty()) record.entries.push_back(take_entry(rest, record.entries));
  return record;
}

}  // namespace memstrata::profile
