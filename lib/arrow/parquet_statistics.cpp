#include "parquet_statistics.hpp"

#include <parquet/schema.h>
#include <parquet/statistics.h>

#include <type_traits>

namespace lmprep::arrow_module {
namespace {

template <class Value>
Bound bound_of(const Value& value, bool is_unsigned) {
  if constexpr (std::is_same_v<Value, parquet::ByteArray>) {
    return {.text = std::string(std::string_view(value))};
  } else if constexpr (std::is_same_v<Value, std::int32_t> || std::is_same_v<Value, std::int64_t>) {
    if (is_unsigned) return {static_cast<long double>(static_cast<std::make_unsigned_t<Value>>(value))};
    return {static_cast<long double>(value)};
  } else {
    return {static_cast<long double>(value)};
  }
}

template <class Type>
Statistics bounds_in(const parquet::Statistics& stored) {
  const auto& typed = static_cast<const parquet::TypedStatistics<Type>&>(stored);
  const bool is_unsigned = stored.descr()->sort_order() == parquet::SortOrder::UNSIGNED;
  Statistics statistics{.least = bound_of(typed.min(), is_unsigned),
                        .most = bound_of(typed.max(), is_unsigned)};
  // Old writers let a NaN be a bound, which fails this.
  statistics.has_bounds =
      statistics.least.number <= statistics.most.number && statistics.least.text <= statistics.most.text;
  return statistics;
}

/// A decimal's bounds, for one, would have to be scaled.
bool is_stored_as_it_is(const parquet::LogicalType& type) {
  return type.is_none() || type.is_int() || type.is_string();
}

}  // namespace

Statistics statistics_of(const parquet::ColumnChunkMetaData& chunk) {
  // Arrow withholds the statistics of writers that are known to have got them wrong.
  const std::shared_ptr<parquet::Statistics> stored = chunk.statistics();
  if (!stored) return {};
  if (!stored->HasMinMax())
    return {.has_only_nulls = stored->HasNullCount() && stored->null_count() == chunk.num_values()};
  if (!is_stored_as_it_is(*stored->descr()->logical_type())) return {};
  switch (stored->physical_type()) {
    case parquet::Type::BOOLEAN:
      return bounds_in<parquet::BooleanType>(*stored);
    case parquet::Type::INT32:
      return bounds_in<parquet::Int32Type>(*stored);
    case parquet::Type::INT64:
      return bounds_in<parquet::Int64Type>(*stored);
    case parquet::Type::FLOAT:
      return bounds_in<parquet::FloatType>(*stored);
    case parquet::Type::DOUBLE:
      return bounds_in<parquet::DoubleType>(*stored);
    case parquet::Type::BYTE_ARRAY:
      return bounds_in<parquet::ByteArrayType>(*stored);
    default:
      return {};
  }
}

}  // namespace lmprep::arrow_module
