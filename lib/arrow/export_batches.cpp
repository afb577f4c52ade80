// Batches leave through a C stream of our own, which tells the kinds of failure apart by their errno.
#include <arrow/array/array_base.h>
#include <arrow/c/bridge.h>
#include <arrow/extension_type.h>
#include <arrow/type.h>

#include <cerrno>
#include <stdexcept>

#include "support.hpp"

namespace lmprep::arrow_module {
namespace {

using Type = std::shared_ptr<arrow::DataType>;

/// The same layout with bytes for strings.
Type without_strings(const Type& type) {
  arrow::FieldVector fields;
  for (const auto& field : type->fields()) fields.push_back(field->WithType(without_strings(field->type())));
  switch (type->id()) {
    case arrow::Type::STRING:
      return arrow::binary();
    case arrow::Type::LARGE_STRING:
      return arrow::large_binary();
    case arrow::Type::STRING_VIEW:
      return arrow::binary_view();
    case arrow::Type::STRUCT:
      return arrow::struct_(fields);
    case arrow::Type::LIST:
      return arrow::list(fields[0]);
    case arrow::Type::LARGE_LIST:
      return arrow::large_list(fields[0]);
    case arrow::Type::LIST_VIEW:
      return arrow::list_view(fields[0]);
    case arrow::Type::LARGE_LIST_VIEW:
      return arrow::large_list_view(fields[0]);
    case arrow::Type::FIXED_SIZE_LIST:
      return arrow::fixed_size_list(fields[0],
                                    static_cast<const arrow::FixedSizeListType&>(*type).list_size());
    case arrow::Type::EXTENSION:
      return without_strings(static_cast<const arrow::ExtensionType&>(*type).storage_type());
    case arrow::Type::DICTIONARY: {
      const auto& coded = static_cast<const arrow::DictionaryType&>(*type);
      return arrow::dictionary(coded.index_type(), without_strings(coded.value_type()));
    }
    default:
      return type;
  }
}

// Only the full validation finds an offset that is out of bounds. It would also refuse invalid UTF-8, for
// which the library knows the row and what the user wants done.
void validate(const arrow::RecordBatch& batch) {
  check(batch.Validate());
  for (const auto& column : batch.columns())
    check(value_of(column->View(without_strings(column->type())))->ValidateFull());
}

struct Exported {
  std::shared_ptr<arrow::Schema> schema;
  std::function<Batch()> next;
  std::string last_error = {};

  static Exported& of(ArrowArrayStream* stream) { return *static_cast<Exported*>(stream->private_data); }

  template <class Call>
  int errno_of(Call call) {
    try {
      translating_failures(call);
      return 0;
    } catch (const std::bad_alloc&) {
      return ENOMEM;
    } catch (const std::length_error&) {
      return EFBIG;
    } catch (const std::runtime_error& error) {
      last_error = error.what();
      return EIO;
    }
  }
};

int get_exported_schema(ArrowArrayStream* stream, ArrowSchema* out) {
  Exported& self = Exported::of(stream);
  return self.errno_of([&] { check(arrow::ExportSchema(*self.schema, out)); });
}

int get_exported_batch(ArrowArrayStream* stream, ArrowArray* out) {
  Exported& self = Exported::of(stream);
  out->release = nullptr;
  return self.errno_of([&] {
    const Batch batch = self.next();
    if (!batch) return;
    validate(*batch);
    check(arrow::ExportRecordBatch(*batch, out));
  });
}

}  // namespace

void export_batches(std::shared_ptr<arrow::Schema> schema, std::function<Batch()> next,
                    ArrowArrayStream* out) {
  out->private_data = new Exported{std::move(schema), std::move(next)};
  out->get_schema = get_exported_schema;
  out->get_next = get_exported_batch;
  out->get_last_error = [](ArrowArrayStream* stream) { return Exported::of(stream).last_error.c_str(); };
  out->release = [](ArrowArrayStream* stream) {
    delete &Exported::of(stream);
    stream->release = nullptr;
  };
}

}  // namespace lmprep::arrow_module
