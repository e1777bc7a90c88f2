#include <nanobind/stl/string.h>

#include <nlohmann/json.hpp>

#include "device/device_name.h"
#include "native/bindings.h"
#include "native/functions.h"
#include "native/job.h"
#include "native/lifetime.h"
#include "options/options.h"

namespace rollmark::python {
namespace {

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object made =
        nb::module_::import_("rollmark._errors")
            .attr("from_native")(static_cast<int>(error.code()), bytes_of(error.what()));
    PyErr_SetObject(made.type().ptr(), made.ptr());
  }
}

nb::list list_of_bytes(const auto& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(bytes_of(text));
  return list;
}

void bind_job(nb::module_& module) {
  nb::class_<Job>(module, "Job")
      .def("fileno", &Job::descriptor)
      .def("take", [](Job& job) { return list_of_bytes(job.take()); })
      .def("has_ended", &Job::has_ended)
      .def("result", [](const Job& job) { return bytes_of(job.result()); })
      .def("cancel", &Job::cancel);
}

nb::tuple take_mail(const Functions& functions) {
  const Mailbox::Mail mail = functions.mailbox()->take();
  nb::list calls;
  for (const auto& [id, function, request] : mail.calls)
    calls.append(nb::make_tuple(id, function, bytes_of(request)));
  nb::list withdrawn;
  for (const std::uint64_t id : mail.withdrawn) withdrawn.append(id);
  return nb::make_tuple(calls, withdrawn);
}

void bind_functions(nb::module_& module) {
  nb::class_<Functions>(module, "Functions")
      .def(nb::init())
      .def("add_reward", &Functions::add_reward)
      .def("add_tool", &Functions::add_tool)
      .def("add_processor", &Functions::add_processor)
      .def("set_environment", &Functions::set_environment)
      .def("set_agent", &Functions::set_agent)
      .def("add_workers", &Functions::add_workers)
      .def("set_version", &Functions::set_version)
      .def("fileno", [](const Functions& self) { return self.mailbox()->descriptor(); })
      .def("take", take_mail)
      .def("answer", [](const Functions& self, std::uint64_t id, const nb::bytes& text,
                        bool has_failed) { self.mailbox()->answer(id, text_in(text), has_failed); })
      .def("take_notes",
           [](const Functions& self) { return list_of_bytes(self.mailbox()->take_notes()); })
      .def("close", [](const Functions& self) {
        if (self.mailbox().is_here()) self.mailbox()->close();
      });
}

nb::list option_keys() {
  nb::list keys;
  for (const Option& option : run_options()) keys.append(option.key);
  return keys;
}

}  // namespace
}  // namespace rollmark::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace rollmark::python;
  // Daemon threads may hold our objects to the end.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_in_python);
  watch_for_exit();
  module.def("version", rollmark::version);
  module.def("set_current_gpu", [](int gpu) { rollmark::DeviceName::current_gpu = gpu; });
  module.def("option_keys", option_keys);
  module.def("read_config", [](const nb::bytes& path) {
    return bytes_of(rollmark::dump_json(rollmark::read_config_values(text_in(path))));
  });
  module.def("check_options", [](const nb::bytes& options) {
    rollmark::config_from_json(rollmark::parse_json(text_in(options)));
  });
  bind_job(module);
  bind_functions(module);
  bind_helpers(module);
  bind_running(module);
  bind_command_line(module);
  bind_sandbox(module);
}
